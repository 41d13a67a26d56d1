"""Adds rows to a DEST exactly once.

A table's files are numbered, and each is created only if its number is free. A writer has read every file before the
number that it tries, so it cannot repeat a row, even if it stalled and lost its lease between the check and the write.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field
from pipeline.files.base import Store, StoreError
from pipeline.storage.carrying import Carrier
from pipeline.storage.index import Index
from pipeline.storage.lease import Lease
from pipeline.storage.results import DOCUMENTS, FAILURES, Failure, Result, encode_failures, encode_results

CHANGED_CONTENT = "new_content_under_old_name"


class ResultWriter:
    """The writing end of a DEST, for the holder of its lease. One thread at a time may use it."""

    def __init__(self, dest: Store, lease: Lease, fields: Sequence[Field], carrier: Carrier | None = None) -> None:
        self._dest = dest
        self._lease = lease
        self._fields = fields
        self.index = Index(dest)
        self._check_fields()
        self._carrier = carrier
        if carrier:
            carrier.catch_up()

    def commit_results(self, results: Sequence[Result]) -> list[Result]:
        """Writes the results that are new as one file, and returns them as written."""
        if self._carrier:  # First, so that no row is ever seen without its decisions.
            self._carrier.carry(result.sha256 for result in results)
        while new := self._new(results):
            if self._append(DOCUMENTS, encode_results(new, self._fields)):
                break
            self._check_fields()
        for result in results:
            if not self.index.has_version(result.source, result.source_version):
                self.index.add_version(result.source, result.source_version)
        return new

    def commit_failures(self, failures: Sequence[Failure]) -> None:
        while failures and not self._append(FAILURES, encode_failures(failures)):
            pass

    def save_index(self) -> None:
        self._lease.renew()
        self.index.save()

    def _new(self, results: Sequence[Result]) -> list[Result]:
        new = []
        for result in {(result.source, result.sha256): result for result in results}.values():
            if self.index.has_content(result.source, result.sha256):
                continue
            if self.index.has_source(result.source):
                reasons = (*result.extraction.review_reasons, CHANGED_CONTENT)
                result = replace(result, extraction=replace(result.extraction, review_reasons=reasons))
            new.append(result)
        return new

    def _append(self, table: str, data: bytes) -> bool:
        """False if another writer had the next number. Either way the index takes in the file that now has it."""
        numbers = (re.search(r"/\d{6}/(\d{9})\.parquet$", file.key) for file in reversed(self.index.files[table]))
        number = next((int(match[1]) + 1 for match in numbers if match), 0)
        key = f"{table}{number // 1000:06d}/{number:09d}.parquet"
        self._lease.renew()
        created = self._dest.create(key, data)
        entry = self._dest.stat(key)
        if entry is None:
            raise StoreError(f"{self._dest.locate(key)} cannot be read back.")
        self.index.absorb(table, [entry])
        return created

    def _check_fields(self) -> None:
        """SQL engines join the files' columns by name, whatever the letter case."""
        held = _kinds(list(self.index.fields.values()))
        for name, kind in _kinds(self._fields).items():
            if held.get(name, kind) != kind:
                raise TcpnError(
                    f"{self._dest.uri} holds {name} as {held[name]} and this model makes it {kind}: "
                    f"use a new --out, with --text {self._dest.uri} so that no page is read again."
                )


def _kinds(fields: Sequence[Field]) -> dict[str, str]:
    groups = {field.group.lower(): "a repeated group" for field in fields if field.group}
    return groups | {field.path.lower(): str(field.type) for field in fields}
