"""The current view, one content at a time, and the queue that is drawn from it.

The results are copied once into a private database. There `current.sql` is run on one content, its other versions
and their fresh decisions, so a decision costs the same in a DEST of any size.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

import duckdb

from pipeline.core.fields import Field
from pipeline.review.queue import SUMMARY, Queue, Record, records
from pipeline.storage.current import open_current, quoted, with_tables
from pipeline.storage.decisions import Decision, Pages, read_decisions
from pipeline.storage.standing import GIVEN_SQL, give_lines, those_in
from pipeline.storage.store import open_store

_DOUBT = 0.5
"""How sure a row is at most if it is flagged for anything but a low confidence."""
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
    extracted: Record
    """The model's `fields`, before any decision."""
    rows: dict[Pages, Record]
    """Those of the view, with the names that are `decided`: none if it is rejected, and several if it is split."""
    decisions: list[Decision]
    """Undone ones too."""
    standing: list[Decision]
    is_replaced: bool
    """By a later version of the file."""


@dataclass(frozen=True, slots=True)
class _Known:
    content: Content
    versions: list[str]
    decisions: list[Decision]
    """Those about any of the versions."""


class Rows:
    def __init__(self, dest: str) -> None:
        self.dest = open_store(dest)
        self.queue = Queue()
        self._lock = Lock()
        self._known: dict[str, _Known] = {}
        self._touched: set[str] = set()
        self._scratch, self._database, self.fields = self._load()

    def reload(self) -> None:
        """Takes in new results, and what was decided elsewhere."""
        with self._lock:
            loaded = self._load()
            self._close_database()
            self._scratch, self._database, self.fields = loaded
            self._known.clear()

    def close(self) -> None:
        with self._lock:
            self._close_database()
        self.queue.close()

    def content(self, sha256: str, pages: Pages | None = None) -> Content:
        """With every decision stored so far, by anyone. The queue follows. It must have `pages`, if they are given."""
        content = self._current(sha256)
        if pages and not content.pages[0] <= pages[0] <= pages[1] <= content.pages[1]:
            raise UnknownError(f"{content.document} has no such page.")
        return content

    def touch(self, sha256: str) -> None:
        """Notes a decision, which `catch_up` will apply. So nobody waits for the view who only wants to move on."""
        self._touched.add(sha256)

    def catch_up(self) -> None:
        for sha256 in list(self._touched):
            self._touched.discard(sha256)
            with suppress(UnknownError):  # Another server may know of newer results.
                self.content(sha256)

    def _current(self, sha256: str) -> Content:
        known = self._known.get(sha256)
        if known and known.decisions == self._decisions(known.versions):
            return known.content
        with self._lock:
            self._known.pop(sha256, None)
            known = self._known[sha256] = self._apply(sha256)
            if len(self._known) > _CONTENTS_KEPT:
                del self._known[next(iter(self._known))]
            return known.content

    def _close_database(self) -> None:
        self._database.close()
        self._scratch.cleanup()

    def _decisions(self, contents: list[str]) -> list[Decision]:
        return [line for sha256 in contents for line in read_decisions(self.dest, sha256)]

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
                DETACH review""")
            self.queue.fill(current.connection.sql(_queue_sql("invoices", current.fields)).to_arrow_table())
        database = duckdb.connect(path, config={"autoinstall_known_extensions": False, "threads": 1})
        database.execute("SET enable_progress_bar = false")
        return scratch, database, current.fields

    def _apply(self, sha256: str) -> _Known:
        run, select = self._database.execute, partial(records, self._database)
        versions = [row["sha256"] for row in select(_VERSIONS_SQL, [sha256])]
        among = f"sha256 IN ({', '.join('?' * len(versions))})"
        run(f"CREATE OR REPLACE TEMP TABLE given_rows AS FROM results WHERE {among}", versions)
        sql = "SELECT source, document, first_page, last_page, fields FROM given_rows WHERE sha256 = ?"
        if not (copies := select(f"{sql} ORDER BY extracted_at, source", [sha256])):
            raise UnknownError(f"{self.dest.uri} has no such document.")
        decisions = self._decisions(versions)
        give_lines(self._database, decisions)
        run(with_tables(GIVEN_SQL).replace("CREATE ", "CREATE OR REPLACE TEMP "))
        run("CREATE OR REPLACE TEMP TABLE shown AS FROM invoices")
        self.queue.replace(versions, select(_queue_sql("shown", self.fields)))
        shown = select(
            """SELECT shown.* EXCLUDE (extracted_at, reviewed_at, pairs),
                flatten([json_keys(patch) FOR patch IN coalesce(patches, [])]) AS decided
            FROM shown LEFT JOIN _reviews USING (sha256, first_page, last_page) WHERE sha256 = ? ORDER BY first_page""",
            [sha256],
        )
        first, own = copies[0], [line for line in decisions if line.sha256 == sha256]
        content = Content(
            sha256=sha256,
            document=first["document"],
            pages=(first["first_page"], first["last_page"]),
            sources=[copy["source"] for copy in reversed(copies)],
            extracted=first["fields"] or {},
            rows={(row["first_page"], row["last_page"]): row for row in shown},
            decisions=own,
            standing=those_in("decisions", self._database, own),
            is_replaced=bool(select("SELECT 1 FROM _lineages WHERE sha256 = ? AND is_replaced", [sha256])),
        )
        return _Known(content, versions, decisions)


def _queue_sql(invoices: str, fields: Sequence[Field]) -> str:
    """A short row for each row of `invoices`, and for each rejected one, so that it can be found again."""
    single = {field.name for field in fields if field.group is None}
    values = {column: f"fields.{name}.value" if name in single else "NULL" for column, name in SUMMARY.items()}
    summary = ", ".join(f"{value}::VARCHAR AS {column}" for column, value in values.items())
    corrected = ", ".join(f"arg_max(cells ->> '$.{name}.value', decided_at) AS {c}" for c, name in SUMMARY.items())
    last_known = ", ".join(f"coalesce(said.{c}, if(is_split, NULL, extracted.{c})) AS {c}" for c in SUMMARY)
    lowest = ", ".join(map(_lowest_confidence, fields)) or "NULL::DOUBLE"
    other_doubts = "list_filter(review_reasons, lambda reason: NOT starts_with(reason, 'low_confidence'))"
    return f"""WITH extracted AS (
            SELECT DISTINCT ON (sha256) sha256, first_page, last_page, document, {summary},
                least(coalesce(least({lowest}), 0), CASE WHEN len({other_doubts}) > 0 THEN {_DOUBT} END) AS certainty
            FROM documents ORDER BY extracted_at, source
        ), said AS (
            SELECT sha256, first_page, last_page, {corrected}, max(reason) FILTER (source IS NULL) AS rejected_as
            FROM decisions SEMI JOIN (FROM decisions WHERE action = 'reject') USING (sha256) GROUP BY ALL
        ), shown_rows AS (
            SELECT sha256, first_page, last_page, document, is_split, review_reasons, {summary},
                CASE WHEN needs_review THEN 'open' WHEN reviewer IS NULL THEN 'cleared' ELSE 'reviewed' END AS state
            FROM {invoices}
        ), rejected AS (
            FROM (
                SELECT sha256, first_page, last_page, false AS is_split FROM extracted ANTI JOIN _parts USING (sha256)
                UNION ALL SELECT *, true FROM _parts WHERE first_page <= last_page)
            ANTI JOIN shown_rows USING (sha256, first_page, last_page)
            ANTI JOIN (FROM _lineages WHERE is_replaced) USING (sha256)
        )
        SELECT shown_rows.*, certainty FROM shown_rows JOIN extracted USING (sha256)
        UNION ALL BY NAME
        SELECT rejected.*, document, certainty, rejected_as, {last_known}, 'rejected' AS state
        FROM rejected LEFT JOIN said USING (sha256, first_page, last_page) JOIN extracted USING (sha256)"""


def _lowest_confidence(field: Field) -> str:
    if field.group is None:
        return f"fields.{quoted(field.name)}.confidence"
    return f"list_min(list_transform(fields.{quoted(field.group)}, lambda item: item.{quoted(field.name)}.confidence))"
