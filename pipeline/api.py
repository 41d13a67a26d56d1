"""Extraction from Python."""

import os
from collections.abc import Callable
from threading import Lock

from pipeline.batch.job import run_extraction
from pipeline.batch.summary import Progress, Summary
from pipeline.documents.limits import MAX_BYTES, refuse_above
from pipeline.errors import TcpnError
from pipeline.fields.schema import DateOrder, Extraction
from pipeline.models.folder import load_model
from pipeline.ocr.reader import READER_VERSION, Reader
from pipeline.serving.extractor import Extractor
from pipeline.storage.store import open_parent
from pipeline.storage.texts import StoredText

Location = str | os.PathLike[str]

_READER = Reader(threads=1)  # Loads its networks at the first document, and keeps them for the next.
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
        progress=progress,
        on_wait=on_wait,
    )


def extract_file(
    path: Location, model: Location | None = None, date_order: DateOrder | str | None = None
) -> Extraction:
    """One document's values, worked out in this process. Stores nothing; a bad document raises DocumentError."""
    order = _date_order(date_order)
    store, key = open_parent(os.fspath(path))
    if entry := store.stat(key):
        refuse_above(MAX_BYTES, entry.size, "bytes")
    data = store.read(key)
    with _READING:
        text = StoredText.encode(_READER.read(data), READER_VERSION).decode()
    return Extractor(load_model(None if model is None else os.fspath(model))).extract(text, order)


def _date_order(order: DateOrder | str | None) -> DateOrder | None:
    try:
        return None if order is None else DateOrder(order.upper())
    except ValueError:
        raise TcpnError(f"The date order is one of {', '.join(DateOrder)}, not {order}.") from None
