"""The current view of a DEST, in DuckDB. The files in `sql/` define it."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field
from pipeline.storage.decisions import Decision, read_decisions
from pipeline.storage.parties import read_parties
from pipeline.storage.results import DOCUMENTS, FAILURES
from pipeline.storage.snapshot import take_snapshot
from pipeline.storage.store import open_store
from pipeline.storage.view_sql import STEPS, items_sql, view_sql
from pipeline.storage.view_sql import quoted as quoted

VIEW_SQL = "\n".join(STEPS.values())
"""The views for any DuckDB, with `DEST` where the location belongs."""

_FAILURES_SQL = """CREATE VIEW failures AS
SELECT DISTINCT * FROM read_parquet('DEST/failures/**/*.parquet', union_by_name = true, hive_partitioning = false)"""
_PAIRS_SQL = """CREATE VIEW pairs AS SELECT * EXCLUDE (found), unnest(found) FROM (
    SELECT document, source, sha256, first_page, last_page, model, extracted_at, needs_review,
        generate_subscripts(pairs, 1) AS pair, unnest(pairs) AS found
    FROM invoices)"""
_OFF = ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements")
_STATEMENTS = {"SELECT", "CREATE", "COPY", "MULTI"}  # MULTI is what a PIVOT is parsed as.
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
def open_current(dest: str, before: datetime | None = None) -> Iterator[Current]:
    """The views as they are now, or as they were `before`. An error of DuckDB's in the block becomes a TcpnError."""
    store = open_store(dest)
    if not any(next(store.list(folder), None) for folder in (DOCUMENTS, FAILURES, "_state/")):
        raise TcpnError(f"{dest} holds no results: run tcpn extract with --out {dest} first.")
    with TemporaryDirectory(prefix="tcpn-query-") as scratch:
        try:
            decisions = [line for line in read_decisions(store) if before is None or line.decided_at < before]
            parties = read_parties(store, before)
            fields = take_snapshot(store, decisions, parties, Path(scratch))
            with duckdb.connect(
                config={**dict.fromkeys(_OFF, False), "temp_directory": f"{scratch}/spill"}
            ) as connection:
                root = glob.escape(scratch).replace("'", "''")
                connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
                connection.execute("SET VARIABLE _before = ?::TIMESTAMPTZ", [before and before.isoformat()])
                connection.execute((view_sql(decisions, parties) + _FAILURES_SQL).replace("'DEST/", f"'{root}/"))
                connection.execute(items_sql(fields))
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
    """Runs DuckDB SQL on the views of a DEST, such as `invoices` and `items`, as `tcpn query` does."""
    with open_current(os.fspath(dest)) as current:
        return current.stream(sql).read_all()


def rows_of(reader: pa.RecordBatchReader) -> Iterator[tuple[object, ...]]:
    for batch in reader:
        yield from zip(*(column.to_pylist(maps_as_pydicts="strict") for column in batch.columns), strict=True)


def _one_sentence(error: Exception) -> str:
    """DuckDB's cause and its suggestions, without the lines that quote the SQL or list overloads."""
    cause = re.split(r"\n\s*(?:LINE \d+:|Candidate functions:)", str(error))[0]
    if "extension" in cause and re.search(r"\bINSTALL\b|autoload", cause):
        return "The query needs a DuckDB extension, and tcpn loads none: run it in DuckDB itself."
    parts = [" ".join(line.split()).rstrip(".!") for line in cause.splitlines() if line.strip()]
    text = "".join(char if char.isprintable() else " " for char in "; ".join(parts)[:600])
    return f"The query failed: {text}{'' if text.endswith('?') else '.'}"
