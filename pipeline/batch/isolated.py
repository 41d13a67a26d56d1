"""Reads documents in a child process, so that one that crashes or hangs a parser fails alone."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from pipeline.errors import DocumentError, TcpnError
from pipeline.storage.texts import StoredText

SECONDS_PER_PAGE = 120.0
_SECONDS_TO_START = 300.0
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class IsolatedReader:
    """The child starts at the first document, and again after each crash or timeout."""

    def __init__(self, seconds_per_page: float = SECONDS_PER_PAGE) -> None:
        self._seconds = seconds_per_page
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None

    def read(self, data: bytes) -> StoredText:
        """A crash counts against the document only if a fresh child repeats it: the first may have been killed."""
        for _ in range(2):
            pipe = self._pipe()
            try:
                pipe.send_bytes(data)
                return self._answer(pipe)
            except (EOFError, OSError):
                self.close()
        raise DocumentError("crashed", "The reader crashed or ran out of memory on this file, twice.")

    def close(self) -> None:
        if self._child:
            process, pipe = self._child
            self._child = None
            process.kill()
            process.wait()
            pipe.close()

    def _answer(self, pipe: Connection) -> StoredText:
        while pipe.poll(self._seconds):
            answer = pipe.recv()
            if isinstance(answer, StoredText):
                return answer
            if isinstance(answer, TcpnError):
                raise answer
        self.close()
        raise DocumentError("timeout", f"The reader spent more than {self._seconds:.0f} seconds on one page.")

    def _pipe(self) -> Connection:
        if self._child:
            return self._child[1]
        pipe, theirs = Pipe()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), str(self._seconds)],
                pass_fds=[theirs.fileno()],
                env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        self._child = process, pipe
        problem = "it gave no answer"
        with suppress(EOFError, OSError):
            if pipe.poll(_SECONDS_TO_START):
                problem = pipe.recv()
        if problem:
            self.close()
            raise TcpnError(f"The document reader did not start: {problem}.")
        return pipe


def _serve(pipe: Connection, seconds: float) -> None:
    """The child. It sends an empty string once it is ready; then per document None for each page, and an answer."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # When memory runs out, Linux is to kill this one first.
    try:
        from pipeline.ocr.reader import READER_VERSION, Reader

        reader = Reader(threads=1)
    except Exception as error:
        pipe.send(f"{type(error).__name__}: {error}")
        return
    pipe.send("")

    def page_done() -> None:
        pipe.send(None)
        signal.setitimer(signal.ITIMER_REAL, seconds + 30)  # Ends a hung child whose parent has been killed.

    while True:
        data = pipe.recv_bytes()
        page_done()
        try:
            pipe.send(StoredText.encode(reader.read(data), READER_VERSION))
        except TcpnError as error:
            pipe.send(error)
        except Exception as error:
            pipe.send(DocumentError("reader_error", f"{type(error).__name__}: {error}"))
        signal.setitimer(signal.ITIMER_REAL, 0)


if __name__ == "__main__":
    with suppress(EOFError):
        _serve(Connection(int(sys.argv[1])), float(sys.argv[2]))
