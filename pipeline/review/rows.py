"""The current view, one content at a time, and the queue that is drawn from it.

The page holds a snapshot of the DEST. The view's first step is run on one content, its other versions and their fresh
decisions, so a decision costs much the same in a DEST of any size. The other steps, which compare documents, follow in
the background.
"""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from threading import Lock

import duckdb

from pipeline.review import statements
from pipeline.review.background import Background
from pipeline.review.queue import Queue, Record, records
from pipeline.storage.current import open_inputs
from pipeline.storage.decisions import Decision, Pages, read_decisions
from pipeline.storage.erasures import journal
from pipeline.storage.queue_rows import queue_sql
from pipeline.storage.standing import give_lines, those_in
from pipeline.storage.store import open_store
from pipeline.storage.view_sql import literal
from pipeline.storage.view_tables import ViewTables, connect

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
        self._held = ExitStack()
        self._latest: ViewTables
        self._working: duckdb.DuckDBPyConnection | None = None
        self._load()
        self._background = Background(self.compare)

    def reload(self) -> None:
        """Takes in new results, and what was decided elsewhere."""
        with self._comparing, self._lock:
            self._load()

    def close(self) -> None:
        self._background.stop()
        with suppress(duckdb.ConnectionException):  # Its work is done.
            if self._working:
                self._working.interrupt()
        with self._comparing, self._lock:
            self._held.close()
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
                lines = [line for decision in self._new_decisions.values() for line in decision]
            with connect(self._first.inputs) as self._working:
                tables = self._latest.with_lines(lines, self._working)
                books = self._working.sql(statements.books_sql(tables.layers.updated("_states"))).to_arrow_table()
            for path in self._latest.paths() - self._first.paths() - tables.paths():
                path.unlink()
            self._latest, updated = tables, tables.layers.updated
            with self._lock:
                changed = self._database.register("compared", books).execute(statements.TAKE_BOOKS).fetchall()
                self._database.unregister("compared")
                self.queue.update(f"SELECT sha256 FROM ({updated('_rows')})", updated("_queue"))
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

    def _decisions(self, contents: list[str]) -> list[Decision]:
        return [line for sha256 in contents for line in read_decisions(self.dest, sha256)]

    def _load(self) -> None:
        with ExitStack() as held:
            inputs = held.enter_context(open_inputs(self.dest.uri))
            tables = ViewTables.of(inputs, with_all=True)
            database = held.enter_context(connect(inputs))
            database.execute(f"SET threads = 1; {statements.start_sql(tables.tables())}")
            self.queue.load(tables.layers.table("_queue"))
            old, self._held = self._held, held.pop_all()
        self._database, self._first, self._latest = database, tables, tables
        self.fields, self._journal = inputs.fields, inputs.snapshot.journal
        self._new_decisions: dict[tuple[str, str], list[Decision]] = {}
        self._known.clear()
        old.close()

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
        self.queue.replace(versions, select(queue_sql(["shown"], self.fields)))
        if decisions and self._note(decisions, among):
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

    def _note(self, decisions: list[Decision], among: str) -> bool:
        """Keeps those that the snapshot lacks for the next comparison, and says whether any of them is new."""
        known = set(self._database.execute(f"SELECT sha256, id FROM review.lines WHERE {among}").fetchall())
        known |= self._new_decisions.keys()
        new = [line for line in decisions if (line.sha256, line.id) not in known]
        for line in new:
            self._new_decisions.setdefault((line.sha256, line.id), []).append(line)
        return bool(new)
