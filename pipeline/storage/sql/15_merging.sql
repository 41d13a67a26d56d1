-- Each row as the views show it.

-- All that other documents say about each row: the view that it belongs in, its vendor, and what is changed or doubted.
CREATE TABLE _books AS
SELECT id, sha256, first_page, last_page, own.vendor_id, is_confirmed,
    CASE WHEN is_other THEN 'other_documents' WHEN kept IS NOT NULL THEN 'duplicates' ELSE 'invoices' END AS view,
    duplicate_of, coalesce(more_copies, 0) AS more_copies, view = 'invoices' AND NOT is_confirmed AS is_open,
    CASE WHEN is_open AND coalesce(company_note, mismatch, near.note, account.note) IS NOT NULL THEN map_from_entries(
        list_filter([('company_as_vendor', company_note), ('vendor_mismatch', mismatch),
            ('possible_duplicate', near.note), ('new_iban', account.note)],
            lambda entry: entry[2] IS NOT NULL)) END AS notes,
    CASE WHEN NOT is_open THEN [] WHEN notes IS NULL THEN reasons
        ELSE reasons || [reason FOR reason IN map_keys(notes) IF reason NOT IN reasons] END AS reasons,
    CASE WHEN notes IS NULL THEN [] ELSE list_concat(
        [struct_insert(each, reason := 'possible_duplicate') FOR each IN others],
        [struct_insert(each, reason := 'new_iban') FOR each IN [other] IF each IS NOT NULL]) END AS related,
    map_from_entries(CASE WHEN teacher IS NULL THEN coalesce(remembered, [])
        ELSE list_append(remembered, {'key': 'vendor_name', 'value': teacher}) END) AS remembered,
    CASE WHEN is_renamed THEN map_concat(changes, MAP {'vendor_name': cast_to_type({'value': name}, changes['date'])})
        ELSE changes END AS changes
FROM _settled AS own JOIN _vendors USING (sender) LEFT JOIN _learned USING (id)
LEFT JOIN _duplicates USING (id) LEFT JOIN _near_misses AS near USING (id) LEFT JOIN _new_ibans AS account USING (id)
LEFT JOIN (SELECT kept AS id, sum(copies)::BIGINT AS more_copies FROM _duplicates GROUP BY ALL) USING (id);

-- A value from memory. It has the text and the box of the place that it was found at, or else of the model's value.
-- Its confidence is the share of such values that `benchmarks/clerk.py` finds right.
CREATE TYPE _cell AS STRUCT(text VARCHAR, value VARCHAR, origin VARCHAR, confidence DOUBLE, page INTEGER,
    box STRUCT(x0 DOUBLE, y0 DOUBLE, x1 DOUBLE, y1 DOUBLE));
CREATE MACRO _known(own, change) AS CASE WHEN change IS NULL THEN own WHEN change['value'] IS NOT NULL THEN {
    'text': coalesce(change['text'], own['text'], change['value']), 'value': change['value'], 'origin': 'known',
    'confidence': 0.94, 'page': coalesce(change['page'], own['page']), 'box': coalesce(change['box'], own['box'])} END;

-- The changed values of the rows that have any.
CREATE TABLE _changed AS
SELECT id, {
    'vendor_name': _known(own.vendor_name, changes['vendor_name']),
    'invoice_number': _known(own.invoice_number, changes['invoice_number']),
    'date': _known(own.date, changes['date']), 'due_date': _known(own.due_date, changes['due_date']),
    'currency': _known(own.currency, changes['currency']),
    'total': _known(own.total, changes['total']), 'tax': _known(own.tax, changes['tax'])} AS known
FROM (
    SELECT id, changes, _as_decided(read, patches, is_split) AS own FROM (
        SELECT id, changes, patches, is_split, try_cast(_as_struct(fields) AS STRUCT(_ BOOLEAN, vendor_name _cell,
            invoice_number _cell, date _cell, due_date _cell, currency _cell, total _cell, tax _cell)) AS read
        FROM _stored JOIN (_counted JOIN (FROM _books WHERE changes IS NOT NULL) USING (id)) USING (stored_id)));

-- Every row that counts, whichever view it is in, with all that is known of it.
CREATE VIEW _merged AS
WITH decided AS (
    SELECT stored.* EXCLUDE (is_revision, page_hashes, clues) REPLACE (
            last_source AS source, counted.document AS document, books.first_page AS first_page,
            books.last_page AS last_page, counted.extracted_at AS extracted_at,
            len(reasons) > 0 AS needs_review, reasons AS review_reasons,
            _as_decided(fields, patches, is_split) AS fields,
            CASE WHEN NOT is_split THEN pairs END AS pairs,
            CASE WHEN len(reasons) = 0 THEN MAP {} ELSE map_from_entries([
                entry FOR entry IN map_entries(map_concat(review_notes, file_notes, notes)) IF entry.key IN reasons
            ]) END AS review_notes,
            coalesce(CASE WHEN NOT is_split THEN rivals END, MAP {}) AS rivals),
        copies + more_copies AS copies, is_split, reviewer, reviewed_at, vendor_id, remembered, related, is_part,
        CASE WHEN is_revision THEN stored.extracted_at END AS revised_at, duplicate_of, view, decided, is_confirmed,
        notes, file_notes, has_sure_cuts, changes, known,
        patches IS NOT NULL OR is_split OR changes IS NOT NULL AS is_patched
    FROM _stored AS stored
    JOIN (_counted AS counted JOIN _books AS books USING (id) LEFT JOIN _changed USING (id)) USING (stored_id)
)
SELECT * REPLACE (CASE WHEN known IS NULL THEN fields ELSE cast_to_type([struct_update(_as_struct(fields),
    vendor_name := known.vendor_name, invoice_number := known.invoice_number, date := known.date,
    due_date := known.due_date, currency := known.currency, total := known.total, tax := known.tax
)], [fields])[1] END AS fields)
FROM decided;

CREATE VIEW _readings AS
SELECT * EXCLUDE (stored_id, notes, file_notes, has_sure_cuts, changes, known, is_patched) FROM _merged;

-- A vendor's name is the list's, or else its commonest spelling.
CREATE TABLE vendors AS
WITH spellings AS (
    SELECT vendor_id, name, sum(documents) AS uses FROM (
        SELECT vendor_id, _vendors.name, documents FROM _vendors JOIN _senders USING (sender)
        UNION ALL SELECT vendor_id, name, documents FROM _others)
    WHERE vendor_id IS NOT NULL GROUP BY ALL
)
SELECT vendor_id, coalesce(any_value(names[1]), arg_min(name, (-uses, name))) AS vendor,
    any_value(names) IS NOT NULL AS is_listed, list_sort(list_distinct(list(name))) AS spellings
FROM spellings LEFT JOIN _listed USING (vendor_id) GROUP BY vendor_id;
