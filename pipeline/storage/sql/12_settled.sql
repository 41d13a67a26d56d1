-- Each row with its vendor, with what it has learned, and with the reasons for review that are left.

CREATE TABLE _settled AS
WITH learned AS (
    SELECT id, sender, sha256, first_page, last_page, document, extracted_at, confirmed_at, copies, type, is_scanned,
        decided, vendor_id, iban, len(reasons) = 0 AS was_clear, confirmed_at IS NOT NULL AS is_confirmed,
        mismatch IS NOT NULL OR company_note IS NOT NULL AS has_vendor_doubt,
        coalesce(changes['invoice_number'].value, number) AS number,
        coalesce(changes['date'].value::DATE, date) AS date,
        coalesce(changes['total'].value::DECIMAL(38, 6), total) AS total,
        coalesce(changes['currency'].value, currency) AS currency,
        CASE WHEN is_confirmed OR was_clear THEN [] ELSE [reason FOR reason IN reasons IF reason NOT IN list_concat(
            settles, if(teacher IS NULL, [], ['missing:vendor_name', 'low_confidence:vendor_name']))] END AS reasons,
        CASE WHEN is_confirmed OR 'invoice_number' IN decided OR 'missing:invoice_number' IN settles THEN 1
            WHEN 'invoice_number' IN doubted THEN least(number_confidence, 0.5)
            ELSE number_confidence END AS number_confidence
    FROM _facts JOIN _vendors USING (sender) LEFT JOIN _learned USING (id)
)
SELECT *, _number_key(number) AS number_key,
    list_has_any(reasons, ['several_documents', 'split', 'unsure_cut']) AS may_hold_more,
    -- A document leaves the books only if its type is beyond doubt.
    coalesce(type IN ('quote', 'pro forma', 'order', 'delivery note', 'statement', 'reminder')
        AND ('document_type' IN decided OR NOT (may_hold_more OR 'low_confidence:document_type' IN reasons)),
        false) AS is_other
FROM learned;

CREATE MACRO _reference(row) AS
{'document': row.document, 'sha256': row.sha256, 'first_page': row.first_page, 'last_page': row.last_page};
