"""Finds the documents that a condition names, and erases all that a DEST holds of them."""

import hashlib
import re
from collections.abc import Callable, Iterator, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb

from pipeline.core.errors import TcpnError
from pipeline.core.fields import FieldType
from pipeline.files.base import NotFoundError, Store, StoreError
from pipeline.files.folder import FolderStore
from pipeline.storage.current import Current, open_current, open_dest
from pipeline.storage.decisions import LABELS, decision_files, read_decision_file
from pipeline.storage.erasing import erase_rows
from pipeline.storage.erasures import begin_erasure, end_erasure, journal, pending_erasures
from pipeline.storage.lease import Lease
from pipeline.storage.originals import find_file, read_source
from pipeline.storage.results import DOCUMENTS, FAILURES, REVISIONS, SKIPPED
from pipeline.storage.snapshot import drop_snapshot
from pipeline.storage.texts import TextStore
from pipeline.storage.view_sql import quoted, statement

_FILES_AT_ONCE = 16
_NAMING = (FieldType.TEXT, FieldType.IDENTIFIER)
_CANDIDATES = """CREATE VIEW dropped AS
WITH patches AS (
    SELECT sha256, first_page, last_page, list(cells ORDER BY decided_at, id) AS patches
    FROM decisions WHERE action IN ('correct', 'split') GROUP BY ALL
), rows AS (
    SELECT sha256, ranges.first_page, ranges.last_page, source, document, container, model, extracted_at, is_split,
        is_part, false AS needs_review, _as_decided(fields, patches, is_split) AS fields,
        if(sha256 IN (SELECT sha256 FROM _lineages WHERE is_replaced), 'replaced', 'rejected') AS view
    FROM (FROM _ranges ANTI JOIN _states USING (sha256, first_page) LEFT JOIN patches
        USING (sha256, first_page, last_page)) AS ranges
    JOIN _stored USING (sha256, stored_id)
)
(FROM _readings LIMIT 0) UNION ALL BY NAME
SELECT rows.*, vendor_id FROM rows LEFT JOIN (
    SELECT name, min(vendor_id) AS vendor_id
    FROM (SELECT vendor_id, unnest(spellings) AS name FROM vendors) GROUP BY ALL
) ON name = (to_json(fields) ->> '$.vendor_name.value')"""
"""The rows that are in no view, with the columns of those that are."""
_UNDER_EACH_NAME = """SELECT own.* REPLACE (file.source AS source, file.document AS document)
FROM {} AS own JOIN _rows AS file USING (sha256)"""
_DOOMED = """CREATE TABLE doomed AS
WITH RECURSIVE found(sha256, why) AS (
    SELECT DISTINCT sha256, 'same file' FROM matched
    UNION SELECT other, links.why FROM found JOIN ( -- These would take the place of what is erased.
        SELECT duplicate_of.sha256 AS sha256, _states.sha256 AS other, 'duplicate' AS why
        FROM _states WHERE view = 'duplicates' AND NOT is_part
        UNION ALL SELECT latest, sha256, 'earlier version' FROM _lineages WHERE is_replaced) AS links USING (sha256)
)
SELECT sha256, max(why) AS why FROM found GROUP BY ALL"""
_ROWS = """SELECT document, first_page, last_page, is_part, view,
    if((sha256, first_page) IN (SELECT (sha256, first_page) FROM matched), NULL, why),
    to_json(fields) ->> '$.vendor_name.value', to_json(fields) ->> '$.invoice_number.value'
FROM erased JOIN doomed USING (sha256) ORDER BY document, sha256, first_page"""
_UNREAD = "SELECT source, document, container FROM _failures UNION SELECT source, document, container FROM _skipped"


@dataclass(frozen=True, slots=True)
class DoomedRow:
    document: str
    first_page: int
    last_page: int
    is_part: bool
    view: str
    """Or `rejected`, or `replaced`."""
    goes_as: str | None
    """Why it goes though it does not match: `same file`, `duplicate` or `earlier version`."""
    vendor: str | None
    number: str | None


@dataclass(frozen=True, slots=True)
class Doomed:
    """What an erasure would remove."""

    rows: list[DoomedRow]
    contents: set[str]
    sources: list[str]
    """Of the contents, under each of their names."""
    unread: list[str]
    """The matching sources that have a failure or were skipped."""
    decisions: int
    pupils: int
    """The other rows that remember a value from these."""
    values: set[str]
    """Those that a model can keep as known values."""
    unfinished: int
    """The documents of erasures that were stopped."""


def find_doomed(dest: str, where: str | None) -> Doomed:
    """`where` is a condition on the columns of `invoices`, and is tried on the rows that are not in that view too."""
    if where is not None and not where.strip():
        raise TcpnError("--where is empty: give a condition such as \"document = 'a.pdf'\".")
    with open_current(dest) as current:
        run = current.connection.execute
        run(f"{statement('_as_decided')} {_CANDIDATES}")
        if where and list(map(str, current.connection.sql("FROM _readings").select(where).types)) != ["BOOLEAN"]:
            raise TcpnError(f"--where takes one condition that is true or false, and {where!r} is none.")
        views = (current.connection.sql(_UNDER_EACH_NAME.format(view)) for view in ("_readings", "dropped"))
        shown, dropped = (view.filter(where or "false").select("sha256, first_page") for view in views)
        shown.union(dropped).create("matched")
        run(_DOOMED)
        run("""CREATE TABLE erased AS FROM _readings SEMI JOIN doomed USING (sha256)
            UNION ALL BY NAME FROM dropped SEMI JOIN doomed USING (sha256)""")
        unread = []
        with suppress(duckdb.BinderException):  # The condition is about values, which these files lack.
            unread = current.connection.sql(_UNREAD).filter(where or "false").select("source").distinct().fetchall()
        sources = sorted(source for (source,) in unread)
        [(decisions, pupils)] = run(
            """SELECT (SELECT count(DISTINCT id) FROM _lines SEMI JOIN doomed USING (sha256)),
                (SELECT count(DISTINCT (sha256, first_page)) FROM (
                    SELECT sha256, first_page, unnest(map_values(remembered)) AS document
                    FROM _states ANTI JOIN doomed USING (sha256))
                SEMI JOIN (FROM erased WHERE is_confirmed) USING (document))"""
        ).fetchall()
        return Doomed(
            rows=[DoomedRow(*row) for row in run(_ROWS).fetchall()],
            contents=set(_column(current, "SELECT sha256 FROM doomed")) | _contents_without_rows(current, sources),
            sources=_column(current, "SELECT DISTINCT source FROM _rows SEMI JOIN doomed USING (sha256) ORDER BY ALL"),
            unread=sources,
            decisions=decisions,
            pupils=pupils,
            values=set(_values(current)),
            unfinished=sum(len(each.contents) + len(each.sources) for each in current.tables.snapshot.erasing),
        )


def erase(dest: str, doomed: Doomed, on_wait: Callable[[str], None] | None = None) -> None:
    """Waits for a running job to end, and finishes any erasure that was stopped."""
    store = open_dest(dest)
    with Lease(store, on_wait) as lease:
        if doomed.contents or doomed.unread:
            begin_erasure(store, doomed.contents, doomed.unread)
        for erasure in pending_erasures(store, journal(store)):
            contents = set(erasure.contents)
            erase_rows(store, lease, contents, set(erasure.sources))
            with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
                list(threads.map(TextStore(store).delete, contents))
                list(threads.map(store.delete, list(_decision_keys(store, contents))))
            drop_snapshot(store)
            _delete_half_written(store, contents)
            end_erasure(store, erasure)


def left_in_source(doomed: Doomed) -> list[str]:
    """The files that still have such a name, or that held a document of it. One that cannot be checked is named."""

    def check(source: str) -> str | None:
        try:
            store, file, _ = find_file(source)
        except NotFoundError:
            return None
        except StoreError:
            return source
        return store.locate(file.key)

    with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
        return sorted(set(filter(None, threads.map(check, [*doomed.sources, *doomed.unread]))))


def _column(current: Current, sql: str) -> list[str]:
    return [value for (value,) in current.connection.execute(sql).fetchall()]


def _contents_without_rows(current: Current, sources: list[str]) -> set[str]:
    """Text is stored even if the model then fails. A failure has no hash, so only the file can tell which text."""
    run, contents = current.connection.execute, set()
    sql = "SELECT DISTINCT source FROM _failures WHERE reason = 'model_error' AND source IN (SELECT unnest(?::TEXT[]))"
    for (source,) in run(sql, [sources]).fetchall():
        with suppress(StoreError):
            contents |= {hashlib.sha256(data).hexdigest()} if (data := read_source(source)) else set()
    return {sha256 for sha256 in contents if not run("FROM _rows WHERE sha256 = ?", [sha256]).fetchall()}


def _values(current: Current) -> list[str]:
    texts = [field for field in current.fields if not field.group and field.type in _NAMING]
    cells = ", ".join(f"fields.{quoted(field.name)}.{member}" for field in texts for member in ("text", "value"))
    return list(filter(None, _column(current, f"SELECT DISTINCT unnest([{cells}]::VARCHAR[]) FROM erased")))


def _decision_keys(dest: Store, contents: Set[str]) -> Iterator[str]:
    """Only a file that something else has renamed is opened."""
    for file in decision_files(dest):
        named = re.search(r"/([0-9a-f]{64})\.[^/]*$", file.key)
        if (named[1] if named else read_decision_file(dest, file.key)[0].sha256) in contents:
            yield file.key


def _delete_half_written(dest: Store, contents: Set[str]) -> None:
    """What killed writers have left in a folder under a hidden name, which no listing shows."""
    if isinstance(dest, FolderStore):
        starts = {sha256[:3] for sha256 in contents}
        folders = [DOCUMENTS, REVISIONS, FAILURES, SKIPPED, "_state/parcels/", "_state/snapshot/"]
        for folder in [*folders, *(f"{kind}{start}" for kind in ("text/", LABELS) for start in starts)]:
            for path in Path(dest.locate(folder)).rglob(".*.tcpn-partial"):
                dest.delete(str(path.relative_to(dest.uri)))
