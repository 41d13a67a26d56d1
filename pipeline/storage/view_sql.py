"""The SQL of the current view, which the files in `sql/` hold step by step."""

import glob
import re
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import duckdb

from pipeline.core.fields import Field
from pipeline.extraction.flags import LIKELY

_FILES = sorted(files("pipeline.storage").joinpath("sql").iterdir(), key=lambda file: file.name)
STEPS = {file.name[3:-4]: file.read_text("utf-8") for file in _FILES if file.name.endswith(".sql")}
"""In order, and by name without the number: `stored`, `files`, `comparing` and so on."""

_FROM_CONFIRMATIONS = ("known_vendors", "places", "habits", "learning")


def work_sql(has_confirmations: bool = True, has_vendor_list: bool = True) -> str:
    """From `_stored`, `_lines` and `_given_parties` to `_merged`.

    The steps that would have nothing to do are left out, since planning them takes longer than most queries.
    """
    idle = ["stored", "views", *(() if has_confirmations else _FROM_CONFIRMATIONS)]
    idle += [] if has_vendor_list else ["vendor_list"]
    return "\n".join(sql for name, sql in STEPS.items() if name not in idle)


def statement(name: str) -> str:
    """The one that makes this table, view or macro."""
    return str(re.findall(rf"^CREATE \w+ {name}\b.*?;$", "\n".join(STEPS.values()), re.MULTILINE | re.DOTALL)[0])


def followed(sql: str, additions: Mapping[str, str]) -> str:
    """With further statements after the one that fills each of these tables."""
    for name, more in additions.items():
        *_, last = re.finditer(rf"^(?:CREATE TABLE|INSERT INTO) {name}\b.*?;$", sql, re.MULTILINE | re.DOTALL)
        sql = f"{sql[: last.end()]}\n    {more};{sql[last.end() :]}"
    return sql


def define(connection: duckdb.DuckDBPyConnection, views: Mapping[str, str]) -> None:
    connection.execute(deferred("".join(f"CREATE OR REPLACE VIEW {name} AS {sql};\n" for name, sql in views.items())))


def deferred(sql: str) -> str:
    """With its views bound only when they are used, since binding one goes through the columns of every file."""
    return re.sub(r"^( *CREATE (?:OR REPLACE )?VIEW \S+) AS\b", r"\1 WITH (defer_binding) AS", sql, flags=re.MULTILINE)


def items_sql(fields: Sequence[Field]) -> str:
    """`doubtful` names the cells of a line that are unsure or have no single reading, until its row is confirmed."""
    members = [field.name for field in fields if (field.group or "").lower() == "items"]
    if not members:
        return "CREATE VIEW items AS SELECT *, 0::BIGINT AS line, []::VARCHAR[] AS doubtful FROM invoices WHERE false"
    doubts = ", ".join(
        f"CASE WHEN {cell} IS NOT NULL AND ({cell}.confidence < {LIKELY} OR {cell}.value IS NULL) THEN {name} END"
        for cell, name in ((f"item.{quoted(name)}", literal(name)) for name in members)
    )
    return f"""CREATE VIEW items AS
        SELECT * EXCLUDE (item, duplicate_of, view, decided, is_confirmed), unnest(item),
            list_filter([{doubts}], lambda name: name IS NOT NULL AND NOT is_confirmed) AS doubtful
        FROM (SELECT *, generate_subscripts(fields.items, 1) AS line, unnest(fields.items) AS item
            FROM _readings WHERE view = 'invoices')"""


def copy(connection: duckdb.DuckDBPyConnection, sql: str, path: Path) -> int:
    """Writes a query's rows as Parquet, and returns their number."""
    options = "FORMAT parquet, CODEC zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE 16384"
    return int(connection.execute(f"COPY ({sql}) TO {literal(str(path))} ({options})").fetchall()[0][0])


def read_parquet(paths: Iterable[Path]) -> str:
    patterns = ", ".join(literal(glob.escape(str(path))) for path in paths)
    return f"FROM read_parquet([{patterns}], union_by_name = true, hive_partitioning = false)"


def quoted(name: str) -> str:
    """A name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
