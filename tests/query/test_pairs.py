"""A linking model with no fields, alone in a DEST and beside one that has fields."""

import csv
import json
from contextlib import closing
from decimal import Decimal

import duckdb
import openpyxl
import pytest
from typer.testing import CliRunner

from pipeline import TcpnError, export, query
from pipeline.cli.main import app
from pipeline.core.fields import Field, FieldType
from pipeline.review.app import create_app
from pipeline.review.rows import Rows
from pipeline.storage.label_files import read_labels
from pipeline.storage.lease import Lease
from pipeline.storage.models import load_model
from pipeline.storage.result_writer import ResultWriter
from pipeline.storage.results import read_extractions
from pipeline.storage.store import open_store
from tests.support.results import add_results, commit, result

PAIRS = [("Name:", "=1+1"), ("Fee", "9.50"), ("Fax", "-")]
FIELDS = [Field("total", FieldType.AMOUNT), Field("amount", FieldType.AMOUNT, group="items")]
FORM, BLANK = result("form", {}, pairs=PAIRS, pages=2, reasons=["no_text"]), result("blank", {}, pairs=[])
BILL = result("bill", {"total": Decimal(9), "items": [{"amount": Decimal(9)}]})
LINKING, TAGGING = ([], [FORM, BLANK]), (FIELDS, [BILL])


def run(dest, fields, results):
    store = open_store(dest)
    with Lease(store) as lease:
        ledger = ResultWriter(store, lease, fields)
        written = commit(ledger, results)
        ledger.save_index()
    return written


def rows(dest, sql):
    return [tuple(row.values()) for row in query(dest, sql).to_pylist()]


@pytest.fixture(params=[[LINKING], [LINKING, TAGGING], [TAGGING, LINKING]], ids=["alone", "first", "last"])
def runs(request):
    return request.param


@pytest.fixture
def dest(tmp_path, runs):
    for each in runs:
        run(str(tmp_path / "out"), *each)
    return str(tmp_path / "out")


def test_results_are_read_back_and_written_once(dest, runs):
    fields, extractions = read_extractions(dest)
    assert fields == FIELDS * (TAGGING in runs)
    assert extractions == {row.document: row.extraction for _, results in runs for row in results}
    assert run(dest, *LINKING) == []
    columns = "document, len(pairs), fields IS NULL"
    sql = f"SELECT {columns} FROM read_parquet('{dest}/documents/**/*.parquet', union_by_name = true) ORDER BY 1"
    assert duckdb.execute(sql).fetchall() == [("bill", None, False)] * (TAGGING in runs) + [
        ("blank", 0, True),
        ("form", 3, True),
    ]


def test_the_views(dest, runs):
    found = rows(dest, "SELECT document, pair, key.text AS k, value.text AS v FROM pairs ORDER BY pair")
    assert found == [("form", number, *pair) for number, pair in enumerate(PAIRS, 1)]
    for view, count in {"invoices": len(runs) + 1, "items": len(runs) - 1, "failures": 0}.items():
        assert len(rows(dest, f"FROM {view}")) == count


def test_exports_guard_pairs_and_read_back_as_labels(dest, runs, tmp_path):
    assert [(each.table, each.rows) for each in export(dest, tmp_path / "x.parquet")][-1] == ("pairs", 3)
    export(dest, tmp_path / "x.csv", as_labels=True)
    main, pairs = (
        list(csv.reader((tmp_path / name).read_text("utf-8-sig").splitlines())) for name in ("x.csv", "x.pairs.csv")
    )
    assert main[0] == ["document", *["total"] * (TAGGING in runs), "pages"]
    assert pairs[1] == ["form", "Name:", "'=1+1", ""]
    export(dest, tmp_path / "x.xlsx", as_labels=True)
    assert openpyxl.load_workbook(tmp_path / "x.xlsx")["pairs"]["C2"].data_type == "s"
    for name in ("x.xlsx", "x.pairs.csv"):
        assert [label.pairs for label in read_labels(str(tmp_path / name)) if label.document == "form"] == [PAIRS]
    export(dest, tmp_path / "x.csv", cleared=True)
    assert len((tmp_path / "x.pairs.csv").read_text("utf-8").splitlines()) == 1


def evaluate(dest, tmp_path, *options):
    (tmp_path / "l.csv").write_text("document,pairs.key,pairs.value\nform,Fee,9.50\nform,Fax,12\nbill,Sum,9\n")
    arguments = ["evaluate", str(dest), "--labels", str(tmp_path / "l.csv"), *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_evaluate(dest, tmp_path):
    found = json.loads(evaluate(dest, tmp_path, "--json"))["fields"]["pairs"]["value"]
    assert (found["right"], found["predicted"], found["labelled"]) == (1, 3, 3)
    assert "Fax -> 12" in evaluate(dest, tmp_path)


def test_a_dest_where_nothing_links(tmp_path):
    add_results(tmp_path / "out", [BILL], FIELDS)
    assert rows(tmp_path / "out", "FROM pairs") == []
    assert [each.table for each in export(tmp_path / "out", tmp_path / "x.csv")] == ["invoices", "items"]
    with pytest.raises(TcpnError, match=r"^The labels' pairs are not scored"):
        evaluate(tmp_path / "out", tmp_path)


def test_review_confirms_with_the_pairs_kept_and_splits_without_them(dest, runs):
    with closing(Rows(dest)) as held:
        http = create_app(held, load_model(None), "ana", "secret", {"localhost"}).test_client()
        http.environ_base["HTTP_AUTHORIZATION"] = "Bearer secret"
        (entry,) = http.get("/api/queue").json["entries"]

        def decide(action, **body):
            row = http.get(f"/api/rows/{entry['id']}").json
            assert len(row["blocks"]) == 2 * (TAGGING in runs)
            body |= {"reviewer": "ana", "seen": row["seen"]}
            assert http.post(f"/api/rows/{entry['id']}/{action}", json=body).status_code == 200
            return rows(dest, "SELECT needs_review, len(pairs), fields FROM invoices WHERE document = 'form'")

        assert [row[:2] for row in decide("correct", confirm=True)] == [(False, 3)]
        assert [row[:2] for row in decide("split", parts=[[1, 1], [2, 2]])] == [(True, None)] * 2
