"""Random runs, decisions, redos, exports and erasures, some of them killed, beside a model of the DEST in memory.

python -m benchmarks.soak [--steps 400] [--seed 0] [--dest FOLDER_OR_S3]

Runs and redos commit chosen values through the job's own writer, with no OCR or model. Each step is a process of its
own. Some are sent SIGKILL just before or after one of its writes. Whenever changes are exported, and at the end,
the current view and the table that the change files have built must both equal the model.
"""

import os
import random
import signal
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from itertools import count, pairwise
from pathlib import Path

import pyarrow.parquet as pq
import typer

from pipeline.batch.steps import call_here
from pipeline.core.fields import Field, FieldType
from pipeline.files.folder import FolderStore
from pipeline.files.s3 import S3Store
from pipeline.storage.current import query
from pipeline.storage.export import export
from pipeline.storage.forgetting import erase, find_doomed
from pipeline.storage.lease import Lease
from pipeline.storage.parcels import write_parcel
from pipeline.storage.result_writer import ResultWriter, Staged
from pipeline.storage.reviewing import Reviewer, Subject
from pipeline.storage.store import open_store
from tests.support.results import reading, result

FIELDS = [Field("total", FieldType.AMOUNT)]
VIEW = "SELECT document, first_page, last_page, fields.total.value, needs_review FROM invoices"
WEIGHTS = {"run": 4, "copy": 1, "redo": 3, "correct": 5, "reject": 1, "split": 2, "undo": 2, "forget": 1, "export": 3}

Pages = tuple[int, int]


@dataclass
class Decided:
    id: str
    action: str
    ranges: list[Pages]
    total: int | None = None
    readings_seen: int | None = None
    """For a confirmation, how many the file had by then."""


@dataclass
class File:
    """The model of one content."""

    name: str
    pages: int
    readings: list[dict[Pages, int]]
    """The total of each row. An odd one is flagged."""
    copies: list[str] = field(default_factory=list)
    decisions: list[Decided] = field(default_factory=list)

    def rows(self) -> dict[Pages, tuple[int | None, bool]]:
        """The total of each row that counts, and whether it needs review."""
        splits = [each.ranges for each in self.decisions if each.action == "split"]
        others = [each for each in self.decisions if each.action != "split"]
        decided = {each.ranges[0] for each in others}
        cuts = max(reversed(self.readings), key=lambda totals: len(decided & totals.keys()))
        if any(each.action == "reject" and each.ranges == [(1, self.pages)] for each in others):
            return {}
        rows = {}
        for pages in splits[-1] if splits else cuts:
            own = [each for each in others if each.ranges == [pages]]
            seen = min((each.readings_seen for each in own if each.readings_seen), default=None)
            read = [totals[pages] for totals in self.readings[:seen] if pages in totals][-1:]
            if not (read or splits):
                read = [totals[pages] for totals in self.readings if pages in totals][:1]
            totals = [None, *read, *(each.total for each in own if each.total)]
            if not any(each.action == "reject" for each in own):
                rows[pages] = totals[-1], not seen and (not read or read[0] % 2 == 1)
        return rows

    def subject(self, pages: Pages | None = None) -> Subject:
        return Subject(self.name, result(self.name, {}).sha256, pages or (1, self.pages))


class Soak:
    def __init__(self, dest: str, outbox: Path, seed: int) -> None:
        self.dest, self.outbox, self.dice = dest, outbox, random.Random(seed)
        self.files: dict[str, File] = {}
        self.erased: list[File] = []
        self.consumer: dict[tuple[str, int], tuple] = {}
        self.done: Counter[str] = Counter()
        self.kills = 0.0
        self._numbers = count(1)

    def step(self) -> None:
        [name] = self.dice.choices(list(WEIGHTS), list(WEIGHTS.values())) if self.files else ["run"]
        getattr(self, name)()
        self.done[name] += 1

    def run(self) -> None:
        """New files, and one that DEST has already."""
        new = [File(f"{next(self._numbers)}.pdf", self.dice.randint(1, 4), []) for _ in range(self.dice.randint(1, 3))]
        for file in new:
            file.readings.append(self._read(file))
        again = [self._file()] if self.files else []
        if self._attempt("documents/", self._commit, [(f.name, f.name, f.readings[0]) for f in new + again]):
            self.files |= {file.name: file for file in new}

    def copy(self) -> None:
        file, name = self._file(), f"copy {next(self._numbers)}.pdf"
        if self._attempt("documents/", self._commit, [(name, file.name, self._read(file))]):
            file.copies.append(name)

    def redo(self) -> None:
        files = self.dice.sample(list(self.files.values()), min(4, len(self.files)))
        readings = [(file.name, file.name, self._read(file)) for file in files]
        if self._attempt("revisions/", self._commit, readings, True):
            for file, (_, _, totals) in zip(files, readings, strict=True):
                file.readings.append(totals)

    def correct(self) -> None:
        if rows := list((file := self._file()).rows()):
            pages, confirm = self.dice.choice(rows), self.dice.random() < 0.6
            total = self.dice.choice([None, next(self._numbers)])
            act = partial(Reviewer.correct, answers={"total": Decimal(total)} if total else {}, confirm=confirm)
            seen = len(file.readings) if confirm else None
            self._decide(file, partial(act, row=file.subject(pages)), "correct", [pages], total, seen)

    def reject(self) -> None:
        if rows := list((file := self._file()).rows()):
            pages = self.dice.choice(rows)
            self._decide(file, lambda by: by.reject(file.subject(pages), "not_invoice"), "reject", [pages])

    def split(self) -> None:
        if len(ranges := list(self._read(file := self._file()))) > 1:
            self._decide(file, lambda by: by.split(file.subject(), {pages: {} for pages in ranges}), "split", ranges)

    def undo(self) -> None:
        if decided := [(file, each) for file in self.files.values() for each in file.decisions]:
            file, decision = self.dice.choice(decided)
            if self._attempt("labels/", lambda: self._reviewer().undo(file.subject(), decision.id)):
                file.decisions.remove(decision)

    def forget(self) -> None:
        file = self._file()
        where = f"document = '{self.dice.choice([file.name, *file.copies])}'"
        if self._attempt("erasures/", lambda: erase(self.dest, find_doomed(self.dest, where))):
            self.erased.append(self.files.pop(file.name))

    def export(self) -> None:
        path = self.outbox / f"{next(self._numbers)}.parquet"
        if not self._attempt(path.name, lambda: export(self.dest, path, changes="soak")):
            return
        for row in pq.read_table(path, use_threads=False).to_pylist():
            self.consumer.pop(key := (row["sha256"], row["first_page"]), None)
            if row["change"] != "withdrawn":
                self.consumer[key] = tuple(
                    map(row.get, ("document", "first_page", "last_page", "total", "needs_review"))
                )
        expected = {(file.name, *pages, *row) for file in self.files.values() for pages, row in file.rows().items()}
        self._compare("The change files", list(self.consumer.values()), expected)
        self._compare("The view", [tuple(row.values()) for row in query(self.dest, VIEW).to_pylist()], expected)
        self.done["comparison"] += 1

    def finish(self) -> None:
        """Ends any erasure that was killed, and looks for what is left of the erased files."""
        self.kills = 0
        self._attempt("", lambda: erase(self.dest, find_doomed(self.dest, None)))
        self.export()
        erased, store = {file.subject().sha256 for file in self.erased}, open_store(self.dest)
        stored = "SELECT sha256 FROM documents UNION SELECT sha256 FROM revisions UNION SELECT sha256 FROM _lines"
        held = set(query(self.dest, stored)["sha256"].to_pylist())
        assert held == {file.subject().sha256 for file in self.files.values()}, "DEST holds other files than the model."
        assert not [file.key for file in store.list() if any(sha256 in file.key for sha256 in erased)]
        assert not [file.key for file in store.list("erasures/") if not file.key.endswith(".json")]

    def _compare(self, what: str, found: list[tuple], expected: set[tuple]) -> None:
        assert len(found) == len(expected) and set(found) == expected, (
            f"{what} and the model differ in {sorted(set(found) ^ expected, key=str)}."
        )

    def _file(self) -> File:
        """One of the latest, so that each has a history."""
        return self.dice.choice(list(self.files.values())[-12:])

    def _read(self, file: File) -> dict[Pages, int]:
        cuts = [0, *(page for page in range(1, file.pages) if self.dice.random() < 0.4), file.pages]
        return {(start + 1, end): next(self._numbers) for start, end in pairwise(cuts)}

    def _reviewer(self) -> Reviewer:
        return Reviewer("ana", open_store(self.dest), FIELDS)

    def _decide(self, file: File, act: Callable[[Reviewer], str], *decision: object) -> None:
        if key := self._attempt("labels/", lambda: act(self._reviewer())):
            file.decisions.append(Decided(key.split(".")[1], *decision))

    def _commit(self, files: list[tuple[str, str, dict[Pages, int]]], is_redo: bool = False) -> None:
        store, now, results, staged = open_store(self.dest), datetime.now(UTC), [], []
        for name, content, totals in files:
            for pages, total in totals.items():
                results += reading(name, {pages: total}, at=now, content=content, reasons=["odd"] * (total % 2))
            staged.append((results[-1].source, "1", results[-1].sha256, results[-1].last_page, 0, len(totals)))
        with Lease(store) as lease:
            writer, parcel = ResultWriter(store, lease, FIELDS), write_parcel(store, results, FIELDS)
            commit = writer.commit_revisions if is_redo else writer.commit_results
            commit([Staged(parcel, *each) for each in staged], call_here)
            writer.save_index()

    def _attempt(self, sign: str, work: Callable[..., object], *arguments: object) -> str | None:
        """Does the work in a new process. It has taken effect if a key that starts with `sign` was written."""
        fuse = self.dice.randrange(self.dice.choice([2, 12, 32])) if self.dice.random() < self.kills else -1
        reader, writer = os.pipe()
        if not (child := os.fork()):
            try:
                _watch_writes(writer, fuse)
                work(*arguments)
                os._exit(0)
            finally:
                traceback.print_exc()
                os._exit(1)
        os.close(writer)
        with os.fdopen(reader, encoding="utf-8") as written:
            keys = written.read().splitlines()
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL), "A step failed."
        self.done["kill"] += status != 0
        return next((key for key in keys if key.startswith(sign)), None)


def _watch_writes(report: int, fuse: int) -> None:
    """Reports each key that is written. The process dies at that many moments before or after a write."""
    moments = count()

    def watched(write: Callable) -> Callable:
        def method(store: object, key: str, *arguments: object, **options: object) -> object:
            if next(moments) == fuse:
                os.kill(os.getpid(), signal.SIGKILL)
            if (outcome := write(store, key, *arguments, **options)) is not False:
                os.write(report, f"{key}\n".encode())
            if next(moments) == fuse:
                os.kill(os.getpid(), signal.SIGKILL)
            return outcome

        return method

    for kind in (FolderStore, S3Store):
        for name in ("write", "create", "swap", "delete"):
            setattr(kind, name, watched(getattr(kind, name)))


def main(steps: int = 400, seed: int = 0, kills: float = 0.3, dest: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TMPDIR"] = tempfile.tempdir = scratch  # A killed step cannot clear up.
        soak = Soak(dest or f"{scratch}/dest", Path(scratch), seed)
        if next(open_store(soak.dest).list(), None):
            raise typer.BadParameter("It must be empty.", param_hint="--dest")
        soak.step()
        soak.kills = kills
        for _ in range(steps - 1):
            soak.step()
        soak.finish()
    rows = sum(len(file.rows()) for file in soak.files.values())
    print(
        f"The view equals the model, with {rows} rows, after", ", ".join(f"{n} {kind}" for kind, n in soak.done.items())
    )


if __name__ == "__main__":
    typer.run(main)
