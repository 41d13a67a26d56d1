"""`tcpn forget`, `tcpn status` and `tcpn explain`."""

import io
import json
import shutil
import threading
import zipfile
from contextlib import closing
from dataclasses import replace
from decimal import Decimal as D
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest
from PIL import Image
from typer.testing import CliRunner

from pipeline import TcpnError, export, query
from pipeline.cli.main import app
from pipeline.ocr.stored import StoredText
from pipeline.review.rows import Rows, UnknownError
from pipeline.storage import forgetting, view_tables
from pipeline.storage.current import VIEW_SQL
from pipeline.storage.lease import Lease
from pipeline.storage.publishing import publish
from pipeline.storage.results import SKIPPED, Failure, encode_failures
from pipeline.storage.store import open_store
from pipeline.storage.texts import TextStore
from tests.support.books import IBAN, as_read, books, clerk, confirm, invoice
from tests.support.results import START, add_failure, add_results, add_revisions, reading, result, subject
from tests.support.s3 import s3  # noqa: F401
from tests.support.texts import document

RELEASED = Path(__file__).parents[1] / "released"
JANE = "fields.vendor_name.value = 'Jane Doe'"


def tcpn(*arguments, status=0):
    run = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, env={"COLUMNS": "200"})
    assert run.exit_code == status
    return run.stdout


def spelled(data):
    """All that a file holds, with tables unpacked."""
    if data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        return "".join(spelled(archive.read(name)) for name in archive.namelist())
    return str(pq.read_table(io.BytesIO(data)).to_pylist() if data.startswith(b"PAR1") else data)


def everything(dest):
    return "".join(f"{path} {spelled(path.read_bytes())}" for path in dest.rglob("*") if path.is_file())


def test_forget_shows_and_then_erases_every_trace(tmp_path):
    dest, inbox = tmp_path / "dest", tmp_path / "in.pdf"
    inbox.touch()
    janes = [invoice(name, vendor_name="Jane Doe") for name in ("doe-1", "doe-rejected", "doe-misread")]
    janes[0] = replace(janes[0], source=str(inbox))
    janes[2] = invoice("doe-misread", vendor_name="Other")
    copy = replace(janes[0], source="/in/doe-copy", document="doe-copy")
    add_results(dest, [*janes, copy, kept := invoice("kept", vendor_name="Nobody"), invoice("plain")])
    add_revisions(dest, [invoice("doe-1", vendor_name="Jane Doe", day=1)])
    add_failure(dest, "doe-copy", "timeout")
    add_failure(dest, "doe-notes.txt", "not_a_document", SKIPPED)
    clerk(dest).reject(subject(janes[1]), "not_invoice")
    confirm(dest, janes[2], vendor_name="Jane Doe")
    confirm(dest, kept)
    TextStore(open_store(str(dest))).put(janes[0].sha256, StoredText.encode(document("Jane Doe"), "given"))
    (dest / "documents/.1.tcpn-partial").write_text("Jane Doe")

    shown = tcpn("forget", dest, "--where", JANE, status=1)
    assert "3 rows from 4 files, with the text and 2 decisions" in shown and "Add --yes" in shown
    assert "Add --registry" in shown
    assert "doe-misread" in books(dest)
    assert f"read it again: 1 file\n  {inbox}" in tcpn("forget", dest, "--where", JANE, "--yes")
    assert "1 failed or skipped file" in tcpn("forget", dest, "--where", "document LIKE 'doe%'", "--yes")
    assert books(dest).keys() == {"kept", "plain"} and query(dest, "FROM decisions").num_rows == 1
    left = everything(dest)
    assert "plain" in left and not any(trace in left for trace in ("Jane", "doe-", *(row.sha256 for row in janes)))
    assert "No document matches" in tcpn("forget", dest, "--where", JANE, "--yes")
    for where in ("", "nonsense = 1", "fields.total.value", "true; DROP VIEW invoices"):
        with pytest.raises(TcpnError):
            tcpn("forget", dest, "--where", where, "--yes")


def test_what_would_take_a_forgotten_rows_place_goes_with_it(tmp_path):
    same = {"invoice_number": "R-1", "total": D(5)}
    old, new = (reading("again", {(1, 1): 1}, content=text, hashes="a")[0] for text in ("old", "new"))
    new = replace(
        new, document="a.pdf", last_page=2, page_hashes=("a", "b"), extracted_at=invoice("", day=1).extracted_at
    )
    batch = reading("batch", {(1, 1): 7, (2, 2): 8})
    add_results(tmp_path, [invoice("a.pdf", **same), invoice("scan", day=1, **same), old, new, *batch, invoice("b")])
    doomed = forgetting.find_doomed(str(tmp_path), "document = 'a.pdf' OR fields.total.value = 7")
    assert [(row.document, row.goes_as) for row in doomed.rows] == [
        *[("a.pdf", None)] * 2,
        ("again", "earlier version"),
        ("batch", None),
        ("batch", "same file"),
        ("scan", "duplicate"),
    ]


def test_a_stopped_erasure_hides_its_rows_and_a_reader_puts_none_back(tmp_path, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    dest = str(tmp_path)
    add_results(dest, [invoice("doe", vendor_name="Jane Doe"), invoice("roe", vendor_name="Joan Roe"), invoice("b")])
    doomed, roe = forgetting.find_doomed(dest, JANE), forgetting.find_doomed(dest, "document = 'roe'")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(forgetting, "erase_rows", stop)
        forgetting.erase(dest, doomed)
    assert books(dest).keys() == {"roe", "b"} and "An erasure has not ended" in tcpn("status", dest)
    direct = duckdb.connect().sql(VIEW_SQL.replace("DEST/", f"{dest}/") + "SELECT count(*) FROM documents")
    assert direct.fetchall() == [(2,)]
    assert "1 document that was stopped" in tcpn("forget", dest, "--yes")

    work, is_waiting = view_tables.update, threading.Event()
    eraser = threading.Thread(target=forgetting.erase, args=(dest, roe, lambda _: is_waiting.set()))

    def work_while_it_is_erased(*arguments):
        with Lease(open_store(dest)):
            eraser.start()
            assert is_waiting.wait(30)
        layers = work(*arguments)
        eraser.join()
        return layers

    monkeypatch.setattr(view_tables, "update", work_while_it_is_erased)
    assert books(dest).keys() == {"roe", "b"}
    assert "Jane" not in everything(tmp_path) and "Joan" not in everything(tmp_path)


def test_the_text_of_a_file_on_which_the_model_failed_is_erased_too(tmp_path):
    dest, source = open_store(str(tmp_path / "dest")), tmp_path / "doe"
    source.write_text("doe")
    failure = Failure(str(source), "doe", "1", "model_error", "", START)
    dest.write("failures/000000/000000000.parquet", encode_failures([failure]))
    TextStore(dest).put(invoice("doe").sha256, StoredText.encode(document("Jane Doe"), "given"))
    tcpn("forget", dest.uri, "--where", "document = 'doe'", "--yes")
    assert not list(dest.list("text/")) and json.loads(tcpn("status", dest.uri, "--json"))["failed"] == {}


def test_a_dest_with_pairs_and_no_fields(tmp_path):
    add_results(tmp_path, [result("form", {}, pairs=[("Name", "Jane")])], [])
    assert "Jane" in tcpn("explain", tmp_path, "form") and "1 cleared" in tcpn("status", tmp_path)
    assert export(tmp_path, tmp_path / "1.csv", changes="erp")[1].rows == 1
    assert "1 row" in tcpn("forget", tmp_path, "--where", "pairs[1].value.text = 'Jane'", "--yes")


def test_an_open_review_page_lets_go_of_an_erased_document(tmp_path):
    add_results(tmp_path, [row := invoice("doe", vendor_name="Jane Doe", reasons=["sum_mismatch"])])
    with closing(Rows(str(tmp_path))) as rows:
        assert rows.content(row.sha256).rows
        tcpn("forget", tmp_path, "--where", JANE, "--yes")
        with pytest.raises(UnknownError):
            rows.content(row.sha256)
        assert rows.queue.count_open() == 0


def test_a_released_dest_is_explained_and_forgotten_and_its_models_are_named(tmp_path):
    dest = shutil.copytree(RELEASED / "dest", tmp_path / "dest")
    picture = tmp_path / "receipt.png"
    shown = tcpn("explain", dest, "receipt-en.jpg", "--text", "--picture", picture)
    assert "ana confirmed it" in shown and "Text of page 1" in shown and "from the stored text" in shown
    assert Image.open(picture).convert("L").getextrema()[0] < 50
    where = "document = 'receipt-en.jpg'"
    shown = tcpn("forget", dest, "--where", where, "--yes", "--registry", RELEASED / "registry")
    assert "88510a8f02caa3e0" in shown and "labels and text of 1 document" in shown and "1657f770" not in shown
    assert "receipt-en" not in everything(dest)
    assert json.loads(tcpn("status", dest, "--json"))["files"] == query(dest, "FROM documents").num_rows > 0


@pytest.mark.servers
def test_status_explain_publishing_and_forget_on_s3(s3):  # noqa: F811
    dest, inbox, lake = (open_store(f"{s3}/{name}") for name in ("dest", "in", "lake"))
    doe, kept = invoice("doe.pdf", vendor_name="Jane Doe"), invoice("kept.pdf", reasons=["sum_mismatch"])
    inbox.write("doe.pdf", b"Saved again since")
    add_results(dest.uri, [replace(doe, source=inbox.locate("doe.pdf")), kept])
    add_failure(dest.uri, "locked.pdf", "password")
    TextStore(dest).put(doe.sha256, StoredText.encode(document("Jane Doe"), "given"))
    confirm(dest.uri, doe, total=D(12))

    def published():
        assert publish(dest.uri, lake.uri)
        tables = ("invoices", "items", "taxes", "vendors")
        assert [file.key for file in lake.list()] == [f"{table}/{table}.parquet" for table in tables]
        return pq.read_table(io.BytesIO(lake.read("invoices/invoices.parquet")))["document"].to_pylist()

    status = tcpn("status", dest.uri)
    assert "2: 0 cleared, 1 confirmed, 1 to review" in status and "1 password: locked.pdf" in status
    shown = tcpn("explain", dest.uri, "doe.pdf", "--text", "--picture", f"{s3}/why.png")
    assert "ana " in shown and "Text of page 1\n  Jane Doe" in shown
    assert Image.open(io.BytesIO(open_store(s3).read("why.png"))).convert("L").getextrema()[0] < 50
    assert published() == ["doe.pdf", "kept.pdf"]

    assert f"again: 1 file\n  {inbox.locate('doe.pdf')}" in tcpn("forget", dest.uri, "--where", JANE, "--yes")
    assert published() == ["kept.pdf"]
    held = "".join(f"{file.key} {spelled(dest.read(file.key))}" for file in dest.list())
    assert kept.sha256 in held and "Jane" not in held and doe.sha256 not in held


def test_status(tmp_path):
    rows = [invoice(name, vendor_name=name * 5) for name in "abcd"]
    flagged = [invoice(name, vendor_name=name * 5, reasons=["sum_mismatch"]) for name in "xy"]
    add_results(tmp_path, rows + flagged)
    for name, day in (("a", -1), ("locked.pdf", 0), ("locked.pdf", 1)):
        add_failure(tmp_path, name, "password", day=day)
    add_failure(tmp_path, "notes.docx", "not_a_document", SKIPPED)
    confirm(tmp_path, rows[0])
    confirm(tmp_path, rows[1], total=D(1))
    confirm(tmp_path, flagged[0], total=D(2))
    clerk(tmp_path).reject(subject(rows[2]), "not_invoice")
    found = json.loads(tcpn("status", tmp_path, "--json"))
    expected = {"files": 6, "invoices": 5, "cleared": 1, "confirmed": 3, "waiting": 1, "rejected": 1}
    expected |= {"review_rate": 0.4, "recent_review_rate": None, "waiting_for": {"sum_mismatch": 1}}
    expected |= {"cleared_checked": 3, "cleared_corrected": 2, "corrected_fields": {"total": 1}}
    expected |= {"failed": {"password": {"count": 1, "examples": ["locked.pdf"]}}}
    assert {name: found[name] for name in expected} == expected
    shown = tcpn("status", tmp_path)
    assert "2 corrected of 3" in shown and "1 not_a_document: notes.docx" in shown


def test_explain(tmp_path):
    row = invoice("2025/a.pdf", vendor_name="[red]\x1b[2J", subtotal=D(10), tax=D(2), total=D(99), iban=IBAN)
    row = replace(row, extraction=replace(row.extraction, rivals={"total": (as_read("12,00", D(12)),)}))
    add_results(tmp_path, [row, invoice("2025/b.pdf"), invoice("2026/b.pdf"), *reading("c", {(1, 1): 1, (2, 3): 2})])
    add_failure(tmp_path, "locked.pdf", "password")
    clerk(tmp_path).correct(subject(row), {"tax": D(3)})
    shown = " ".join(tcpn("explain", tmp_path, "a.pdf").split())
    for text in ('or 12.00 ("12,00") 95%', "the model's 2.00", "FAILED Subtotal and tax make 13", "[red] [2J"):
        assert text in shown
    [found] = json.loads(tcpn("explain", tmp_path, row.sha256[:8], "--json"))["rows"]
    checks = {check["name"]: check["passed"] for check in found["checks"]}
    assert checks.items() >= {"sum_mismatch": False, "iban_mismatch": True, "possible_duplicate": True}.items()
    assert "items_mismatch" not in checks and found["decisions"][0]["text"] == "changed Tax"
    assert "c, p. 2–3" in tcpn("explain", tmp_path, "c")
    assert "gave no row (password)" in tcpn("explain", tmp_path, "locked.pdf")
    for name, message in (("b.pdf", "2 files fit"), ("z.pdf", "has no document")):
        with pytest.raises(TcpnError, match=message):
            tcpn("explain", tmp_path, name)


def test_evaluate_scores_each_row_of_a_cut_file_by_its_latest_reading(tmp_path):
    add_results(tmp_path, reading("a.pdf", {(1, 3): 9}))
    add_revisions(tmp_path, reading("a.pdf", {(1, 1): 1, (2, 3): 2}, at=invoice("", day=1).extracted_at))
    (labels := tmp_path / "labels.csv").write_text("document,pages,total\na.pdf,1,1\na.pdf,2-3,5\n")
    misses = json.loads(tcpn("evaluate", tmp_path, "--labels", labels, "--json"))["misses"]
    assert [(miss["document"], miss["value"]) for miss in misses] == [("a.pdf, p. 2-3", "2.00")]
