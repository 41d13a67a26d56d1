"""Commits rows at a steady pace, however slowly or quickly they arrive."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import pyarrow as pa

from pipeline.batch.steps import call_here
from pipeline.core.errors import TcpnError
from pipeline.storage.result_writer import ResultWriter

Commit = Callable[[list[dict[str, Any]], Callable[..., Any]], None]
"""Stores what some outcomes hold. It is given the function that calls a worker."""

SECONDS = 20.0
_MOST_ROWS = 10_000
_SECONDS_BETWEEN_INDEXES = 300.0
"""The index alone knows which containers are finished, so a killed run should not lose much of it."""


class Committer:
    """Commits every `SECONDS`, and on leaving the block for any reason, Ctrl-C included.

    Workers write each file, through `call`. Only the last is written here, since they may be gone by then.
    """

    def __init__(self, writer: ResultWriter, tally: Commit, call: Callable[..., Any]) -> None:
        self._writer, self._tally, self._call = writer, tally, call
        self._saved = time.monotonic()
        self._outcomes: deque[pa.Table] = deque()
        self._added = self._committed = 0
        self._error: Exception | None = None
        self._due, self._ended = threading.Event(), threading.Event()
        self._timer = threading.Thread(target=self._keep_committing, daemon=True)

    def __enter__(self) -> Self:
        self._timer.start()
        return self

    def __exit__(self, cause: object, *_: object) -> None:
        self._ended.set()
        self._due.set()
        self._timer.join()
        while self._outcomes:
            self._commit(call_here)
        if self._error:
            raise self._error
        if cause:
            with suppress(TcpnError):
                self._writer.save_index()

    def add(self, outcomes: pa.Table) -> None:
        self._outcomes.append(outcomes)
        self._added += len(outcomes)
        if self._error:
            raise self._error
        if self._added - self._committed >= _MOST_ROWS:
            self._due.set()

    def _keep_committing(self) -> None:
        try:
            while True:
                self._due.wait(SECONDS)
                self._due.clear()
                if self._ended.is_set():
                    return
                self._commit(self._call)
        except Exception as error:
            self._error = error

    def _commit(self, call: Callable[..., Any]) -> None:
        outcomes: list[dict[str, Any]] = []
        while self._outcomes and len(outcomes) < _MOST_ROWS:
            outcomes += self._outcomes.popleft().to_pylist()
        self._committed += len(outcomes)
        self._tally(outcomes, call)
        if time.monotonic() - self._saved > _SECONDS_BETWEEN_INDEXES:
            self._writer.save_index()
            self._saved = time.monotonic()
