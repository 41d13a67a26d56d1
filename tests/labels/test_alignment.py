import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.fields import Field, FieldType
from pipeline.labels.label import Label
from pipeline.labels.targets import LabelReader
from pipeline.models.common.examples import LabelledPages
from pipeline.models.common.vocabulary import BASE_CHARACTERS
from pipeline.models.manifest import Manifest, ModelField
from tests.support.texts import document

ITEM_FIELDS = [
    Field("name", FieldType.TEXT, group="items"),
    Field("quantity", FieldType.AMOUNT, group="items"),
    Field("amount", FieldType.AMOUNT, group="items"),
]


def align(layout, label, fields):
    entries = [ModelField(name=field.name, type=field.type, group=field.group) for field in fields]
    manifest = Manifest(fields=entries, vocabulary=BASE_CHARACTERS)
    return LabelledPages(document(layout), label, manifest, LabelReader([label], fields))


def found(layout, type_, value):
    pages = align(layout, Label("a", {"x": value}), [Field("x", type_)])
    return [pages.aligner.text(place) for target in pages.alignment.targets for place in target.places]


@pytest.mark.parametrize(
    ("layout", "type_", "value", "expected"),
    [
        ("Date 25/12/18 8:13", FieldType.DATE, "2018-12-25", ["25/12/18"]),
        ("Summe 1.234,50 €", FieldType.AMOUNT, "1234.5", ["1.234,50"]),
        ("Total 9.00\nCash 19.00\nPaid 9.00", FieldType.AMOUNT, "9.00", ["9.00", "9.00"]),
        ("Total 8.00", FieldType.AMOUNT, "9.00", []),
        ("Credit 108.43", FieldType.AMOUNT, "-108.43", ["108.43"]),
        ("Sum 5 €", FieldType.CURRENCY, "EUR", ["€"]),
        ("No.00123 of 100123", FieldType.IDENTIFIER, "00123", ["00123"]),
        ("Order 20240018\nInvoice 20240017", FieldType.IDENTIFIER, "20240017", ["20240017"]),
        ("Acme Tradlng Ltd.(123-X)", FieldType.TEXT, "ACME TRADING LTD.", ["Acme Tradlng Ltd."]),
        ("1,High St\nLeeds\nTel 123", FieldType.TEXT, "1, HIGH ST LEEDS", ["1,High St Leeds"]),
        ("Bolt and Nut Company", FieldType.TEXT, "Acme Trading Ltd", []),
        ("名称:北京星辰科技有限公司", FieldType.TEXT, "北京星辰科技有限公司", ["北京星辰科技有限公司"]),
    ],
)
def test_a_label_is_found_by_its_value(layout, type_, value, expected):
    assert found(layout, type_, value) == expected


@given(st.lists(st.text("abcdefgh", min_size=4, max_size=8), min_size=3, max_size=6), st.integers(0, 3))
def test_a_name_is_found_whole_with_a_letter_misread(words, position):
    name = " ".join(words)
    misread = name[:position] + "z" + name[position + 1 :]

    assert found(f"1111 {misread} 2222", FieldType.TEXT, name.upper()) == [misread]


def test_absent_teaches_while_unknown_and_unfound_do_not():
    fields = [Field(name, FieldType.AMOUNT) for name in ("total", "tax", "tip", "net")]

    alignment = align("Total 9.00", Label("a", {"total": "9", "tax": None, "net": "7.50"}), fields).alignment

    assert alignment.supervised == [0, 1]
    assert alignment.not_found == [("net", "7.50")]


@given(
    st.lists(
        st.tuples(st.sampled_from(["Tea", "Scone"]), st.sampled_from("12"), st.sampled_from(["3.50", "7.00"])),
        min_size=1,
        max_size=6,
    ),
    st.randoms(),
)
def test_each_line_item_gets_a_row_of_its_own_even_if_rows_are_identical(rows, dice):
    items = [dict(zip(("name", "quantity", "amount"), row, strict=True)) for row in dice.sample(rows, len(rows))]
    layout = "\n".join(f"{name:<12}{quantity:<8}{amount}" for name, quantity, amount in rows)

    pages = align(layout, Label("a", {}, {"items": items}), ITEM_FIELDS)

    tops = [[pages.box(t.places[0])[1][1] for t in pages.alignment.targets if t.field == f] for f in range(3)]
    assert tops[0] == tops[1] == tops[2]
    assert sorted(tops[0]) == [24 * row for row in range(len(rows))]
