"""The current view as flat tables: one of invoices, one for each repeated group, and one of pairs."""

import mmap
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import cast

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field
from pipeline.files.base import Store
from pipeline.labels.rows import PAIR_KEY, PAIR_VALUE, PAIRS
from pipeline.storage import export_files
from pipeline.storage.current import Current, open_current, quoted
from pipeline.storage.decisions import LABELS
from pipeline.storage.originals import label_names
from pipeline.storage.results import DOCUMENTS, FAILURES
from pipeline.storage.store import open_parent, open_store

_KEYS = {name: name for name in ("first_page", "last_page", "sha256")}
_STATUS = {"needs_review": "needs_review", "review_reasons": "nullif(array_to_string(review_reasons, ', '), '')"}
_ORIGIN = {name: name for name in ("reviewer", "reviewed_at", "extracted_at", "model", "source", "vendor_id")}
_LABEL_KEYS = {"pages": "CASE WHEN is_part THEN first_page || '–' || last_page END"}  # Excel takes 1-2 for a date.
_BESIDE_ITEMS = ("vendor_name", "invoice_number", "date", "currency")
_STATES = "SELECT sha256, first_page, view, needs_review, vendor_id, changes::VARCHAR FROM _states"
"""What other documents, their decisions and the vendor list can change about a row."""
_MEMORY = "1GB"
"""Beyond this, DuckDB sorts on disk."""


@dataclass(frozen=True, slots=True)
class Exported:
    table: str
    """`invoices`, a repeated group, or `pairs`."""
    rows: int
    location: str
    left_out: int = 0
    """Invoices that can have no label, because another file has taken their name."""


@dataclass(frozen=True, slots=True)
class _List:
    """A list in each invoice, which becomes a table of its own."""

    name: str
    sql: str
    counter: str
    """The header of the column that numbers its rows."""
    columns: dict[str, str]
    """By header, from a row named `item`."""


def export(
    dest: str | os.PathLike[str],
    to: str | os.PathLike[str],
    *,
    since: date | str | None = None,
    cleared: bool = False,
    as_labels: bool = False,
) -> list[Exported]:
    """Writes the current view to a `.csv`, `.xlsx` or `.parquet` file, as `tcpn export` does.

    `since` keeps the rows extracted, reviewed or changed by other documents from then on, in UTC unless it has a zone.
    `cleared` keeps those that need no review. `as_labels` leaves out every column that `tcpn train` would wrongly take
    for a field, and takes in `other_documents`.
    """
    store, key = open_parent(os.fspath(to))
    name = PurePosixPath(key)
    kind = name.suffix.lower()
    if kind not in (".csv", ".xlsx", ".parquet"):
        raise TcpnError(f"Cannot tell the format of {to}: end its name with .csv, .xlsx or .parquet.")
    if store.locate(key).startswith(tuple(map(open_store(os.fspath(dest)).locate, (DOCUMENTS, FAILURES, LABELS)))):
        raise TcpnError(f"{to} would be read as a part of the results: export to another folder.")
    moment = _moment(since)
    wanted = _wanted_sql(moment, cleared, as_labels)
    with open_current(os.fspath(dest)) as current, TemporaryDirectory(prefix="tcpn-export-") as scratch:
        current.connection.execute(f"SET memory_limit = '{_MEMORY}'; SET threads = 2")
        if moment:
            with open_current(os.fspath(dest), before=moment) as earlier:
                current.connection.register("earlier", earlier.stream(_STATES).read_all())
        left_out = _choose(current, wanted, as_labels)
        lists = _lists(current)
        tables = _tables(current.fields, lists, as_labels)
        counts = dict(zip(tables, _counts(current, lists), strict=True))
        if kind == ".xlsx":
            _refuse_long_sheets(counts)
            keys = dict.fromkeys(tables, key)
            export_files.write_workbook(Path(scratch, key), ((t, current.stream(sql)) for t, sql in tables.items()))
        else:
            keys = {table: f"{name.stem}.{table}{name.suffix}" for table in tables} | {"invoices": key}
            write = export_files.write_csv if kind == ".csv" else export_files.write_parquet
            for table, sql in tables.items():
                write(Path(scratch, keys[table]), current.stream(sql))
        for file in reversed(dict.fromkeys(keys.values())):  # Whoever waits for the main file finds the others.
            _publish(Path(scratch, file), store)
    return [Exported(t, counts[t], store.locate(keys[t]), left_out * (t == "invoices")) for t in tables]


def _moment(since: date | str | None) -> datetime | None:
    if since is None:
        return None
    try:
        moment = datetime.fromisoformat(str(since).strip())
    except ValueError:
        raise TcpnError(f"--since takes a date as in 2025-03-31, or 2025-03-31T18:00, not {since!r}.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _choose(current: Current, wanted: str, as_labels: bool) -> int:
    """Makes the view `chosen`. Labels know a document by its name, so it returns how many rows have lost theirs."""
    run = current.connection.execute
    if not as_labels:
        run(f"CREATE VIEW chosen AS {wanted}")
        return 0
    shared = "FROM _rows QUALIFY count(DISTINCT sha256) OVER (PARTITION BY document) > 1"
    names = label_names(run(f"SELECT source, document, sha256 FROM ({shared}) ORDER BY extracted_at").fetchall())
    run(
        f"""CREATE TABLE names AS SELECT sha256, list(DISTINCT name ORDER BY name) AS names FROM (
            SELECT unnest(?::VARCHAR[]) AS name, unnest(?::VARCHAR[]) AS sha256
            UNION ALL SELECT document, sha256 FROM _rows ANTI JOIN ({shared}) USING (document)) GROUP BY sha256""",
        [list(names), list(names.values())],
    )
    run(f"""CREATE VIEW chosen AS SELECT * REPLACE (if(document IN names, document, names[1]) AS document)
        FROM ({wanted}) JOIN names USING (sha256)""")
    return int(run(f"SELECT count(*) FROM ({wanted}) ANTI JOIN names USING (sha256)").fetchall()[0][0])


def _wanted_sql(since: datetime | None, cleared: bool, as_labels: bool) -> str:
    sql = "FROM _readings WHERE view " + ("<> 'duplicates'" if as_labels else "= 'invoices'")
    if since:
        sql += f""" AND (greatest(extracted_at, revised_at, reviewed_at) >= '{since.isoformat()}'::TIMESTAMPTZ
            OR (sha256, first_page) IN (SELECT (sha256, first_page) FROM ({_STATES} EXCEPT FROM earlier)))"""
    return sql + " AND NOT needs_review" * cleared


def _tables(fields: Sequence[Field], lists: Sequence[_List], as_labels: bool) -> dict[str, str]:
    """The query of each table, by a name that suits a sheet or a file."""
    after = _LABEL_KEYS if as_labels else _STATUS | _KEYS | _ORIGIN
    values: dict[str, str] = {}
    for field in fields:
        if field.group is None:
            header = _free(field.name, ["document", *after, *values], "field_")
            values[header] = f"fields.{quoted(field.name)}.value"
    tables = {"invoices": _select(values | after, "chosen", "")}
    beside = {name: values[name] for name in _BESIDE_ITEMS if name in values}
    for each in lists:
        columns = each.columns | _LABEL_KEYS if as_labels else beside | {each.counter: "line"} | each.columns | _KEYS
        rows = f"(SELECT *, generate_subscripts({each.sql}, 1) AS line, unnest({each.sql}) AS item FROM chosen)"
        tables[_free(re.sub(r"\W", "_", each.name)[:24], tables, "_")] = _select(columns, rows, ", rows.line")
    return tables


def _free(name: str, taken: Collection[str], prefix: str) -> str:
    while name.lower() in map(str.lower, taken):
        name = prefix + name
    return name


def _select(columns: dict[str, str], rows: str, then_by: str) -> str:
    listed = ", ".join(f"{expression} AS {quoted(header)}" for header, expression in columns.items())
    return (
        f"SELECT document, {listed} FROM {rows} AS rows ORDER BY rows.document, rows.sha256, rows.first_page{then_by}"
    )


def _lists(current: Current) -> list[_List]:
    """Line items first, and pairs last. It depends on the whole DEST, so a narrower export leaves no file stale."""
    lists = []
    for group in sorted(dict.fromkeys(f.group for f in current.fields if f.group), key=lambda group: group != "items"):
        columns = {field.path: f"item.{quoted(field.name)}.value" for field in current.fields if field.group == group}
        lists.append(_List(group, f"fields.{quoted(group)}", "line", columns))
    if current.connection.execute("SELECT 1 FROM documents WHERE len(pairs) > 0 LIMIT 1").fetchall():
        lists.append(_List(PAIRS, "pairs", "pair", {PAIR_KEY: "item.key.text", PAIR_VALUE: "item.value.text"}))
    return lists


def _counts(current: Current, lists: Sequence[_List]) -> tuple[int, ...]:
    """The rows of each of `_tables`, in one pass."""
    sums = "".join(f", coalesce(sum(len({each.sql})), 0)" for each in lists)
    return tuple(current.connection.execute(f"SELECT count(*){sums} FROM chosen").fetchall()[0])


def _refuse_long_sheets(counts: dict[str, int]) -> None:
    for table, rows in counts.items():
        if rows > export_files.SHEET_ROWS:
            raise TcpnError(
                f"There are {rows:,} rows of {table}, and a sheet in Excel holds {export_files.SHEET_ROWS:,}: "
                "narrow the export with --since, or write .csv or .parquet."
            )


def _publish(path: Path, store: Store) -> None:
    """The store makes the file appear whole. It is mapped, and so never held in memory."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        store.write(path.name, cast(bytes, content))
