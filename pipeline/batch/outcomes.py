"""What a worker tells the driver about a block: a row for each listed file, with what came of each document in it."""

import os
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from pipeline.batch.backlog import Listed
from pipeline.batch.sources import printable
from pipeline.core.errors import DocumentError
from pipeline.storage.results import Result

UNCHANGED = "unchanged"
"""The reason why a document that DEST holds already gives no row."""
FAILED_BEFORE = "failed_before"

_FOUND = pa.struct(
    [
        ("path", pa.string()),  # Through the listed file. Empty for that file itself.
        ("sha256", pa.string()),  # With the next three, for a document that gave rows.
        *((name, pa.int32()) for name in ("pages", "rows", "needs_review")),
        ("reason", pa.string()),  # With the next two, for one that gave none.
        ("message", pa.string()),
        ("traceback", pa.string()),
    ]
)
_OUTCOMES = pa.schema(
    [
        ("key", pa.binary()),
        ("version", pa.string()),
        ("parcel", pa.string()),
        ("model", pa.string()),
        ("is_container", pa.bool_()),
        ("found", pa.list_(_FOUND)),
        ("members", pa.list_(pa.string())),  # The paths that are left for any worker to read.
    ]
)


def outcome_table(outcomes: Sequence[dict[str, Any]], parcel: str | None, model: str) -> pa.Table:
    return pa.Table.from_pylist([outcome | {"parcel": parcel, "model": model} for outcome in outcomes], _OUTCOMES)


def outcome_of(listed: Listed, found: list[dict[str, Any]], **more: Any) -> dict[str, Any]:
    is_container = listed.member is not None
    return {
        "key": os.fsencode(listed.key),
        "version": listed.version,
        "is_container": is_container,
        "found": found,
    } | more


def gave_rows(path: str, rows: Sequence[Result]) -> dict[str, Any]:
    flagged = sum(bool(row.extraction.review_reasons) for row in rows)
    counts = {"pages": rows[-1].last_page, "rows": len(rows), "needs_review": flagged}
    return {"path": path, "sha256": rows[0].sha256} | counts


def gave_none(path: str, error: DocumentError) -> dict[str, Any]:
    said = {"message": printable(error.message), "traceback": error.traceback and printable(error.traceback)}
    return {"path": path, "reason": error.reason} | said
