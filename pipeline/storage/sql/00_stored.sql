-- The current view of a DEST is made by the files of this folder, in the order of their names. What starts with an
-- underscore is a step on the way.
--
-- The files of a DEST. tcpn itself takes the same three tables from its snapshot.

-- The contents that `tcpn forget` has begun to erase. read_text accepts a folder with no files yet.
CREATE TABLE _erasing AS
SELECT unnest(from_json(content -> 'contents', '["VARCHAR"]')) AS sha256 FROM read_text('DEST/erasures/*.pending');

CREATE VIEW _stored AS
SELECT *, md5_number(filename || '/' || file_row_number) AS stored_id,
    regexp_extract(filename, '.*(documents|revisions)[/\\]', 1) = 'revisions' AS is_revision
FROM read_parquet(['DEST/documents/**/*.parquet', 'DEST/revisions/**/*.parquet'],
    union_by_name = true, hive_partitioning = false, allow_empty = true)
WHERE sha256 NOT IN (FROM _erasing)
UNION ALL BY NAME -- The columns that files of earlier releases lack.
SELECT NULL::VARCHAR[] AS page_hashes, NULL::MAP(VARCHAR, VARCHAR) AS review_notes,
    NULL::MAP(VARCHAR, STRUCT(text VARCHAR, value VARCHAR, origin VARCHAR, confidence DOUBLE, page INTEGER,
        box STRUCT(x0 DOUBLE, y0 DOUBLE, x1 DOUBLE, y1 DOUBLE))[]) AS rivals,
    NULL::STRUCT(is_scanned BOOLEAN, letterhead VARCHAR, date_orders VARCHAR[], currencies VARCHAR[],
        captioned STRUCT(caption VARCHAR, text VARCHAR, value VARCHAR, page INTEGER,
            x0 SMALLINT, y0 SMALLINT, x1 SMALLINT, y1 SMALLINT, legibility SMALLINT)[]) AS clues
WHERE false;

CREATE TABLE _lines AS
FROM (
    SELECT unnest(from_json(line, '{
        "id": "VARCHAR", "action": "VARCHAR", "sha256": "VARCHAR", "document": "VARCHAR", "pages": "INTEGER[]",
        "reviewer": "VARCHAR", "decided_at": "TIMESTAMPTZ", "confirmed": "BOOLEAN", "cells": "JSON",
        "reason": "VARCHAR", "source": "VARCHAR", "undoes": "VARCHAR", "parts": "INTEGER", "read_at": "TIMESTAMPTZ"}'))
    FROM (
        SELECT unnest(string_split(if(contains(content, '{'), content, error(filename || ' is empty')), chr(10)))
            AS line
        FROM read_text('DEST/labels/**/*.jsonl'))
    WHERE contains(line, '{'))
ANTI JOIN _erasing USING (sha256);

-- What `--company` and `--vendors` last gave.
CREATE TABLE _given_parties AS SELECT content FROM read_text('DEST/parties/*.json') ORDER BY filename DESC LIMIT 1;
