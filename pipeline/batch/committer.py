"""Commits rows at a steady pace, however slowly or quickly they arrive."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Self

import pyarrow as pa

from pipeline.batch.extract_step import UNCHANGED
from pipeline.batch.fetching import GONE
from pipeline.batch.sources import printable
from pipeline.batch.steps import call_here
from pipeline.batch.summary import SAMPLE, Summary
from pipeline.core.errors import TcpnError
from pipeline.files.base import Store
from pipeline.storage.result_writer import ResultWriter, Staged
from pipeline.storage.results import Failure, read_results

_log = logging.getLogger(__name__)

SECONDS = 20.0
_MOST_ROWS = 10_000


class Committer:
    """Commits every `SECONDS`, and on leaving the block for any reason, Ctrl-C included.

    Workers write each file, through `call`. Only the last is written here, since they may be gone by then.
    """

    def __init__(self, writer: ResultWriter, source: Store, summary: Summary, call: Callable[..., Any]) -> None:
        self._writer, self._source, self._summary, self._call = writer, source, summary, call
        self._outcomes: deque[pa.Table] = deque()
        self._added = self._committed = 0
        self._error: Exception | None = None
        self._due, self._ended = threading.Event(), threading.Event()
        self._timer = threading.Thread(target=self._keep_committing, daemon=True)

    def __enter__(self) -> Self:
        self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._due.set()
        self._timer.join()
        while self._outcomes:
            self._commit(call_here)
        if self._error:
            raise self._error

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
        staged, failures = self._sort(outcomes)
        rows, key = self._writer.commit_results(staged, call)
        self._writer.commit_failures(failures)
        summary = self._summary
        if key and len(summary.first_results) < SAMPLE:
            summary.first_results += read_results(self._writer.dest, key, SAMPLE - len(summary.first_results))
        summary.count_results(rows)
        summary.count_failures(failures)
        if outcomes:
            _log.info("Committed %d row(s) and %d failure(s).", len(rows), len(failures))

    def _sort(self, outcomes: list[dict[str, Any]]) -> tuple[list[Staged], list[Failure]]:
        """The rows and the failures. Other outcomes are only noted."""
        staged, failures = [], []
        for each in outcomes:
            key, version, reason = os.fsdecode(each["key"]), each["version"], each["reason"]
            source = printable(self._source.locate(key))
            if reason is None:
                staged.append(
                    Staged(each["parcel"], source, version, each["sha256"], each["pages"], each["needs_review"])
                )
            elif reason == UNCHANGED:
                self._writer.index.add_version(source, version)
                self._summary.skipped += 1
            elif reason == GONE:
                if (file := self._source.stat(key)) and file.version == version:
                    raise TcpnError(f"Ray's workers cannot see {source}: use S3 or a folder on every node.")
                self._summary.gone += 1
            else:
                message, trace = each["message"], each["traceback"]
                _log.warning("%r failed as %s: %r%s", source, reason, message, f"\n{trace}" if trace else "")
                failures.append(Failure(source, printable(key), version, reason, message, datetime.now(UTC), trace))
        return staged, failures
