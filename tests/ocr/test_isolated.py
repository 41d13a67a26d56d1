import os
import threading
from contextlib import closing

import pytest

from pipeline.core.errors import DocumentError, TcpnError
from pipeline.ocr.isolated import IsolatedReader
from pipeline.ocr.reader import Reader
from tests.support.documents import pdf, type_receipt

FAULTY_READER = """
import os, time
from pipeline.ocr.reader import Reader
from pipeline.core.text import DocumentText

def read(self, data, on_page, outdated=None):
    if data == b"segfault":
        os.kill(os.getpid(), 11)
    if data == b"bug":
        return {}["lines"]
    if data == b"crash" or "BROKEN_READER" in os.environ:
        os.kill(os.getpid(), 9)
    if data == b"long":
        for _ in range(12):
            time.sleep(0.1)
            on_page()
    if data == b"hang":
        for _ in range(1000):
            on_page()
        time.sleep(600)
    return DocumentText(())

Reader.read = read
"""


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """A real child process whose parser fails on demand."""
    (tmp_path / "sitecustomize.py").write_text(FAULTY_READER)
    monkeypatch.syspath_prepend(tmp_path)
    with closing(IsolatedReader()) as isolated:
        yield isolated


@pytest.mark.parametrize(("data", "reason", "seconds"), [(b"crash", "crashed", 60), (b"hang", "timeout", 0.3)])
def test_a_document_that_crashes_or_hangs_the_reader_fails_alone(reader, data, reason, seconds):
    reader._seconds_per_page = seconds
    with pytest.raises(DocumentError) as caught:
        reader.read(data)
    assert caught.value.reason == reason
    reader._seconds_per_page = 60
    assert reader.read(b"fine").decode().pages == ()


@pytest.mark.parametrize(("data", "said"), [(b"segfault", "Segmentation fault"), (b"bug", "KeyError: 'lines'")])
def test_an_unexpected_failure_keeps_its_traceback(reader, data, said):
    with pytest.raises(DocumentError) as caught:
        reader.read(data)
    assert said in caught.value.traceback and "sitecustomize.py" in caught.value.traceback


def test_closing_cuts_a_reading_short_and_blames_no_document(reader):
    reader.read(b"fine")
    threading.Timer(0.2, reader.close).start()
    with pytest.raises(TcpnError, match="was stopped"):
        reader.read(b"hang")


def test_a_killed_child_is_not_the_next_documents_fault(reader):
    reader.read(b"fine")
    os.kill(reader._child.process.pid, 9)
    assert reader.read(b"fine").decode().pages == ()


def test_a_reader_that_fails_on_everything_is_an_outage(reader, monkeypatch):
    monkeypatch.setenv("BROKEN_READER", "1")
    with pytest.raises(TcpnError, match="even on a test page") as caught:
        reader.read(b"fine")
    assert not isinstance(caught.value, DocumentError)


def test_a_long_document_has_the_deadline_anew_for_each_page(reader):
    reader._seconds_per_page = 1
    assert reader.read(b"long").decode().pages == ()


def test_the_reader_reports_each_page():
    calls = []
    Reader().read(pdf(*[type_receipt] * 3), on_page=lambda: calls.append(1))
    assert len(calls) == 3
