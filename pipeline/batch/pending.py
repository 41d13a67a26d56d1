"""Which documents of a SOURCE a DEST does not hold yet."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from pipeline.batch.sources import Source, printable
from pipeline.batch.summary import Summary
from pipeline.documents.limits import MAX_BYTES
from pipeline.files.base import DeniedError, FileInfo, NotFoundError, Store
from pipeline.storage.index import Index

_DOWNLOADS_AT_ONCE = 4
_DOUBTFUL_AT_ONCE = 256


def pending(source: Source, index: Index, summary: Summary, retry_failed: bool) -> Iterator[FileInfo]:
    """Streams what is to do and counts the rest. Only a done file that now has another version is downloaded."""
    doubtful = []
    for entry in source.documents():
        name = printable(source.store.locate(entry.key))
        if index.has_version(name, entry.version):
            summary.skipped += 1
        elif index.has_failed(name, entry.version) and not retry_failed:
            summary.failed_before += 1
        elif index.has_source(name):
            doubtful.append(entry)
        else:
            yield entry
        if len(doubtful) == _DOUBTFUL_AT_ONCE:
            yield from _really_changed(source.store, doubtful, index, summary)
            doubtful = []
    yield from _really_changed(source.store, doubtful, index, summary)
    summary.not_documents = source.others


def identify(store: Store, entry: FileInfo) -> tuple[str, str] | None:
    """A file's sha256 and version. None if it cannot be had, which the step that reads it will explain."""
    if entry.size > MAX_BYTES:
        return None
    try:
        data, version = store.read_versioned(entry.key)
    except (NotFoundError, DeniedError):
        return None
    return hashlib.sha256(data).hexdigest(), version


def _really_changed(store: Store, entries: list[FileInfo], index: Index, summary: Summary) -> Iterator[FileInfo]:
    with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as threads:
        identities = list(threads.map(partial(identify, store), entries))
    for entry, identity in zip(entries, identities, strict=True):
        name = printable(store.locate(entry.key))
        if identity and index.has_content(name, identity[0]):
            index.add_version(name, identity[1])
            summary.skipped += 1
        else:
            yield entry
