-- The current view of a DEST is made by the files of this folder, in the order of their names. What starts with an
-- underscore is a step on the way.
--
-- Each file by itself: its copies, its versions, and what reviewers have decided about it.

CREATE VIEW _stored AS
FROM read_parquet('DEST/documents/**/*.parquet', union_by_name = true, hive_partitioning = false, filename = true)
UNION ALL BY NAME -- The columns that files of earlier releases lack.
SELECT NULL::VARCHAR[] AS page_hashes, NULL::MAP(VARCHAR, VARCHAR) AS review_notes,
    NULL::MAP(VARCHAR, STRUCT(text VARCHAR, value VARCHAR, origin VARCHAR, confidence DOUBLE, page INTEGER,
        box STRUCT(x0 DOUBLE, y0 DOUBLE, x1 DOUBLE, y1 DOUBLE))[]) AS rivals,
    NULL::STRUCT(is_scanned BOOLEAN, letterhead VARCHAR, date_orders VARCHAR[], currencies VARCHAR[],
        captioned STRUCT(caption VARCHAR, text VARCHAR, value VARCHAR, page INTEGER,
            x0 SMALLINT, y0 SMALLINT, x1 SMALLINT, y1 SMALLINT, legibility SMALLINT)[]) AS clues
WHERE false;

-- Each row once, though a sync tool may have copied its file. `_before` is set to see the view of an earlier time.
CREATE TABLE _rows AS
SELECT source, sha256, first_page, last_page, min(extracted_at) AS extracted_at,
    arg_min(document, (extracted_at, filename)) AS document, arg_min(filename, (extracted_at, filename)) AS filename
FROM _stored WHERE extracted_at < coalesce(getvariable('_before'), 'infinity'::TIMESTAMPTZ) GROUP BY ALL;

CREATE VIEW documents AS
SELECT * EXCLUDE (filename) FROM _stored SEMI JOIN _rows USING (filename, source, sha256, first_page, last_page);

-- read_text, unlike read_json, accepts a folder with no files yet.
CREATE TABLE _lines AS
SELECT unnest(from_json(line, '{
    "id": "VARCHAR", "action": "VARCHAR", "sha256": "VARCHAR", "document": "VARCHAR", "pages": "INTEGER[]",
    "reviewer": "VARCHAR", "decided_at": "TIMESTAMPTZ", "confirmed": "BOOLEAN", "cells": "JSON",
    "reason": "VARCHAR", "source": "VARCHAR", "undoes": "VARCHAR", "parts": "INTEGER"}'))
FROM (
    SELECT unnest(string_split(if(contains(content, '{'), content, error(filename || ' is empty')), chr(10))) AS line
    FROM read_text('DEST/labels/**/*.jsonl'))
WHERE contains(line, '{');

-- The decisions that are not undone, each once.
CREATE VIEW decisions AS
SELECT * EXCLUDE (pages, undoes, parts), pages[1] AS first_page, pages[2] AS last_page
FROM (SELECT DISTINCT ON (sha256, id, pages) * FROM _lines ANTI JOIN _lines AS undo ON undo.undoes = _lines.id)
QUALIFY if(action = 'split' AND count(*) OVER (PARTITION BY sha256, id) < coalesce(parts, 2),
    error('The split ' || id || ' has lost a line'), action <> 'undo');

-- Those that are in force: of a file's splits, only the latest.
CREATE TABLE _in_force AS
FROM decisions
QUALIFY action <> 'split' OR rank() OVER (PARTITION BY sha256, action ORDER BY decided_at DESC, id DESC) = 1;

-- For each content that is not rejected, the copy that stands for all, and where that file was last seen.
CREATE TABLE _contents AS
WITH rejections AS (
    FROM _in_force WHERE action = 'reject'
), rejected_copies AS ( -- The copy that was meant, and that file wherever its folder has been moved since.
    SELECT copy.sha256, copy.source
    FROM rejections AS rejection JOIN _rows AS copy USING (sha256)
    LEFT JOIN _rows AS meant ON meant.sha256 = rejection.sha256 AND meant.source = rejection.source
    WHERE copy.source = rejection.source OR (
        copy.document = coalesce(meant.document, rejection.document)
        AND ends_with(rejection.source, '/' || copy.document)
        AND copy.extracted_at > greatest(decided_at, meant.extracted_at))
), names AS (
    SELECT sha256, first_page, last_page, document, min((extracted_at, source, filename)) AS first_seen,
        arg_max(source, (extracted_at, source)) AS last_source
    FROM _rows
    ANTI JOIN rejected_copies USING (sha256, source)
    ANTI JOIN (FROM rejections WHERE source IS NULL) USING (sha256, first_page, last_page)
    GROUP BY ALL
)
SELECT sha256, first_page, last_page, min(first_seen)[2] AS source, min(first_seen)[3] AS filename,
    arg_min(last_source, first_seen) AS last_source, count(*) AS copies
FROM names GROUP BY sha256, first_page, last_page;

-- Each content of a source that has had several, beside the one before it. A lineage is one document, saved again.
CREATE TABLE _versions AS
WITH corrections AS (
    SELECT sha256, arg_max(cells ->> '$.invoice_number.value', decided_at) AS corrected_number,
        arg_max(cells ->> '$.date.value', decided_at) AS corrected_date
    FROM _in_force WHERE action = 'correct' GROUP BY ALL
), contents AS (
    SELECT corrected_number, corrected_date, source, sha256, last_page, page_hashes, extracted_at,
        to_json(fields) AS reading,
        (last_page, min(extracted_at) OVER (PARTITION BY sha256), sha256) AS rank, -- No two can replace each other.
        lower(reading ->> '$.vendor_name.value') AS vendor, reading ->> '$.invoice_number.value' AS number,
        reading ->> '$.date.value' AS date, reading ->> '$.total.value' AS total,
        (reading ->> '$.invoice_number.confidence')::DOUBLE >= 0.9 AS is_number_sure
    FROM _stored
    SEMI JOIN (FROM _rows QUALIFY count(*) OVER (PARTITION BY source) > 1) USING (filename, source, sha256)
    LEFT JOIN corrections USING (sha256)
), compared AS (
    SELECT *, coalesce(vendor = before.vendor, true) AND coalesce(date = before.date, true) AS nothing_differs,
        coalesce(corrected_number <> coalesce(before.corrected_number, before.number)
            OR corrected_date <> coalesce(before.corrected_date, before.date), false) AS is_told_apart,
        coalesce(rank > before.rank AND (
            (list_has_all(page_hashes, before.page_hashes) AND list_max(before.page_hashes) <> '')
            OR (number = before.number AND date = before.date AND nothing_differs AND NOT is_told_apart
                AND (total = before.total OR (is_number_sure AND before.is_number_sure)))), false) AS is_same
    FROM (SELECT *, lag(contents) OVER (PARTITION BY source ORDER BY extracted_at, sha256) AS before FROM contents)
)
SELECT sha256, extracted_at, last_page, reading, before.sha256 AS previous, is_same,
    is_same OR coalesce(number = before.number AND (nothing_differs OR total = before.total),
        nothing_differs AND (total = before.total OR last_page > before.last_page), false) AS may_be_same,
    (source, count(*) FILTER (NOT is_same) OVER (PARTITION BY source ORDER BY extracted_at, sha256)) AS lineage,
    page_hashes IS NOT NULL AS has_hashes,
    if(before.page_hashes IS NULL, before.last_page + 1, coalesce(
        list_position([page IN before.page_hashes FOR page IN page_hashes], false), last_page + 1)) AS first_new_page
FROM compared;

-- The last of a lineage replaces the others. But a file that a reviewer has split stays, and so do those after it.
CREATE TABLE _lineages AS
SELECT *, last(sha256) OVER whole AS latest, last(counts) OVER whole AS latest_counts,
    bool_or(counts AND is_split) OVER (PARTITION BY lineage ORDER BY extracted_at, sha256) AS stays,
    sha256 <> latest AND latest_counts AND NOT stays AS is_replaced
FROM (
    SELECT *, sha256 IN (SELECT sha256 FROM _contents) AS counts,
        sha256 IN (SELECT sha256 FROM _in_force WHERE action = 'split') AS is_split
    FROM _versions)
WINDOW whole AS (PARTITION BY lineage ORDER BY extracted_at, sha256
    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING);

-- The page ranges that take the place of a whole file: a split's, or the pages added to a split file since.
CREATE TABLE _parts AS
SELECT sha256, first_page, last_page FROM _in_force WHERE action = 'split'
UNION ALL
SELECT sha256, min(first_new_page), last_page FROM _lineages WHERE stays AND NOT is_split GROUP BY ALL;

-- The decisions in force that are about a range of pages that has a row, unless it is rejected or replaced.
CREATE TABLE _applied AS
FROM _in_force SEMI JOIN (
    SELECT sha256, first_page, last_page FROM _rows ANTI JOIN _parts USING (sha256) UNION ALL FROM _parts
) USING (sha256, first_page, last_page);

-- What reviewers say about each row. A correction passes to a later version in which the model reads the same.
CREATE TABLE _reviews AS
WITH inherited AS (
    SELECT new.sha256, first_page, new.last_page, decided_at, line.id,
        json_group_object(cell.key, cell.value) AS cells
    FROM _lineages AS old
    JOIN _lineages AS new ON new.lineage = old.lineage AND new.sha256 = old.latest AND NOT new.stays
    JOIN _applied AS line ON line.sha256 = old.sha256, json_each(line.cells) AS cell
    WHERE old.is_replaced AND json_extract(old.reading -> cell.key, '$..text')
        IS NOT DISTINCT FROM json_extract(new.reading -> cell.key, '$..text')
    GROUP BY ALL
)
SELECT sha256, first_page, last_page, list(cells ORDER BY reviewer IS NOT NULL, decided_at, id) AS patches,
    arg_max(reviewer, (decided_at, id)) AS reviewer,
    max(decided_at) FILTER (reviewer IS NOT NULL) AS reviewed_at, max(decided_at) FILTER (confirmed) AS confirmed_at,
    list_distinct(flatten(list(json_keys(cells)))) AS decided
FROM (FROM _applied WHERE action IN ('correct', 'split') UNION ALL BY NAME FROM inherited)
GROUP BY ALL;

CREATE VIEW _stored_by_id AS
SELECT *, md5_number(concat_ws('/', filename, source, sha256, first_page)) AS stored_id FROM _stored;

-- The rows that count, each with the stored row that it is made from.
CREATE TABLE _counted AS
WITH in_doubt AS ( -- Nothing is dropped on a guess, and no replaced row comes back unnoticed.
    SELECT sha256, max(later) AS later FROM (
        SELECT previous AS sha256, extracted_at AS later FROM _lineages WHERE may_be_same AND NOT is_same AND counts
        UNION ALL
        SELECT sha256, max(extracted_at) OVER (PARTITION BY lineage) FROM _lineages
        QUALIFY has_hashes AND NOT latest_counts)
    GROUP BY ALL
), parts AS (
    SELECT sha256, md5_number(concat_ws('/', filename, source, sha256, whole.first_page)) AS stored_id, last_source,
        copies, later, part.sha256 IS NOT NULL AS is_split, coalesce(part.first_page, whole.first_page) AS first_page,
        coalesce(part.last_page, whole.last_page) AS last_page
    FROM _contents AS whole
    ANTI JOIN (FROM _lineages WHERE is_replaced) USING (sha256)
    LEFT JOIN _parts AS part USING (sha256)
    LEFT JOIN in_doubt USING (sha256)
)
SELECT md5_number(sha256 || first_page) AS id, * EXCLUDE (later, decided), coalesce(decided, []) AS decided,
    CASE
        WHEN is_split THEN MAP {'split':
            format('Pages {}-{} are a part of their file, and are not confirmed.', first_page, last_page)}
        WHEN later IS NOT NULL THEN MAP {'saved_again':
            format('The file was saved again, and what was read on {} may be the same invoice.', later::DATE)}
        ELSE MAP {} END AS file_notes
FROM parts
LEFT JOIN _reviews USING (sha256, first_page, last_page)
ANTI JOIN (FROM _in_force WHERE action = 'reject' AND source IS NULL) USING (sha256, first_page, last_page)
WHERE first_page <= last_page;

-- Decisions are laid over the model's values, oldest first. Amounts are quoted to keep every digit.
-- They are parsed as a list of one, whose type can be named even if no model had fields.
CREATE MACRO _as_decided(fields, patches, is_split) AS
CASE WHEN patches IS NULL AND NOT is_split THEN fields ELSE from_json(json_array(
    list_reduce(coalesce(patches, []), lambda so_far, patch: json_merge_patch(so_far, patch),
        if(is_split, '{}', regexp_replace(to_json(fields), '"value":(-?[0-9][^,}]*)', '"value":"\1"', 'g'))::JSON
    )), to_json(typeof([fields])))[1] END;
