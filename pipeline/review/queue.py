"""A short row for each document, to list, search and compare."""

from collections.abc import Collection, Mapping
from pathlib import Path
from threading import Lock
from typing import Any

import duckdb
import pyarrow as pa
from pydantic import BaseModel

from pipeline.storage.decisions import Pages
from pipeline.storage.view_tables import copy, pattern

Record = dict[str, Any]

SUMMARY = {
    "vendor": "vendor_name",
    "number": "invoice_number",
    "date": "date",
    "total": "total",
    "currency": "currency",
}
"""The columns that say which invoice a row is, and their fields."""

_COLUMNS = pa.schema(
    {name: pa.string() for name in ("sha256", "document", "state", "rejected_as", *SUMMARY)}
    | {"first_page": pa.int32(), "last_page": pa.int32(), "is_part": pa.bool_(), "certainty": pa.float64()}
    | {"review_reasons": pa.list_(pa.string())}
)
_SIGNS = r"[[:punct:]\x00-\x20\xa0-\xbf\x{2000}-\x{20cf}\x{3000}-\x{3004}\x{3008}-\x{301f}\x{ff01}-\x{ff0f}]"
"""Spaces, punctuation and currency signs. A class of all letters would take longer to compile than a query to run."""
_MACROS = f"""
CREATE MACRO fold(text) AS nullif(regexp_replace(
    translate(replace(strip_accents(lower(text)), 'ß', 'ss'), 'øłđı', 'oldi'), '{_SIGNS}', '', 'g'), '');
CREATE MACRO amount(text) AS try_cast(text AS DECIMAL(38, 3))"""
_KEYED = """SELECT *, format('{}/{}-{}', sha256, first_page, last_page) AS id,
    fold(vendor) AS vendor_key, fold(number) AS number_key, amount(total) AS total_key,
    concat_ws(' ', fold(document), vendor_key, number_key, fold(total_key::VARCHAR), fold(currency),
        lower(strftime(try_cast(date AS DATE), '%Y%m%d %d%m%Y %m%d%Y %B'))) AS words
FROM given"""
_PLACE = "(certainty, document, sha256, first_page)"
_UNCONFIRMED = ("open", "rejected")
_MOST_CHOICES = 200
_MOST_TWINS = 20


class Filter(BaseModel):
    search: str = ""
    """Every word must occur. Case, accents and punctuation do not count."""
    finished: bool = False
    """Whether to list more than the open rows. A search always does."""
    reason: str = ""
    vendor: str = ""


class Queue:
    """The open rows come least sure first, and no decision changes that order."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._described: dict[str, Record] = {}
        self._database = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
        self._database.execute(f"SET enable_progress_bar = false; {_MACROS}")
        self.fill(_COLUMNS.empty_table())

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def fill(self, rows: pa.Table) -> None:
        with self._lock:
            self._database.register("given", rows.select(_COLUMNS.names).cast(_COLUMNS))
            self._database.execute(f"CREATE OR REPLACE TABLE queue AS {_KEYED}").unregister("given")
            self._describe(list(self._described))

    def load(self, path: Path) -> None:
        """Takes the rows that `write_queue` wrote."""
        with self._lock:
            self._database.execute(f"CREATE OR REPLACE TABLE queue AS FROM read_parquet({pattern(path)})")
            self._describe(list(self._described))

    def replace(self, contents: Collection[str], rows: list[Record]) -> None:
        """Takes `rows` for all that these contents have."""
        with self._lock:
            self._database.execute("DELETE FROM queue WHERE sha256 IN (SELECT unnest(?))", [list(contents)])
            self._insert(rows)

    def describe(self, row: str, summary: Record) -> None:
        """Gives a part of a split the values that are offered for it, as it has none until it is confirmed."""
        with self._lock:
            if self._described.get(row) != summary:
                self._described[row] = summary
                self._describe([row])

    def count_open(self) -> int:
        with self._lock:
            return int(self._select("SELECT count(*) AS count FROM queue WHERE state = 'open'", {})[0]["count"])

    def listed(self, wanted: Filter, limit: int) -> tuple[list[Record], int]:
        """The first rows that match, and how many do."""
        matches, parameters = _condition(wanted)
        order = "state <> 'open', if(state = 'open', certainty, 0), document, sha256, first_page"
        sql = f"SELECT *, count(*) OVER () AS found FROM queue WHERE {matches} ORDER BY {order} LIMIT {limit:d}"
        with self._lock:
            rows = self._select(sql, parameters)
        return rows, rows[0]["found"] if rows else 0

    def choices(self) -> tuple[list[Record], list[Record]]:
        """The commonest reasons and vendors of the open rows, each with a `value` and a `count`."""
        reasons = """SELECT value, count(*) AS count
            FROM (SELECT unnest(review_reasons) AS value FROM queue WHERE state = 'open') GROUP BY value"""
        vendors = """SELECT vendor_key AS value, min(vendor) AS text, count(*) AS count
            FROM queue WHERE state = 'open' AND vendor_key IS NOT NULL GROUP BY value"""
        most = f"ORDER BY count DESC, value LIMIT {_MOST_CHOICES}"
        with self._lock:
            return self._select(f"{reasons} {most}", {}), self._select(f"{vendors} {most}", {})

    def following(self, row: str | None, wanted: Filter, limit: int) -> list[str]:
        """The open rows that match, from the one after `row` round to `row` itself."""
        matches, parameters = _condition(wanted)
        sha256, pages = parse_id(row) if row else ("", (0, 0))
        here = "SELECT min((certainty, document, sha256, $page::INTEGER)) FROM queue WHERE sha256 = $sha256"
        sql = f"""SELECT id FROM queue WHERE state = 'open' AND {matches}
            ORDER BY {_PLACE} <= ({here}), {_PLACE} LIMIT {limit:d}"""
        with self._lock:
            return [found["id"] for found in self._select(sql, parameters | {"sha256": sha256, "page": pages[0]})]

    def twins(self, row: str, summary: Record, suspects: list[str]) -> list[Record]:
        """Other rows that may be the same invoice, `suspects` too, with the rejected ones last. A reminder is none."""
        vendor, number, total = "vendor_key = fold($vendor)", "number_key = fold($number)", "total_key = amount($total)"
        sql = f"""FROM queue WHERE id <> $id AND state <> 'other' AND (list_contains($suspects, id)
                OR {number} AND ({vendor} OR {total}) OR ({number}) IS NULL AND {vendor} AND {total} AND date = $date)
            ORDER BY state = 'rejected', {total} DESC, document, id LIMIT {_MOST_TWINS}"""
        known = {name: summary[name] or "" for name in ("vendor", "number", "date", "total")}
        with self._lock:
            return self._select(sql, known | {"id": row, "suspects": suspects})

    def _describe(self, rows: list[str]) -> None:
        self._insert(self._select("DELETE FROM queue WHERE id IN (SELECT unnest($ids)) RETURNING *", {"ids": rows}))

    def _insert(self, rows: list[Record]) -> None:
        described = [row | self._described.get(id_of(row), {}) if row["state"] in _UNCONFIRMED else row for row in rows]
        self._database.register("given", pa.Table.from_pylist(described, _COLUMNS))
        self._database.execute(f"INSERT INTO queue {_KEYED}").unregister("given")

    def _select(self, sql: str, parameters: Mapping[str, object]) -> list[Record]:
        return records(self._database, sql, parameters)


def queue_recipe(rows: str) -> str:
    """The SQL that makes the view `keyed` from the query `rows`."""
    given = f"SELECT {', '.join(_COLUMNS.names)} FROM ({rows})"
    return f"{_MACROS}; CREATE VIEW given AS {given}; CREATE VIEW keyed AS {_KEYED}"


def write_queue(connection: duckdb.DuckDBPyConnection, recipe: str, path: Path) -> None:
    copy(connection.execute(recipe), "FROM keyed", path)


def row_id(sha256: str, pages: Pages) -> str:
    return f"{sha256}/{pages[0]}-{pages[1]}"


def parse_id(row: str) -> tuple[str, Pages]:
    sha256, _, pages = row.partition("/")
    first, _, last = pages.partition("-")
    return sha256, (int(first), int(last))


def records(database: duckdb.DuckDBPyConnection, sql: str, parameters: object = None) -> list[Record]:
    result = database.execute(sql, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def id_of(row: Record) -> str:
    return row_id(row["sha256"], (row["first_page"], row["last_page"]))


def _condition(wanted: Filter) -> tuple[str, Record]:
    words = {f"word{at}": word for at, word in enumerate(wanted.search.split())}
    chosen = {name: value for name, value in (("reason", wanted.reason), ("vendor", wanted.vendor)) if value}
    tests = {"reason": "list_contains(review_reasons, $reason)", "vendor": "vendor_key = $vendor"}
    conditions = [
        "true" if wanted.finished or words else "state = 'open'",
        *(f"contains(words, coalesce(fold(${name}), ''))" for name in words),
        *(tests[name] for name in chosen),
    ]
    return " AND ".join(conditions), words | chosen
