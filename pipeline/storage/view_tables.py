"""The tables that the current view is made from, and those that it is read from.

The steps in `sql/` compare every document with the others. They run once for each state of a DEST, and what they give
is kept in its snapshot: a short row for each row that counts, and the values of those that differ from the stored ones.
"""

import glob
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.fields import Field
from pipeline.storage.decisions import LABELS
from pipeline.storage.packs import LINES
from pipeline.storage.parties import read_parties
from pipeline.storage.results import DOCUMENTS, FAILURES, REVISIONS, SKIPPED, documents_schema, failures_schema
from pipeline.storage.snapshot import Snapshot
from pipeline.storage.view_sql import deferred, literal, quoted, work_sql

_OFF = ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements")
_ROW_ID = "(file_index::BIGINT << 32) + file_row_number"
_WIDE = ("fields", "pairs", "rivals")
_KEPT = {
    "_repeats": "FROM _repeats",
    "_rows": "SELECT * EXCLUDE (stored_id) FROM _rows",
    "_in_force": "SELECT * EXCLUDE (cells) FROM _in_force",
    "_lineages": "SELECT sha256, previous, latest, may_be_same, is_replaced FROM _lineages",
    "_parts": "FROM _parts",
    "_ranges": "FROM _ranges",
    "vendors": "FROM vendors",
}
_PATCHED = "SELECT sha256, first_page, {wide} FROM _merged WHERE is_patched"
_STATES = """SELECT merged.* EXCLUDE (fields, pairs, rivals)
    REPLACE (coalesce(({number}::BIGINT << 32) + file_row_number, stored_id) AS stored_id)
FROM _merged AS merged LEFT JOIN read_parquet({patched}, file_row_number = true) USING (sha256, first_page)"""
_WORK_MEMORY = "2GB"
"""Beyond this, DuckDB works on disk."""


class ViewTables:
    """Each table is given as the query that reads it."""

    def __init__(self, snapshot: Snapshot, before: datetime | None = None) -> None:
        self.snapshot, self._before = snapshot, before
        self.fields = snapshot.fields() if snapshot.paths(DOCUMENTS) else _bundled_fields()
        self._parties = read_parties(snapshot.local.dest, before)
        self._results = self._files(DOCUMENTS, documents_schema(self.fields))
        first_revision = len(self._results)
        self._results += snapshot.paths(REVISIONS)
        contents = [sha256 for erasure in snapshot.erasing for sha256 in erasure.contents]
        sources = [source for erasure in snapshot.erasing for source in erasure.sources]
        self.inputs = {
            "_stored": f"SELECT *, {_ROW_ID} AS stored_id, file_index >= {first_revision} AS is_revision "
            + self._from(self._results, "extracted_at", "sha256", contents),
            "_lines": self._from(self._files(LABELS, LINES), "decided_at", "sha256", contents),
            "_failures": self._from(self._files(FAILURES, failures_schema()), "failed_at", "source", sources),
            "_skipped": self._from(self._files(SKIPPED, failures_schema()), "failed_at", "source", sources),
            "_given_parties": f"SELECT {literal(self._parties.model_dump_json())} AS content",
        }
        self._outputs: dict[str, str] = {}

    def connect(self) -> duckdb.DuckDBPyConnection:
        spill = str(self.snapshot.local.new_path())
        connection = duckdb.connect(config={**dict.fromkeys(_OFF, False), "temp_directory": spill})
        connection.execute(
            "SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false; SET GLOBAL parquet_metadata_cache = true;"
            "SET enable_external_file_cache = false"
        )
        return connection

    @staticmethod
    def define(connection: duckdb.DuckDBPyConnection, tables: Mapping[str, str]) -> None:
        connection.execute(deferred("".join(f"CREATE VIEW {name} AS {sql};\n" for name, sql in tables.items())))

    def outputs(self) -> dict[str, str]:
        """Those of `_KEPT`, then `_merged`, and `_states`, which is `_merged` without the values and quick to read."""
        if not self._outputs:
            folder = self.kept("view", "", self._work)
            tables = {name: f"FROM read_parquet({pattern(folder / name)})" for name in (*_KEPT, "_states")}
            # One scan of both kinds of file, since DuckDB reads every member of a struct that comes from a union.
            values = f"SELECT {_ROW_ID} AS stored_id, {', '.join(_WIDE)} {_read([*self._results, folder / '_patched'])}"
            own = {name: f"own.{name}" for name in _WIDE} | {"rivals": "coalesce(own.rivals, MAP {})"}
            names = (folder / "columns").read_text("utf-8").splitlines()
            columns = ", ".join(f"{own.get(name, f'states.{quoted(name)}')} AS {quoted(name)}" for name in names)
            merged = f"SELECT {columns} FROM ({values}) AS own JOIN ({tables['_states']}) AS states USING (stored_id)"
            self._outputs = tables | {"_merged": merged}
        return self._outputs

    def kept(self, name: str, recipe: str, build: Callable[[Path], None]) -> Path:
        """A folder that `build` fills from the view by the SQL of `recipe`, once for each state of the DEST."""
        columns = documents_schema(self.fields).serialize().to_pybytes()
        code = [duckdb.__version__, work_sql(), _KEPT, _PATCHED, _STATES, columns, recipe]
        inputs = repr([*code, self._parties.model_dump_json(), self._before])
        return self.snapshot.kept(name, inputs, build, keep=self._before is None)

    def _work(self, folder: Path) -> None:
        with self.connect() as connection:
            run = connection.execute
            run(f"SET memory_limit = '{_WORK_MEMORY}'; SET preserve_insertion_order = false")
            self.define(connection, {name: self.inputs[name] for name in ("_stored", "_lines", "_given_parties")})
            has_confirmations = bool(run("SELECT 1 FROM _lines WHERE confirmed LIMIT 1").fetchall())
            run(work_sql(has_confirmations, bool(self._parties.vendors)))
            names = run("SELECT column_name FROM duckdb_columns WHERE table_name = '_merged' ORDER BY column_index")
            (folder / "columns").write_text("\n".join(name for (name,) in names.fetchall()), "utf-8")
            patched = _PATCHED.format(wide=", ".join(_WIDE if self.fields else _WIDE[1:]))
            states = _STATES.format(number=len(self._results), patched=pattern(folder / "_patched"))
            for name, sql in (_KEPT | {"_patched": patched, "_states": states}).items():
                copy(connection, sql, folder / name)

    def _files(self, table: str, schema: pa.Schema) -> list[Path]:
        """A file without rows gives each view its columns, whatever the DEST lacks so far."""
        pq.write_table(pa.Table.from_batches([], schema), path := self.snapshot.local.new_path(), store_schema=False)
        return [path, *self.snapshot.paths(table)]

    def _from(self, paths: Iterable[Path], time: str, name: str, erased: list[str]) -> str:
        conditions = [f"{time} < '{self._before.isoformat()}'::TIMESTAMPTZ"] if self._before else []
        conditions += [f"{name} NOT IN (SELECT unnest([{', '.join(map(literal, erased))}]))"] if erased else []
        return f"{_read(paths)} WHERE {' AND '.join(conditions) or 'true'}"


def copy(connection: duckdb.DuckDBPyConnection, sql: str, path: Path) -> int:
    """Writes a query's rows as Parquet, and returns their number."""
    options = "FORMAT parquet, CODEC zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE 16384"
    return int(connection.execute(f"COPY ({sql}) TO {literal(str(path))} ({options})").fetchall()[0][0])


def pattern(path: Path) -> str:
    """A path as SQL, for the functions that take it for a glob."""
    return literal(glob.escape(str(path)))


def _read(paths: Iterable[Path]) -> str:
    return f"FROM read_parquet([{', '.join(map(pattern, paths))}], union_by_name = true, hive_partitioning = false)"


def _bundled_fields() -> list[Field]:
    """So that the usual queries give no rows, and not an error, before the first result."""
    from pipeline.storage.models import load_model

    return [entry.field for entry in load_model(None).manifest.fields]
