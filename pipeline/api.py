"""Extraction from Python."""

import os
from collections.abc import Callable
from functools import cache
from threading import Lock

from pipeline.batch.job import run_extraction
from pipeline.batch.summary import Summary
from pipeline.core.errors import TcpnError
from pipeline.core.fields import DateOrder, Extraction
from pipeline.core.progress import Progress
from pipeline.core.text import DocumentText
from pipeline.documents.limits import MAX_BYTES, refuse_above
from pipeline.extraction.extractor import Extractor
from pipeline.ocr.reader import Reader
from pipeline.ocr.settings import Ocr, OcrSettings
from pipeline.ocr.stored import StoredText
from pipeline.storage.models import load_model
from pipeline.storage.store import open_parent

Location = str | os.PathLike[str]

_open_reader = cache(Reader)  # One loads its networks at the first document, and keeps them for the next.
_READING = Lock()


def extract(
    source: Location,
    out: Location,
    *,
    model: Location | None = None,
    text: Location | None = None,
    date_order: DateOrder | str | None = None,
    retry_failed: bool = False,
    triton: str | None = None,
    address: str | None = None,
    ocr: Ocr | str = Ocr.FAST,
    gpu_share: float = 0,
    progress: Progress | None = None,
    on_wait: Callable[[str], None] | None = None,
) -> Summary:
    """Extracts every document under `source` that `out` does not hold yet, as `tcpn extract` does.

    A bad document is counted in the summary. TcpnError means that the run could not go on; what it had done is kept.
    `progress` is told how many documents are finished and to do, and `on_wait` why the run is waiting for another.
    """
    return run_extraction(
        os.fspath(source),
        os.fspath(out),
        model=None if model is None else os.fspath(model),
        text=None if text is None else os.fspath(text),
        date_order=_date_order(date_order),
        retry_failed=retry_failed,
        triton=triton,
        address=address,
        ocr=_ocr_settings(ocr, gpu_share),
        progress=progress,
        on_wait=on_wait,
    )


def extract_file(
    path: Location, model: Location | None = None, date_order: DateOrder | str | None = None, ocr: Ocr | str = Ocr.FAST
) -> Extraction:
    """One document's values, worked out in this process. Stores nothing; a bad document raises DocumentError."""
    order, settings = _date_order(date_order), _ocr_settings(ocr, 0)
    store, key = open_parent(os.fspath(path))
    if entry := store.stat(key):
        refuse_above(MAX_BYTES, entry.size, "bytes")
    data = store.read(key)
    loaded = load_model(None if model is None else os.fspath(model))
    reader, extractor = _open_reader(settings), Extractor(loaded)

    def as_stored(text: DocumentText) -> DocumentText:
        return StoredText.encode(text, settings.version).decode()

    with _READING:
        text = reader.read(data)
        if loaded.manifest.needs_images:
            from pipeline.ocr.pictures import illustrate

            text = illustrate(data, text)
        text = as_stored(text)
        if places := extractor.value_lines(text):
            text = as_stored(reader.reread_lines(data, text, places))
    return extractor.extract(text, order)


def _ocr_settings(mode: Ocr | str, gpu_share: float) -> OcrSettings:
    if mode not in list(Ocr):
        raise TcpnError(f"OCR is {' or '.join(Ocr)}, not {mode}.")
    if not (gpu_share == 0 or 0.01 <= gpu_share <= 1):
        raise TcpnError(f"An actor's share of a GPU is from 0.01 to 1, not {gpu_share}.")
    return OcrSettings(Ocr(mode), gpu_share)


def _date_order(order: DateOrder | str | None) -> DateOrder | None:
    try:
        return None if order is None else DateOrder(order.upper())
    except ValueError:
        raise TcpnError(f"The date order is one of {', '.join(DateOrder)}, not {order}.") from None
