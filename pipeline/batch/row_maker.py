"""From one document's bytes or stored text to its rows, with a worker's reader and model."""

import traceback
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

from pipeline.batch.settings import ExtractionSettings, date_order_of
from pipeline.core.errors import DocumentError, TcpnError
from pipeline.extraction.document import extract_parts
from pipeline.extraction.extractor import Extractor
from pipeline.extraction.parties.company import Company
from pipeline.files.base import Store
from pipeline.models.folder import Model
from pipeline.ocr.isolated import IsolatedReader
from pipeline.ocr.stored import StoredText
from pipeline.serving.embedded import EmbeddedBackend
from pipeline.storage.results import Options, Result, page_hashes
from pipeline.storage.texts import Texts, TextStore


class Names(NamedTuple):
    source: str
    document: str
    source_version: str
    sha256: str
    container: str | None


class KnownText(NamedTuple):
    text: StoredText | None
    is_in_dest: bool


class RowMaker:
    def __init__(self, settings: ExtractionSettings, dest: Store, model: Model, given_text: Texts | None) -> None:
        self._settings, self._model, self._given_text = settings, model, given_text
        self._company = Company(settings.company or ())
        self.text_cache = TextStore(dest)
        self.reader = IsolatedReader(settings.ocr_settings)
        self._triton = None
        if settings.triton is not None:
            from pipeline.serving.triton.client import TritonBackend

            self._triton = TritonBackend(settings.triton, model)
        backend = self._triton or EmbeddedBackend(model)
        self._extractor = cache(lambda require: Extractor(model, backend, require))

    def known_text(self, name: str, sha256: str) -> KnownText:
        """What spares the OCR, if there is any."""
        given = self._given_text.find(name, sha256) if self._given_text else None
        cached = None
        if given is None or given.is_outdated:
            cached = self.text_cache.first(sha256, self._settings.ocr_settings.as_good)
        return KnownText(cached or given, cached is not None)

    def rows(
        self,
        names: Names,
        data: bytes,
        known: KnownText,
        options: Options,
        check: Callable[[StoredText], None] = lambda _: None,
        pages: Sequence[tuple[int, int]] | None = None,
    ) -> list[Result]:
        """`check` may refuse the text before it is stored. `pages` are the ranges to cut the file into."""
        reader = None

        def keep(text: StoredText) -> None:
            nonlocal reader
            check(text)
            reader = text.reader
            if not (known.is_in_dest and text is known.text):
                self.text_cache.put(names.sha256, text)

        extractor = self._extractor(tuple(options.require) if options.require else None)
        order = date_order_of(options.date_order)
        try:
            parts = extract_parts(data, self.reader, extractor, order, known.text, keep, self._company, pages).parts
        except TcpnError:
            raise
        except Exception as error:  # One document that the model cannot handle must not stop every later run.
            raise DocumentError("model_error", f"{type(error).__name__}: {error}", traceback.format_exc()) from error
        now = datetime.now(UTC)
        return [
            Result(
                **names._asdict(),
                first_page=part.first_page,
                last_page=part.last_page,
                model=self._model.version,
                extracted_at=now,
                extraction=part.extraction,
                page_hashes=page_hashes(part.text),
                clues=part.clues,
                reader=reader,
                options=options,
            )
            for part in parts
        ]

    def close(self) -> None:
        self.reader.close()
        if self._triton:
            self._triton.close()
