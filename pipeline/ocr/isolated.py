"""Reads documents in a child process, so that one that crashes or hangs a parser fails alone."""

import io
import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from pipeline.core.errors import DocumentError, TcpnError
from pipeline.core.text import LinePlaces
from pipeline.ocr.settings import DEFAULT_OCR, OcrSettings
from pipeline.ocr.stored import StoredText
from pipeline.ocr.stored_reader import StoredReader

_log = logging.getLogger(__name__)

_SECONDS_TO_START = 300.0
_STDERR_BYTES = 8000
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(4 << 20), "MALLOC_TRIM_THRESHOLD_": str(16 << 20)}
"""Or glibc hands each page's arrays back to the system, and the next page has to fault them in again."""
_UNEXPLAINED = ("crashed", "timeout", "reader_error")
_PAGES_PER_CALL = 10
"""A call may take as long as this many pages."""

T = TypeVar("T")


class _Call(NamedTuple):
    seconds: float
    function: Callable[[bytes], Any]


class _Order(NamedTuple):
    seconds_per_page: float
    given_text: StoredText | None = None
    pictures: bool = False
    reread: LinePlaces | None = None


class _Child(NamedTuple):
    process: subprocess.Popen[bytes]
    pipe: Connection
    stderr: IO[bytes]


class IsolatedReader:
    """A `TextReader` whose child starts at the first document, and again after each crash or timeout."""

    def __init__(self, settings: OcrSettings = DEFAULT_OCR, seconds_per_page: float = 60) -> None:
        """The deadline starts afresh with each page, so a hang in a long document is noticed as soon as any."""
        self._settings, self._seconds_per_page = settings, seconds_per_page
        self._child: _Child | None = None
        self._is_closed = False
        self._reading = threading.Lock()

    def read(
        self,
        data: bytes,
        given_text: StoredText | None = None,
        pictures: bool = False,
        reread: LinePlaces | None = None,
    ) -> StoredText:
        """Raises DocumentError, or TcpnError if the reader cannot read anything at all."""
        text: StoredText = self._ask(data, _Order(self._seconds_per_page, given_text, pictures, reread))
        return text

    def call(self, function: Callable[[bytes], list[T]], data: bytes) -> list[T]:
        """Has the child run another parser on a file. Raises as `read` does."""
        answer: list[T] = self._ask(data, _Call(_PAGES_PER_CALL * self._seconds_per_page, function))
        return answer

    def close(self) -> None:
        """From another thread, this cuts a reading short."""
        self._is_closed = True
        if child := self._child:
            child.process.kill()
        with self._reading:
            self._end_child()

    def _ask(self, data: bytes, order: _Order | _Call) -> Any:
        with self._reading:
            try:
                return self._read(data, order)
            except DocumentError as error:
                if error.reason in _UNEXPLAINED:
                    self._check_health()
                raise

    def _read(self, data: bytes, order: _Order | _Call) -> Any:
        """A crash counts against the document only if a fresh child repeats it: the first may have been killed."""
        for _ in range(2):
            pipe = self._pipe()
            try:
                pipe.send(order)
                pipe.send_bytes(data)
                return self._answer(pipe)
            except (EOFError, OSError):
                last_words = self._end_child()
            finally:
                self._take_stderr()
        raise DocumentError("crashed", "The reader crashed or ran out of memory on this file, twice.", last_words)

    def _take_stderr(self) -> str | None:
        """Logs and returns the end of what the child has written since the last call."""
        if self._child is None or not (size := self._child.stderr.seek(0, os.SEEK_END)):
            return None
        self._child.stderr.seek(max(0, size - _STDERR_BYTES))
        text = self._child.stderr.read().decode(errors="replace")
        self._child.stderr.truncate(0)
        _log.debug("The reader says: %s", text)
        return text

    def _end_child(self) -> str | None:
        """Returns its last words."""
        if (child := self._child) is None:
            return None
        with child.pipe, child.stderr:
            child.process.kill()
            child.process.wait()
            last_words, self._child = self._take_stderr(), None
        return last_words

    def _answer(self, pipe: Connection) -> Any:
        seconds = _SECONDS_TO_START
        while pipe.poll(seconds):
            answer = pipe.recv()
            if isinstance(answer, StoredText | list):
                return answer
            if isinstance(answer, TcpnError):
                raise answer
            seconds = answer
        message = f"The reader did not finish a page of this file in {seconds:,.0f} seconds."
        raise DocumentError("timeout", message, self._end_child())

    def _check_health(self) -> None:
        """A broken installation or a machine without memory must not be recorded as a document's fault."""
        from PIL import Image, ImageDraw

        page, file = Image.new("L", (320, 120), "white"), io.BytesIO()
        ImageDraw.Draw(page).text((20, 40), "Total 9.00", "black", font_size=32)
        page.save(file, "PNG")
        try:
            self._read(file.getvalue(), _Order(_SECONDS_TO_START))
        except DocumentError as error:
            _log.error("The reader fails on a test page.\n%s", error.traceback or error)
            raise TcpnError(f"The reader fails even on a test page: {error}") from error

    def _pipe(self) -> Connection:
        if self._is_closed:
            raise TcpnError("The reader was stopped.")
        if self._child is None:
            pipe, theirs = Pipe()
            stderr = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 (it lasts as long as the child)
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-X", "faulthandler", "-m", __name__, str(theirs.fileno())],
                    pass_fds=[theirs.fileno()],
                    env=os.environ | _ONE_THREAD | _KEEP_MEMORY | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=stderr,
                )
            self._child = _Child(process, pipe, stderr)
            pipe.send(self._settings)
        return self._child.pipe


def _serve(pipe: Connection) -> None:
    """The child. Before each page of a document it sends the seconds that it may take, and at the end an answer."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # When memory runs out, Linux is to kill this one first.
    threading.Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()

    def allow_a_page() -> None:
        pipe.send(seconds)
        signal.setitimer(signal.ITIMER_REAL, seconds + 30)  # Ends an orphan that hangs where no thread can run.

    reader = StoredReader(pipe.recv(), on_page=allow_a_page)
    while True:
        (seconds, *order), data = pipe.recv(), pipe.recv_bytes()
        allow_a_page()
        try:
            pipe.send(order[0](data) if callable(order[0]) else reader.read(data, *order))
        except TcpnError as error:
            pipe.send(error)
        except Exception as error:
            pipe.send(DocumentError("reader_error", f"{type(error).__name__}: {error}", traceback.format_exc()))
        signal.setitimer(signal.ITIMER_REAL, 0)


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


if __name__ == "__main__":
    with suppress(EOFError):
        _serve(Connection(int(sys.argv[1])))
