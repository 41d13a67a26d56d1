from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.fields import FieldValue
from pipeline.review.lines import align, merge

TABLES = st.lists(st.text("abc", min_size=3, max_size=3), max_size=6)


def lines(words):
    """A line for each word, with a cell for each letter."""
    return [{str(at): FieldValue(c, c, "read", 1.0, None, None) for at, c in enumerate(word)} for word in words]


def merged(*tables):
    return ["".join(cell.text for cell in line.values()) for line in merge(*map(lines, tables))]


@given(TABLES, TABLES)
def test_every_line_of_both_versions_is_placed_once_and_in_order(old, new):
    places = list(align(lines(old), lines(new)))
    for side, table in enumerate((old, new)):
        assert [pair[side] for pair in places if pair[side] is not None] == list(range(len(table)))


@given(TABLES, TABLES)
def test_an_edit_by_one_side_alone_is_the_result(base, edited):
    assert merged(base, edited, base) == merged(base, base, edited) == edited


def test_both_edits_are_kept_and_mine_counts_where_they_meet():
    base = ["abc", "def", "ghi"]
    assert merged(base, ["aXc", "def", "ghi"], ["abY", "def", "gZi"]) == ["aXY", "def", "gZi"]
    assert merged(base, ["abc", "def", "gXi"], ["def", "gYi", "new"]) == ["def", "gXi", "new"]
    assert merged(base, ["abc", "ghi", "new"], ["top", "abc", "def", "ghY", "new"]) == ["top", "abc", "ghY", "new"]
    assert merged(base, ["abc", "dXf", "ghi"], ["abc", "ghi"]) == ["abc", "dXf", "ghi"]
