from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.errors import TcpnError
from pipeline.core.fields import DateOrder, Field, FieldType, Mode
from pipeline.labels.field_settings import resolve_fields, with_blanks_absent
from pipeline.labels.label import Label, parse_renames
from pipeline.labels.targets import LabelReader
from pipeline.storage.label_files import read_field_settings, read_labels

TOTAL, DAY = Field("total", FieldType.AMOUNT), Field("date", FieldType.DATE)


@pytest.fixture
def save(tmp_path):
    def write(content, name="labels"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(tmp_path / name)

    return write


@pytest.mark.parametrize(
    "content",
    [
        'document,invoice_no,total\na/é.jpg,007,"9,50"\n',
        "\ufeffDocument;Invoice No.;TOTAL\r\na\\e\u0301.jpg;007;9,50\r\n;;\r\n",
        'sep=;\nLedger, 2018;;\nDocument;\n\ndocument; invoice no ;total\n./a/é.jpg;="007"; 9,50\n',
        "document\tinvoice_no\ttotal\tnote\na/é.jpg\t'007\t9,50\tN/A\n".encode("utf-16"),
        "document;invoice_no;total\na/é.jpg;007;\ndocument;invoice_no;total\na/é.jpg;;9,50\na/é.jpg;007;9.5\n",
        '\ufeff{"document": "a/é.jpg", "by": "me", "fields": {"Invoice No": "007", "total": "9,50", "x": " "}}\r\n\r\n',
        '[\n {"document": "a/é.jpg",\n  "invoice": {"no": "007"}, "total": "9,50", "x": NaN}\n]',
    ],
)
def test_saved_forms_give_one_label(save, content):
    [label] = read_labels(save(content))
    assert (label.document, label.fields) == ("a/é.jpg", {"invoice_no": "007", "total": "9,50"})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@given(name=st.text("aZäöüßéèñçøÆŒ€£§°½™", min_size=1, max_size=12))
def test_every_encoding_that_excel_saves_gives_the_same_text(tmp_path_factory, encoding, name):
    file = tmp_path_factory.getbasetemp() / "encoded.csv"
    file.write_bytes(f"document;Währung\r\na.pdf;x{name}\r\n".encode(encoding))
    assert read_labels(str(file))[0].fields == {"währung": f"x{name}"}


def test_a_currency_may_be_typed_in_full_width_letters():
    currency = Field("currency", FieldType.CURRENCY)
    assert LabelReader([], [currency]).values(currency, "\uff25\uff35\uff32") == {"EUR"}


def test_a_blank_says_that_an_optional_field_is_absent(save):
    labels = read_labels(save("document,total,project\na,9.50,P-17\nb,3.00,\nc,,P-18\n"))
    optional = read_field_settings(save("[fields.project]\noptional = true", "fields.toml")).optional
    assert [label.fields for label in with_blanks_absent(labels, optional)][1:] == [
        {"total": "3.00", "project": None},
        {"project": "P-18"},
    ]


def test_json_keeps_digits_nulls_pages_and_items(save):
    first, second = read_labels(
        save(
            '{"document": "a", "pages": [2, 3], "fields": {"total": 12345678901234567.10, "tax": null,'
            ' "items": [{"Qty": 1e2}]}}\n\n{"document": "a", "pages": "4", "fields": {"items": null}}'
        )
    )
    assert first == Label("a", {"total": "12345678901234567.10", "tax": None}, {"items": [{"qty": "100"}]}, (2, 3), 1)
    assert second == Label("a", {}, {"items": []}, (4, 4), 3)


@pytest.mark.parametrize("key", ["document", "number"])
def test_repeated_and_continued_rows_are_line_items(save, key):
    labels = read_labels(save(f"Ledger,2018\n{key},total,items.name\na,9,tea\n,,tea\nb,5,jam\na,9,cake\n"))
    assert [(label.row, [item["name"] for item in label.groups["items"]]) for label in labels] == [
        (3, ["tea", "tea", "cake"]),
        (5, ["jam"]),
    ]


def test_spreadsheet_cells_read_as_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    for title in ("May", "June"):
        sheet = book.create_sheet(title)
        sheet.append(["Ledger"])
        sheet.append(["Document", "No", "Date", "Total", "Tax", "Rate", "Price"])
        sheet.append([f"{title}.pdf", 123, datetime(2018, 3, 4, 9), 9, 0.1 + 0.2, 0.19, 1.234])
        for cell, number_format in (("B3", "00000"), ("D3", '#,##0.00 "€"'), ("F3", "0%")):
            sheet[cell].number_format = number_format
    book.save(tmp_path / "labels.xlsx")
    may, june = read_labels(str(tmp_path / "labels.xlsx"))
    assert (may.document, june.document) == ("May.pdf", "June.pdf")
    assert list(may.fields.values()) == ["00123", "2018-03-04", "9.00", "0.3", "19%", "1.234"]
    commas = [Label("x", {"total": "9,50"})]
    assert LabelReader(commas, [TOTAL]).values(TOTAL, may.fields["price"]) == {Decimal("1.234")}


def test_renames(save):
    location = save("File,Gross (EUR),Lines.Text,Posted by\na,9,tea,me\n")
    renames = parse_renames(["file=document", "Gross (EUR)=Total", "lines=items", "posted by="])
    assert read_labels(location, renames) == [Label("a", {"total": "9"}, {"items": [{"text": "tea"}]}, None, 2)]
    with pytest.raises(TcpnError, match=r"names net.*gross_eur"):
        read_labels(location, {"net": "total"})
    with pytest.raises(TcpnError, match="OLD=NEW"):
        parse_renames(["total"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no labels"),
        ("document,total\n", "no labels"),
        ("document,total\na,9.00\nb,1\na,900\n", "Rows 2 and 4 .* total of a"),
        ("document,no\na,007\na,7\n", "Rows 2 and 3"),
        ("document,total\na,9,50\n", "Row 2 .* more cells"),
        ('document,total\na,"9\nb,5\n', "Row 2 .* quotes"),
        ("document,total,Total\na,1,2\n", "2 columns named total"),
        ("document,no\na,4.01E+12\n", "Row 2 .* cut off"),
        ("a.jpg,9.50\nb.jpg,3.00\n", "no header"),
        ("document,pages,total\na,3-2,9\n", "Row 2 .* pages"),
        (b"PK\x03\x04broken", "damaged"),
        (b"\xd0\xcf\x11\xe0", "save it as .xlsx"),
        ('{"document": "a", "fields": {"x": 1}}\n{"document": ', "Row 2 .* not JSON"),
        ('{"document": "a", "fields": {"x": 1, "x": 2}}', "twice"),
        ('{"document": "a", "fields": {"x": [1]}}', "list of objects"),
        ('{"document": "a", "format_version": 2, "fields": {"x": 1}}', "upgrade"),
    ],
)
def test_bad_files_name_the_cause(save, content, message):
    with pytest.raises(TcpnError, match=message):
        read_labels(save(content))


@pytest.mark.parametrize(
    ("column", "order", "months"),
    [
        (["25/12/2018"], None, {4}),
        (["12/25/18"], DateOrder.DMY, {3}),
        (["2018-12-25"], None, {3, 4}),
        ([], DateOrder.MDY, {3}),
        (["25/12/2018", "12/25/2018"], None, {3, 4}),
        ([*(f"{day}/12/2018" for day in range(13, 31)), "12/25/2018"], None, {4}),
    ],
)
def test_a_date_takes_its_order_from_its_column(column, order, months):
    reader = LabelReader([Label("a", {"date": text}) for text in [*column, "03/04/2018"]], [DAY], order)
    assert reader.values(DAY, "03/04/2018") == {date(2018, month, 7 - month) for month in months}


@pytest.mark.parametrize(("other", "values"), [("9,50", {"1234"}), ("9.5", {"1.234"}), ("9", {"1234", "1.234"})])
def test_an_amount_takes_its_mark_from_its_column(other, values):
    assert LabelReader([Label("a", {"total": other})], [TOTAL]).values(TOTAL, "1.234") == set(map(Decimal, values))


LABELS = [Label("a", {"total": "9.00", "shop": "Acme"}, {"items": [{"code": "12"}]})]


def test_settings_override_what_is_inferred(save):
    toml = save('[fields.shop]\nmode = "copy"\n[fields.items.code]\ntype = "amount"\n')
    shop, code = Field("shop", FieldType.TEXT, Mode.COPY), Field("code", FieldType.AMOUNT, group="items")
    assert resolve_fields(LABELS, read_field_settings(toml)) == ([TOTAL, shop, code], {"shop"})
    assert resolve_fields(LABELS)[0][2].type is FieldType.IDENTIFIER


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('[fields.totl]\ntype = "amount"', "totl, which the labels lack"),
        ('[fields.total]\ntype = "money"', "choose from text"),
        ('[fields.total]\nkind = "amount"', "takes type, mode and optional"),
        ('[fields.total]\noptional = "yes"', "true or false"),
        ('[total]\ntype = "amount"', r"\[fields.total\]"),
        ("format_version = 2", "upgrade"),
        ("[fields", "not a TOML"),
    ],
)
def test_bad_settings_name_the_cause(save, toml, message):
    with pytest.raises(TcpnError, match=message):
        resolve_fields(LABELS, read_field_settings(save(toml)))


@pytest.mark.parametrize("key", ["document", "number"])
def test_spreadsheet_leftovers(save, key):
    [label] = read_labels(save(f"{key},due date,total,code\n,,EUR,(text)\na,43459,1.2345E+03,43459\nTotal,,1234.5,\n"))
    assert label.fields.items() >= {"due_date": "2018-12-25", "total": "1234.5", "code": "43459"}.items()


def test_a_json_field_may_share_a_name_with_the_labels_own_keys(save):
    [label] = read_labels(save('{"document": "a", "fields": {"pages": 3, "document": "Invoice"}}'))
    assert (label.document, label.pages, label.fields) == ("a", None, {"pages": "3", "document": "Invoice"})
