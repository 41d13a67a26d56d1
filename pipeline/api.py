"""Extraction from Python."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from threading import Lock
from typing import Any

from pipeline.batch.job import run_extraction
from pipeline.batch.settings import ExtractionSettings, company_of, date_order_of, ocr_of, required_of
from pipeline.batch.summary import Summary
from pipeline.core.fields import DateOrder, Extraction
from pipeline.core.progress import Progress
from pipeline.documents.limits import MAX_BYTES, refuse_above
from pipeline.extraction.document import extract_document
from pipeline.extraction.extractor import Extractor
from pipeline.extraction.parties.company import Company
from pipeline.ocr.settings import Ocr, OcrSettings
from pipeline.ocr.stored_reader import StoredReader
from pipeline.storage.models import load_model
from pipeline.storage.store import open_parent

Location = str | os.PathLike[str]

_open_reader = cache(StoredReader)  # One loads its networks at the first document, and keeps them for the next.
_READING = Lock()


def extract(
    source: Location,
    out: Location,
    *,
    address: str | None = None,
    progress: Progress | None = None,
    on_wait: Callable[[str], None] | None = None,
    **options: Any,
) -> Summary:
    """Extracts every document under `source` that `out` does not hold yet, as `tcpn extract` does.

    `options` are that command's, as `ExtractionSettings` lists them: `model`, `text`, `date_order` and the rest.
    A bad document is counted in the summary. TcpnError means that the run could not go on; what it had done is kept.
    `progress` is told how many documents are finished and to do, and `on_wait` why the run is waiting for another.
    """
    settings = ExtractionSettings.model_validate({"source": source, "out": out, **options})
    return run_extraction(settings, address, progress, on_wait)


def extract_file(
    path: Location,
    model: Location | None = None,
    date_order: DateOrder | str | None = None,
    ocr: Ocr | str = Ocr.FAST,
    *,
    company: str | Sequence[str] | None = None,
    require: str | Sequence[str] | None = None,
) -> Extraction:
    """One document's values, worked out in this process. Stores nothing; a bad document raises DocumentError."""
    order, reader = date_order_of(date_order), _open_reader(OcrSettings(ocr_of(ocr)))
    store, key = open_parent(os.fspath(path))
    if file := store.stat(key):
        refuse_above(MAX_BYTES, file.size, "bytes")
    data = store.read(key)
    extractor = Extractor(load_model(None if model is None else os.fspath(model)), require=required_of(require))
    with _READING:
        return extract_document(data, reader, extractor, order, company=Company(company_of(company) or ())).extraction
