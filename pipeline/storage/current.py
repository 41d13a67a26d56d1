"""The current view of a DEST, in DuckDB. `current.sql` defines it.

DuckDB reads a private snapshot of links or downloads, never the DEST itself. So it needs no extension for S3, takes
no character of a path for a pattern, and sees the same files from the first statement to the last.
"""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field
from pipeline.files.base import Store
from pipeline.files.folder import FolderStore
from pipeline.storage.decisions import LABELS, Decision, read_decisions
from pipeline.storage.results import DOCUMENTS, FAILURES, encode_failures, encode_results, read_table, table_files
from pipeline.storage.store import open_store

VIEW_SQL = files("pipeline.storage").joinpath("current.sql").read_text("utf-8")

_FAILURES_SQL = """CREATE VIEW failures AS
SELECT DISTINCT * FROM read_parquet('DEST/failures/**/*.parquet', union_by_name = true, hive_partitioning = false)"""
_PAIRS_SQL = """CREATE VIEW pairs AS SELECT * EXCLUDE (found), unnest(found) FROM (
    SELECT document, source, sha256, first_page, last_page, model, extracted_at, needs_review,
        generate_subscripts(pairs, 1) AS pair, unnest(pairs) AS found
    FROM invoices)"""
_OFF = ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements")
_STATEMENTS = {"SELECT", "CREATE", "COPY", "MULTI"}  # MULTI is what a PIVOT is parsed as.
_FILES_AT_ONCE = 16
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, slots=True)
class Current:
    connection: duckdb.DuckDBPyConnection
    fields: list[Field]
    """Those of every model that has written to the DEST."""
    decisions: list[Decision]
    """All that the views were made from, oldest first."""

    def stream(self, sql: str) -> pa.RecordBatchReader:
        """The rows of the last statement, a batch at a time. One without a result gives no columns."""
        statements = self.connection.extract_statements(sql)
        if not statements:
            raise TcpnError("The SQL is empty: try SELECT count(*) FROM invoices.")
        if any(statement.type.name not in _STATEMENTS for statement in statements):
            raise TcpnError("Only SELECT, CREATE and COPY statements can be run: results are never changed in place.")
        rows = self.connection.sql(sql)
        return pa.table({}).to_reader() if rows is None else rows.to_arrow_reader(_ROWS_AT_ONCE)


@contextmanager
def open_current(dest: str) -> Iterator[Current]:
    """The views as they are now. An error of DuckDB's inside the block becomes a TcpnError."""
    store = open_store(dest)
    if not any(next(store.list(folder), None) for folder in (DOCUMENTS, FAILURES, "_state/")):
        raise TcpnError(f"{dest} holds no results: run tcpn extract with --out {dest} first.")
    with TemporaryDirectory(prefix="tcpn-query-") as scratch:
        try:
            decisions = read_decisions(store)
            fields = _snapshot(store, decisions, Path(scratch))
            with duckdb.connect(
                config={**dict.fromkeys(_OFF, False), "temp_directory": f"{scratch}/spill"}
            ) as connection:
                root = glob.escape(scratch).replace("'", "''")
                connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
                connection.execute((with_tables(VIEW_SQL) + _FAILURES_SQL).replace("'DEST/", f"'{root}/"))
                connection.execute(_items_sql(fields))
                connection.execute(_PAIRS_SQL)
                yield Current(connection, fields, decisions)
        except BrokenPipeError:
            raise
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # How DuckDB passes on Ctrl-C and SIGTERM.
                raise KeyboardInterrupt from None
            raise
        except (duckdb.Error, pa.ArrowException, OSError, OverflowError) as error:
            raise TcpnError(_one_sentence(error)) from error


def query(dest: str | os.PathLike[str], sql: str) -> pa.Table:
    """Runs DuckDB SQL on the views `invoices`, `items`, `pairs` and `failures` of a DEST, as `tcpn query` does."""
    with open_current(os.fspath(dest)) as current:
        return current.stream(sql).read_all()


def with_tables(sql: str) -> str:
    """Works out each of the view's narrow steps once, for files that do not change."""
    return re.sub(r"CREATE VIEW (?=_(?!stored))", "CREATE TABLE ", sql)


def quoted(name: str) -> str:
    """A name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def rows_of(reader: pa.RecordBatchReader) -> Iterator[tuple[object, ...]]:
    for batch in reader:
        yield from zip(*(column.to_pylist(maps_as_pydicts="strict") for column in batch.columns), strict=True)


def _snapshot(dest: Store, decisions: Sequence[Decision], root: Path) -> list[Field]:
    """Fills `root` with the tables and the checked decisions of a DEST, and returns its fields."""
    lines = "".join(decision.model_dump_json() + "\n" for decision in decisions)
    copy = FolderStore(str(root))
    copy.uri = dest.uri  # Errors name the real file.

    def fetch(key: str) -> list[Field]:
        path = root / key
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(dest, FolderStore):
            path.symlink_to(dest.locate(key))
        else:
            path.write_bytes(dest.read(key))
        return read_table(copy, key, [])[1]

    known: dict[tuple[str, str], Field] = {}
    with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
        keys = [entry.key for table in (DOCUMENTS, FAILURES) for entry in table_files(dest, table)]
        for in_file in threads.map(fetch, keys):
            for field in in_file:
                known.setdefault(((field.group or "").lower(), field.name.lower()), field)
    fields = list(known.values()) if any(key.startswith(DOCUMENTS) for key in keys) else _bundled_fields()
    # Files without rows give each view its columns, whatever the DEST lacks so far.
    for key, data in (
        (f"{DOCUMENTS}!columns.parquet", encode_results([], fields)),
        (f"{FAILURES}!columns.parquet", encode_failures([])),
        (f"{LABELS}all.jsonl", lines.encode()),
    ):
        if data:
            (root / key).parent.mkdir(exist_ok=True)
            with (root / key).open("xb") as file:
                file.write(data)
    return fields


def _bundled_fields() -> list[Field]:
    """So that the usual queries give no rows, and not an error, before the first result."""
    from pipeline.storage.models import load_model

    return [entry.field for entry in load_model(None).manifest.fields]


def _items_sql(fields: Sequence[Field]) -> str:
    if not any((field.group or "").lower() == "items" for field in fields):
        return "CREATE VIEW items AS SELECT *, 0::BIGINT AS line FROM invoices WHERE false"
    return """CREATE VIEW items AS SELECT * EXCLUDE (item), unnest(item)
        FROM (SELECT *, generate_subscripts(fields.items, 1) AS line, unnest(fields.items) AS item FROM invoices)"""


def _one_sentence(error: Exception) -> str:
    """DuckDB's cause and its suggestions, without the lines that quote the SQL or list overloads."""
    cause = re.split(r"\n\s*(?:LINE \d+:|Candidate functions:)", str(error))[0]
    if "extension" in cause and re.search(r"\bINSTALL\b|autoload", cause):
        return "The query needs a DuckDB extension, and tcpn loads none: run it in DuckDB itself."
    parts = [" ".join(line.split()).rstrip(".!") for line in cause.splitlines() if line.strip()]
    text = "".join(char if char.isprintable() else " " for char in "; ".join(parts)[:600])
    return f"The query failed: {text}{'' if text.endswith('?') else '.'}"
