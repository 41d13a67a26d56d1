"""The SQL by which the page follows the current view.

What other documents say about a row, such as a remembered vendor or a duplicate, is kept in the table `books`. It takes
a while to work out, so it may be some decisions behind. A row's own decisions are always laid over it.
"""

from collections.abc import Mapping

from pipeline.storage.queue_rows import STATE
from pipeline.storage.view_sql import STEPS, deferred

_BOOKS = """SELECT sha256, first_page, last_page, view, remembered, duplicate_of,
    to_json(map_from_entries([(name, to_json(known) -> name) FOR name IN map_keys(changes)])) AS known,
    CASE WHEN NOT is_confirmed THEN {'reasons': review_reasons, 'notes': notes, 'related': related,
        'file_notes': file_notes, 'has_sure_cuts': has_sure_cuts} END AS doubts
FROM states"""


def books_sql(states: str) -> str:
    return f"WITH states AS ({states}) {_BOOKS}"


def start_sql(tables: Mapping[str, str]) -> str:
    """The database `review`, over the snapshot's tables. Only what changes after the start is stored in it."""
    return deferred(f"""ATTACH ':memory:' AS review;
    CREATE VIEW review.results AS {tables["_stored"]};
    CREATE VIEW review.lines AS {tables["_lines"]};
    CREATE VIEW review.old_books AS {books_sql(tables["_states"])};
    CREATE TABLE review.new_books AS FROM review.old_books LIMIT 0;
    CREATE VIEW review.books AS
        FROM review.old_books ANTI JOIN review.new_books USING (sha256, first_page, last_page)
        UNION ALL FROM review.new_books;
    CREATE TABLE review.links AS
        SELECT unnest([sha256, previous]) AS sha256, unnest([previous, versions.sha256]) AS other
        FROM ({tables["_lineages"]}) AS versions WHERE may_be_same""")


FIRST_STEP = STEPS["files"].replace("CREATE ", "CREATE OR REPLACE TEMP ")
"""The view's step that takes each file by itself, over the temporary tables `_stored` and `_lines`."""

TAKE_BOOKS = """CREATE OR REPLACE TEMP TABLE before AS FROM review.books WHERE sha256 IN (SELECT sha256 FROM compared);
CREATE OR REPLACE TEMP TABLE changed AS
    SELECT new.* REPLACE (coalesce(new.doubts, old.doubts) AS doubts)
    FROM compared AS new LEFT JOIN before AS old USING (sha256, first_page, last_page)
    EXCEPT FROM before;
DELETE FROM review.new_books
WHERE (sha256, first_page, last_page) IN (SELECT sha256, first_page, last_page FROM changed);
INSERT INTO review.new_books FROM changed;
SELECT sha256 FROM changed"""
"""A row that is confirmed or rejected keeps the doubts that it had, so that an undo brings them back at once."""

VERSIONS = """WITH RECURSIVE versions(sha256) AS (
    SELECT ?::VARCHAR UNION SELECT other FROM versions JOIN review.links USING (sha256)) FROM versions ORDER BY ALL"""

SHOWN = f"""CREATE OR REPLACE TEMP TABLE shown AS
SELECT *, {STATE} AS state FROM (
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
