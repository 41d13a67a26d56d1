"""From listed files to a parcel of rows in DEST, and to the outcomes that tell the driver what it holds."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from pipeline.batch.backlog import Listed
from pipeline.batch.fetching import GONE, fetch
from pipeline.batch.members import members_of, refuse_read, refuse_unread
from pipeline.batch.outcomes import FAILED_BEFORE, UNCHANGED, gave_none, gave_rows, outcome_of, outcome_table
from pipeline.batch.row_maker import Names, RowMaker
from pipeline.batch.settings import ExtractionSettings
from pipeline.batch.sources import printable
from pipeline.core.errors import DocumentError
from pipeline.core.text import DocumentText
from pipeline.documents.containers.members import Member
from pipeline.documents.skips import COVER
from pipeline.files.base import Store
from pipeline.models.folder import Model
from pipeline.ocr.stored import StoredText
from pipeline.storage.index import has_failed_inside, is_among
from pipeline.storage.parcels import write_parcel
from pipeline.storage.results import Result
from pipeline.storage.texts import Texts

_log = logging.getLogger(__name__)

MOST_AT_ONCE = 4
"""A container with more documents to read is shared out, so that all workers help and commits keep their pace."""


class _Opened(NamedTuple):
    key: str
    source: str
    version: str
    members: dict[str, Member]

    @property
    def container(self) -> str | None:
        return self.source if len(self.members) > 1 or "" not in self.members else None


class ExtractStep:
    def __init__(
        self,
        settings: ExtractionSettings,
        source: Store,
        dest: Store,
        model: Model,
        given_text: Texts | None,
        cuts: Mapping[str, Sequence[tuple[int, int]]],
    ) -> None:
        """`cuts` has the ranges of pages for each content whose decisions come along from an earlier DEST."""
        self._cuts = cuts
        self._settings, self._source, self._dest, self._model = settings, source, dest, model
        self._maker = RowMaker(settings, dest, model, given_text)
        self._shared: _Opened | None = None
        """The latest container that was shared out, so that it is not fetched for each member."""

    def __call__(self, documents: Iterable[Listed]) -> pa.Table:
        results: list[Result] = []
        outcomes = [self._outcome(listed, results) for listed in documents]
        parcel = write_parcel(self._dest, results, self._model.fields) if results else None
        return outcome_table(outcomes, parcel, self._model.version)

    def close(self) -> None:
        self._maker.close()

    def _outcome(self, listed: Listed, results: list[Result]) -> dict[str, Any]:
        try:
            if listed.member is not None:
                file = self._reopen(listed)
                return outcome_of(listed, [self._read(file, file.members[listed.member], results)])
            fetched = fetch(self._source, listed)
            listed = listed._replace(version=fetched.version)
            file = self._open(listed, fetched.data)
        except DocumentError as error:
            return outcome_of(listed, [gave_none(listed.member or "", error)])
        past = {path: self._past(file, member, listed.done) for path, member in file.members.items()}
        waiting = [path for path, member in file.members.items() if member.is_read and not past[path]]
        shared = set(waiting if len(waiting) > MOST_AT_ONCE else ())
        if shared:
            self._shared = file
        found = [
            {"path": path, "reason": past[path]} if past[path] else self._read(file, member, results)
            for path, member in file.members.items()
            if path not in shared
        ]
        return outcome_of(listed, found, is_container=bool(file.container), members=waiting if shared else None)

    def _open(self, listed: Listed, data: bytes) -> _Opened:
        members = members_of(listed.key, data, self._maker.reader)
        return _Opened(listed.key, printable(self._source.locate(listed.key)), listed.version, members)

    def _reopen(self, listed: Listed) -> _Opened:
        if not (self._shared and (self._shared.key, self._shared.version) == (listed.key, listed.version)):
            self._shared = None
            fetched = fetch(self._source, listed)
            if fetched.version != listed.version:
                raise DocumentError(GONE, "The file was replaced while its members were being read.")
            self._shared = self._open(listed, fetched.data)
        return self._shared

    def _past(self, file: _Opened, member: Member, done: bytes) -> str | None:
        """The reason, if an earlier run has finished with this member."""
        source = member.under(file.source)
        if done and member.is_read and is_among(done, source, member.sha256):
            return UNCHANGED
        return (
            FAILED_BEFORE if not self._settings.retry_failed and has_failed_inside(done, source, file.version) else None
        )

    def _read(self, file: _Opened, member: Member, results: list[Result]) -> dict[str, Any]:
        def check(text: StoredText) -> None:
            """A logo's text is stored, since the next mail has it too. A cover's belongs to no row, and is not."""
            if member.reason == COVER:
                refuse_read(member, text.decode())

        name, sha256 = member.under(file.key), member.sha256
        names = Names(member.under(file.source), printable(name), file.version, sha256, file.container)
        try:
            refuse_unread(member, file.members, partial(self._text, file))
            rows = self._maker.rows(
                names,
                member.data,
                self._maker.known_text(name, sha256),
                self._settings.options,
                check,
                self._cuts.get(sha256),
            )
            if member.is_doubtful:
                refuse_read(member, self._text(file, member))
        except DocumentError as error:
            return gave_none(member.path, error)
        results += rows
        _log.debug("Extracted %r.", names.source)
        return gave_rows(member.path, rows)

    def _text(self, file: _Opened, member: Member) -> DocumentText:
        known = self._maker.known_text(member.under(file.key), member.sha256).text
        return (known or self._maker.reader.read(member.data)).decode()
