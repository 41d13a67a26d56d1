import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import pipeline
from pipeline.cli import main
from pipeline.storage.parties import read_parties
from pipeline.storage.store import open_store
from tests.support.cluster import WITH_RAY
from tests.support.documents import receipt_pdf

INVOICE = Path(__file__).parents[2] / "examples/invoice-en.pdf"


@pytest.fixture
def tcpn(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(main.signal, "signal", lambda *_: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tcpn", "extract", *arguments])
        with pytest.raises(SystemExit) as ended:
            main.main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_one_file_is_shown_under_its_literal_name_and_then_skipped(tcpn):
    Path("[red]a\x1b.pdf").write_bytes(receipt_pdf())
    status, out, _ = tcpn("[red]a\x1b.pdf", "--out", "out", "--date-order", "dmy")
    assert status == 0 and "[red]a .pdf" in out and "Extracted 1 document " in out
    assert "Nothing new" in tcpn(".", "--out", "out")[1]


def test_the_parties_are_remembered_and_the_report_is_that_of_the_current_view(tcpn):
    Path("in").mkdir()
    Path("vendors.csv").write_text("No.;Name;VAT No.\n70001;XKL;GB 880 5042 75\n")
    Path("in/a.pdf").write_bytes(INVOICE.read_bytes())
    out = tcpn("in", "--out", "out", "--vendors", "vendors.csv", "--require", "discount")[1]
    assert "has 1 vendor, 1 with a tax number" in out and "70001" in out and "missing:discount" in out
    Path("in/b.pdf").write_bytes(INVOICE.read_bytes() + b"%again")
    out = tcpn("in", "--out", "out", "--company", "Helix, Reed & Co", "--require", "discount")[1]
    assert "70001" in out and "the same invoice as a.pdf" in out and "In all: " in out
    assert read_parties(open_store("out")).company == ["Helix, Reed & Co"]


def test_the_company_is_not_read_as_the_vendor():
    vendor = pipeline.extract_file(INVOICE).fields["vendor_name"].value
    fields = pipeline.extract_file(INVOICE, company=vendor).fields
    assert fields["customer_name"].value == vendor != getattr(fields["vendor_name"], "value", None)


def test_a_failure_gives_status_1_only_in_the_run_that_tried_it(tcpn):
    Path("empty.pdf").touch()
    status, out, _ = tcpn(".", "--out", "out")
    assert status == 1 and "empty.pdf: The file is empty." in out
    assert tcpn(".", "--out", "out")[0] == 0
    assert tcpn(".", "--out", "out", "--retry-failed")[0] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing --out out", "missing does not exist"),
        ("empty --out out", "holds no PDFs, images"),
        ("in --out in", "cannot go among the documents"),
        ("in --out in/a.pdf", "Cannot write"),
        ("in --out out --model empty", "is not a model"),
        ("in --out out --text empty", "neither a text.jsonl"),
        ("in --out out --vendors none.csv", "none.csv"),
        ("in --out out --require total,amount_payable", "no field amount_payable to require"),
    ],
)
def test_a_mistake_gives_one_sentence_and_status_2(tcpn, arguments, cause):
    Path("empty").mkdir()
    Path("in").mkdir()
    Path("in/a.pdf").write_bytes(receipt_pdf())
    Path("in/b.pdf").write_bytes(receipt_pdf())
    status, _, error = tcpn(*arguments.split())
    assert status == 2 and cause in error and error.count("\n") == 1
    assert not Path("out").exists()


def test_only_verbose_shows_logs_and_tracebacks(tmp_path):
    (tmp_path / "empty.pdf").touch()

    def errors(*options):
        command = [sys.executable, "-m", "pipeline", *options, "--out", tmp_path / "out", "--retry-failed"]
        return subprocess.run(command, capture_output=True, text=True).stderr

    assert errors("extract", tmp_path) == ""
    assert "empty.pdf' failed as empty" in errors("--verbose", "extract", tmp_path)
    assert "Traceback" in errors("--verbose", "extract", tmp_path / "missing")


@pytest.mark.servers
def test_its_own_ray_is_quiet_leaves_nothing_and_ignores_code_in_the_working_folder(tmp_path):
    (tmp_path / "pipeline.py").write_text("raise RuntimeError('not tcpn')")
    for name in ("a.pdf", "b.pdf"):
        (tmp_path / name).write_bytes(receipt_pdf())
    with tempfile.TemporaryDirectory(dir="/tmp") as temp:
        command = [sys.executable, "-P", "-c", WITH_RAY, "extract", ".", "--out", "out"]
        run = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"TMPDIR": temp}, capture_output=True, text=True, timeout=300
        )
        assert list(Path(temp).iterdir()) == []
    assert run.returncode == 0 and "Extracted 2 documents" in run.stdout
    assert [line for line in run.stderr.splitlines() if not line.startswith("Extracting: ")] == []
