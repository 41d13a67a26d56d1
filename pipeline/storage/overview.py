"""What the current view makes of a run's documents, for the lines that end the run."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from pipeline.storage.current import open_current
from pipeline.storage.results import DOCUMENTS, table_files
from pipeline.storage.store import open_store

_MOST_BYTES, _MOST_FILES = 50_000_000, 500
"""Of results. A larger DEST takes longer to open than a small run takes."""


@dataclass(frozen=True, slots=True)
class Booking:
    """What decisions, other documents and the vendor list add to one row."""

    view: str
    vendor_id: str | None
    duplicate_of: str | None
    notes: dict[str, str | None]
    """By reason for review."""
    changes: dict[str, str | None]
    remembered: dict[str, str]


@dataclass(frozen=True, slots=True)
class Overview:
    views: Counter[str]
    """How many rows each view has."""
    needs_review: int
    new_needs_review: int
    bookings: dict[tuple[str, int], Booking]
    """By content and first page."""


def overview(dest: str, since: datetime, contents: list[str]) -> Overview | None:
    """Rows are new if their file was extracted `since`. None if DEST is too large for a quick look."""
    files = table_files(open_store(dest), DOCUMENTS)
    if len(files) > _MOST_FILES or sum(file.size for file in files) > _MOST_BYTES:
        return None
    with open_current(dest) as current:
        run = current.connection.execute
        views = Counter(dict(run("SELECT view, count(*) FROM _states GROUP BY ALL").fetchall()))
        [(flagged, new)] = run(
            """SELECT count(*), count(*) FILTER (sha256 IN (SELECT sha256 FROM _rows WHERE extracted_at >= ?))
            FROM _states WHERE needs_review""",
            [since.isoformat()],
        ).fetchall()
        rows = run(
            """SELECT sha256, first_page, view, vendor_id, duplicate_of.document,
                map(review_reasons, [review_notes[reason] FOR reason IN review_reasons]),
                map_from_entries(coalesce([(each.key, each.value.value) FOR each IN map_entries(changes)], [])),
                remembered
            FROM _states
            WHERE sha256 IN (SELECT unnest(?::VARCHAR[])) AND NOT is_split""",
            [contents],
        ).fetchall()
    return Overview(views, flagged, new, {(sha256, page): Booking(*row) for sha256, page, *row in rows})
