"""A private copy of a DEST for DuckDB to read: links or downloads, with the small result files merged.

So DuckDB needs no extension for S3, takes no character of a path for a pattern, and sees the same files from the first
statement to the last. It goes through the results several times, and opening a file takes as long as reading a
thousand rows.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.fields import Field
from pipeline.files.base import FileInfo, Store
from pipeline.files.folder import FolderStore
from pipeline.storage.decisions import LABELS, Decision
from pipeline.storage.parties import PARTIES, Parties
from pipeline.storage.results import DOCUMENTS, FAILURES, encode_failures, encode_results, read_table, table_files

_FILES_AT_ONCE = 16
_SMALL_BYTES, _MERGED_FILES = 250_000, 100


def take_snapshot(dest: Store, decisions: Sequence[Decision], parties: Parties, root: Path) -> list[Field]:
    """Fills `root` with the tables, the checked decisions and the parties of a DEST, and returns its fields."""
    copy = FolderStore(str(root))
    copy.uri = dest.uri  # Errors name the real file.

    def fetch(file: FileInfo) -> tuple[pa.Table, list[Field]]:
        path = root / file.key
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(dest, FolderStore):
            path.symlink_to(dest.locate(file.key))
        else:
            path.write_bytes(dest.read(file.key))
        is_small = file.key.startswith(DOCUMENTS) and file.size < _SMALL_BYTES
        return read_table(copy, file.key, None if is_small else [])[:2]

    known: dict[tuple[str, str], Field] = {}
    results = table_files(dest, DOCUMENTS)
    files = results + table_files(dest, FAILURES)
    with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
        for start in range(0, len(files), _MERGED_FILES):
            batch = files[start : start + _MERGED_FILES]
            tables, in_files = zip(*threads.map(fetch, batch), strict=True)
            _merge({root / file.key: table for file, table in zip(batch, tables, strict=True) if table.num_columns})
            for field in (field for in_file in in_files for field in in_file):
                known.setdefault(((field.group or "").lower(), field.name.lower()), field)
    fields = list(known.values()) if results else _bundled_fields()
    # Files without rows give each view its columns, whatever the DEST lacks so far.
    for key, data in (
        (f"{DOCUMENTS}!columns.parquet", encode_results([], fields)),
        (f"{FAILURES}!columns.parquet", encode_failures([])),
        (f"{LABELS}all.jsonl", "".join(line.model_dump_json() + "\n" for line in decisions).encode()),
        (f"{PARTIES}latest.json", parties.model_dump_json().encode()),
    ):
        if data:
            (root / key).parent.mkdir(exist_ok=True)
            with (root / key).open("xb") as file:
                file.write(data)
    return fields


def _merge(tables: dict[Path, pa.Table]) -> None:
    """Files with the same columns become one. A file that repeats a row stays apart, since its name tells the two."""
    groups: dict[pa.Schema, list[Path]] = {}
    seen: set[tuple[str, str]] = set()
    for path, table in tables.items():
        rows = set(zip(table["source"].to_pylist(), table["sha256"].to_pylist(), strict=True))
        if seen.isdisjoint(rows):
            groups.setdefault(table.schema, []).append(path)
        seen |= rows
    for paths in (paths for paths in groups.values() if len(paths) > 1):
        for path in paths:
            path.unlink()
        with paths[0].open("xb") as file:
            pq.write_table(pa.concat_tables(map(tables.__getitem__, paths)), file, store_schema=False)


def _bundled_fields() -> list[Field]:
    """So that the usual queries give no rows, and not an error, before the first result."""
    from pipeline.storage.models import load_model

    return [entry.field for entry in load_model(None).manifest.fields]
