"""The SQL by which the page follows the current view.

What other documents say about a row, such as a remembered vendor or a duplicate, is kept in the table `books`. It takes
the whole DEST to work out, so it may be some decisions behind. A row's own decisions are always laid over it.
"""

from collections.abc import Mapping, Sequence

from pipeline.core.fields import Field
from pipeline.review.queue import SUMMARY
from pipeline.storage.view_sql import STEPS, deferred, quoted, work_sql

_DOUBT = 0.5
"""How sure a row is at most if it is flagged for anything but a low confidence."""
_STATE = """CASE WHEN view = 'duplicates' THEN 'duplicate' WHEN view = 'other_documents' THEN 'other'
    WHEN len(review_reasons) > 0 THEN 'open' WHEN reviewer IS NULL THEN 'cleared' ELSE 'reviewed' END"""

BOOKS = """SELECT sha256, first_page, last_page, view, remembered, duplicate_of,
    to_json(map_from_entries([(name, to_json(known) -> name) FOR name IN map_keys(changes)])) AS known,
    CASE WHEN NOT is_confirmed THEN {'reasons': review_reasons, 'notes': notes, 'related': related,
        'file_notes': file_notes, 'has_sure_cuts': has_sure_cuts} END AS doubts
FROM _merged"""


def start_sql(tables: Mapping[str, str]) -> str:
    """The database `review`, over the snapshot's tables. Only what changes after the start is stored in it."""
    return deferred(f"""ATTACH ':memory:' AS review;
    CREATE VIEW review.results AS {tables["_stored"]};
    CREATE VIEW review.parties AS {tables["_given_parties"]};
    CREATE TABLE review.new_lines AS FROM ({tables["_lines"]}) LIMIT 0;
    CREATE VIEW review.lines AS FROM ({tables["_lines"]}) UNION ALL FROM review.new_lines;
    CREATE VIEW review.old_books AS WITH _merged AS ({tables["_states"]}) {BOOKS};
    CREATE TABLE review.new_books AS FROM review.old_books LIMIT 0;
    CREATE VIEW review.books AS
        FROM review.old_books ANTI JOIN review.new_books USING (sha256, first_page, last_page)
        UNION ALL FROM review.new_books;
    CREATE TABLE review.links AS
        SELECT unnest([sha256, previous]) AS sha256, unnest([previous, versions.sha256]) AS other
        FROM ({tables["_lineages"]}) AS versions WHERE may_be_same""")


FIRST_STEP = STEPS["files"].replace("CREATE ", "CREATE OR REPLACE TEMP ")
"""The view's step that takes each file by itself, over the temporary tables `_stored` and `_lines`."""

WHOLE_VIEW = f"""CREATE VIEW _stored AS FROM review.results; CREATE TABLE _lines AS FROM review.lines;
CREATE VIEW _given_parties AS FROM review.parties; {work_sql()}"""
"""The current view of the snapshot, with the decisions since."""

TAKE_BOOKS = """CREATE OR REPLACE TEMP TABLE changed AS
    SELECT new.* REPLACE (coalesce(new.doubts, old.doubts) AS doubts)
    FROM compared AS new LEFT JOIN review.books AS old USING (sha256, first_page, last_page)
    EXCEPT FROM review.books;
DELETE FROM review.new_books
WHERE (sha256, first_page, last_page) IN (SELECT sha256, first_page, last_page FROM changed);
INSERT INTO review.new_books FROM changed;
SELECT sha256 FROM changed"""
"""A row that is confirmed or rejected keeps the doubts that it had, so that an undo brings them back at once."""

VERSIONS = """WITH RECURSIVE versions(sha256) AS (
    SELECT ?::VARCHAR UNION SELECT other FROM versions JOIN review.links USING (sha256)) FROM versions ORDER BY ALL"""

SHOWN = f"""CREATE OR REPLACE TEMP TABLE shown AS
SELECT *, {_STATE} AS state FROM (
    SELECT own.sha256, own.first_page, own.last_page, own.document, is_split, is_part, reviewer, copies, decided,
        stored.extracted_at AS read_at,
        _as_decided(fields, if(known IS NULL, patches, list_prepend(known, patches)), is_split) AS fields,
        coalesce(CASE WHEN NOT is_split THEN rivals END, MAP {{}}) AS rivals, view, duplicate_of,
        coalesce(remembered, MAP {{}}) AS remembered, coalesce(doubts.related, []) AS related,
        map_concat(stored.review_notes, own.file_notes, doubts.notes) AS review_notes,
        _own_reasons(stored.review_reasons, is_split, has_sure_cuts, is_new_content, own.file_notes) AS own_reasons,
        CASE WHEN confirmed_at IS NOT NULL THEN []
            WHEN doubts.file_notes = own.file_notes AND doubts.has_sure_cuts = own.has_sure_cuts THEN doubts.reasons
            ELSE own_reasons END AS review_reasons
    FROM _counted AS own JOIN _stored AS stored USING (stored_id)
    LEFT JOIN own_books AS books ON books.sha256 = own.sha256
        AND books.first_page = own.first_page AND books.last_page = own.last_page)"""
"""The rows of the contents that the view's first step has been run on."""

READINGS = """SELECT ranges.first_page, ranges.last_page, fields
FROM _ranges AS ranges JOIN _stored USING (sha256, stored_id) WHERE sha256 = $sha256 AND NOT is_split
UNION ALL SELECT first_page, last_page, arg_max(fields, (is_revision, extracted_at)) FROM _stored
ANTI JOIN (FROM _ranges WHERE NOT is_split) USING (sha256, first_page, last_page) WHERE sha256 = $sha256 GROUP BY ALL"""
"""What the model read for each range of pages: the reading in force, or else the latest."""


def queue_sql(readings: str, fields: Sequence[Field]) -> str:
    """A short row for each row of `readings`, and for each rejected one, so that it can be found again."""
    single = {field.name for field in fields if field.group is None}
    values = {column: f"fields.{name}.value" if name in single else "NULL" for column, name in SUMMARY.items()}
    summary = ", ".join(f"{value}::VARCHAR AS {column}" for column, value in values.items())
    corrected = ", ".join(f"arg_max(cells ->> '$.{name}.value', decided_at) AS {c}" for c, name in SUMMARY.items())
    last_known = ", ".join(f"coalesce(said.{c}, if(is_split, NULL, extracted.{c})) AS {c}" for c in SUMMARY)
    lowest = ", ".join(map(_lowest_confidence, fields)) or "NULL::DOUBLE"
    other_doubts = "list_filter(review_reasons, lambda reason: NOT starts_with(reason, 'low_confidence'))"
    return f"""WITH extracted AS NOT MATERIALIZED (
            SELECT stored_id, document, {summary},
                least(coalesce(least({lowest}), 0), CASE WHEN len({other_doubts}) > 0 THEN {_DOUBT} END) AS certainty
            FROM _stored
        ), said AS (
            SELECT sha256, first_page, last_page, {corrected}, max(reason) FILTER (source IS NULL) AS rejected_as
            FROM decisions SEMI JOIN (FROM decisions WHERE action = 'reject') USING (sha256) GROUP BY ALL
        ), shown_rows AS NOT MATERIALIZED (
            SELECT sha256, first_page, last_page, document, is_part, review_reasons, {summary},
                {_STATE} AS state
            FROM {readings}
        ), rejected AS (
            FROM _ranges ANTI JOIN shown_rows USING (sha256, first_page, last_page)
            ANTI JOIN (FROM _lineages WHERE is_replaced) USING (sha256)
        )
        SELECT shown_rows.*, certainty
        FROM shown_rows JOIN _ranges USING (sha256, first_page, last_page) JOIN extracted USING (stored_id)
        UNION ALL BY NAME
        SELECT sha256, first_page, last_page, is_part, document, certainty, rejected_as, {last_known},
            'rejected' AS state
        FROM rejected LEFT JOIN said USING (sha256, first_page, last_page) JOIN extracted USING (stored_id)"""


def _lowest_confidence(field: Field) -> str:
    if field.group is None:
        return f"fields.{quoted(field.name)}.confidence"
    return f"list_min(list_transform(fields.{quoted(field.group)}, lambda item: item.{quoted(field.name)}.confidence))"
