"""The SQL by which the page follows the current view.

What other documents say about a row, such as a remembered vendor or a duplicate, is kept in the table `books`. It takes
the whole DEST to work out, so it may be some decisions behind. A row's own decisions are always laid over it.
"""

import re
from collections.abc import Sequence

from pipeline.core.fields import Field
from pipeline.review.queue import SUMMARY
from pipeline.storage.current import VIEW_SQL, quoted

_DOUBT = 0.5
"""How sure a row is at most if it is flagged for anything but a low confidence."""
_STATE = """CASE WHEN view = 'duplicates' THEN 'duplicate' WHEN view = 'other_documents' THEN 'other'
    WHEN len(review_reasons) > 0 THEN 'open' WHEN reviewer IS NULL THEN 'cleared' ELSE 'reviewed' END"""
_COPIED = {"documents": "review.results", "labels": "review.lines", "parties": "review.parties"}

LINES = "SELECT sha256, id, to_json(line)::VARCHAR AS content, '' AS filename FROM _lines AS line"
BOOKS = """SELECT books.sha256, books.first_page, books.last_page, view, remembered, duplicate_of,
    to_json(map_from_entries([(name, to_json(known) -> name) FOR name IN map_keys(changes)])) AS known,
    CASE WHEN NOT is_confirmed THEN {'reasons': reasons, 'notes': notes, 'related': related, 'file_notes': file_notes}
    END AS doubts
FROM _books AS books JOIN _counted USING (id) LEFT JOIN _changed USING (id)"""

COPY = f"""CREATE TABLE review.results AS SELECT *, '' AS filename FROM documents;
CREATE TABLE review.lines AS {LINES};
CREATE TABLE review.parties AS SELECT to_json(given)::VARCHAR AS content, '' AS filename FROM _parties AS given;
CREATE TABLE review.books AS {BOOKS};
CREATE TABLE review.links AS
    SELECT unnest([sha256, previous]) AS sha256, unnest([previous, _versions.sha256]) AS other
    FROM _versions WHERE may_be_same"""
"""From the current view into the attached database `review`."""

WHOLE_VIEW = re.sub(r"read_\w+\('DEST/(\w+)/[^)]*\)", lambda call: _COPIED[call[1]], VIEW_SQL)
"""The current view of what has been copied."""

TAKE_BOOKS = """CREATE OR REPLACE TEMP TABLE changed AS
    SELECT new.* REPLACE (coalesce(new.doubts, old.doubts) AS doubts)
    FROM new_books AS new LEFT JOIN books AS old USING (sha256, first_page, last_page)
    EXCEPT FROM books;
DELETE FROM books WHERE (sha256, first_page, last_page) IN (SELECT sha256, first_page, last_page FROM changed);
INSERT INTO books FROM changed;
SELECT sha256 FROM changed"""
"""A row that is confirmed or rejected keeps the doubts that it had, so that an undo brings them back at once."""

VERSIONS = """WITH RECURSIVE versions(sha256) AS (
    SELECT ?::VARCHAR UNION SELECT other FROM versions JOIN links USING (sha256)) FROM versions ORDER BY ALL"""

SHOWN = f"""CREATE OR REPLACE TEMP TABLE shown AS
SELECT *, {_STATE} AS state FROM (
    SELECT own.sha256, own.first_page, own.last_page, document, is_split, reviewer, copies, decided,
        _as_decided(fields, if(known IS NULL, patches, list_prepend(known, patches)), is_split) AS fields,
        coalesce(CASE WHEN NOT is_split THEN rivals END, MAP {{}}) AS rivals, view, duplicate_of,
        coalesce(remembered, MAP {{}}) AS remembered, coalesce(doubts.related, []) AS related,
        map_concat(stored.review_notes, own.file_notes, doubts.notes) AS review_notes,
        CASE WHEN confirmed_at IS NOT NULL THEN [] WHEN doubts.file_notes = own.file_notes THEN doubts.reasons
            ELSE if(is_split, [], stored.review_reasons) || map_keys(own.file_notes) END AS review_reasons
    FROM _counted AS own JOIN _stored_by_id AS stored USING (stored_id)
    LEFT JOIN books ON books.sha256 = own.sha256
        AND books.first_page = own.first_page AND books.last_page = own.last_page)"""
"""The rows of the contents that the view's first step has been run on."""


def queue_sql(readings: str, fields: Sequence[Field]) -> str:
    """A short row for each row of `readings`, and for each rejected one, so that it can be found again."""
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
                {_STATE} AS state
            FROM {readings}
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
