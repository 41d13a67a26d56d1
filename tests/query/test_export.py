import csv
import io
import zipfile
from datetime import date, datetime
from decimal import Decimal as D

import openpyxl
import pyarrow.parquet as pq
import pytest

from pipeline import TcpnError, export, query
from pipeline.core.fields import Field, FieldType
from pipeline.storage import export_files
from pipeline.storage.label_files import read_labels
from pipeline.storage.reviewing import Reviewer
from pipeline.storage.store import open_store, read_bytes
from pipeline.synthetic.fields import FIELDS
from tests.support.results import add_failure, add_results, result, subject
from tests.support.s3 import s3  # noqa: F401

VALUES = {
    "vendor_name": "Café\x1b Zoë",
    "vendor_address": "#N/A",
    "customer_name": "=1+1",
    "invoice_number": "007",
    "po_number": "12345678901234567890",
    "iban": "a;@b",
    "date": date(2025, 1, 2),
    "due_date": date(1025, 1, 2),
    "total": D("-1234.5"),
    "subtotal": D("1234567890123456.78"),
    "items": [{"description": "-nails", "amount": D(4)}, {"description": "Glue", "amount": D("0.125")}],
}
A = result("a.pdf", VALUES)
B = result("b.pdf", {"total": D(5)}, day=3, pages=3, reasons=["missing:date", "sum"])


@pytest.fixture
def dest(tmp_path):
    add_results(tmp_path / "dest", [B, A])
    return tmp_path / "dest"


def csv_rows(location):
    return list(csv.DictReader(io.StringIO(read_bytes(str(location)).decode("utf-8-sig"), newline="")))


def test_csv(dest, tmp_path):
    written = export(dest, tmp_path / "new" / "it's.CSV")
    assert {table.table: table.rows for table in written} == {"invoices": 2, "items": 2, "taxes": 0}
    assert read_bytes(written[0].location).startswith(b"\xef\xbb\xbfdocument,")
    a, b = csv_rows(written[0].location)
    assert {name: a[name] for name in VALUES if name != "items"} == {
        "vendor_name": "Café  Zoë",
        "vendor_address": "#N/A",
        "customer_name": "'=1+1",
        "invoice_number": "'007",
        "po_number": "'12345678901234567890",
        "iban": "a;'@b",
        "date": "2025-01-02",
        "due_date": "1025-01-02",
        "total": "-1234.50",
        "subtotal": "1234567890123456.78",
    }
    assert (b["review_reasons"], b["extracted_at"], b["date"]) == ("missing:date, sum", "2025-03-04 12:00:00", "")
    items = csv_rows(tmp_path / "new" / "it's.items.CSV")
    assert [(i["line"], i["items.description"], i["items.amount"], i["sha256"]) for i in items] == [
        ("1", "'-nails", "4.00", A.sha256),
        ("2", "Glue", "0.125", A.sha256),
    ]


def test_xlsx(dest, tmp_path):
    export(dest, tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert book.sheetnames == ["invoices", "items", "taxes"]
    header, first, _ = book["invoices"].rows
    cells = {name.value: (cell.data_type, cell.value) for name, cell in zip(header, first, strict=True)}
    for name in ("vendor_address", "customer_name", "invoice_number", "po_number", "due_date", "subtotal"):
        assert cells[name] == ("s", str(VALUES[name]))
    assert cells["vendor_name"] == ("s", "Café  Zoë")
    assert cells["date"] == ("d", datetime(2025, 1, 2))
    assert cells["total"] == ("n", -1234.5)
    assert cells["needs_review"] == ("b", False)
    assert book["items"].max_row == 3
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert not any(b"<f>" in archive.read(name) for name in archive.namelist())


def test_parquet_is_exact(dest, tmp_path):
    export(dest, tmp_path / "out.parquet")
    row = pq.read_table(tmp_path / "out.parquet").to_pylist()[0]
    assert all(row[name] == value for name, value in VALUES.items() if name != "items")
    assert pq.read_table(tmp_path / "out.items.parquet")["items.amount"].to_pylist() == [4, D("0.125")]


def test_since_and_cleared_pick_up_a_row_on_the_day_that_it_is_reviewed(dest, tmp_path):
    def documents(**options):
        export(dest, tmp_path / "out.csv", **options)
        items = {row["document"] for row in csv_rows(tmp_path / "out.items.csv")}
        found = [row["document"] for row in csv_rows(tmp_path / "out.csv")]
        assert items == {"a.pdf"} & set(found)
        return found

    assert documents(cleared=True) == ["a.pdf"]
    assert documents(since=date(2025, 3, 4)) == documents(since="2025-03-04T13:00+01:00") == ["b.pdf"]
    assert documents(since="2025-03-05", cleared=True) == []
    Reviewer("ana", open_store(str(dest)), FIELDS).correct(subject(B), {}, confirm=True)
    assert documents(since="2025-03-05", cleared=True) == ["b.pdf"]


@pytest.mark.parametrize("name", ["labels.csv", "labels.xlsx"])
def test_as_labels(dest, tmp_path, name):
    add_results(dest, [result("a.pdf", {"total": D(1)}, content="older", day=-1)])
    parts = {(1, 1): {"total": D(2)}, (2, 3): {"total": D(3), "items": [{"amount": D(3)}]}}
    Reviewer("ana", open_store(str(dest)), FIELDS).split(subject(B), parts)
    export(dest, tmp_path / name, as_labels=True)
    a, *split = read_labels(str(tmp_path / name))
    assert a.fields.keys() <= VALUES.keys()
    assert [a.fields[key] for key in ("invoice_number", "date", "total")] == ["007", "2025-01-02", "-1234.50"]
    assert [(part.pages, part.fields) for part in split] == [((1, 1), {"total": "2.00"}), ((2, 3), {"total": "3.00"})]
    if name.endswith("xlsx"):
        assert [item["amount"] for label in (a, split[1]) for item in label.groups["items"]] == [
            "4.00",
            "0.125",
            "3.00",
        ]


def test_fields_with_the_names_of_our_columns(tmp_path):
    names = ["document", "Source", "field_source", "=x", "rows", "item"]
    fields = [*(Field(name, FieldType.TEXT) for name in names), Field("line", FieldType.TEXT, group="a/b")]
    add_results(tmp_path / "dest", [result("a", {name: name for name in names} | {"a/b": [{"line": "x"}]})], fields)
    export(tmp_path / "dest", tmp_path / "out.csv")
    [row] = csv_rows(tmp_path / "out.csv")
    headers = ["document", "source", "field_document", "field_Source", "field_field_source", "'=x"]
    assert [row[header] for header in headers] == ["a", "/in/a", "document", "Source", "field_source", "'=x"]
    assert csv_rows(tmp_path / "out.a_b.csv")[0]["a/b.line"] == "x"


def test_refusals_leave_the_old_file(dest, tmp_path, monkeypatch):
    old = tmp_path / "out.xlsx"
    old.write_text("old")
    monkeypatch.setattr(export_files, "SHEET_ROWS", 1)
    for to, since, message in (
        (old, None, "2 rows of invoices, and a sheet in Excel holds 1"),
        (old, "1/2/2025", "--since takes"),
        (tmp_path / "out.xls", None, "end its name with"),
        (dest / "documents" / "x.parquet", None, "another folder"),
        (old / "x.csv", None, "Cannot write"),
    ):
        with pytest.raises(TcpnError, match=message):
            export(dest, to, since=since)
    assert old.read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dest", "out.xlsx"]


@pytest.mark.servers
def test_on_s3(s3):  # noqa: F811
    dest = f"{s3}/it's [é] *"
    add_results(dest, [A])
    add_results(dest, [B])
    add_failure(dest, "x.pdf", "password")
    Reviewer("ana", open_store(dest), FIELDS).correct(subject(B), {"total": D(6)}, confirm=True)
    sql = "SELECT sum(fields.total.value) AS total, (SELECT count(*) FROM failures) AS failed FROM invoices"
    assert query(dest, sql).to_pylist() == [{"total": D("-1228.5"), "failed": 1}]
    export(dest, f"{s3}/out.csv", cleared=True)
    assert [row["total"] for row in csv_rows(f"{s3}/out.csv")] == ["-1234.50", "6.00"]
