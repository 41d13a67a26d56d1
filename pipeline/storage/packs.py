"""Packs: the many small files of a DEST, merged into a few. Opening a file takes as long as reading a thousand rows."""

import hashlib
import secrets
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.json import ParseOptions, ReadOptions, read_json
from pydantic import BaseModel
from pydantic_core import to_json

from pipeline.core.fields import Field
from pipeline.files.base import FileInfo, Store
from pipeline.storage.decisions import LABELS, Decision, read_decision_file
from pipeline.storage.local_files import LocalFiles
from pipeline.storage.results import read_table

SNAPSHOT = "_state/snapshot/"
LINES = pa.schema(
    dict.fromkeys(("id", "action", "sha256", "document"), pa.string())
    | {"pages": pa.list_(pa.int32()), "reviewer": pa.string(), "decided_at": pa.timestamp("us", "UTC")}
    | {"confirmed": pa.bool_(), "cells": pa.json_()}
    | dict.fromkeys(("reason", "source", "undoes"), pa.string())
    | {"parts": pa.int32(), "read_at": pa.timestamp("us", "UTC")}
)
"""A decision's lines as a table."""
STAMPED_LINES = LINES.append(pa.field("stamp", pa.string()))

OWN_PACK_ROWS = 8192
"""A file with this many is read as it is."""
_FULL_ROWS, _FEW_ROWS, _GROUP_ROWS = 32_768, 256, 4096
_SMALL_BYTES = 250_000
_FILES_AT_ONCE, _FILES_HELD = 16, 64


class Pack(BaseModel):
    """Files of one table that have the same columns."""

    table: str
    key: str
    version: str = ""
    """Empty until it is stored."""
    rows: int
    layout: str
    fields: list[Field]
    oldest: str
    """The first of its files' keys."""
    files: list[str]
    """The `stamp` of each."""


@dataclass(frozen=True, slots=True)
class Packed:
    pack: Pack
    path: Path


def stamp(file: FileInfo) -> str:
    """Differs if the file may have changed."""
    return hashlib.blake2b(f"{file.key} {file.version}".encode(), digest_size=10).hexdigest()


def add_files(table: str, files: Sequence[FileInfo], packs: Sequence[Packed], local: LocalFiles) -> list[Packed]:
    """A new pack takes in those that are not much larger. So they stay few, and a row is seldom copied again."""
    done = list(packs)
    writers: dict[str, _Writer] = {}
    with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
        for start in range(0, len(files), _FILES_HELD):
            some = files[start : start + _FILES_HELD]
            for pack, rows in _read(table, some, local.dest, threads):
                if rows is None:
                    done.append(Packed(pack, local.fetch(pack.key, pack.version)))
                    continue
                if pack.layout not in writers:
                    writers[pack.layout] = _Writer(pack, rows.schema, local.new_path())
                writers[pack.layout].add(pack, [rows])
                if writers[pack.layout].pack.rows >= _FULL_ROWS:
                    done.append(writers.pop(pack.layout).finish())
    for layout, writer in writers.items():
        alike = (old for old in done if old.pack.layout == layout and old.pack.key.startswith(SNAPSHOT))
        for old in sorted(alike, key=lambda old: old.pack.rows):
            if old.pack.rows <= min(max(2 * writer.pack.rows, _FEW_ROWS), _FULL_ROWS - writer.pack.rows):
                writer.add(old.pack, _groups(old.path))
                done.remove(old)
        done.append(writer.finish())
    return done


def lines_table(lines: Sequence[Decision], stamps: Sequence[str] | None = None) -> pa.Table:
    """By way of JSON, since Arrow imports pandas to convert Python's objects, which takes a third of a second."""
    schema = LINES if stamps is None else STAMPED_LINES
    if not lines:
        return pa.Table.from_batches([], schema)
    data = "\n".join(
        to_json(dict(line) | {"cells": to_json(line.cells).decode(), "stamp": own}).decode()
        for line, own in zip(lines, stamps or [""] * len(lines), strict=True)
    ).encode()
    at = schema.get_field_index("cells")
    as_text = ParseOptions(schema.set(at, pa.field("cells", pa.string())), unexpected_field_behavior="ignore")
    table = read_json(pa.BufferReader(data), ReadOptions(use_threads=False, block_size=len(data) + 1), as_text)
    return table.set_column(at, "cells", pa.json_().wrap_array(table["cells"]))


class _Writer:
    def __init__(self, like: Pack, schema: pa.Schema, path: Path) -> None:
        key = f"{SNAPSHOT}pack-{secrets.token_hex(12)}"
        self.pack = like.model_copy(update={"key": key, "version": "", "rows": 0, "files": []})
        self._path, self._schema = path, schema
        self._file = pq.ParquetWriter(path, schema, compression="zstd", store_schema=False)
        self._waiting: list[pa.Table] = []

    def add(self, pack: Pack, tables: Iterable[pa.Table]) -> None:
        self.pack.rows += pack.rows
        self.pack.files += pack.files
        self.pack.oldest = min(self.pack.oldest, pack.oldest)
        for table in tables:
            self._waiting.append(table if table.schema == self._schema else table.cast(self._schema))
            if len(self._waiting) >= _FILES_HELD:  # A small table takes far more room than its rows.
                self._waiting = [pa.concat_tables(self._waiting).combine_chunks()]
            if sum(each.num_rows for each in self._waiting) >= _GROUP_ROWS:
                self._flush()

    def finish(self) -> Packed:
        self._flush()
        self._file.close()
        return Packed(self.pack, self._path)

    def _flush(self) -> None:
        if self._waiting:
            self._file.write_table(pa.concat_tables(self._waiting).combine_chunks())
        self._waiting = []


def _groups(path: Path) -> Iterator[pa.Table]:
    with closing(pq.ParquetFile(path)) as file:
        for number in range(file.num_row_groups):
            yield file.read_row_group(number, use_threads=False)


def _read(
    table: str, files: Sequence[FileInfo], dest: Store, threads: ThreadPoolExecutor
) -> Iterator[tuple[Pack, pa.Table | None]]:
    """What each file would be as a pack, and its rows unless it is to stay one. Decisions are taken together."""

    def described(some: Sequence[FileInfo], rows: int, schema: pa.Schema, fields: list[Field]) -> Pack:
        layout = hashlib.blake2b(schema.serialize().to_pybytes() + repr(fields).encode(), digest_size=8).hexdigest()
        key, version, stamps = some[0].key, some[0].version, list(map(stamp, some))
        return Pack(
            table=table, key=key, version=version, rows=rows, layout=layout, fields=fields, oldest=key, files=stamps
        )

    def read_one(file: FileInfo) -> tuple[Pack, pa.Table | None]:
        rows, fields, _ = read_table(dest, file.key, None if file.size < _SMALL_BYTES else ["source"])
        if rows.num_rows < OWN_PACK_ROWS and file.size >= _SMALL_BYTES:
            rows = read_table(dest, file.key)[0]
        return described([file], rows.num_rows, rows.schema, fields), rows if rows.num_rows < OWN_PACK_ROWS else None

    if table == LABELS:
        decisions = list(threads.map(partial(read_decision_file, dest), (file.key for file in files)))
        stamps = [stamp(file) for file, decision in zip(files, decisions, strict=True) for _ in decision]
        lines = lines_table([line for decision in decisions for line in decision], stamps)
        yield described(files, lines.num_rows, STAMPED_LINES, []), lines
        return
    for start in range(0, len(files), _FILES_AT_ONCE):
        yield from threads.map(read_one, files[start : start + _FILES_AT_ONCE])
