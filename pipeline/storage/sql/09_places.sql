-- Where a vendor's number, date, total and tax stand: at which captions its confirmed documents have them.

CREATE TABLE _confirmed AS
SELECT facts.*, vendor_id FROM _facts AS facts JOIN _vendors USING (sender)
WHERE confirmed_at IS NOT NULL AND vendor_id IS NOT NULL;

-- What each of those shows of its vendor's habits. `orders` has those in which alone a confirmed date can be read.
CREATE TABLE _lessons AS
SELECT sha256, vendor_id, document, confirmed_at, type, number IS NULL AS lacks_number, tax IS NULL AS lacks_tax,
    as_read.number <> number OR as_read.date <> date OR as_read.total <> total OR as_read.tax <> tax AS is_corrected,
    as_read.total < 0 AND total > 0 AS is_missigned, 'date' IN decided AS is_date_decided,
    [fits[1] FOR fits IN [
        [each FOR each IN ['DMY', 'MDY', 'YMD'] IF _date_in(pair[1], each) = pair[2]]
        FOR pair IN [(date_text, date), (as_read.date_text, date), (due_text, due_date), (as_read.due_text, due_date)]
    ] IF len(fits) = 1] AS orders,
    currency, as_read.currency_text, 'currency' IN decided AS is_currency_decided,
    has_clues AND currencies IS NULL AND is_currency_decided AS gives_currency,
    'company_as_vendor' IN reasons AS reads_as_ours,
    CASE WHEN 'tax_id_mismatch' IN reasons THEN shows.tax_id END AS odd_tax_id
FROM _confirmed;

INSERT INTO _taught
SELECT vendor_id, min(confirmed_at), bool_or(is_corrected) IS true, bool_or(is_missigned) IS true
FROM _lessons GROUP BY vendor_id;

-- The rows that may learn. A confirmed one takes only what was taught before, which is how its reviewer saw it.
CREATE VIEW _pupils AS
SELECT facts.*, vendor_id, is_corrected, is_missigned, coalesce(confirmed_at, 'infinity') AS seen_at
FROM _facts AS facts JOIN (_vendors JOIN _taught USING (vendor_id)) USING (sender);

-- A field's value as text that can be compared, and the kind of caption that it stands at.
CREATE MACRO _key(field, value) AS CASE field WHEN 'invoice_number' THEN _number_key(value) WHEN 'date' THEN value
    ELSE abs(try_cast(value AS DOUBLE))::VARCHAR END;
CREATE MACRO _kind(field) AS
CASE field WHEN 'invoice_number' THEN 'identifier' WHEN 'date' THEN 'date' ELSE 'amount' END;
CREATE MACRO _by_field(number, date, total, tax) AS unnest([number, date::VARCHAR, total::VARCHAR, tax::VARCHAR]);
CREATE MACRO _placed_fields() AS unnest(['invoice_number', 'date', 'total', 'tax']);

-- The rows for which places matter: the confirmed, the doubted, and those of a vendor whose values had to be corrected.
-- A place says nothing about the sign, which the model has had wrong for a vendor that `is_missigned`.
CREATE TABLE _placed AS
SELECT id, vendor_id, seen_at, doubted, fixed, number, date, date_text, total, tax, clues.captioned
FROM _stored JOIN (
    FROM _pupils
    WHERE NOT is_split AND NOT (total < 0 IS true AND is_missigned) AND (confirmed_at IS NOT NULL
        OR list_has_any(doubted, ['invoice_number', 'date', 'total', 'tax']) OR is_corrected)
) USING (stored_id);

-- The captions on each confirmed row, and what stands at them: the right value, or the wrong one that the model took.
CREATE TABLE _captions AS
WITH truths AS (
    SELECT id, sha256, vendor_id, document, confirmed_at, field, field IN decided AS is_decided,
        _key(field, truth) AS key, read <> truth AS was_corrected, read
    FROM (
        SELECT *, _placed_fields() AS field, _by_field(number, date, total, tax) AS truth,
            _by_field(as_read.number, as_read.date, as_read.total, as_read.tax) AS read
        FROM _confirmed WHERE NOT is_split)
), captioned AS (
    SELECT id, unnest(captioned, max_depth := 2) FROM _placed WHERE isfinite(seen_at)
), compared AS (
    SELECT truths.*, caption, _key(field, value) AS shown,
        coalesce(key = shown, false) OR CASE WHEN field = 'date'
            THEN key IN [_date_in(text, each)::VARCHAR FOR each IN ['DMY', 'MDY', 'YMD']] END IS true AS is_hit
    FROM captioned JOIN truths USING (id) WHERE starts_with(caption, _kind(field))
)
SELECT sha256, vendor_id, document, confirmed_at, field, caption, is_decided, is_hit,
    was_corrected AND shown = _key(field, read) AS has_misled
FROM compared -- A value that OCR misread says nothing about places.
QUALIFY bool_or(is_hit) OVER (PARTITION BY id, field);

-- A caption is right for a field if confirmed documents have its value there, and hardly ever another one.
CREATE TABLE _places AS
SELECT vendor_id, field, caption,
    bool_or(is_hit) AND count(*) FILTER (is_hit) >= 9 * count(*) FILTER (is_decided AND NOT is_hit) AS is_right,
    min(confirmed_at) AS since, arg_min(document, (confirmed_at, document)) FILTER (is_hit) AS teacher
FROM _captions GROUP BY vendor_id, field, caption HAVING is_right OR (bool_or(has_misled) AND NOT bool_or(is_hit));

-- A doubted value is settled if it stands at a right caption. It gives way to the one value that does if it does not,
-- and so does a sure value that stands where a reviewer has found the model to be misled. OCR must be sure of it.
CREATE TABLE _found AS
WITH captioned AS (
    SELECT id, vendor_id, seen_at, unnest(captioned, max_depth := 2) FROM _placed
), placed AS ( -- Each value that stands at a caption of which something is known.
    SELECT id, field, coalesce(_key(field, value), text) AS key, bool_or(is_right) AS is_right,
        max(legibility) >= 900 AS is_legible,
        arg_max({'text': text, 'value': value, 'page': page, 'teacher': teacher,
            'box': {'x0': x0 / 1000, 'y0': y0 / 1000, 'x1': x1 / 1000, 'y1': y1 / 1000}},
            (is_right, -epoch_us(since), caption, page, y0, x0)) AS place
    FROM captioned JOIN _places USING (vendor_id, caption) WHERE since < seen_at
    GROUP BY id, field, key
), own AS (
    SELECT id, field, _key(field, value) AS key, date_text, field IN doubted AS is_doubted
    FROM (SELECT *, _placed_fields() AS field, _by_field(number, date, total, tax) AS value FROM _placed)
    WHERE field NOT IN fixed
), weighed AS (
    SELECT id, field, is_doubted, bool_or(is_own AND is_right) AS stays, bool_or(is_own AND NOT is_right) AS is_misled,
        count(*) FILTER (is_right AND is_legible) = 1 AND count(*) FILTER (is_right) = 1 AS is_plain,
        arg_max(place, (is_right, is_own)) AS place
    FROM (
        SELECT placed.*, is_doubted,
            coalesce(own.key = placed.key OR (field = 'date' AND contains(date_text, place.text)), false) AS is_own
        FROM placed JOIN own USING (id, field))
    GROUP BY id, field, is_doubted
)
SELECT id, map(list(field), list(place)) AS places, coalesce(list(field) FILTER (NOT stays), []) AS moved
FROM weighed WHERE is_plain AND (is_doubted OR (is_misled AND NOT stays))
GROUP BY id;
