"""What a DEST already holds, in a form that is small in memory and quick to load."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pyarrow as pa

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field
from pipeline.files.base import FileInfo, Store
from pipeline.storage.results import DOCUMENTS, FAILURES, encode_table, read_table, table_files

KEY = "_state/index"
ACCESS_DENIED = "access_denied"
"""The one failure that is tried again by every run, since its cure changes nothing in the file."""

_WIDTH = 16
_COLUMNS = {DOCUMENTS: ["source", "source_version", "sha256"], FAILURES: ["source", "source_version", "reason"]}
_FILES_AT_ONCE = 16


class _Facts:
    """A set of tuples of strings, at 16 bytes each: a sorted array of digests, and the latest few beside it."""

    def __init__(self, packed: bytes = b"") -> None:
        self._sorted = np.frombuffer(packed, f"S{_WIDTH}")
        self._recent: set[bytes] = set()

    def has(self, *fact: str) -> bool:
        digest = _digest(fact)
        at = int(self._sorted.searchsorted(digest))
        return digest in self._recent or self._sorted[at : at + 1].tobytes() == digest

    def add(self, *fact: str) -> None:
        self._recent.add(_digest(fact))
        if len(self._recent) > max(50_000, len(self._sorted) // 16):
            self._merge()

    def packed(self) -> bytes:
        self._merge()
        return self._sorted.tobytes()

    def _merge(self) -> None:
        recent = np.array(sorted(self._recent), f"S{_WIDTH}")
        self._sorted, self._recent = np.insert(self._sorted, self._sorted.searchsorted(recent), recent), set()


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

    def has_source(self, source: str) -> bool:
        return self._facts.has("source", source)

    def has_version(self, source: str, version: str) -> bool:
        return self._facts.has("version", source, version)

    def has_content(self, source: str, sha256: str) -> bool:
        return self._facts.has("content", source, sha256)

    def has_failed(self, source: str, version: str) -> bool:
        return self._facts.has("failed", source, version)

    def add_version(self, source: str, version: str) -> None:
        """Notes that this version of a file has content that is already extracted."""
        self._facts.add("version", source, version)
        self._changed = True

    def absorb(self, table: str, files: Sequence[FileInfo]) -> None:
        """Takes in the next files of a table."""
        with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
            for start in range(0, len(files), 4 * _FILES_AT_ONCE):
                some = files[start : start + 4 * _FILES_AT_ONCE]
                contents = threads.map(lambda file: read_table(self._dest, file.key, _COLUMNS[table]), some)
                for file, (rows, fields, _) in zip(some, contents, strict=True):
                    self._add_rows(table, rows)
                    self.fields.update((field.path, field) for field in fields)
                    self.files[table].append(file)
                    self._changed = True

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

    def _add_rows(self, table: str, rows: pa.Table) -> None:
        for source, version, detail in zip(*(rows[name].to_pylist() for name in _COLUMNS[table]), strict=True):
            if table == DOCUMENTS:
                self._facts.add("source", source)
                self._facts.add("version", source, version)
                self._facts.add("content", source, detail)
            elif detail != ACCESS_DENIED:
                self._facts.add("failed", source, version)


def _digest(parts: Sequence[str]) -> bytes:
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=_WIDTH).digest()


def _fingerprint(files: Sequence[FileInfo]) -> str:
    return _digest([f"{file.key} {file.version}" for file in files]).hex()
