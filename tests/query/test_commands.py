import csv
import io
import json
import os
import re
import subprocess
import sys
from decimal import Decimal as D

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from pipeline import TcpnError, query
from pipeline.cli.main import app
from pipeline.storage.cells import csv_cell, exact_json
from tests.support.results import add_results, result

VENDOR = "=[/bold]\x1b[2J東"
SQL = "SELECT fields.vendor_name.value, fields.total.value FROM invoices"


@pytest.fixture
def dest(tmp_path):
    add_results(tmp_path, [result("a.pdf", {"vendor_name": VENDOR, "total": D("-9.5")})])
    return str(tmp_path)


def output(*arguments, **options):
    run = CliRunner().invoke(app, arguments, catch_exceptions=False, **options)
    assert run.exit_code == 0
    return run.stdout


def process(*arguments):
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    return subprocess.run([sys.executable, "-m", "pipeline", *arguments], env=environment, capture_output=True)


def test_csv_and_json(dest):
    assert list(csv.reader(io.StringIO(output("query", dest, SQL))))[1:] == [["'=[/bold] [2J東", "-9.50"]]
    line = output("query", dest, "-", "--format", "json", input=SQL)
    assert list(json.loads(line, parse_float=D).values()) == [VENDOR, D("-9.5")]


@pytest.mark.parametrize("sql", [SQL, "FROM invoices"])
def test_a_table_shows_values_and_no_escapes(dest, sql):
    table = output("query", dest, sql, "--format", "table")
    assert "=[/bold]" in table and "-9.50" in table and table.endswith("1 row\n")
    assert "\x1b" not in table and "confidence" not in table


def test_columns_that_share_a_name_are_told_apart(dest):
    cells = "fields.currency.value, fields.total.value, fields.total.page, fields.date.page, 1 AS n, 2 AS n"
    names = ["currency", "total", "total_page", "date_page", "n", "n_1"]
    assert query(dest, f"SELECT {cells} FROM invoices").column_names == names
    assert query(dest, "SELECT *, 1 AS a FROM (SELECT 2 AS a)").to_pylist() == [{"a": 2, "a_1": 1}]


def test_a_long_table_says_that_it_is_cut(dest):
    assert "The first 200 rows" in output("query", dest, "FROM range(201)", "--format", "table")


def test_export_says_what_it_wrote(dest):
    assert f"Wrote 1 row of invoices to {dest}/out.xlsx" in output("export", dest, "--to", f"{dest}/out.xlsx")


def test_pivot_and_copy(dest):
    assert query(dest, "PIVOT (SELECT document, copies FROM invoices) ON document")["a.pdf"].to_pylist() == [1]
    assert output("query", dest, f"COPY (SELECT document FROM invoices) TO '{dest}/x.csv'") == "Count\n1\n"
    assert output("query", dest, f"FROM '{dest}/x.csv'") == "document\na.pdf\n"


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELEC 1", "syntax error"),
        ("SELECT fields.totl FROM invoices", "totl"),
        ("SELECT sum(fields.total) FROM invoices", "sum"),
        ("SELECT fields.vendor_name.value::INT FROM invoices", "convert"),
        ("FROM range(3000000) SELECT if(range < 2999999, 0, error('late'))", "late"),
        (" ", "empty"),
    ],
)
def test_errors_are_one_line(dest, sql, cause):
    with pytest.raises(TcpnError, match=cause) as raised:
        query(dest, sql)
    assert str(raised.value).isprintable() and len(str(raised.value)) < 650


def test_the_real_command_on_a_terminal_without_unicode(dest):
    shown = process("query", dest, SQL, "--format", "table")
    assert shown.returncode == 0 and rb"\u6771" in shown.stdout
    assert "東".encode() in process("query", dest, SQL).stdout
    failed = process("query", dest, "FROM nowhere")
    assert (failed.returncode, failed.stdout, failed.stderr.count(b"\n")) == (2, b"", 1)


@given(st.text('=+-@;"\n\r\t a'))
def test_no_text_starts_a_formula_whatever_the_separator(text):
    assert not any(re.match(r'\s*"*[=+\-@]', piece) for piece in re.split(r"[;\n\r\t]", csv_cell(text)))


@given(st.recursive(st.none() | st.text() | st.decimals(-(10**30), 10**30, places=6), st.lists, max_leaves=4))
def test_json_is_exact(value):
    assert json.loads(exact_json(value), parse_float=D) == value
