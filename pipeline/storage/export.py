"""The current view in files for people and for other programs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path, PurePosixPath

from pipeline.core.errors import TcpnError
from pipeline.storage import export_files
from pipeline.storage.changes import CHANGE_COLUMNS, open_feed
from pipeline.storage.current import Current, open_current
from pipeline.storage.decisions import LABELS
from pipeline.storage.erasures import ERASURES
from pipeline.storage.flat_tables import INVOICES, FlatTables
from pipeline.storage.local_files import upload
from pipeline.storage.originals import label_names
from pipeline.storage.results import DOCUMENTS, FAILURES, REVISIONS, SKIPPED
from pipeline.storage.store import open_parent, open_store

_STATES = "SELECT sha256, first_page, view, needs_review, vendor_id, changes::VARCHAR FROM _states"
"""What other documents, their decisions and the vendor list can change about a row."""
_MEMORY = "600MB"
"""Beyond this, DuckDB sorts on disk."""
_OWN_FOLDERS = (DOCUMENTS, REVISIONS, FAILURES, SKIPPED, LABELS, ERASURES, "_state/")


@dataclass(frozen=True, slots=True)
class Exported:
    table: str
    """`invoices`, a repeated group, or `pairs`."""
    rows: int
    location: str
    left_out: int = 0
    """Invoices that can have no label, because another file has taken their name."""
    changes: dict[str, int] | None = None
    """In an export of changes, how many invoices are `added`, `changed` and `withdrawn`."""


def export(
    dest: str | os.PathLike[str],
    to: str | os.PathLike[str],
    *,
    since: date | str | None = None,
    cleared: bool = False,
    as_labels: bool = False,
    changes: str | None = None,
) -> list[Exported]:
    """Writes the current view to a `.csv`, `.xlsx` or `.parquet` file, as `tcpn export` does.

    `since` keeps the rows extracted, reviewed or changed by other documents from then on, in UTC unless it has a zone.
    `cleared` keeps those that need no review. `as_labels` leaves out every column that `tcpn train` would wrongly take
    for a field, and takes in `other_documents`. `changes` names a feed, and keeps what differs from its last export.
    """
    dest, target = os.fspath(dest), _Target(os.fspath(to))
    refuse_own_folders(dest, target.location)
    if changes is not None:
        if since is not None or as_labels:
            raise TcpnError("--changes goes with neither --since nor --as-labels: leave one of them out.")
        return _export_changes(dest, target, changes, _wanted_sql(None, cleared, as_labels))
    moment = _moment(since)
    with open_for_export(dest) as current:
        if moment:
            with open_current(dest, before=moment) as earlier:
                current.connection.register("earlier", earlier.stream(_STATES).read_all())
        left_out = _choose(current, _wanted_sql(moment, cleared, as_labels), as_labels)
        main, *others = target.write(current, FlatTables(current, as_labels=as_labels))
        target.publish()
    return [replace(main, left_out=left_out), *others]


@contextmanager
def open_for_export(dest: str) -> Iterator[Current]:
    with open_current(dest) as current:
        # To keep the rows in order, a second thread would copy them all once more.
        current.connection.execute(f"SET memory_limit = '{_MEMORY}'; SET threads = 1")
        yield current


def refuse_own_folders(dest: str, location: str) -> None:
    if location.startswith(tuple(map(open_store(dest).locate, _OWN_FOLDERS))):
        raise TcpnError(f"{location} would be read as a part of the results: export to another folder.")


class _Target:
    """The file that an export is asked for, and those that go beside it."""

    def __init__(self, to: str) -> None:
        self.store, self.key = open_parent(to)
        self.location = self.store.locate(self.key)
        self._name = PurePosixPath(self.key)
        self._kind = self._name.suffix.lower()
        if self._kind not in (".csv", ".xlsx", ".parquet"):
            raise TcpnError(f"Cannot tell the format of {to}: end its name with .csv, .xlsx or .parquet.")
        self._written: dict[str, Path] = {}

    def write(self, current: Current, flat: FlatTables) -> list[Exported]:
        """To a private folder, from which `publish` takes them."""
        tables, new_path = flat.queries(), current.tables.snapshot.local.new_path
        if self._kind == ".xlsx":
            _refuse_long_sheets(counts := flat.counts())
            self._written[self.key] = path = new_path()
            export_files.write_workbook(path, ((table, current.stream(sql)) for table, sql in tables.items()))
            return [Exported(table, rows, self.location) for table, rows in counts.items()]
        exported = []
        for table, sql in tables.items():
            key = self.key if table == INVOICES else f"{self._name.stem}.{table}{self._name.suffix}"
            self._written[key] = path = new_path()
            write = export_files.write_csv if self._kind == ".csv" else export_files.write_parquet
            exported.append(Exported(table, write(path, current, sql), self.store.locate(key)))
        return exported

    def publish(self) -> None:
        for key, path in reversed(self._written.items()):  # Whoever waits for the main file finds the others.
            upload(path, self.store, key)

    def exists(self) -> bool:
        return self.store.stat(self.key) is not None


def _export_changes(dest: str, target: _Target, name: str, wanted: str) -> list[Exported]:
    with open_feed(dest, name) as feed:
        if target.exists():
            raise TcpnError(
                f"{target.location} exists, and its changes would be lost if it has not been applied: "
                "move it away, or give another name."
            )
        with open_for_export(dest) as current:
            flat = FlatTables(current, first=CHANGE_COLUMNS)
            counts = feed.choose(current.connection, wanted, flat.digest_sql())
            main, *others = target.write(current, flat)
            with feed.sending(current.connection, target.exists):
                target.publish()
    return [replace(main, changes=counts), *others]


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


def _refuse_long_sheets(counts: dict[str, int]) -> None:
    for table, rows in counts.items():
        if rows > export_files.SHEET_ROWS:
            raise TcpnError(
                f"There are {rows:,} rows of {table}, and a sheet in Excel holds {export_files.SHEET_ROWS:,}: "
                "narrow the export with --since, or write .csv or .parquet."
            )
