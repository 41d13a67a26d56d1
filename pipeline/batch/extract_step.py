"""From listed files to a parcel of rows in DEST, and to the outcomes that tell the driver what it holds."""

import logging
import os
import traceback
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from pipeline.batch.backlog import Listed
from pipeline.batch.fetching import Fetched, fetch
from pipeline.batch.settings import ExtractionSettings
from pipeline.batch.sources import printable
from pipeline.core.errors import DocumentError, TcpnError
from pipeline.extraction.document import extract_document
from pipeline.extraction.extractor import Extractor
from pipeline.extraction.parties.clues import find_clues
from pipeline.extraction.parties.company import Company
from pipeline.files.base import Store
from pipeline.models.folder import Model
from pipeline.ocr.isolated import IsolatedReader
from pipeline.ocr.stored import StoredText
from pipeline.storage.index import is_among
from pipeline.storage.parcels import write_parcel
from pipeline.storage.results import Result, page_hashes
from pipeline.storage.texts import Texts, TextStore

_log = logging.getLogger(__name__)

UNCHANGED = "unchanged"
"""The reason why a file that was only touched gives no row."""

OUTCOMES = pa.schema(
    [
        ("key", pa.binary()),
        ("version", pa.string()),
        ("parcel", pa.string()),  # With the next three, for a document that gave a row.
        ("sha256", pa.string()),
        ("pages", pa.int32()),
        ("needs_review", pa.bool_()),
        ("reason", pa.string()),  # With the next two, for one that gave none.
        ("message", pa.string()),
        ("traceback", pa.string()),
    ]
)


class ExtractStep:
    def __init__(
        self, settings: ExtractionSettings, source: Store, dest: Store, model: Model, given_text: Texts | None
    ) -> None:
        self._settings, self._source, self._dest, self._model = settings, source, dest, model
        self._given_text, self._text_cache = given_text, TextStore(dest)
        self._company = Company(settings.company or ())
        self._reader = IsolatedReader(settings.ocr_settings)
        self._triton = None
        if settings.triton is not None:
            from pipeline.serving.triton.client import TritonBackend

            self._triton = TritonBackend(settings.triton, model)
        self._extractor = Extractor(model, self._triton, settings.require)

    def __call__(self, documents: Iterable[Listed]) -> pa.Table:
        results: list[Result] = []
        outcomes = [{"key": os.fsencode(listed.key)} | self._outcome(listed, results) for listed in documents]
        parcel = write_parcel(self._dest, results, self._model.fields) if results else None
        return pa.Table.from_pylist([outcome | {"parcel": parcel} for outcome in outcomes], OUTCOMES)

    def close(self) -> None:
        self._reader.close()
        if self._triton:
            self._triton.close()

    def _outcome(self, listed: Listed, results: list[Result]) -> dict[str, Any]:
        version, source = listed.version, printable(self._source.locate(listed.key))
        try:
            file = fetch(self._source, listed)
            version = file.version
            if is_among(listed.done, source, file.sha256):
                return {"version": version, "reason": UNCHANGED}
            results.append(result := self._extract(listed.key, source, file))
        except DocumentError as error:
            said = {"message": printable(error.message), "traceback": error.traceback and printable(error.traceback)}
            return {"version": version, "reason": error.reason} | said
        flagged = bool(result.extraction.review_reasons)
        _log.debug("Extracted %r.", source)
        return {"version": version, "sha256": file.sha256, "pages": result.last_page, "needs_review": flagged}

    def _extract(self, key: str, source: str, file: Fetched) -> Result:
        given = self._given_text.find(key, file.sha256) if self._given_text else None
        cached = None
        if given is None or given.is_outdated:
            cached = self._text_cache.first(file.sha256, self._settings.ocr_settings.as_good)

        def keep(text: StoredText) -> None:
            if text is not cached:
                self._text_cache.put(file.sha256, text)

        extractor, order = self._extractor, self._settings.date_order
        try:
            text, extraction = extract_document(
                file.data, self._reader, extractor, order, cached or given, keep, self._company
            )
            clues = find_clues(text, extraction, order or extractor.manifest.date_order)
        except TcpnError:
            raise
        except Exception as error:  # One document that the model cannot handle must not stop every later run.
            raise DocumentError("model_error", f"{type(error).__name__}: {error}", traceback.format_exc()) from error
        return Result(
            source=source,
            document=printable(key),
            source_version=file.version,
            sha256=file.sha256,
            first_page=1,
            last_page=len(text.pages),
            model=self._model.version,
            extracted_at=datetime.now(UTC),
            extraction=extraction,
            page_hashes=page_hashes(text),
            clues=clues,
        )
