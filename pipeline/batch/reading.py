"""The text of many documents at once, for training."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import pyarrow as pa

from pipeline.batch.backlog import Backlog, Listed
from pipeline.batch.fetching import fetch
from pipeline.batch.sources import Source, printable
from pipeline.batch.steps import open_pool
from pipeline.core.errors import DocumentError
from pipeline.core.progress import Progress
from pipeline.core.text import DocumentText
from pipeline.files.base import Store
from pipeline.labels.label import document_name
from pipeline.ocr.isolated import IsolatedReader
from pipeline.ocr.stored import StoredText
from pipeline.ocr.stored_reader import complete_text, suffices
from pipeline.storage.texts import Texts, normal_name, open_texts

Read = tuple[str, DocumentText]
"""A document's sha256 and text."""

_OUTCOMES = pa.schema(
    [("key", pa.binary()), ("text", pa.large_binary()), *((name, pa.string()) for name in ("sha256", "reader", "why"))]
)


def read_texts(
    source: str,
    documents: Sequence[str] | None,
    text: str | None = None,
    progress: Progress | None = None,
    pictures: bool = False,
) -> tuple[dict[str, Read], dict[str, str]]:
    """Each document's sha256 and text, and why the others have none, both under the names that were asked for.

    `documents` of None means all. A name is a path under `source` or a full one. Text comes from `text` where it is
    there, and only the rest is read.
    """
    files = Source(source)
    listed = {normal_name(printable(f.key)): Listed(f.key, f.size, f.version) for f in files.documents()}
    names = list(listed if documents is None else dict.fromkeys(documents))
    listed |= {document_name(printable(files.store.locate(file.key))): file for file in listed.values()}
    found = {name: listed[normal_name(name)] for name in names if normal_name(name) in listed}
    given_text = open_texts(text) if text else None
    outcomes = _read(files.store, list(dict.fromkeys(found.values())), given_text, progress, pictures)
    texts, failures = {}, {}
    for name in names:
        outcome = outcomes[found[name].key] if name in found else f"There is no such document in {source}."
        if isinstance(outcome, str):
            failures[name] = outcome
        else:
            texts[name] = outcome
    return texts, failures


def _read(
    store: Store, files: list[Listed], given_text: Texts | None, progress: Progress | None, pictures: bool
) -> dict[str, Read | str]:
    outcomes: dict[str, Read | str] = {}

    def report() -> None:
        if progress:
            progress(len(outcomes), len(files))

    if given_text:
        with ThreadPoolExecutor(4) as threads:
            for file, read in zip(
                files, threads.map(partial(_look_up, store, given_text, pictures), files), strict=True
            ):
                if read:
                    outcomes[file.key] = read
                    report()
    report()
    with (
        Backlog(iter([file for file in files if file.key not in outcomes])) as backlog,
        open_pool(partial(_TextStep, store, given_text, pictures), backlog) as pool,
    ):
        for block in pool.outcomes:
            for each in block.to_pylist():
                outcome = each["why"] or (each["sha256"], StoredText(each["reader"], each["text"]).decode())
                outcomes[os.fsdecode(each["key"])] = outcome
            report()
    return outcomes


def _look_up(store: Store, given_text: Texts, pictures: bool, file: Listed) -> Read | None:
    with suppress(DocumentError):  # The step that reads it will explain.
        sha256 = fetch(store, file).sha256
        if (text := given_text.find(file.key, sha256)) and suffices(text, pictures):
            return sha256, text.decode()
    return None


class _TextStep:
    def __init__(self, source: Store, given_text: Texts | None, pictures: bool) -> None:
        self._source, self._given_text, self._pictures = source, given_text, pictures
        self._reader = IsolatedReader()

    def __call__(self, documents: Iterable[Listed]) -> pa.Table:
        return pa.Table.from_pylist([{"key": os.fsencode(f.key)} | self._outcome(f) for f in documents], _OUTCOMES)

    def close(self) -> None:
        self._reader.close()

    def _outcome(self, listed: Listed) -> dict[str, Any]:
        try:
            file = fetch(self._source, listed)
            given = self._given_text.find(listed.key, file.sha256) if self._given_text else None
            text = complete_text(file.data, given, self._reader, self._pictures)
        except DocumentError as error:
            return {"why": printable(error.message)}
        return {"sha256": file.sha256, "reader": text.reader, "text": text.data}
