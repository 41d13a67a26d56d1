"""Each invoice counts once, and no decision vanishes, whatever happens to the files."""

import shutil
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal as D

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline import TcpnError, query
from pipeline.review.queue import Filter
from pipeline.review.rows import Rows
from pipeline.storage.current import VIEW_SQL
from pipeline.storage.reviewing import Reviewer
from pipeline.storage.store import open_store
from pipeline.synthetic.fields import FIELDS
from tests.support.results import add_failure, add_results, result, subject

ACME = {"vendor_name": "Acme", "invoice_number": "7", "date": date(2025, 1, 2), "total": D(10)}
CHANGED, TWIN = "new_content_under_old_name", "possible_duplicate"


def saved(day, pages, values=ACME, *, hashes=True, name="scan.pdf"):
    """A version of one file, with a letter for each page's text."""
    row = result(name, values, content=f"{day}{pages}", day=day, pages=len(pages), reasons=[CHANGED] * bool(day))
    return replace(row, page_hashes=tuple(map(str.strip, pages)) if hashes else None)


def moved(row, folder="/archive"):
    return replace(row, source=f"{folder}/{row.document}", extracted_at=datetime.now(UTC) + timedelta(1))


def rows(dest, columns="first_page, last_page, fields.total.value, review_reasons", table="invoices"):
    found = query(dest, f"SELECT {columns} FROM {table} ORDER BY ALL")
    return list(zip(*(column.to_pylist() for column in found.columns), strict=True))


def in_own_duckdb(dest):
    with duckdb.connect() as connection:
        return connection.execute(VIEW_SQL.replace("DEST/", f"{dest}/") + "SELECT count(*) FROM invoices").fetchone()[0]


@pytest.fixture
def ana(tmp_path):
    return Reviewer("ana", open_store(str(tmp_path)), FIELDS)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (saved(0, "a", {"total": D(3)}), saved(1, "ab")),
        (saved(0, "a ", {"total": D(3)}), saved(1, "ba ")),
        (saved(0, "a", hashes=False), saved(1, "ab")),
        (saved(0, "a", ACME | {"total": D(3)}), saved(1, "xy")),
    ],
    ids=["still being written", "page put in front", "stored without hashes", "scanned again"],
)
def test_a_file_that_was_saved_again_counts_once(tmp_path, old, new):
    add_results(tmp_path, [old, new])
    assert rows(tmp_path) == [(1, new.last_page, 10, [CHANGED])]
    assert len(rows(tmp_path, "sha256", "documents")) == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (saved(0, "a"), saved(1, "xy", ACME | {"invoice_number": "8"})),
        (saved(0, "a"), saved(1, "x", ACME | {"date": date(2025, 2, 2), "total": D(11)})),
        (saved(0, "ta"), saved(1, "tb", ACME | {"invoice_number": "8"})),
        (saved(0, " ", {}), saved(1, " ", {})),
    ],
    ids=["another number", "an account's number, a month on", "the same cover sheet", "no text"],
)
def test_a_name_that_is_used_again_loses_nothing(tmp_path, old, new):
    add_results(tmp_path, [old, new])
    assert rows(tmp_path, f"[each FOR each IN review_reasons IF each <> '{TWIN}']") == [([],), ([CHANGED],)]


def test_in_doubt_both_count_and_are_flagged_until_a_reviewer_decides(tmp_path, ana):
    receipt = {"vendor_name": "Cafe", "date": date(2025, 1, 2), "total": D(4)}
    old, new = saved(0, "a", receipt), saved(1, "b", receipt)
    add_results(tmp_path, [old, new])
    assert rows(tmp_path) == [(1, 1, 4, [CHANGED, TWIN]), (1, 1, 4, ["saved_again", TWIN])]
    rejection = ana.reject(subject(new), "duplicate")
    assert rows(tmp_path) == [(1, 1, 4, [])]
    ana.undo(subject(new), rejection)
    ana.correct(subject(old), {}, confirm=True)
    assert rows(tmp_path) == [(1, 1, 4, []), (1, 1, 4, [CHANGED, TWIN])]


def test_an_invoice_that_was_replaced_on_a_misread_number_comes_back_when_that_is_corrected(tmp_path, ana):
    add_results(tmp_path, [saved(0, "a"), new := saved(1, "b")])
    assert len(rows(tmp_path)) == 1
    ana.correct(subject(new), {"invoice_number": "8"}, confirm=True)
    assert rows(tmp_path, "fields.invoice_number.value, review_reasons") == [("7", ["saved_again", TWIN]), ("8", [])]


def test_corrections_pass_on_where_the_model_reads_the_same(tmp_path, ana):
    items = {"items": [{"amount": D(1)}]}
    first = saved(0, "a", ACME | items | {"total": D(3)})
    second, third = saved(1, "ab", ACME | items), saved(2, "abc", ACME | items)
    add_results(tmp_path, [first, second, third])
    ana.correct(subject(first), {"vendor_name": "Acme Ltd", "total": D(4), "items": [{"amount": D(2)}]}, confirm=True)
    ana.correct(subject(second), {"invoice_number": None, "po_number": "1"})
    ana.correct(subject(third), {"po_number": "2"})
    values = "fields.vendor_name.value, fields.invoice_number, fields.po_number.value, fields.items[1].amount.value"
    assert rows(tmp_path, values) == [("Acme Ltd", None, "2", 2)]
    assert rows(tmp_path) == [(1, 3, 10, [CHANGED])]


def test_rejecting_the_later_version_brings_back_the_earlier_for_review(tmp_path, ana):
    add_results(tmp_path, [saved(0, "a"), new := saved(1, "ab")])
    review = Rows(str(tmp_path))
    assert [row["sha256"] for row in review.queue.listed(Filter(finished=True), 9)[0]] == [new.sha256]
    ana.reject(subject(new), "duplicate")
    assert rows(tmp_path) == [(1, 1, 10, ["saved_again"])]
    assert not review.content(new.sha256).rows
    assert [(row["last_page"], row["state"]) for row in review.queue.listed(Filter(finished=True), 9)[0]] == [
        (1, "open"),
        (2, "rejected"),
    ]
    review.close()


def test_a_split_file_keeps_its_parts_and_gains_one_for_added_pages(tmp_path, ana):
    batch, resaved, longer = saved(0, "ab"), saved(1, "ab"), saved(2, "abcd")
    add_results(tmp_path, [batch, resaved, longer])
    ana.split(subject(batch), {(1, 1): {"total": D(1)}, (2, 2): {"total": D(2)}}, confirm=True)
    assert rows(tmp_path) == [(1, 1, 1, []), (2, 2, 2, []), (3, 4, None, ["split"])]
    ana.correct(subject(longer, (3, 4)), {"total": D(3)}, confirm=True)
    assert rows(tmp_path) == [(1, 1, 1, []), (2, 2, 2, []), (3, 4, 3, [])]


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from("pq"), st.sampled_from(["a", "b", "ab", "ba"])), min_size=2, unique=True))
def test_versions_of_one_invoice_never_replace_each_other_away(tmp_path_factory, saves):
    dest = tmp_path_factory.mktemp("dest")
    versions = [(saved(day, pages, name=name), saved(0, pages)) for day, (name, pages) in enumerate(saves)]
    add_results(dest, [replace(row, sha256=content.sha256) for row, content in versions])
    assert max(rows(dest, "last_page")) == (max(len(pages) for _, pages in saves),)


def test_a_sync_tools_copies_count_once_and_a_conflicted_copy_adds_its_own_rows(tmp_path, ana):
    a, b = result("a.pdf", ACME, pages=2), result("b.pdf", ACME)
    add_results(tmp_path, [a])
    add_results(tmp_path, [a, b])
    add_failure(tmp_path, "c.pdf", "empty")
    ana.split(subject(a), {(1, 1): {}, (2, 2): {}})
    folder = tmp_path / "documents/000000"
    (folder / "000000001.parquet").rename(folder / "000000000 (conflicted copy).parquet")
    for file in list(tmp_path.rglob("*.*")):
        shutil.copy(file, file.with_stem(f"{file.stem} (1)"))
    assert rows(tmp_path, "document, first_page, copies") == [("a.pdf", 1, 1), ("a.pdf", 2, 1), ("b.pdf", 1, 1)]
    assert [len(rows(tmp_path, "1", table)) for table in ("documents", "failures", "decisions")] == [2, 1, 2]
    assert in_own_duckdb(tmp_path) == 3


@pytest.mark.parametrize(("lines", "cause"), [(0, "is empty"), (1, "has lost a"), (2, "has lost a")])
def test_a_decision_that_was_emptied_or_cut_is_named(tmp_path, ana, lines, cause):
    add_results(tmp_path, [batch := saved(0, "abc")])
    ana.split(subject(batch), {(1, 1): {}, (2, 2): {}, (3, 3): {}})
    [file] = tmp_path.rglob("*.jsonl")
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:lines]))
    with pytest.raises(TcpnError, match=f"{file.name} {cause}"):
        rows(tmp_path)
    with pytest.raises(duckdb.Error, match=cause):
        in_own_duckdb(tmp_path)


def test_a_moved_inbox_keeps_its_rejections_and_gives_the_new_paths(tmp_path, ana):
    lone, kept, copy = result("lone.pdf", {}), result("x/a.pdf", {}, day=1), result("a.pdf", {}, content="x/a.pdf")
    add_results(tmp_path, [lone, kept, copy])
    ana.reject(subject(lone), "not_invoice", source=lone.source)
    ana.reject(subject(kept), "duplicate", source=copy.source)
    add_results(tmp_path, list(map(moved, (lone, kept, copy))))
    assert rows(tmp_path, "document, source, copies, day(extracted_at)") == [("x/a.pdf", "/archive/x/a.pdf", 1, 2)]


def test_a_copy_of_the_same_name_in_another_inbox_stands_in_for_a_rejected_one(tmp_path, ana):
    one = result("a.pdf", {})
    add_results(tmp_path, [one, replace(result("a.pdf", {}, day=1), source="/other/a.pdf")])
    ana.reject(subject(one), "duplicate", source=one.source)
    assert rows(tmp_path, "source") == [("/other/a.pdf",)]
