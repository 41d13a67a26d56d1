"""Adds rows to a DEST exactly once.

A table's files are numbered, and each is created only if its number is free. A writer has read every file before the
number that it tries, so it cannot repeat a row, even if it stalled and lost its lease between the check and the write.
"""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field
from pipeline.files.base import Store, StoreError
from pipeline.storage.carrying import Carrier
from pipeline.storage.index import Held, Index, is_among
from pipeline.storage.lease import Lease
from pipeline.storage.parcels import Pick, delete_parcels, merge_parcels
from pipeline.storage.results import DOCUMENTS, FAILURES, REVISIONS, SKIPPED, Failure, encode_failures


class Staged(NamedTuple):
    """The rows of one file in a parcel, which are committed together. Those of one parcel come in its order."""

    parcel: str
    source: str
    source_version: str
    sha256: str
    pages: int
    needs_review: int
    """How many of the rows do."""
    rows: int = 1
    container: str | None = None
    model: str | None = None

    @property
    def held(self) -> Held:
        return Held(self.source, self.source_version, self.sha256, self.container, self.model)


class ResultWriter:
    """The writing end of a DEST, for the holder of its lease. One thread at a time may use it, except for skips."""

    def __init__(self, dest: Store, lease: Lease, fields: Sequence[Field], carrier: Carrier | None = None) -> None:
        self.dest = dest
        self._lease = lease
        self.fields = fields
        self.index = Index(dest)
        self._check_fields()
        self._carrier = carrier
        self._skipping = threading.Lock()
        if carrier:
            carrier.catch_up()

    def commit_results(self, rows: Sequence[Staged], call: Callable[..., Any]) -> tuple[list[Staged], str | None]:
        """Has the rows that are new written as one file, by `call`. Returns them as written, and the file's key."""
        if self._carrier:  # First, so that no row is ever seen without its decisions.
            self._carrier.carry(row.sha256 for row in rows)
        parcels = list(dict.fromkeys(row.parcel for row in rows))
        while True:
            picks = list(zip(rows, self._picks(rows), strict=True))
            new = [row if pick == Pick.KEEP else row._replace(needs_review=row.rows) for row, pick in picks if pick]
            merge = partial(call, merge_parcels, self.dest, parcels, b"".join(bytes([p]) * r.rows for r, p in picks))
            if (key := self._append(DOCUMENTS, merge, [row.held for row in new]) if new else None) or not new:
                break
            self._check_fields()
        for row, pick in picks:
            if not (pick or row.container or self.index.has_version(row.source, row.source_version)):
                self.index.add_version(row.source, row.source_version)
        if parcels:
            call(delete_parcels, self.dest, parcels)
        return new, key

    def commit_revisions(self, rows: Sequence[Staged], call: Callable[..., Any]) -> None:
        """Only the latest reading of a content counts, so one that is written twice does no harm."""
        if parcels := list(dict.fromkeys(row.parcel for row in rows)):
            merge = partial(call, merge_parcels, self.dest, parcels, bytes([Pick.KEEP]) * sum(row.rows for row in rows))
            while not self._append(REVISIONS, merge, [row.held for row in rows]):
                self._check_fields()
            call(delete_parcels, self.dest, parcels)

    def commit_failures(self, failures: Sequence[Failure]) -> None:
        self._commit_without_values(FAILURES, failures)

    def commit_skips(self, skips: Sequence[Failure]) -> list[Failure]:
        """Writes and returns those that are not listed yet."""
        with self._skipping:
            new = [skip for skip in skips if not self.index.is_listed(skip.source, skip.source_version)]
            self._commit_without_values(SKIPPED, new)
        return new

    def save_index(self) -> None:
        self._lease.renew()
        self.index.save()

    def _commit_without_values(self, table: str, files: Sequence[Failure]) -> None:
        facts = [Held(file.source, file.source_version, file.reason, file.container) for file in files]
        while files and not self._append(table, partial(self.dest.create, data=encode_failures(files)), facts):
            pass

    def _picks(self, rows: Sequence[Staged]) -> Iterator[Pick]:
        seen = set()
        for row in rows:
            contents = self.index.contents(row.source)
            if (row.source, row.sha256) in seen or is_among(contents, row.source, row.sha256):
                yield Pick.DROP
            else:
                yield Pick.FLAG_AS_CHANGED if contents else Pick.KEEP
            seen.add((row.source, row.sha256))

    def _append(self, table: str, create: Callable[[str], bool], facts: Sequence[Held]) -> str | None:
        """The new file's key, or None if another writer had it. Either way the index takes in what it now holds."""
        numbers = (re.search(r"/\d{6}/(\d{9})\.parquet$", file.key) for file in reversed(self.index.files[table]))
        number = next((int(match[1]) + 1 for match in numbers if match), 0)
        key = f"{table}{number // 1000:06d}/{number:09d}.parquet"
        self._lease.renew()
        created = create(key)
        file = self.dest.stat(key)
        if file is None:
            raise StoreError(f"{self.dest.locate(key)} cannot be read back.")
        if not created:
            self.index.absorb(table, [file])
            return None
        self.index.add_file(table, file, facts, self.fields if table in (DOCUMENTS, REVISIONS) else ())
        return key

    def _check_fields(self) -> None:
        """SQL engines join the files' columns by name, whatever the letter case."""
        held = _kinds(list(self.index.fields.values()))
        for name, kind in _kinds(self.fields).items():
            if held.get(name, kind) != kind:
                raise TcpnError(
                    f"{self.dest.uri} holds {name} as {held[name]} and this model makes it {kind}: "
                    f"use a new --out, with --text {self.dest.uri} so that no page is read again."
                )


def _kinds(fields: Sequence[Field]) -> dict[str, str]:
    groups = {field.group.lower(): "a repeated group" for field in fields if field.group}
    return groups | {field.path.lower(): str(field.type) for field in fields}
