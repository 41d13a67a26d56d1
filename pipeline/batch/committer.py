"""Commits rows at a steady pace, however slowly or quickly they arrive."""

import threading
from typing import Self

from pipeline.batch.summary import Summary
from pipeline.storage.result_writer import ResultWriter
from pipeline.storage.results import Failure, Result

SECONDS = 20.0
_MOST_ROWS = 10_000


class Committer:
    """Commits every `SECONDS`, and on leaving the block for any reason, Ctrl-C included."""

    def __init__(self, ledger: ResultWriter, summary: Summary) -> None:
        self._ledger = ledger
        self._summary = summary
        self._results: list[Result] = []
        self._failures: list[Failure] = []
        self._error: Exception | None = None
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self._timer = threading.Thread(target=self._keep_committing, daemon=True)

    def __enter__(self) -> Self:
        self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._timer.join()
        self._commit()

    def add(self, row: Result | Failure) -> None:
        with self._lock:
            if isinstance(row, Result):
                self._results.append(row)
            else:
                self._failures.append(row)
        if self._error:
            raise self._error
        if len(self._results) + len(self._failures) >= _MOST_ROWS:
            self._commit()

    def _keep_committing(self) -> None:
        try:
            while not self._ended.wait(SECONDS):
                self._commit()
        except Exception as error:
            self._error = error

    def _commit(self) -> None:
        with self._lock:
            self._summary.count_results(self._ledger.commit_results(self._results))
            self._results = []
            self._ledger.commit_failures(self._failures)
            self._summary.count_failures(self._failures)
            self._failures = []
