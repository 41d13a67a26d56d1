"""The current view, one content at a time, and the queue that is drawn from it.

The page holds a snapshot of the DEST. The view's first step is run on one content, its other versions and their fresh
decisions, so a decision costs much the same in a DEST of any size. The other steps, which compare documents, follow in
the background.
"""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Lock

import duckdb

from pipeline.core.fields import Field
from pipeline.review import statements
from pipeline.review.background import Background
from pipeline.review.queue import Queue, Record, queue_recipe, records, write_queue
from pipeline.storage.current import connect_views, open_tables
from pipeline.storage.decisions import Decision, Pages, read_decisions
from pipeline.storage.erasures import journal
from pipeline.storage.standing import give_lines, those_in
from pipeline.storage.store import open_store
from pipeline.storage.view_sql import literal

_CONTENTS_KEPT = 64


class UnknownError(Exception):
    """The DEST has no such document or page."""


@dataclass(frozen=True, slots=True)
class Content:
    """All that a DEST says about one file's bytes."""

    sha256: str
    document: str
    pages: Pages
    sources: list[str]
    readings: dict[Pages, Record]
    """The model's `fields`, before any decision, for each range of pages that it has read as one."""
    rows: dict[Pages, Record]
    """As `statements.SHOWN` gives them: none if it is rejected, and several if it is split."""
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
        self._comparing, self._lock = Lock(), Lock()
        self._known: dict[str, _Known] = {}
        self._touched: set[str] = set()
        self._uncompared: set[str] = set()
        self._held, self._database, self.fields, self._journal = self._load()
        self._cursor = self._database.cursor()
        self._background = Background(self.compare)

    def reload(self) -> None:
        """Takes in new results, and what was decided elsewhere."""
        with self._comparing, self._lock:
            loaded = self._load()
            self._close_database()
            self._held, self._database, self.fields, self._journal = loaded
            self._cursor = self._database.cursor()
            self._known.clear()

    def close(self) -> None:
        self._background.stop()
        self._cursor.interrupt()
        with self._comparing, self._lock:
            self._close_database()
        self.queue.close()

    def content(self, sha256: str, pages: Pages | None = None) -> Content:
        """With every decision stored so far, by anyone. The queue follows. It must have `pages`, if they are given."""
        if journal(self.dest) != self._journal:  # An erased document must be neither shown nor decided about.
            self.reload()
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

    def compare(self) -> None:
        """Works out what the decisions so far mean for other documents."""
        self.catch_up()
        with self._comparing:
            with self._lock:
                self._uncompared.clear()
            run = self._cursor.sql
            run("USE memory; DETACH DATABASE IF EXISTS whole; ATTACH ':memory:' AS whole; USE whole")
            run(statements.WHOLE_VIEW)
            books = run(statements.BOOKS).to_arrow_table()
            listed = run(statements.queue_sql("_readings", self.fields)).to_arrow_table()
            run("USE memory; DETACH whole")
            with self._lock:
                changed = self._database.register("compared", books).execute(statements.TAKE_BOOKS).fetchall()
                self._database.unregister("compared")
                self.queue.fill(listed)
                for sha256 in self._uncompared.union(*changed):
                    self._known.pop(sha256, None)
                self._touched.update(self._uncompared)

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
        self._cursor.close()
        self._held.close()

    def _decisions(self, contents: list[str]) -> list[Decision]:
        return [line for sha256 in contents for line in read_decisions(self.dest, sha256)]

    def _load(self) -> tuple[ExitStack, duckdb.DuckDBPyConnection, list[Field], list[str]]:
        with ExitStack() as held:
            tables = held.enter_context(open_tables(self.dest.uri))
            recipe = queue_recipe(statements.queue_sql("_readings", tables.fields))

            def write(folder: Path) -> None:
                with connect_views(tables) as connection:
                    write_queue(connection, recipe, folder / "queue")

            self.queue.load(tables.kept("queue", recipe, write) / "queue")
            database = held.enter_context(tables.connect())
            database.execute(f"SET threads = 1; {statements.start_sql(tables.inputs | tables.outputs())}")
            return held.pop_all(), database, tables.fields, tables.snapshot.journal

    def _apply(self, sha256: str) -> _Known:
        run, select = self._database.execute, partial(records, self._database)
        versions = [row["sha256"] for row in select(statements.VERSIONS, [sha256])]
        among = f"sha256 IN ({', '.join(map(literal, versions))})"
        run(f"CREATE OR REPLACE TEMP TABLE _stored AS FROM review.results WHERE {among}")
        run(f"CREATE OR REPLACE TEMP TABLE own_books AS FROM review.books WHERE {among}")
        decisions = self._decisions(versions)
        give_lines(self._database, decisions)
        run(f"{statements.FIRST_STEP}; {statements.SHOWN}")
        if not (copies := select("FROM _rows WHERE sha256 = ? ORDER BY extracted_at, source", [sha256])):
            raise UnknownError(f"{self.dest.uri} has no such document.")
        self.queue.replace(versions, select(statements.queue_sql("shown", self.fields)))
        known = f"SELECT id FROM review.lines WHERE {among}"
        if decisions and select(f"INSERT INTO review.new_lines FROM _lines WHERE id NOT IN ({known}) RETURNING id"):
            self._uncompared.update(versions)
            self._background.ask()
        shown = select("FROM shown WHERE sha256 = ? ORDER BY first_page", [sha256])
        readings = select(statements.READINGS, {"sha256": sha256})
        first, own = copies[0], [line for line in decisions if line.sha256 == sha256]
        content = Content(
            sha256=sha256,
            document=first["document"],
            pages=(first["first_page"], first["last_page"]),
            sources=[copy["source"] for copy in reversed(copies)],
            readings={(row["first_page"], row["last_page"]): row["fields"] or {} for row in readings},
            rows={(row["first_page"], row["last_page"]): row for row in shown},
            decisions=own,
            standing=those_in("decisions", self._database, own),
            is_replaced=bool(select("SELECT 1 FROM _lineages WHERE sha256 = ? AND is_replaced", [sha256])),
        )
        return _Known(content, versions, decisions)
