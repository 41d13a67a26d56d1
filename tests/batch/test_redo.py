"""A better model or reader, applied in place."""

import hashlib
import json
import signal
import subprocess
import sys
from dataclasses import replace
from datetime import date
from decimal import Decimal as D
from functools import partial

import pytest
from typer.testing import CliRunner

import pipeline
from flows.extraction import state_name
from pipeline.cli.main import app
from pipeline.core.fields import DateOrder
from pipeline.extraction.document import extract_parts
from pipeline.models.folder import Model
from pipeline.ocr.settings import DEFAULT_OCR
from pipeline.storage.current import open_current
from pipeline.storage.models import load_model, save_model
from pipeline.storage.results import Result, encode_table, read_table
from pipeline.storage.reviewing import Reviewer, Subject
from pipeline.storage.store import open_store
from tests.support.containers import invoice, with_attachments, zipped
from tests.support.documents import pdf, receipt_pdf, type_receipt

APRIL, MARCH = date(2024, 4, 3), date(2024, 3, 4)
KILLED_REDO = """
import os, signal, sys
import pipeline
from pipeline.batch import committer
from pipeline.files.folder import FolderStore

def create(store, key, data):
    is_new = real(store, key, data)
    if key == "revisions/000000/000000001.parquet":
        os.kill(os.getpid(), signal.SIGKILL)
    return is_new

real, FolderStore.create, committer._MOST_ROWS = FolderStore.create, create, 1
pipeline.extract(sys.argv[1], sys.argv[2], model=sys.argv[3], redo=True)
"""


def open_date(number):
    head = (f"Shop {number} Ltd",), ("INVOICE",), ("Invoice no.", f"A-{number}0{number}")
    return receipt_pdf((*head, ("Invoice date", "03/04/2024"), ("Total due", f"{number}.80")))


@pytest.fixture(scope="module")
def better(tmp_path_factory):
    """The bundled model, but one that knows the order of dates."""
    model, folder = load_model(), str(tmp_path_factory.mktemp("better"))
    files = {name: data for name, data in model.files.items() if name != "manifest.json"}
    save_model(Model.build(model.manifest.model_copy(update={"date_order": DateOrder.DMY}), files), folder)
    return folder


@pytest.fixture
def places(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in", tmp_path / "out"


def shown(dest, column="fields.date.value"):
    found = pipeline.query(dest, f"SELECT document, {column} FROM _readings")
    return dict(zip(*(each.to_pylist() for each in found.columns), strict=True))


def forbidden(*_):
    raise AssertionError("This was not to be needed.")


def test_a_redo_takes_stored_text_keeps_decisions_and_is_done_once(places, better, monkeypatch):
    source, dest = places
    for number, name in enumerate(("open", "confirmed", "corrected", "moved"), 1):
        (source / f"{name}.pdf").write_bytes(open_date(number))
    (source / "twin.zip").write_bytes(zipped({"open.pdf": open_date(1), "a.pdf": open_date(5)}))
    (source.parent / "in-2.pdf").write_bytes(open_date(6))
    pipeline.extract(source, dest)
    pipeline.extract(source.parent / "in-2.pdf", dest)
    with open_current(str(dest)) as current:
        ana = Reviewer("ana", open_store(str(dest)), current.fields)
    row = {name: Subject(name, sha256, (1, 1)) for name, sha256 in shown(dest, "sha256").items()}
    ana.correct(row["confirmed.pdf"], {"date": MARCH}, confirm=True)
    ana.correct(row["corrected.pdf"], {"total": D(33)})
    (source / "moved.pdf").unlink()
    before = {path: path.read_bytes() for path in dest.glob("documents/*/*")}
    monkeypatch.setattr("pipeline.ocr.isolated.IsolatedReader._ask", forbidden)

    def run(*options):
        outcome = CliRunner().invoke(app, ["extract", str(source), "--out", str(dest), "--model", better, *options])
        assert outcome.exit_code == 0, outcome.output
        return outcome.stdout

    assert "Add --redo" in run()
    summary = json.loads(run("--redo", "--json"))
    assert (summary["done"], summary["redone"], summary["current_view"]["invoices"]) == (0, 4, 6)
    dates = shown(dest)
    assert (dates.pop("confirmed.pdf"), dates.pop("in-2.pdf"), set(dates.values())) == (MARCH, None, {APRIL})
    assert shown(dest, "fields.total.value")["corrected.pdf"] == 33
    assert before == {path: path.read_bytes() for path in dest.glob("documents/*/*")}
    assert "--redo" not in run() and "Nothing to redo" in run("--redo")


def test_a_redo_that_is_killed_halfway_loses_nothing_and_the_next_one_ends_it(places, better):
    source, dest = places
    for number in range(1, 9):
        (source / f"{number}.pdf").write_bytes(open_date(number))
    pipeline.extract(source, dest)
    with open_current(str(dest)) as current:
        ana = Reviewer("ana", open_store(str(dest)), current.fields)
    for name, sha256 in shown(dest, "sha256").items():
        ana.correct(Subject(name, sha256, (1, 1)), {"total": D(name[0])})
    totals = shown(dest, "fields.total.value")

    killed = subprocess.run([sys.executable, "-c", KILLED_REDO, source, dest, better], check=False)
    assert killed.returncode == -signal.SIGKILL
    dates = list(shown(dest).values())
    assert set(dates) == {APRIL, None} and shown(dest, "fields.total.value") == totals
    assert pipeline.extract(source, dest, model=better, redo=True).redone == dates.count(None)
    assert set(shown(dest).values()) == {APRIL} and shown(dest, "fields.total.value") == totals
    assert pipeline.query(dest, "FROM revisions").num_rows == 8 and not list(dest.glob("_state/parcels/*"))


def test_options_stay_with_a_document_until_others_are_given(places, better):
    source, dest = places
    (source / "a.pdf").write_bytes(open_date(1))
    pipeline.extract(source, dest, date_order="MDY", require="date")
    (source / "a.pdf").unlink()
    assert pipeline.extract(source, dest, model=better, redo=True).redone == 1
    assert shown(dest, "options.require") == {"a.pdf": ["date"]} and shown(dest) == {"a.pdf": MARCH}
    assert pipeline.extract(source, dest, model=better, redo=True, date_order="DMY").redone == 1
    assert shown(dest) == {"a.pdf": APRIL}


def test_a_scheduled_run_redoes_only_what_waits_and_publishes(places, better, tmp_path, monkeypatch):
    source, dest = places
    (source / "waiting.pdf").write_bytes(open_date(1))
    (source / "cleared.pdf").write_bytes(open_date(2))
    with monkeypatch.context() as patched:  # Whatever the model's confidence, only one row is flagged.
        patched.setattr("pipeline.batch.row_maker.Result", flagged_by_name)
        pipeline.extract(source, dest)
    for file in source.iterdir():
        file.unlink()
    with monkeypatch.context() as patched:
        patched.setattr("pipeline.extraction.resolver.Resolver.resolve", lambda *_: 1 / 0)
        summary = pipeline.extract(source, dest, model=better, redo_waiting=True)
    assert (summary.not_redone, state_name(summary)) == ({"model_error": 1}, "SomeFailed")
    for redone, state in ((1, "Completed"), (0, "NoDocuments")):
        summary = pipeline.extract(source, dest, model=better, redo_waiting=True, publish=tmp_path / "lake")
        assert (summary.redone, summary.published, state_name(summary)) == (redone, 2, state)
    assert shown(dest, "model") == {"waiting.pdf": load_model(better).version, "cleared.pdf": load_model().version}
    assert APRIL in pipeline.query(dest, f"FROM '{tmp_path}/lake/invoices/*.parquet'")["date"].to_pylist()


def flagged_by_name(extraction, **row):

    reasons = ("sum_mismatch",) if row["document"] == "waiting.pdf" else ()
    return Result(extraction=replace(extraction, review_reasons=reasons), **row)


def test_outdated_text_is_read_again_where_the_file_is_there_and_else_used_as_it_is(places, better, monkeypatch):
    source, dest = places
    (source / "a.zip").write_bytes(zipped({"a.pdf": open_date(1)}))
    (source / "gone.pdf").write_bytes(open_date(2))
    pipeline.extract(source, dest)
    (source / "gone.pdf").unlink()
    for file in dest.glob("text/*/*"):
        file.rename(str(file).replace(DEFAULT_OCR.version, "ppocrv6-small-slim-1"))
    assert pipeline.extract(source, dest, model=better, redo=True).redone == 2
    assert shown(dest, "reader") == {"a.zip/a.pdf": DEFAULT_OCR.version, "gone.pdf": "ppocrv6-small-slim-1"}
    summary = pipeline.extract(source, dest, model=better, redo=True)
    assert (summary.redone, summary.not_redone, summary.has_failures) == (0, {"original_missing": 1}, False)


def test_a_released_dest_is_redone_and_its_pdfs_give_up_their_attachments(places, monkeypatch):

    source, dest = places
    (source / "a.pdf").write_bytes(with_attachments(invoice(1), {"b.pdf": invoice(2)}))
    with monkeypatch.context() as patched:
        patched.setattr("pipeline.documents.containers.unpacking.may_have_attachments", lambda _: False)
        pipeline.extract(source, dest)
    store, key = open_store(str(dest)), "documents/000000/000000000.parquet"
    rows, fields, _ = read_table(store, key)
    store.write(key, encode_table(rows.drop_columns(["container", "reader", "options"]), fields))
    assert pipeline.extract(source, dest).done == 0
    summary = pipeline.extract(source, dest, redo=True)
    assert (summary.done, summary.redone, sorted(shown(dest))) == (1, 1, ["a.pdf", "a.pdf/b.pdf"])
    monkeypatch.setattr("pipeline.batch.extract_step.fetch", forbidden)
    assert pipeline.extract(source, dest, redo=True).redone == 0


def test_a_batch_gives_a_row_for_each_invoice_and_keeps_its_cuts_once_reviewed(places, better, tmp_path, monkeypatch):
    source, dest = places

    def page(number):
        rows = ((f"Shop {number} Ltd",), ("Invoice no.", f"A-{number}"), ("Date", "03/04/2024"), ("Total", "9.80"))
        return partial(type_receipt, rows=rows)

    def cutting(*ranges):
        """Stands in for a model that finds these cuts."""

        def extract(*arguments):
            return extract_parts(*arguments[:-1], arguments[-1] or ranges)

        monkeypatch.setattr("pipeline.batch.row_maker.extract_parts", extract)

    def rows(dest):
        sql = "SELECT concat_ws(' ', document, first_page, last_page, fields.date.value) FROM _readings ORDER BY ALL"
        return pipeline.query(dest, sql)[0].to_pylist()

    (source / "free.pdf").write_bytes(pdf(*map(page, (1, 2, 3))))
    (source / "reviewed.pdf").write_bytes(pdf(*map(page, (4, 5, 6))))
    cutting((1, 2), (3, 3))
    summary = pipeline.extract(source, dest, date_order="MDY")
    assert (summary.done, summary.pages) == (4, 6)
    with open_current(str(dest)) as current:
        ana = Reviewer("ana", open_store(str(dest)), current.fields)
    sha256 = hashlib.sha256((source / "reviewed.pdf").read_bytes()).hexdigest()
    ana.correct(Subject("reviewed.pdf", sha256, (3, 3)), {}, confirm=True)
    cutting((1, 1), (2, 3))
    pipeline.extract(source, dest, redo=True, date_order="DMY")
    pipeline.extract(source, tmp_path / "new", text=dest, date_order="DMY")
    expected = [
        f"free.pdf 1 1 {APRIL}",
        f"free.pdf 2 3 {APRIL}",
        f"reviewed.pdf 1 2 {APRIL}",
        f"reviewed.pdf 3 3 {MARCH}",
    ]
    assert rows(dest) == rows(tmp_path / "new") == expected
    assert pipeline.extract(source, dest, redo=True, date_order="DMY").redone == 0
