"""The current view, one content at a time, and the queue that is drawn from it.

The results are copied once into a private database. There `current.sql` is run on one content, its other versions
and their fresh decisions, so a decision costs the same in a DEST of any size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import duckdb

from pipeline.core.fields import Field
from pipeline.storage.current import open_current, quoted, with_tables
from pipeline.storage.decisions import Decision, Pages, read_decisions
from pipeline.storage.standing import GIVEN_SQL, give_lines, those_in
from pipeline.storage.store import open_store

Record = dict[str, Any]

_DOUBT = 0.5
"""How sure a row is at most if it is flagged for anything but a low confidence."""
_SUMMARY = {"vendor": "vendor_name", "number": "invoice_number", "total": "total", "currency": "currency"}
_CONTENTS_KEPT = 64
_VERSIONS_SQL = """WITH RECURSIVE versions(sha256) AS (
    SELECT ?::VARCHAR UNION SELECT other FROM versions JOIN links USING (sha256)) FROM versions ORDER BY ALL"""


class UnknownError(Exception):
    """The DEST has no such document or page."""


@dataclass(frozen=True, slots=True)
class Content:
    """All that a DEST says about one file's bytes."""

    sha256: str
    document: str
    pages: Pages
    sources: list[str]
    rows: dict[Pages, Record]
    """Those of `invoices`, with the names that are `decided`: none if it is rejected, and several if it is split."""
    decisions: list[Decision]
    """Undone ones too."""
    standing: list[Decision]
    is_replaced: bool
    """By a later version of the file."""


class Rows:
    def __init__(self, dest: str) -> None:
        self.dest = open_store(dest)
        self._lock = Lock()
        self._known: dict[str, tuple[list[Decision], Content]] = {}
        self._scratch, self._database, self.fields = self._load()

    def reload(self) -> None:
        """Takes in new results, and what was decided elsewhere."""
        with self._lock:
            loaded = self._load()
            self.close()
            self._scratch, self._database, self.fields = loaded
            self._known.clear()

    def close(self) -> None:
        self._database.close()
        self._scratch.cleanup()

    def content(self, sha256: str) -> Content:
        """With every decision stored so far, by anyone. The queue follows."""
        with self._lock:
            known = self._known.pop(sha256, None)
            copies = [] if known else self._copies(sha256)
            versions = [row["sha256"] for row in self._select(_VERSIONS_SQL, [sha256])]
            decisions = [line for version in versions for line in read_decisions(self.dest, version)]
            if known is None or known[0] != decisions:
                known = decisions, self._apply(sha256, copies or self._copies(sha256), versions, decisions)
            self._known[sha256] = known
            if len(self._known) > _CONTENTS_KEPT:
                del self._known[next(iter(self._known))]
            return known[1]

    def queue(self, search: str, everything: bool, limit: int) -> tuple[list[Record], int, int]:
        """The first rows that match, least sure first; how many match; and how many in all need review."""
        matches = """($everything OR state = 'open')
            AND contains(lower(concat_ws(' ', document, vendor, number)), lower($search))"""
        order = "state <> 'open', certainty, document, sha256, first_page"
        wanted = {"search": search, "everything": everything}
        with self._lock:
            first = self._select(f"FROM queue WHERE {matches} ORDER BY {order} LIMIT {limit:d}", wanted)
            counts = f"SELECT count(*) FILTER ({matches}) AS found, count(*) FILTER (state = 'open') AS open FROM queue"
            (counted,) = self._select(counts, wanted)
        return first, counted["found"], counted["open"]

    def lookalikes(self, sha256: str, pages: Pages) -> list[Record]:
        """Other rows that count, with this one's vendor and invoice number."""
        sql = """SELECT other.* FROM queue AS this JOIN queue AS other
            ON lower(other.vendor) = lower(this.vendor) AND other.number = this.number
            WHERE this.sha256 = $1 AND this.first_page = $2 AND (other.sha256 <> $1 OR other.first_page <> $2)
            ORDER BY other.document LIMIT 3"""
        with self._lock:
            return self._select(sql, [sha256, pages[0]])

    def _load(self) -> tuple[TemporaryDirectory[str], duckdb.DuckDBPyConnection, list[Field]]:
        scratch = TemporaryDirectory(prefix="tcpn-review-")
        path = str(Path(scratch.name, "review.duckdb"))
        with open_current(self.dest.uri) as current:
            escaped = path.replace("'", "''")
            current.connection.execute(f"""ATTACH '{escaped}' AS review (ROW_GROUP_SIZE 8192);
                CREATE TABLE review.results AS SELECT *, '' AS filename FROM documents;
                CREATE TABLE review.links AS
                    SELECT unnest([sha256, previous]) AS sha256, unnest([previous, _versions.sha256]) AS other
                    FROM _versions WHERE may_be_same;
                CREATE TABLE review.queue AS {_queue_sql("invoices", current.fields)};
                DETACH review""")
        database = duckdb.connect(path, config={"autoinstall_known_extensions": False, "threads": 1})
        database.execute("SET enable_progress_bar = false")
        return scratch, database, current.fields

    def _copies(self, sha256: str) -> list[Record]:
        sql = (
            "SELECT source, document, first_page, last_page FROM results WHERE sha256 = ? ORDER BY extracted_at, source"
        )
        if copies := self._select(sql, [sha256]):
            return copies
        raise UnknownError(f"{self.dest.uri} has no such document.")

    def _apply(self, sha256: str, copies: list[Record], versions: list[str], decisions: list[Decision]) -> Content:
        run = self._database.execute
        among = f"sha256 IN ({', '.join('?' * len(versions))})"
        run(f"CREATE OR REPLACE TEMP TABLE given_rows AS FROM results WHERE {among}", versions)
        give_lines(self._database, decisions)
        run(with_tables(GIVEN_SQL).replace("CREATE ", "CREATE OR REPLACE TEMP "))
        run("CREATE OR REPLACE TEMP TABLE shown AS FROM invoices")
        run(f"DELETE FROM queue WHERE {among}", versions)
        run(f"INSERT INTO queue BY NAME {_queue_sql('shown', self.fields)}")
        shown = self._select(
            """SELECT shown.* EXCLUDE (extracted_at, reviewed_at, pairs),
                flatten([json_keys(patch) FOR patch IN coalesce(patches, [])]) AS decided
            FROM shown LEFT JOIN _reviews USING (sha256, first_page, last_page) WHERE sha256 = ? ORDER BY first_page""",
            [sha256],
        )
        is_replaced = bool(self._select("SELECT 1 FROM _lineages WHERE sha256 = ? AND is_replaced", [sha256]))
        first = copies[0]
        rows = {(row["first_page"], row["last_page"]): row for row in shown}
        sources = [copy["source"] for copy in reversed(copies)]
        own = [line for line in decisions if line.sha256 == sha256]
        standing = those_in("decisions", self._database, own)
        pages = first["first_page"], first["last_page"]
        return Content(sha256, first["document"], pages, sources, rows, own, standing, is_replaced)

    def _select(self, sql: str, parameters: object) -> list[Record]:
        result = self._database.execute(sql, parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def _queue_sql(invoices: str, fields: Sequence[Field]) -> str:
    """A short row for each row of `invoices`, and one for each rejected file, so that it can be found again."""
    single = {field.name for field in fields if field.group is None}
    summary = ", ".join(
        f"{f'fields.{name}.value' if name in single else 'NULL'}::VARCHAR AS {column}"
        for column, name in _SUMMARY.items()
    )
    lowest = ", ".join(map(_lowest_confidence, fields)) or "NULL::DOUBLE"
    other_doubts = "list_filter(review_reasons, lambda reason: NOT starts_with(reason, 'low_confidence'))"
    return f"""SELECT sha256, first_page, last_page, document, is_split, review_reasons, {summary},
            CASE WHEN needs_review THEN 'open' WHEN reviewer IS NULL THEN 'cleared' ELSE 'reviewed' END AS state,
            least(coalesce(least({lowest}), 0), CASE WHEN len({other_doubts}) > 0 THEN {_DOUBT} END) AS certainty
        FROM {invoices}
        UNION ALL BY NAME
        SELECT sha256, min(first_page) AS first_page, max(last_page) AS last_page, min(document) AS document,
            'rejected' AS state
        FROM _rows ANTI JOIN {invoices} USING (sha256) ANTI JOIN (FROM _lineages WHERE is_replaced) USING (sha256)
        GROUP BY sha256"""


def _lowest_confidence(field: Field) -> str:
    if field.group is None:
        return f"fields.{quoted(field.name)}.confidence"
    return f"list_min(list_transform(fields.{quoted(field.group)}, lambda item: item.{quoted(field.name)}.confidence))"
