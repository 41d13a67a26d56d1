"""What a DEST holds and how its review is going, in figures."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from pipeline.storage.changes import last_exports
from pipeline.storage.current import open_current
from pipeline.storage.view_sql import literal, quoted

RECENT = timedelta(days=30)

_EXAMPLES = 3
_FAILING = """FROM (
    FROM failures QUALIFY row_number() OVER (PARTITION BY source ORDER BY failed_at DESC) = 1) AS failure
ANTI JOIN (
    SELECT source, extracted_at AS ended_at FROM _rows UNION ALL SELECT source, failed_at FROM _skipped
    UNION ALL SELECT container, extracted_at FROM _states WHERE container IS NOT NULL
) AS later ON later.source = failure.source AND ended_at > failed_at"""
_REVIEWED = """CREATE TABLE reviewed AS
WITH decided_about AS (
    SELECT sha256, first_page, last_page, max(reason) AS rejected_as FROM _in_force
    WHERE source IS NULL GROUP BY ALL HAVING bool_or(action <> 'split' OR confirmed)
), read AS (
    SELECT sha256, own.first_page, rejected_as, needs_review OR is_split AS was_flagged, [{values}]::VARCHAR[] AS read
    FROM _stored JOIN (_ranges JOIN decided_about USING (sha256, first_page, last_page)) AS own
        USING (sha256, stored_id)
), shown AS (
    SELECT sha256, first_page, decided, [{values}]::VARCHAR[] AS shown FROM _readings WHERE reviewer IS NOT NULL
)
SELECT sha256, first_page, rejected_as, was_flagged,
    [name FOR name, place IN [{names}]::VARCHAR[] IF name IN decided AND shown[place] IS DISTINCT FROM read[place]]
        AS corrected,
    len(corrected) > 0 OR rejected_as = 'not_invoice' AS is_wrong
FROM read LEFT JOIN shown USING (sha256, first_page)"""
"""The rows that reviewers have decided about, with the single fields whose values they changed."""


@dataclass(frozen=True, slots=True)
class Files:
    """Those that give no row for one reason."""

    count: int
    examples: list[str]


@dataclass(frozen=True, slots=True)
class Status:
    files: int
    last_extracted_at: datetime | None
    invoices: int
    cleared: int
    """Those that need no review and were not confirmed."""
    confirmed: int
    waiting: int
    duplicates: int
    other_documents: int
    rejected: int
    waiting_since: datetime | None
    waiting_for: dict[str, int]
    """By reason, commonest first."""
    review_rate: float | None
    """The share of the invoices that wait for review, or were flagged and have been confirmed."""
    recent_review_rate: float | None
    cleared_checked: int
    """The rows that their own document cleared, and that a reviewer has decided about all the same."""
    cleared_corrected: int
    """Those of them in which a single field was changed, or that were rejected as no invoice."""
    corrected_fields: dict[str, int]
    failed: dict[str, Files]
    skipped: dict[str, Files]
    models: dict[str, int]
    """The rows of each."""
    exports: dict[str, datetime]
    unfinished_erasures: int


def read_status(dest: str) -> Status:
    with open_current(dest) as current:
        run = current.connection.execute
        names = [field.name for field in current.fields if field.group is None]
        values = ", ".join(f"fields.{quoted(name)}.value::VARCHAR" for name in names)
        run(_REVIEWED.format(values=values, names=", ".join(map(literal, names))))

        def one(sql: str) -> dict[str, Any]:
            row: dict[str, Any] = current.connection.sql(sql).to_arrow_table().to_pylist()[0]
            return row

        def tally(names: str) -> dict[str, int]:
            return dict(run(f"SELECT name, count(*) FROM ({names}) GROUP BY name ORDER BY 2 DESC, 1").fetchall())

        def files(rows: str) -> dict[str, Files]:
            sql = f"SELECT reason, count(*), min(document, {_EXAMPLES}) FROM ({rows}) GROUP BY 1 ORDER BY 2 DESC, 1"
            return {reason: Files(count, examples) for reason, count, examples in run(sql).fetchall()}

        recent = literal((datetime.now(UTC) - RECENT).isoformat())
        return Status(
            **one("SELECT count(*) AS files, max(extracted_at) AS last_extracted_at FROM _rows"),
            **one(f"""SELECT count(*) AS invoices, count(*) FILTER (NOT (needs_review OR is_confirmed)) AS cleared,
                    count(*) FILTER (is_confirmed) AS confirmed, count(*) FILTER (needs_review) AS waiting,
                    min(extracted_at) FILTER (needs_review) AS waiting_since, avg(is_work) AS review_rate,
                    avg(is_work) FILTER (extracted_at >= {recent}::TIMESTAMPTZ) AS recent_review_rate
                FROM (SELECT *, (needs_review OR (is_confirmed AND was_flagged))::INT AS is_work
                    FROM _states LEFT JOIN reviewed USING (sha256, first_page) WHERE view = 'invoices')"""),
            **one("""SELECT count(*) FILTER (view = 'duplicates') AS duplicates,
                count(*) FILTER (view = 'other_documents') AS other_documents FROM _states"""),
            **one("""SELECT count(*) FILTER (rejected_as IS NOT NULL) AS rejected,
                count(*) FILTER (NOT was_flagged) AS cleared_checked,
                count(*) FILTER (NOT was_flagged AND is_wrong) AS cleared_corrected FROM reviewed"""),
            waiting_for=tally("SELECT unnest(review_reasons) AS name FROM _states"),
            corrected_fields=tally("SELECT unnest(corrected) AS name FROM reviewed WHERE NOT was_flagged"),
            failed=files(_FAILING),
            skipped=files("FROM skipped"),
            models=tally("SELECT model AS name FROM _states"),
            exports=last_exports(current.tables.snapshot.local.dest),
            unfinished_erasures=len(current.tables.snapshot.erasing),
        )
