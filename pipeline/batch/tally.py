"""Sorts workers' outcomes into rows, failures and skips, commits them, and counts them for the summary."""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from pipeline.batch.fetching import GONE
from pipeline.batch.outcomes import FAILED_BEFORE, UNCHANGED
from pipeline.batch.sources import printable
from pipeline.batch.summary import SAMPLE, Summary
from pipeline.core.errors import TcpnError
from pipeline.documents import skips
from pipeline.files.base import Store
from pipeline.storage.index import ACCESS_DENIED, Ending
from pipeline.storage.result_writer import ResultWriter, Staged
from pipeline.storage.results import Failure, read_results

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Progress:
    """Of a listed file."""

    outcomes_due: int = 1
    reasons: set[str | None] = field(default_factory=set)
    """Of its documents so far. None stands for a row."""

    @property
    def ending(self) -> Ending | None:
        """None if the next run is to open it again."""
        if self.reasons & {GONE, ACCESS_DENIED}:
            return None
        if self.reasons - {None, UNCHANGED, *skips.REASONS}:
            return "failed"
        return "done" if self.reasons - skips.REASONS else "skipped"


@dataclass(slots=True)
class _Sorted:
    rows: list[Staged] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    skips: list[Failure] = field(default_factory=list)


class Tally:
    def __init__(self, writer: ResultWriter, source: Store, summary: Summary) -> None:
        self._writer, self._source, self._summary = writer, source, summary
        self._unfinished: dict[str, _Progress] = {}

    def __call__(self, outcomes: list[dict[str, Any]], call: Callable[..., Any]) -> None:
        writer, summary, new, ended = self._writer, self._summary, _Sorted(), []
        for outcome in outcomes:
            key = os.fsdecode(outcome["key"])
            source = printable(self._source.locate(key))
            progress = self._unfinished.setdefault(key, _Progress())
            for found in outcome["found"]:
                self._sort(key, source, outcome, found, new)
                progress.reasons.add(found["reason"])
            progress.outcomes_due += len(outcome["members"] or ()) - 1
            if not progress.outcomes_due and (ending := self._unfinished.pop(key).ending):
                ended.append((source, outcome["version"], ending))
        rows, result_file = writer.commit_results(new.rows, call)
        writer.commit_failures(new.failures)
        summary.count_skips(writer.commit_skips(new.skips))
        for source, version, ending in ended:
            writer.index.note_ending(source, version, ending)
        if result_file and len(summary.first_results) < SAMPLE:
            summary.first_results += read_results(writer.dest, result_file, SAMPLE - len(summary.first_results))
        summary.count_results(rows)
        summary.count_failures(new.failures)
        if outcomes:
            _log.info("Committed %d file(s) and %d failure(s).", len(rows), len(new.failures))

    def _sort(self, key: str, outermost: str, outcome: dict[str, Any], found: dict[str, Any], new: _Sorted) -> None:
        version, reason, message, trace = outcome["version"], found["reason"], found["message"], found["traceback"]
        inside = f"/{found['path']}" if found["path"] else ""
        source, container = outermost + inside, outermost if outcome["is_container"] else None
        if reason is None:
            counts = found["pages"], found["needs_review"], found["rows"]
            new.rows.append(
                Staged(outcome["parcel"], source, version, found["sha256"], *counts, container, outcome["model"])
            )
        elif reason == UNCHANGED:
            self._summary.skipped += 1
        elif reason == FAILED_BEFORE:
            self._summary.failed_before += 1
        elif reason == GONE:
            if (file := self._source.stat(key)) and file.version == version:
                raise TcpnError(f"Ray's workers cannot see {outermost}: use S3 or a folder on every node.")
            self._summary.gone += 1
        else:
            without = Failure(
                source, printable(key) + inside, version, reason, message, datetime.now(UTC), trace, container
            )
            (new.skips if reason in skips.REASONS else new.failures).append(without)
            if reason not in skips.REASONS:
                _log.warning("%r failed as %s: %r%s", source, reason, message, f"\n{trace}" if trace else "")
