"""What a DEST already holds, in a form that is small in memory and quick to load."""

import hashlib
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain

import numpy as np
import pyarrow as pa

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field
from pipeline.files.base import FileInfo, Store
from pipeline.storage.results import DOCUMENTS, FAILURES, encode_table, read_table, table_files

KEY = "_state/index-2"
"""The number is that of its layout. Another release's index is not read, since one can be built anew."""
ACCESS_DENIED = "access_denied"
"""The one failure that is tried again by every run, since its cure changes nothing in the file."""

_WIDTH, _HALF = 16, 8
_COLUMNS = {DOCUMENTS: ["source", "source_version", "sha256"], FAILURES: ["source", "source_version", "reason"]}
_FILES_AT_ONCE = 16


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
    """A summary of the result files. The saved copy is only a shortcut: it is dropped if those files have changed."""

    def __init__(self, dest: Store) -> None:
        self._dest = dest
        self._facts = _Facts()
        self._changed = False
        self.fields: dict[str, Field] = {}
        self.files: dict[str, list[FileInfo]] = {table: [] for table in _COLUMNS}
        """The files that are summed up here, by table, oldest first."""
        listed = {table: table_files(dest, table) for table in _COLUMNS}
        with suppress(TcpnError, KeyError):
            self._load(listed)
        for table, files in listed.items():
            self.absorb(table, files[len(self.files[table]) :])

    def contents(self, source: str) -> bytes:
        """What `is_among` needs to tell the contents that this source has had. Empty if it has no row."""
        return self._facts.starting_with(_digest(source)[:_HALF])

    def has_version(self, source: str, version: str) -> bool:
        return self._facts.has(_digest("version", source, version))

    def has_failed(self, source: str, version: str) -> bool:
        return self._facts.has(_digest("failed", source, version))

    def add_version(self, source: str, version: str) -> None:
        """Notes that this version of a file has content that is already extracted."""
        self._facts.add(_digest("version", source, version))
        self._changed = True

    def add_file(self, table: str, file: FileInfo, rows: Iterable[Sequence[str]], fields: Iterable[Field]) -> None:
        """Takes in the next file of a table, with each row's source, version, and sha256 or reason."""
        for source, version, detail in rows:
            if table == DOCUMENTS:
                self.add_version(source, version)
                self._facts.add(_content_digest(source, detail))
            elif detail != ACCESS_DENIED:
                self._facts.add(_digest("failed", source, version))
        self.fields.update((field.path, field) for field in fields)
        self.files[table].append(file)
        self._changed = True

    def absorb(self, table: str, files: Sequence[FileInfo]) -> None:
        """Reads the next files of a table."""
        with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
            for start in range(0, len(files), 4 * _FILES_AT_ONCE):
                some = files[start : start + 4 * _FILES_AT_ONCE]
                contents = threads.map(lambda file: read_table(self._dest, file.key, _COLUMNS[table]), some)
                for file, (rows, fields, _) in zip(some, contents, strict=True):
                    columns = (rows[name].to_pylist() for name in _COLUMNS[table])
                    self.add_file(table, file, zip(*columns, strict=True), fields)

    def save(self) -> None:
        if self._changed:
            packed = self._facts.packed()
            column = pa.Array.from_buffers(pa.binary(_WIDTH), len(packed) // _WIDTH, [None, pa.py_buffer(packed)])
            covers = {table: [len(files), _fingerprint(files)] for table, files in self.files.items()}
            self._dest.write(KEY, encode_table(pa.table({"fact": column}), self.fields.values(), covers=covers))
            self._changed = False

    def _load(self, listed: dict[str, list[FileInfo]]) -> None:
        rows, fields, footer = read_table(self._dest, KEY)
        covered = {table: files[: footer["covers"][table][0]] for table, files in listed.items()}
        if rows.num_rows and all(_fingerprint(covered[table]) == footer["covers"][table][1] for table in covered):
            self._facts = _Facts(rows["fact"].combine_chunks().buffers()[1][: rows.num_rows * _WIDTH].to_pybytes())
            self.fields = {field.path: field for field in fields}
            self.files = covered


def is_among(contents: bytes, source: str, sha256: str) -> bool:
    """Whether a source has a row for this content, given its `Index.contents`. So a worker needs no index."""
    digests = (contents[start : start + _WIDTH] for start in range(0, len(contents), _WIDTH))
    return bool(contents) and _content_digest(source, sha256) in digests


def _content_digest(source: str, sha256: str) -> bytes:
    return _digest(source)[:_HALF] + _digest(source, sha256)[:_HALF]


def _digest(*parts: str) -> bytes:
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=_WIDTH).digest()


def _fingerprint(files: Sequence[FileInfo]) -> str:
    return _digest(*(f"{file.key} {file.version}" for file in files)).hex()
