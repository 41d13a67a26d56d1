"""What a DEST already holds, in a form that is small in memory and quick to load."""

import hashlib
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, repeat
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field
from pipeline.documents.formats import suffix_of
from pipeline.files.base import FileInfo, Store
from pipeline.storage.results import DOCUMENTS, FAILURES, REVISIONS, SKIPPED, encode_table, read_table, table_files

KEY = "_state/index-3"
"""The number is that of its layout. Another release's index is not read, since one can be built anew."""
ACCESS_DENIED = "access_denied"
"""The one failure that is tried again by every run, since its cure changes nothing in the file."""

_WIDTH, _HALF = 16, 8
_DETAILS = {DOCUMENTS: "sha256", REVISIONS: "sha256", FAILURES: "reason", SKIPPED: "reason"}
_FILES_AT_ONCE = 16
_ONCE_UNREADABLE = ("eml", "msg", "xml", "zip")
"""Release 0.1 recorded these as failures if they were named outright."""

Ending = Literal["done", "failed", "skipped"]


class Held(NamedTuple):
    """What the index takes from a row."""

    source: str
    version: str
    detail: str
    """The sha256 of a row with values, or else the reason."""
    container: str | None = None
    model: str | None = None
    predates_containers: bool = False


class _Facts:
    """A set of digests: a sorted array, and the latest few beside it. One thread may add while another asks."""

    def __init__(self, packed: bytes = b"") -> None:
        self._sorted = np.frombuffer(packed, f"S{_WIDTH}")
        self._recent: dict[bytes, set[bytes]] = {}
        self._lock = threading.Lock()

    def has(self, digest: bytes) -> bool:
        with self._lock:
            at = int(self._sorted.searchsorted(digest))
            return digest in self._recent.get(digest[:_HALF], ()) or self._sorted[at : at + 1].tobytes() == digest

    def starting_with(self, half: bytes) -> bytes:
        """Every digest with this first half, joined."""
        with self._lock:
            start, end = self._sorted.searchsorted(half), self._sorted.searchsorted(half + b"\xff" * _HALF, "right")
            return self._sorted[start:end].tobytes() + b"".join(self._recent.get(half, ()))

    def add(self, digest: bytes) -> None:
        with self._lock:
            self._recent.setdefault(digest[:_HALF], set()).add(digest)
            if len(self._recent) > max(50_000, len(self._sorted) // 16):
                self._merge()

    def packed(self) -> bytes:
        with self._lock:
            self._merge()
            return self._sorted.tobytes()

    def _merge(self) -> None:
        recent = np.array(sorted(chain.from_iterable(self._recent.values())), f"S{_WIDTH}")
        self._sorted, self._recent = np.insert(self._sorted, self._sorted.searchsorted(recent), recent), {}


class Index:
    """A summary of the result files. The saved copy is only a shortcut: it is dropped if those files have changed.

    That a container is finished is noted here alone, once all that came of it is committed. Without the note it is
    opened again, and only the members that DEST lacks are read.
    """

    def __init__(self, dest: Store) -> None:
        self._dest = dest
        self._facts = _Facts()
        self._changed = False
        self.fields: dict[str, Field] = {}
        self.models: set[str] = set()
        """Those that have given a row."""
        self.redone_with: str | None = None
        """The model of the latest redo."""
        self.files: dict[str, list[FileInfo]] = {table: [] for table in _DETAILS}
        """The files that are summed up here, by table, oldest first."""
        listed = {table: table_files(dest, table) for table in _DETAILS}
        with suppress(TcpnError, KeyError):
            self._load(listed)
        for table, files in listed.items():
            self.absorb(table, files[len(self.files[table]) :])

    def contents(self, source: str) -> bytes:
        """What `is_among` needs to tell the contents that this source has had. Empty if it has no row."""
        return self._facts.starting_with(_digest(source)[:_HALF])

    def inside(self, container: str) -> bytes:
        """What `is_among` and `has_failed_inside` need to tell which members of this source are finished."""
        return self._facts.starting_with(_digest("inside", container)[:_HALF])

    def has_version(self, source: str, version: str) -> bool:
        return self._facts.has(_digest("done", source, version))

    def was_skipped(self, source: str, version: str) -> bool:
        """Whether this version was opened and held no document."""
        return self._facts.has(_digest("skipped", source, version))

    def is_listed(self, source: str, version: str | None = None) -> bool:
        """Whether `SKIPPED` names this version of the source, or any."""
        return self._facts.has(_digest("listed", source, version or ""))

    def may_hide_attachments(self, source: str, version: str) -> bool:
        """Whether only a release that took no files out of PDFs has read it."""
        return self._facts.has(_digest("sealed", source)) and not self._facts.has(_digest("opened", source, version))

    def has_failed(self, source: str, version: str) -> bool:
        return self._facts.has(_digest("failed", source, version))

    def add_version(self, source: str, version: str) -> None:
        """Notes that this version of a file has content that is already extracted."""
        self._facts.add(_digest("done", source, version))
        self._changed = True

    def note_ending(self, source: str, version: str, ending: Ending) -> None:
        """Notes that a run has been through all of this version of a file, and how that ended."""
        self._facts.add(_digest(ending, source, version))
        if ending == "done" and self._facts.has(_digest("sealed", source)):
            self._facts.add(_digest("opened", source, version))
        self._changed = True

    def note_redo(self, model: str) -> None:
        self.redone_with, self._changed = model, self._changed or model != self.redone_with

    def add_file(self, table: str, file: FileInfo, rows: Iterable[Held], fields: Iterable[Field]) -> None:
        """Takes in the next file of a table."""
        for row in rows:
            for fact in _facts_of(table, row):
                self._facts.add(fact)
            if row.model and table == REVISIONS:
                self.redone_with = row.model
            if row.model:
                self.models.add(row.model)
        self.fields.update((field.path, field) for field in fields)
        self.files[table].append(file)
        self._changed = True

    def absorb(self, table: str, files: Sequence[FileInfo]) -> None:
        """Reads the next files of a table."""
        names = ["source", "source_version", _DETAILS[table], "container", "model"]
        with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
            for start in range(0, len(files), 4 * _FILES_AT_ONCE):
                some = files[start : start + 4 * _FILES_AT_ONCE]
                contents = threads.map(lambda file: read_table(self._dest, file.key, names), some)
                for file, (rows, fields, _) in zip(some, contents, strict=True):
                    has = rows.column_names
                    columns = (rows[name].to_pylist() if name in has else repeat(None) for name in names)
                    self.add_file(table, file, map(Held, *columns, repeat("container" not in has)), fields)

    def save(self) -> None:
        if self._changed:
            self._changed = False  # First, like the files, since the listing may add to both meanwhile.
            covers = {table: [len(files := list(held)), _fingerprint(files)] for table, held in self.files.items()}
            packed = self._facts.packed()
            column = pa.Array.from_buffers(pa.binary(_WIDTH), len(packed) // _WIDTH, [None, pa.py_buffer(packed)])
            notes = {"covers": covers, "models": sorted(self.models), "redone_with": self.redone_with}
            self._dest.write(KEY, encode_table(pa.table({"fact": column}), self.fields.values(), **notes))

    def _load(self, listed: dict[str, list[FileInfo]]) -> None:
        rows, fields, footer = read_table(self._dest, KEY)
        covered = {table: files[: footer["covers"][table][0]] for table, files in listed.items()}
        if rows.num_rows and all(_fingerprint(covered[table]) == footer["covers"][table][1] for table in covered):
            self._facts = _Facts(rows["fact"].combine_chunks().buffers()[1][: rows.num_rows * _WIDTH].to_pybytes())
            self.fields = {field.path: field for field in fields}
            self.files, self.models, self.redone_with = covered, set(footer["models"]), footer["redone_with"]


def is_among(contents: bytes, source: str, sha256: str) -> bool:
    """Whether a source has a row for this content, given its `Index.contents`. So a worker needs no index."""
    return _ends_one_of(contents, _digest(source, sha256))


def has_failed_inside(inside: bytes, source: str, version: str) -> bool:
    """Whether a member has failed in this version of its container, given the container's `Index.inside`."""
    return _ends_one_of(inside, _digest("failed", source, version))


def _ends_one_of(digests: bytes, digest: bytes) -> bool:
    at = digests.find(digest[:_HALF])
    while at >= 0 and at % _WIDTH != _HALF:
        at = digests.find(digest[:_HALF], at + 1)
    return at >= 0


def _facts_of(table: str, row: Held) -> Iterator[bytes]:
    """A digest made of two halves can be found by its first."""
    source, version = row.source, row.version
    inside = _digest("inside", row.container)[:_HALF] if row.container else None
    if table == DOCUMENTS:
        content = _digest(source, row.detail)[:_HALF]
        yield _digest(source)[:_HALF] + content
        yield inside + content if inside else _digest("done", source, version)
        if row.predates_containers and suffix_of(source) == "pdf":
            yield _digest("sealed", source)
    elif table == SKIPPED:
        yield from (_digest("listed", source, version), _digest("listed", source, ""))
    elif table == FAILURES and row.detail != ACCESS_DENIED:
        failed = _digest("failed", source, version)
        if not (row.predates_containers and suffix_of(source) in _ONCE_UNREADABLE):
            yield inside + failed[:_HALF] if inside else failed


def _digest(*parts: str) -> bytes:
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=_WIDTH).digest()


def _fingerprint(files: Sequence[FileInfo]) -> str:
    return _digest(*(f"{file.key} {file.version}" for file in files)).hex()
