"""The current view of a DEST, in DuckDB. The files in `sql/` define it."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import duckdb
import pyarrow as pa

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field
from pipeline.files.base import Store
from pipeline.storage.column_names import own_names, renamed
from pipeline.storage.decisions import Decision
from pipeline.storage.results import DOCUMENTS, FAILURES, SKIPPED
from pipeline.storage.snapshot import take_snapshot
from pipeline.storage.store import open_store
from pipeline.storage.view_inputs import Inputs
from pipeline.storage.view_sql import STEPS, deferred, define, items_sql, statement
from pipeline.storage.view_sql import quoted as quoted
from pipeline.storage.view_tables import ViewTables, connect

VIEW_SQL = "\n".join(STEPS.values())
"""The views for any DuckDB, with `DEST` where the location belongs."""

_FAILURES_SQL = "CREATE VIEW failures AS SELECT DISTINCT * FROM _failures"
_SKIPPED_SQL = """CREATE VIEW skipped AS
WITH tried AS (
    SELECT source, container, extracted_at AS tried_at FROM _stored WHERE NOT is_revision
    UNION ALL SELECT source, container, failed_at FROM _failures
)
SELECT source, document, container, source_version, reason, message, failed_at AS skipped_at
FROM (FROM _skipped QUALIFY row_number() OVER (PARTITION BY source ORDER BY failed_at DESC, reason) = 1) AS skip
ANTI JOIN tried ON tried.source = skip.source AND tried_at > failed_at
ANTI JOIN tried AS inside ON inside.container = skip.source AND reason <> 'cover' AND inside.tried_at > failed_at"""
_PAIRS_SQL = """CREATE VIEW pairs AS SELECT * EXCLUDE (found), unnest(found) FROM (
    SELECT document, source, sha256, first_page, last_page, model, extracted_at, needs_review,
        generate_subscripts(pairs, 1) AS pair, unnest(pairs) AS found
    FROM invoices)"""
_STATEMENTS = {"SELECT", "CREATE", "COPY", "MULTI"}  # MULTI is what a PIVOT is parsed as.
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Current:
    connection: duckdb.DuckDBPyConnection
    """It has the views, and the tables that `ViewTables.tables` names."""
    fields: list[Field]
    """Those of every model that has written to the DEST."""
    tables: ViewTables

    @cached_property
    def decisions(self) -> list[Decision]:
        """All that the views were made from, oldest first."""
        sql = "SELECT DISTINCT ON (decided_at, id, pages) * FROM _lines ORDER BY decided_at, id, pages"
        lines = self.connection.sql(sql).to_arrow_table().to_pylist()
        return [Decision.model_validate(line | {"cells": json.loads(line["cells"])}) for line in lines]

    def stream(self, sql: str) -> pa.RecordBatchReader:
        """The rows of the last statement, a batch at a time. One without a result gives no columns."""
        statements = self.connection.extract_statements(sql)
        if not statements:
            raise TcpnError("The SQL is empty: try SELECT count(*) FROM invoices.")
        if any(statement.type.name not in _STATEMENTS for statement in statements):
            raise TcpnError("Only SELECT, CREATE and COPY statements can be run: results are never changed in place.")
        rows = self.connection.sql(sql)
        if rows is None:
            return pa.table({}).to_reader()
        names = own_names(rows, statements[-1].query, self.connection)
        return renamed(rows.to_arrow_reader(_ROWS_AT_ONCE), names)


@contextmanager
def open_current(dest: str, before: datetime | None = None) -> Iterator[Current]:
    """The views as they are now, or as they were `before`. An error of DuckDB's in the block becomes a TcpnError."""
    with open_inputs(dest) as inputs:
        tables = ViewTables.of(inputs, with_all=before is not None)
        tables = tables.as_of(before) if before else tables
        with connect_views(tables) as connection:
            yield Current(connection, tables.fields, tables)


def open_dest(dest: str) -> Store:
    """Refuses a place to which no run has written."""
    store = open_store(dest)
    if not any(next(store.list(folder), None) for folder in ("_state/", DOCUMENTS, FAILURES, SKIPPED)):
        raise TcpnError(f"{dest} holds no results: run tcpn extract with --out {dest} first.")
    return store


def connect_views(tables: ViewTables) -> duckdb.DuckDBPyConnection:
    steps = [statement(name) for name in ("_stored_once", "decisions", "_applied", "_readings")]
    steps += [STEPS["views"], _FAILURES_SQL, _SKIPPED_SQL, items_sql(tables.fields), _PAIRS_SQL]
    define(connection := connect(tables.inputs), tables.tables())
    return connection.execute(deferred(";\n".join(steps)))


@contextmanager
def open_inputs(dest: str) -> Iterator[Inputs]:
    """What the views are made from, for a caller that needs only some of it."""
    store = open_dest(dest)
    try:
        with take_snapshot(store) as snapshot:
            yield Inputs.of(snapshot)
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
