-- Each file by itself: its copies, its versions, its readings, and what reviewers have decided about it.

-- The stored rows that another one repeats, as when a sync tool has copied a result file.
CREATE TABLE _repeats AS
SELECT sha256, stored_id FROM _stored WHERE sha256 IN (SELECT sha256 FROM _stored GROUP BY ALL HAVING count(*) > 1)
WINDOW file AS (PARTITION BY is_revision, source, sha256),
    same AS (PARTITION BY is_revision, source, sha256, first_page, extracted_at ORDER BY stored_id)
QUALIFY row_number() OVER same > 1 OR (NOT is_revision AND extracted_at > min(extracted_at) OVER file);

CREATE VIEW _stored_once AS FROM _stored ANTI JOIN _repeats USING (stored_id);

-- Each extracted file, with all its pages. A file that holds several invoices is cut into a stored row for each.
CREATE TABLE _rows AS
SELECT source, sha256, min(first_page) AS first_page, max(last_page) AS last_page, min(extracted_at) AS extracted_at,
    any_value(document) AS document, arg_min(stored_id, first_page) AS stored_id, count(*) > 1 AS is_cut
FROM _stored_once WHERE NOT is_revision GROUP BY source, sha256;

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

-- For each content, the copy that stands for all, where that file was last seen, and whether any copy counts.
CREATE TABLE _contents AS
WITH rejections AS (
    FROM _in_force WHERE action = 'reject'
), rejected_copies AS (
    SELECT copy.stored_id -- The copy that was meant, and that file wherever its folder has been moved since.
    FROM rejections AS rejection JOIN _rows AS copy USING (sha256)
    LEFT JOIN _rows AS meant ON meant.sha256 = rejection.sha256 AND meant.source = rejection.source
    WHERE copy.source = rejection.source OR (
        copy.document = coalesce(meant.document, rejection.document)
        AND ends_with(rejection.source, '/' || copy.document)
        AND copy.extracted_at > greatest(decided_at, meant.extracted_at))
    UNION SELECT stored_id FROM _rows SEMI JOIN (FROM rejections WHERE source IS NULL)
        USING (sha256, first_page, last_page)
), copies AS (
    SELECT *, stored_id NOT IN (FROM rejected_copies) AS counts,
        sha256 IN (SELECT sha256 FROM _rows GROUP BY ALL HAVING count(*) > 1) AS has_copies
    FROM _rows
)
SELECT * EXCLUDE (has_copies), source AS last_source, counts::BIGINT AS copies FROM copies WHERE NOT has_copies
UNION ALL
SELECT * EXCLUDE (has_copies), last(source) OVER name, count(DISTINCT document) FILTER (counts) OVER content
FROM copies WHERE has_copies
WINDOW content AS (PARTITION BY sha256), name AS (PARTITION BY sha256, document, counts ORDER BY extracted_at, source
    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
QUALIFY row_number() OVER (content ORDER BY counts DESC, extracted_at, source) = 1;

-- Each content of a source that has had several, beside the one before it. A lineage is one document, saved again.
-- They are compared as they were first read, so reading them again changes no lineage.
CREATE TABLE _versions AS
WITH corrections AS (
    SELECT sha256, arg_max(cells ->> '$.invoice_number.value', decided_at) AS corrected_number,
        arg_max(cells ->> '$.date.value', decided_at) AS corrected_date
    FROM _in_force WHERE action = 'correct' GROUP BY ALL
), saved_again AS MATERIALIZED (
    SELECT source, sha256, first_page, last_page, extracted_at, page_hashes, fields
    FROM _stored SEMI JOIN (
        SELECT source, stored_id FROM _stored_once
        WHERE NOT is_revision AND source IN (SELECT source FROM _rows GROUP BY ALL HAVING count(*) > 1)
    ) USING (source, stored_id)
), files AS (
    SELECT source, sha256, max(last_page) AS last_page, min(extracted_at) AS extracted_at,
        flatten(list(page_hashes ORDER BY first_page) FILTER (page_hashes IS NOT NULL)) AS page_hashes,
        arg_min(to_json(fields), first_page) AS reading
    FROM saved_again GROUP BY source, sha256
), contents AS (
    SELECT *, sha256 IN (SELECT sha256 FROM _stored WHERE first_page > 1) AS is_cut,
        (last_page, min(extracted_at) OVER (PARTITION BY sha256), sha256) AS rank, -- No two can replace each other.
        lower(reading ->> '$.vendor_name.value') AS vendor, reading ->> '$.invoice_number.value' AS number,
        reading ->> '$.date.value' AS date, reading ->> '$.total.value' AS total,
        (reading ->> '$.invoice_number.confidence')::DOUBLE >= 0.9 AS is_number_sure
    FROM files LEFT JOIN corrections USING (sha256)
), compared AS (
    SELECT *, coalesce(vendor = before.vendor, true) AND coalesce(date = before.date, true) AS nothing_differs,
        coalesce(corrected_number <> coalesce(before.corrected_number, before.number)
            OR corrected_date <> coalesce(before.corrected_date, before.date), false) AS is_told_apart,
        coalesce(rank > before.rank AND (
            (list_has_all(page_hashes, before.page_hashes) AND list_max(before.page_hashes) <> '')
            OR (number = before.number AND date = before.date AND nothing_differs AND NOT is_told_apart
                AND NOT before.is_cut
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

-- The last of a lineage replaces the others. But a file stays if a reviewer has split it or has decided about some of
-- its pages, and so do those after it.
CREATE TABLE _lineages AS
SELECT *, last(sha256) OVER whole AS latest, last(counts) OVER whole AS latest_counts,
    bool_or(counts AND is_split) OVER (PARTITION BY lineage ORDER BY extracted_at, sha256
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) IS true AS follows,
    follows OR (counts AND is_split) AS stays,
    sha256 <> latest AND latest_counts AND NOT stays AS is_replaced
FROM (
    SELECT *, sha256 IN (SELECT sha256 FROM _contents WHERE counts) AS counts, sha256 IN (
        SELECT sha256 FROM _in_force AS line JOIN _versions AS file USING (sha256)
        WHERE action = 'split' OR (source IS NULL AND (line.first_page > 1 OR line.last_page < file.last_page))
    ) AS is_split
    FROM _versions)
WINDOW whole AS (PARTITION BY lineage ORDER BY extracted_at, sha256
    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING);

-- The stored rows to choose from, for each content that is more than one row read once: those of the copy that stands
-- for all, and those of the content's revisions.
CREATE TABLE _choices AS
SELECT sha256, stored.first_page, stored.last_page, stored.extracted_at AS read_at, is_revision,
    min(stored.stored_id) AS stored_id
FROM _stored_once AS stored JOIN (
    FROM _contents WHERE is_cut OR sha256 IN (
        SELECT sha256 FROM _stored WHERE is_revision UNION ALL SELECT sha256 FROM _in_force WHERE action = 'split'
        UNION ALL SELECT sha256 FROM _lineages WHERE stays)
) AS content USING (sha256)
WHERE if(is_revision, stored.extracted_at > content.extracted_at, stored.source = content.source)
GROUP BY ALL;

-- The model's cuts are those of the latest reading that leaves no decision without its row.
CREATE TABLE _cuts AS
SELECT sha256, first_page, last_page FROM (
    SELECT *, count(decided.sha256) OVER (PARTITION BY sha256, read_at) AS decisions
    FROM _choices LEFT JOIN (
        SELECT DISTINCT sha256, first_page, last_page FROM _in_force WHERE action <> 'split' AND source IS NULL
    ) AS decided USING (sha256, first_page, last_page))
QUALIFY rank() OVER (PARTITION BY sha256 ORDER BY decisions DESC, read_at DESC) = 1;

-- The page ranges that take the place of those: a split's, or the pages added since to a file that stays.
CREATE TABLE _parts AS
SELECT sha256, first_page, last_page, true AS is_decided FROM _in_force WHERE action = 'split'
UNION ALL
SELECT sha256, greatest(first_page, first_new_page), last_page, false
FROM _cuts JOIN (SELECT sha256, min(first_new_page) AS first_new_page FROM _lineages WHERE follows GROUP BY ALL)
    USING (sha256)
ANTI JOIN (FROM _in_force WHERE action = 'split') USING (sha256);

-- Each range of pages that has a row, unless it is rejected or replaced, with the stored row that it is made from.
-- That is the latest one for these pages, but for a confirmed row the latest that its reviewer can have seen. A part
-- for whose pages there is none `is_split`, and has only what reviewers give it.
CREATE TABLE _ranges AS
WITH ranges AS (
    SELECT *, false AS is_decided, true AS is_models FROM _cuts ANTI JOIN _parts USING (sha256)
    UNION ALL SELECT *, false FROM _parts WHERE first_page <= last_page
), confirmations AS (
    SELECT sha256, first_page, last_page, min(coalesce(read_at, decided_at)) AS seen_at
    FROM _in_force WHERE confirmed GROUP BY ALL
), chosen AS (
    SELECT sha256, first_page, last_page, is_decided, coalesce(
        arg_max(stored_id, read_at) FILTER ((NOT is_revision OR read_at <= coalesce(seen_at, 'infinity'))
            AND (is_models OR is_decided OR first_page > 1)),
        arg_min(stored_id, read_at) FILTER (is_models)) AS read_id
    FROM ranges LEFT JOIN _choices USING (sha256, first_page, last_page)
    LEFT JOIN confirmations USING (sha256, first_page, last_page)
    GROUP BY sha256, first_page, last_page, is_decided
)
SELECT sha256, chosen.first_page, chosen.last_page, coalesce(read_id, stored_id) AS stored_id,
    read_id IS NULL AS is_split, chosen.first_page > file.first_page OR chosen.last_page < file.last_page AS is_part,
    is_decided AS has_sure_cuts
FROM chosen JOIN _contents AS file USING (sha256)
UNION ALL
SELECT sha256, first_page, last_page, stored_id, false, false, false FROM _contents ANTI JOIN _choices USING (sha256);

-- The decisions in force that are about one of those ranges.
CREATE VIEW _applied AS FROM _in_force SEMI JOIN _ranges USING (sha256, first_page, last_page);

-- What reviewers say about each row. A correction passes to a later version in which the model reads the same. A split
-- is no review of a row that it leaves as it was.
CREATE TABLE _reviews AS
WITH inherited AS (
    SELECT new.sha256, first_page, pages.last_page, decided_at, line.id,
        json_group_object(cell.key, cell.value) AS cells
    FROM _lineages AS old
    JOIN _lineages AS new ON new.lineage = old.lineage AND new.sha256 = old.latest AND NOT new.stays
    JOIN _applied AS line ON line.sha256 = old.sha256
    JOIN (SELECT sha256, last_page FROM _ranges WHERE first_page = 1) AS pages ON pages.sha256 = new.sha256,
        json_each(line.cells) AS cell
    WHERE old.is_replaced AND json_extract(old.reading -> cell.key, '$..text')
        IS NOT DISTINCT FROM json_extract(new.reading -> cell.key, '$..text')
    GROUP BY ALL
), own AS (
    SELECT line.* FROM _in_force AS line JOIN _ranges USING (sha256, first_page, last_page)
    WHERE action = 'correct' OR (action = 'split' AND (is_split OR confirmed OR cells::VARCHAR <> '{}'))
)
SELECT sha256, first_page, last_page, list(cells ORDER BY reviewer IS NOT NULL, decided_at, id) AS patches,
    arg_max(reviewer, (decided_at, id)) AS reviewer,
    max(decided_at) FILTER (reviewer IS NOT NULL) AS reviewed_at, max(decided_at) FILTER (confirmed) AS confirmed_at,
    list_distinct(flatten(list(json_keys(cells)))) AS decided
FROM (FROM own UNION ALL BY NAME FROM inherited)
GROUP BY ALL;

-- The rows that count. Their names and their place in time are the file's, whichever reading they have.
CREATE TABLE _counted AS
WITH in_doubt AS ( -- Nothing is dropped on a guess, and no replaced row comes back unnoticed.
    SELECT sha256, max(later) AS later FROM (
        SELECT previous AS sha256, extracted_at AS later FROM _lineages WHERE may_be_same AND NOT is_same AND counts
        UNION ALL
        SELECT sha256, max(extracted_at) OVER (PARTITION BY lineage) FROM _lineages
        QUALIFY has_hashes AND NOT latest_counts)
    GROUP BY ALL
), revised AS ( -- What only the first reading knows.
    SELECT sha256, 'new_content_under_old_name' IN review_reasons AS is_new_content
    FROM _stored SEMI JOIN (FROM _contents SEMI JOIN (FROM _choices WHERE is_revision) USING (sha256)) USING (stored_id)
)
SELECT md5_number(sha256 || first_page) AS id, _ranges.*, last_source, document, extracted_at, copies,
    coalesce(is_new_content, false) AS is_new_content, patches, reviewer, reviewed_at, confirmed_at,
    coalesce(decided, []) AS decided,
    CASE
        WHEN is_split THEN MAP {'split':
            format('Pages {}-{} are a part of their file, and are not confirmed.', first_page, last_page)}
        WHEN later IS NOT NULL THEN MAP {'saved_again':
            format('The file was saved again, and what was read on {} may be the same invoice.', later::DATE)}
        ELSE MAP {} END AS file_notes
FROM _ranges
JOIN (SELECT sha256, last_source, document, extracted_at, copies FROM _contents WHERE counts) USING (sha256)
ANTI JOIN (FROM _lineages WHERE is_replaced) USING (sha256)
LEFT JOIN in_doubt USING (sha256) LEFT JOIN revised USING (sha256)
LEFT JOIN _reviews USING (sha256, first_page, last_page)
ANTI JOIN (FROM _in_force WHERE action = 'reject' AND source IS NULL) USING (sha256, first_page, last_page);

-- The reasons for review that a counted row has by itself.
CREATE MACRO _own_reasons(stored, is_split, has_sure_cuts, is_new_content, file_notes) AS list_concat(
    CASE WHEN is_split THEN [] WHEN has_sure_cuts THEN [each FOR each IN stored IF each <> 'unsure_cut'] ELSE stored END,
    CASE WHEN is_new_content AND NOT is_split AND 'new_content_under_old_name' NOT IN stored
        THEN ['new_content_under_old_name'] END,
    map_keys(file_notes));

-- Decisions are laid over the model's values, oldest first. Amounts are quoted to keep every digit.
-- They are parsed as a list of one, whose type can be named even if no model had fields.
CREATE MACRO _as_decided(fields, patches, is_split) AS
CASE WHEN patches IS NULL AND NOT is_split THEN fields ELSE from_json(json_array(
    list_reduce(coalesce(patches, []), lambda so_far, patch: json_merge_patch(so_far, patch),
        if(is_split, '{}', regexp_replace(to_json(fields), '"value":(-?[0-9][^,}]*)', '"value":"\1"', 'g'))::JSON
    )), to_json(typeof([fields])))[1] END;
