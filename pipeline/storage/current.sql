CREATE VIEW documents AS
FROM read_parquet('DEST/documents/**/*.parquet', union_by_name = true, hive_partitioning = false);

-- The decisions that stand. read_text, unlike read_json, accepts a folder with no files yet.
CREATE VIEW decisions AS
WITH lines AS (
    SELECT unnest(from_json(line, '{
        "id": "VARCHAR", "action": "VARCHAR", "sha256": "VARCHAR", "document": "VARCHAR", "pages": "INTEGER[]",
        "reviewer": "VARCHAR", "decided_at": "TIMESTAMPTZ", "confirmed": "BOOLEAN", "cells": "JSON",
        "reason": "VARCHAR", "source": "VARCHAR", "undoes": "VARCHAR"}'))
    FROM read_text('DEST/labels/**/*.jsonl'), unnest(string_split(content, chr(10))) AS _(line)
    WHERE trim(line) <> ''
)
SELECT * EXCLUDE (pages, undoes), pages[1] AS first_page, pages[2] AS last_page
FROM lines ANTI JOIN lines AS undo ON undo.undoes = lines.id
WHERE action <> 'undo';

CREATE VIEW invoices AS
WITH rejections AS (
    FROM decisions WHERE action = 'reject'
), first_copies AS (
    SELECT sha256, first_page, last_page, arg_min(source, (extracted_at, source)) AS source,
        count(DISTINCT source) AS copies
    FROM documents
    ANTI JOIN rejections USING (sha256, source)
    ANTI JOIN (FROM rejections WHERE source IS NULL) USING (sha256, first_page, last_page)
    GROUP BY ALL
), latest_splits AS (
    FROM decisions WHERE action = 'split'
    QUALIFY rank() OVER (PARTITION BY sha256 ORDER BY decided_at DESC, id DESC) = 1
), parts AS (
    SELECT whole.* REPLACE (
            coalesce(part.first_page, whole.first_page) AS first_page,
            coalesce(part.last_page, whole.last_page) AS last_page),
        part.id IS NOT NULL AS is_split
    FROM (FROM documents JOIN first_copies USING (sha256, first_page, last_page, source)) AS whole
    LEFT JOIN latest_splits AS part ON part.sha256 = whole.sha256
), reviews AS (
    SELECT sha256, first_page, last_page, list(cells ORDER BY decided_at, id) AS patches,
        bool_or(confirmed) AS confirmed, arg_max(reviewer, (decided_at, id)) AS reviewer,
        max(decided_at) AS reviewed_at
    FROM (FROM decisions WHERE action = 'correct' UNION ALL FROM latest_splits)
    GROUP BY ALL
)
SELECT parts.* REPLACE (
        CASE WHEN confirmed THEN false ELSE needs_review OR is_split END AS needs_review,
        CASE WHEN confirmed THEN [] WHEN is_split THEN ['split'] ELSE review_reasons END AS review_reasons,
        CASE WHEN NOT is_split THEN pairs END AS pairs,
        -- Decisions are laid over the model's values, oldest first. Amounts are quoted to keep every digit.
        -- They are parsed as a list of one, whose type can be named even if no model had fields.
        CASE WHEN patches IS NULL THEN fields ELSE from_json(json_array(
            list_reduce(patches, lambda so_far, patch: json_merge_patch(so_far, patch), CASE WHEN is_split THEN '{}'
                ELSE regexp_replace(to_json(fields), '"value":(-?[0-9][^,]*)', '"value":"\1"', 'g') END::JSON)),
            to_json(typeof([fields])))[1] END AS fields),
    reviewer, reviewed_at
FROM parts
LEFT JOIN reviews USING (sha256, first_page, last_page)
ANTI JOIN (FROM rejections WHERE source IS NULL) USING (sha256, first_page, last_page);
