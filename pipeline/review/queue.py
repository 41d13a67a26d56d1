"""Lists, searches and compares the short rows that stand for the documents."""

from collections.abc import Collection, Mapping
from threading import Lock
from typing import Any

import duckdb
import pyarrow as pa
from pydantic import BaseModel

from pipeline.storage.decisions import Pages
from pipeline.storage.queue_rows import COLUMNS, KEYED, MACROS

Record = dict[str, Any]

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
        self._database.execute(f"SET enable_progress_bar = false; {MACROS}")

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def load(self, rows: str) -> None:
        """Takes the rows of a query on the snapshot."""
        with self._lock:
            self._database.execute(f"CREATE OR REPLACE TABLE queue AS {rows}")
            self._describe(list(self._described))

    def update(self, contents: str, rows: str) -> None:
        """Takes the rows of a query for all that the contents of another have."""
        with self._lock:
            self._database.execute(f"DELETE FROM queue WHERE sha256 IN ({contents}); INSERT INTO queue {rows}")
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
        self._database.register("given", pa.Table.from_pylist(described, COLUMNS))
        self._database.execute(f"INSERT INTO queue {KEYED}").unregister("given")

    def _select(self, sql: str, parameters: Mapping[str, object]) -> list[Record]:
        return records(self._database, sql, parameters)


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
