"""Gives each column of a query's result a name of its own. DuckDB calls both `a.value` and `b.value` just `value`."""

import json
from collections.abc import Sequence

import duckdb
import pyarrow as pa

from pipeline.storage.view_sql import literal


def own_names(rows: duckdb.DuckDBPyRelation, sql: str, connection: duckdb.DuckDBPyConnection) -> list[str]:
    """Columns that share a name take that of their struct, as `total` or `total_confidence`, or else a number."""
    given, names = rows.columns, list[str]()
    if len(set(given)) == len(given):
        return given
    for shared, path in zip(given, _paths(sql, len(given), connection), strict=True):
        better = "_".join(path[-2:]).removesuffix("_value")
        name = better if given.count(shared) > 1 and better and better not in given else shared
        numbered = (f"{name}_{number}" for number in range(1, len(given) + 1))
        names.append(next(each for each in numbered if each not in (*names, *given)) if name in names else name)
    return names


def renamed(reader: pa.RecordBatchReader, names: Sequence[str]) -> pa.RecordBatchReader:
    if reader.schema.names == names:
        return reader
    schema = pa.schema(column.with_name(name) for column, name in zip(reader.schema, names, strict=True))
    return pa.RecordBatchReader.from_batches(schema, (batch.rename_columns(names) for batch in reader))


def _paths(sql: str, columns: int, connection: duckdb.DuckDBPyConnection) -> list[list[str]]:
    """The parts of each column's dotted name, where the statement gives one and no alias."""
    [(tree,)] = connection.execute(f"SELECT json_serialize_sql({literal(sql)})").fetchall()
    statements = json.loads(tree).get("statements")
    listed = statements[0]["node"].get("select_list", []) if statements else []
    if len(listed) != columns:
        return [[]] * columns
    return [[] if each.get("alias") else each.get("column_names", []) for each in listed]
