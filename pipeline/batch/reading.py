"""The text of many documents at once, for training."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import pyarrow as pa

from pipeline.batch.backlog import Backlog, Listed
from pipeline.batch.fetching import fetch
from pipeline.batch.members import members_of, named_member
from pipeline.batch.sources import Source, printable
from pipeline.batch.steps import open_pool
from pipeline.core.errors import DocumentError
from pipeline.core.progress import Progress
from pipeline.core.text import DocumentText
from pipeline.documents import skips
from pipeline.documents.containers.members import Member
from pipeline.documents.containers.unpacking import needs_unpacking
from pipeline.files.base import Store
from pipeline.labels.label import document_name
from pipeline.ocr.isolated import IsolatedReader
from pipeline.ocr.stored import StoredText
from pipeline.ocr.stored_reader import complete_text, suffices
from pipeline.storage.texts import Texts, normal_name, open_texts

Read = tuple[str, DocumentText]
"""A document's sha256 and text."""

_Outcomes = dict[str, Read | str]
"""By path through a file: a document's text, or why it has none."""

_FOUND = pa.struct({"text": pa.large_binary()} | dict.fromkeys(("path", "sha256", "reader", "why"), pa.string()))
_OUTCOMES = pa.schema({"key": pa.binary(), "member": pa.string(), "found": pa.list_(_FOUND)})


def read_texts(
    source: str,
    documents: Sequence[str] | None,
    text: str | None = None,
    progress: Progress | None = None,
    pictures: bool = False,
) -> tuple[dict[str, Read], dict[str, str]]:
    """Each document's sha256 and text, and why the others have none, both under the names that were asked for.

    `documents` of None means all. A name is a path under `source` or a full one, and may lead through a mail or an
    archive. Text comes from `text` where it is there, and only the rest is read.
    """
    files = Source(source)
    wanted: dict[str, Listed | None]
    listed = {normal_name(printable(f.key)): Listed(f.key, f.size, f.version) for f in files.documents()}
    if documents is None:
        wanted = dict(listed)
    else:
        listed |= {document_name(printable(files.store.locate(file.key))): file for file in listed.values()}
        wanted = {name: _place(normal_name(name), listed) for name in documents}
    given_text = open_texts(text) if text else None
    outcomes = _read(files.store, sorted(set(filter(None, wanted.values()))), given_text, progress, pictures)
    texts, failures = {}, {}
    for name, file in wanted.items():
        found = outcomes[file.key, file.member] if file else {"": f"There is no such document in {source}."}
        for path, outcome in found.items():
            whole = f"{name}/{path}" if path and documents is None else name
            if isinstance(outcome, str):
                failures[whole] = outcome
            else:
                texts[whole] = outcome
    return texts, failures


def _place(name: str, listed: dict[str, Listed]) -> Listed | None:
    """The file that a name is or leads through, with the rest of the name as its member."""
    outer = name
    while outer and outer not in listed:
        outer = outer.rpartition("/")[0]
    return listed[outer]._replace(member=name[len(outer) + 1 :]) if outer else None


def _read(
    store: Store, files: list[Listed], given_text: Texts | None, progress: Progress | None, pictures: bool
) -> dict[tuple[str, str | None], _Outcomes]:
    outcomes: dict[tuple[str, str | None], _Outcomes] = {}

    def report() -> None:
        if progress:
            progress(len(outcomes), len(files))

    if given_text:
        with ThreadPoolExecutor(4) as threads:
            for file, read in zip(
                files, threads.map(partial(_look_up, store, given_text, pictures), files), strict=True
            ):
                if read:
                    outcomes[file.key, file.member] = {"": read}
                    report()
    report()
    with (
        Backlog(iter([file for file in files if (file.key, file.member) not in outcomes])) as backlog,
        open_pool(partial(_TextStep, store, given_text, pictures), backlog) as pool,
    ):
        for block in pool.outcomes:
            for row in block.to_pylist():
                outcomes[os.fsdecode(row["key"]), row["member"]] = {
                    each["path"]: each["why"] or (each["sha256"], StoredText(each["reader"], each["text"]).decode())
                    for each in row["found"]
                }
            report()
    return outcomes


def _look_up(store: Store, given_text: Texts, pictures: bool, file: Listed) -> Read | None:
    """Only for a file that need not be unpacked, which is left to a reader's child."""
    if not file.member:
        with suppress(DocumentError):  # The step that reads it will explain.
            data, _, sha256 = fetch(store, file)
            is_whole = file.member == "" or not needs_unpacking(file.key, data)
            if is_whole and (text := given_text.find(file.key, sha256)) and suffices(text, pictures):
                return sha256, text.decode()
    return None


class _TextStep:
    def __init__(self, source: Store, given_text: Texts | None, pictures: bool) -> None:
        self._source, self._given_text, self._pictures = source, given_text, pictures
        self._reader = IsolatedReader()
        self._members = lru_cache(maxsize=1)(self._unpack)

    def __call__(self, documents: Iterable[Listed]) -> pa.Table:
        rows = [{"key": os.fsencode(f.key), "member": f.member, "found": self._found(f)} for f in documents]
        return pa.Table.from_pylist(rows, _OUTCOMES)

    def close(self) -> None:
        self._reader.close()

    def _unpack(self, file: Listed) -> dict[str, Member]:
        return members_of(file.key, fetch(self._source, file).data, self._reader)

    def _found(self, file: Listed) -> list[dict[str, Any]]:
        """The one member that is named, or else all that are surely documents."""
        try:
            members = self._members(file._replace(member=None))
            if file.member is None:
                chosen = [member for member in members.values() if member.reason not in skips.REASONS]
            else:
                chosen = [named_member(members, file.member)]
        except DocumentError as error:
            return [{"path": "", "why": printable(error.message)}]
        return [{"path": member.path} | self._outcome(file.key, member) for member in chosen]

    def _outcome(self, key: str, member: Member) -> dict[str, Any]:
        if not member.is_read:
            return {"why": printable(member.message)}
        try:
            given = self._given_text.find(member.under(key), member.sha256) if self._given_text else None
            text = complete_text(member.data, given, self._reader, self._pictures)
        except DocumentError as error:
            return {"why": printable(error.message)}
        return {"sha256": member.sha256, "reader": text.reader, "text": text.data}
