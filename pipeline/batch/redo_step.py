"""From finished documents to a parcel of their new readings, and from that to `DEST/revisions/`."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import pyarrow as pa

from pipeline.batch.backlog import Listed
from pipeline.batch.fetching import fetch
from pipeline.batch.members import members_of
from pipeline.batch.outcomes import gave_none, gave_rows, outcome_of, outcome_table
from pipeline.batch.redo_plan import Redo
from pipeline.batch.row_maker import KnownText, RowMaker
from pipeline.batch.settings import ExtractionSettings
from pipeline.batch.summary import ORIGINAL_MISSING, Summary
from pipeline.core.errors import DocumentError
from pipeline.documents.containers.members import Member
from pipeline.files.base import DeniedError, NotFoundError, Store
from pipeline.models.folder import Model
from pipeline.ocr.stored_reader import suffices
from pipeline.storage.originals import find_file
from pipeline.storage.parcels import write_parcel
from pipeline.storage.result_writer import ResultWriter, Staged
from pipeline.storage.results import Failure, Result
from pipeline.storage.store import open_parent
from pipeline.storage.texts import GIVEN, Texts

_log = logging.getLogger(__name__)


class RedoStep:
    def __init__(self, settings: ExtractionSettings, dest: Store, model: Model, given_text: Texts | None) -> None:
        self._dest, self._model = dest, model
        self._maker = RowMaker(settings, dest, model, given_text)
        self._members = lru_cache(maxsize=1)(self._unpack)  # An archive's members come one after another.

    def __call__(self, documents: Iterable[Listed]) -> pa.Table:
        results: list[Result] = []
        outcomes = [outcome_of(listed, [self._found(listed, results)]) for listed in documents]
        parcel = write_parcel(self._dest, results, self._model.fields) if results else None
        return outcome_table(outcomes, parcel, self._model.version)

    def close(self) -> None:
        self._maker.close()

    def _found(self, listed: Listed, results: list[Result]) -> dict[str, Any]:
        redo = Redo.model_validate_json(str(listed.redo))
        try:
            rows = self._rows(redo)
        except DocumentError as error:
            return gave_none(redo.names.source, error)
        results += rows
        return gave_rows(redo.names.source, rows)

    def _rows(self, redo: Redo) -> list[Result]:
        """From stored text where that is still good, or else from the file, or else from any text that there is."""
        names, maker, pictures = redo.names, self._maker, self._model.manifest.needs_images
        known = maker.known_text(names.document, names.sha256)
        if redo.reader == GIVEN and (given := maker.text_cache.get(names.sha256, GIVEN)):
            known = KnownText(given, True)
        if known.text and suffices(known.text, pictures):
            return maker.rows(names, b"", known, redo.options, pages=redo.pages)
        if data := self._original(redo):
            return maker.rows(names, data, known, redo.options, pages=redo.pages)
        text = known.text or maker.text_cache.find(names.document, names.sha256)
        as_it_is = text and replace(text, reader=GIVEN)
        if not (text and as_it_is and suffices(as_it_is, pictures) and (redo.is_changed or not redo.reader)):
            raise DocumentError(
                ORIGINAL_MISSING, "Its text must be read again, and the file has been moved or changed."
            )
        rows = maker.rows(names, b"", KnownText(as_it_is, True), redo.options, pages=redo.pages)
        return [replace(row, reader=text.reader) for row in rows]

    def _original(self, redo: Redo) -> bytes | None:
        for source in redo.sources:
            with suppress(NotFoundError, DeniedError, DocumentError):
                store, file, path = find_file(source)
                member = self._members(store.locate(file.key), file.size, file.version).get(path)
                if member and member.sha256 == redo.names.sha256:
                    return member.data
        return None

    def _unpack(self, location: str, size: int, version: str) -> dict[str, Member]:
        store, key = open_parent(location)
        return members_of(key, fetch(store, Listed(key, size, version)).data, self._maker.reader)


def commit_redone(
    writer: ResultWriter, summary: Summary, outcomes: list[dict[str, Any]], call: Callable[..., Any]
) -> None:
    """A document that cannot be read again keeps its rows, and so is not recorded among the failures."""
    rows, kept = [], []
    for outcome in outcomes:
        (found,), version = outcome["found"], outcome["version"]
        source, reason, message, trace = found["path"], found["reason"], found["message"], found["traceback"]
        if reason is None:
            counts = found["pages"], found["needs_review"], found["rows"]
            rows.append(Staged(outcome["parcel"], source, version, found["sha256"], *counts, model=outcome["model"]))
        else:
            _log.warning("%r was not redone: %r%s", source, message, f"\n{trace}" if trace else "")
            kept.append(Failure(source, outcome["key"].decode(), version, reason, message, datetime.now(UTC), trace))
    writer.commit_revisions(rows, call)
    summary.count_redone(rows, kept)
