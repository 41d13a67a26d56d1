"""Reads documents in a child process, so that one that crashes or hangs a parser fails alone."""

import io
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import NamedTuple

from pipeline.core.errors import DocumentError, TcpnError
from pipeline.core.text import LinePlaces
from pipeline.ocr.reader import Reader
from pipeline.ocr.settings import DEFAULT_OCR, SUCCESSORS, OcrSettings
from pipeline.ocr.stored import StoredText

_SECONDS_TO_START = 300.0
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(4 << 20), "MALLOC_TRIM_THRESHOLD_": str(16 << 20)}
"""Or glibc hands each page's arrays back to the system, and the next page has to fault them in again."""
_UNEXPLAINED = ("crashed", "timeout", "reader_error")


class _Order(NamedTuple):
    settings: OcrSettings
    seconds_per_page: float
    known: StoredText | None
    pictures: bool
    again: LinePlaces | None = None


class IsolatedReader:
    """The child starts at the first document, and again after each crash or timeout."""

    def __init__(self, settings: OcrSettings = DEFAULT_OCR, seconds_per_page: float = 60) -> None:
        """The deadline starts afresh with each page, so a hang in a long document is noticed as soon as any."""
        self._settings, self._seconds_per_page = settings, seconds_per_page
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None

    def read(
        self, data: bytes, known: StoredText | None = None, pictures: bool = False, again: LinePlaces | None = None
    ) -> StoredText:
        """The text, unless it is `known`. If asked, with a picture of each page, or with some lines read `again`.

        Known text that is outdated is brought up to date, in the mode that it was read in.
        Raises DocumentError, or TcpnError if the reader cannot read anything at all.
        """
        try:
            return self._read(data, _Order(self._settings, self._seconds_per_page, known, pictures, again))
        except DocumentError as error:
            if error.reason in _UNEXPLAINED:
                self._check_health()
            raise

    def close(self) -> None:
        if self._child:
            process, pipe = self._child
            self._child = None
            process.kill()
            process.wait()
            pipe.close()

    def _read(self, data: bytes, order: _Order) -> StoredText:
        """A crash counts against the document only if a fresh child repeats it: the first may have been killed."""
        for _ in range(2):
            pipe = self._pipe()
            try:
                pipe.send(order)
                pipe.send_bytes(data)
                return self._answer(pipe)
            except (EOFError, OSError):
                self.close()
        raise DocumentError("crashed", "The reader crashed or ran out of memory on this file, twice.")

    def _answer(self, pipe: Connection) -> StoredText:
        seconds = _SECONDS_TO_START
        while pipe.poll(seconds):
            answer = pipe.recv()
            if isinstance(answer, StoredText):
                return answer
            if isinstance(answer, TcpnError):
                raise answer
            seconds = answer
        self.close()
        raise DocumentError("timeout", f"The reader did not finish a page of this file in {seconds:,.0f} seconds.")

    def _check_health(self) -> None:
        """A broken installation or a machine without memory must not be recorded as a document's fault."""
        from PIL import Image, ImageDraw

        page, file = Image.new("L", (320, 120), "white"), io.BytesIO()
        ImageDraw.Draw(page).text((20, 40), "Total 9.00", "black", font_size=32)
        page.save(file, "PNG")
        try:
            self._read(file.getvalue(), _Order(self._settings, _SECONDS_TO_START, None, False))
        except DocumentError as error:
            raise TcpnError(f"The reader fails even on a test page: {error}") from error

    def _pipe(self) -> Connection:
        if self._child is None:
            pipe, theirs = Pipe()
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                    pass_fds=[theirs.fileno()],
                    env=os.environ | _ONE_THREAD | _KEEP_MEMORY | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
            self._child = process, pipe
        return self._child[1]


def _serve(pipe: Connection) -> None:
    """The child. Before each page of a document it sends the seconds that it may take, and at the end an answer."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # When memory runs out, Linux is to kill this one first.
    threading.Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()
    open_reader = cache(Reader)

    def allow(seconds: float) -> None:
        pipe.send(seconds)
        signal.setitimer(signal.ITIMER_REAL, seconds + 30)  # Ends an orphan that hangs where no thread can run.

    while True:
        (settings, seconds_per_page, known, pictures, again), data = pipe.recv(), pipe.recv_bytes()
        allow(seconds_per_page)
        try:
            on_page = partial(allow, seconds_per_page)
            if known and not known.is_outdated:
                text, version = known.decode(), known.reader
            else:
                settings = replace(settings, mode=SUCCESSORS[known.reader]) if known else settings
                text = open_reader(settings).read(data, on_page, known.decode() if known else None)
                version = settings.version
            if again:
                text = open_reader(settings).reread_lines(data, text, again, on_page)
            if pictures:
                from pipeline.ocr.pictures import illustrate

                text = illustrate(data, text, on_page)
            pipe.send(StoredText.encode(text, version))
        except TcpnError as error:
            pipe.send(error)
        except Exception as error:
            pipe.send(DocumentError("reader_error", f"{type(error).__name__}: {error}"))
        signal.setitimer(signal.ITIMER_REAL, 0)


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


if __name__ == "__main__":
    with suppress(EOFError):
        _serve(Connection(int(sys.argv[1])))
