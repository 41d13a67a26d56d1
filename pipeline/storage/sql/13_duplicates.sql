-- One invoice in other bytes counts once, and a nearer miss flags both rows.

-- The row that was cleared first stands for all, so that what has been booked stays. A PDF goes before a scan that
-- came with it. Two receipts of one day often have the same total, so a receipt's number has to be surer.
CREATE TABLE _duplicates AS
WITH sure AS (
    SELECT id, vendor_id, number_key, date, total FROM _settled
    WHERE number_confidence >= 0.5 AND NOT (is_other OR may_hold_more)
), repeated AS (
    FROM _settled SEMI JOIN (
        FROM sure JOIN (SELECT * EXCLUDE (id) FROM sure GROUP BY ALL HAVING count(*) > 1)
        USING (vendor_id, number_key, date, total)) USING (id)
), timed AS (
    SELECT *, CASE WHEN len(reasons) > 0 OR (has_vendor_doubt AND NOT is_confirmed) THEN NULL
        WHEN was_clear THEN extracted_at
        ELSE coalesce(confirmed_at, greatest(extracted_at, first_lesson)) END AS cleared_at
    FROM repeated LEFT JOIN _taught USING (vendor_id)
)
SELECT id, copies, first(id) OVER ranked AS kept, first(_reference(timed)) OVER ranked AS duplicate_of
FROM timed
WINDOW same AS (PARTITION BY vendor_id, number_key, date, total),
    ranked AS (same ORDER BY cleared_at + to_minutes(is_scanned::INT) NULLS LAST, is_scanned, extracted_at, id)
QUALIFY id <> kept AND bool_or(number_confidence >= if(type = 'receipt', 0.9, 0.7)) OVER same
    AND min(currency) OVER same IS NOT DISTINCT FROM max(currency) OVER same
    AND min(iban) OVER same IS NOT DISTINCT FROM max(iban) OVER same;

CREATE VIEW _booked AS FROM _settled ANTI JOIN _duplicates USING (id) WHERE NOT is_other;

-- Near misses agree in all but one of vendor, number, date and total, or in an invoice's vendor and number.
CREATE MACRO _likenesses(vendor_id, number_key, type, date, total) AS [
    CASE WHEN vendor_id || number_key IS NOT NULL THEN hash(1, vendor_id, number_key,
        (type = 'credit note' OR total < 0) IS true, CASE WHEN type = 'receipt' THEN date END) END,
    CASE WHEN vendor_id || number_key IS NOT NULL AND total <> 0 THEN hash(2, vendor_id, number_key, total) END,
    CASE WHEN vendor_id IS NOT NULL AND date IS NOT NULL AND total <> 0 THEN hash(3, vendor_id, date, total) END,
    CASE WHEN number_key IS NOT NULL AND date IS NOT NULL AND total <> 0 THEN hash(4, number_key, date, total) END];

CREATE TABLE _near_misses AS
WITH likenesses AS MATERIALIZED (
    FROM (
        SELECT id, unnest(['reissue', 'date', 'number', 'vendor']) AS differs,
            unnest(_likenesses(vendor_id, number_key, type, date, total)) AS likeness
        FROM _booked)
    WHERE likeness IS NOT NULL
), alike AS MATERIALIZED (
    SELECT likeness, differs, id, number_key, number_confidence >= 0.7 IS true AS is_sure, date,
        _reference(own) AS reference,
        format('{} (number {}, {}, {})', document, coalesce(number, 'unknown'), coalesce(date::VARCHAR, 'no date'),
            coalesce(_money(total) || coalesce(' ' || currency, ''), 'no total')) AS title
    FROM likenesses SEMI JOIN (SELECT likeness FROM likenesses GROUP BY ALL HAVING count(*) > 1) USING (likeness)
    JOIN _settled AS own USING (id)
), crowds AS ( -- A few of each, so that the work does not grow with the square of their number.
    SELECT likeness, count(*) AS size, arg_min(alike, (is_sure, id), 4) AS members FROM alike GROUP BY likeness
)
SELECT id, list_sort(list(DISTINCT other.reference))[:3] AS others,
    'It may be the same invoice as ' || array_to_string(list_sort(list(DISTINCT other.title))[:3], ' or ') || '.'
        AS note
FROM (SELECT *, unnest(members) AS other FROM alike JOIN crowds USING (likeness))
WHERE other.id <> id AND CASE differs
    -- Two sure numbers tell invoices apart, unless they are nearly the same and not of one series or file.
    WHEN 'number' THEN NOT (is_sure AND other.is_sure) OR (size <= 4
        AND levenshtein(number_key, other.number_key) <= if(reference.sha256 = other.reference.sha256, 0, 2))
    -- Some vendors start their numbers again each year.
    WHEN 'reissue' THEN size > 4 OR coalesce(abs(date - other.date) < 270, true)
    ELSE true END
GROUP BY id;
