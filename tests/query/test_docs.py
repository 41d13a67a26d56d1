"""Runs the code on the docs pages."""

import re
import shutil
from datetime import date
from decimal import Decimal as D
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

from pipeline import query
from pipeline.storage.current import VIEW_SQL
from pipeline.storage.reviewing import Reviewer
from pipeline.storage.store import open_store
from pipeline.synthetic.fields import FIELDS
from tests.support.results import add_results, result, subject

SPEND = {("Acme", "2025-01", "EUR", 30), ("Acme", "2025-02", "EUR", D("-2.5")), ("Acme", "2025-02", "USD", 7)}
SPEND |= {(None, "2025-02", "EUR", 1)}


def blocks(page, language):
    text = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def invoice(document, vendor, number, month, currency, total, **more):
    values = {"invoice_number": number, "date": date(2025, month, 9), "currency": currency, "total": D(total)}
    return result(document, values | ({"vendor_name": vendor} if vendor else {}), **more)


@pytest.fixture
def dest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    misread, menu = invoice("b", "Acme", "2", 1, "EUR", 2000, reasons=["sum"]), invoice("m", "Bar", "9", 1, "EUR", 50)
    first = invoice("a", "Acme", "1", 1, "EUR", 10)
    add_results("DEST", [first, misread, menu])
    add_results(
        "DEST",
        [
            invoice("copy", "Acme", "1", 1, "EUR", 10, content="a", day=1),
            invoice("scan", "ACME", "1", 1, "EUR", 10, day=1),
            invoice("c", "Acme", "3", 2, "EUR", "-2.5"),
            invoice("d", "ACME", "1", 2, "USD", 7),
            invoice("e", None, "4", 2, "EUR", 1, reasons=["missing:vendor_name"]),
        ],
    )
    ana = Reviewer("ana", open_store("DEST"), FIELDS)
    ana.correct(subject(misread), {"total": D(20)}, confirm=True)
    ana.correct(subject(first), {}, confirm=True)
    ana.reject(subject(menu), "not_invoice")
    return "DEST"


def test_the_sql_gives_the_right_figures(dest):
    found = [[tuple(row.values()) for row in query(dest, sql).to_pylist()] for sql in blocks("queries.md", "sql")]
    spend, per_currency, duplicates, to_review = found
    assert {row[:1] + row[2:] for row in spend} == SPEND
    assert per_currency == [("EUR", D("28.5"), 1), ("USD", 7, 7)]
    assert duplicates == [("d", "It may be the same invoice as a (number 1, 2025-01-09, 10.00 EUR).")]
    assert to_review == [("d", ["possible_duplicate"]), ("e", ["missing:vendor_name"])]


@pytest.mark.parametrize("block", [1, 2], ids=["pandas", "polars"])
def test_the_frames_give_the_right_figures(dest, block):
    code, names = blocks("queries.md", "python"), {}
    exec(code[0] + code[block], names)

    def rows(name):
        return {tuple(row.values()) for row in pa.table(names[name]).to_pylist()}

    assert {row[:1] + row[2:] for row in rows("spend")} == SPEND
    assert rows("per_currency") == {("EUR", D("28.5")), ("USD", 7)}
    assert list(names["to_review"]["document"]) == ["d", "e"]


def test_the_view_runs_on_the_dest_itself(dest):
    everything = "SELECT * EXCLUDE (extracted_at, reviewed_at) FROM invoices ORDER BY document"
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute(VIEW_SQL)
        assert connection.sql(everything).to_arrow_table().to_pylist() == query(dest, everything).to_pylist()
    shutil.rmtree("DEST/labels")
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        assert connection.execute(VIEW_SQL + "SELECT count(*) FROM invoices").fetchall() == [(6,)]


def test_the_reviewing_example(dest):
    exec(blocks("results.md", "python")[0], {})
    found = query(dest, "SELECT fields.total.value AS total, needs_review FROM invoices WHERE total = 9.5")
    assert found.to_pylist() == [{"total": D("9.5"), "needs_review": False}]
