-- An IBAN that is new for its vendor.
--
-- A vendor's accounts are the listed and the confirmed ones. Where none is listed, so is that of its earliest invoice,
-- unless that came over a day after the first, or after a confirmation: anyone can print an early date.

CREATE TABLE _new_ibans AS
WITH payable AS (
    FROM _settled WHERE iban IS NOT NULL AND NOT is_other
), trusted AS (
    SELECT vendor_id, least(min(extracted_at) + INTERVAL 1 DAY, min(confirmed_at)) AS until
    FROM payable ANTI JOIN (FROM _listed WHERE len(ibans) > 0) USING (vendor_id) GROUP BY ALL
), accounts AS MATERIALIZED (
    SELECT vendor_id, unnest(ibans) AS iban, NULL AS id FROM _listed
    UNION ALL SELECT vendor_id, iban, min(id) FROM payable WHERE is_confirmed GROUP BY ALL
    UNION ALL SELECT vendor_id, unnest(arg_min({'iban': iban, 'id': id}, (date, len(number_key), number_key, id)))
    FROM payable JOIN trusted USING (vendor_id) WHERE extracted_at <= until AND NOT may_hold_more GROUP BY vendor_id
), known AS (
    SELECT vendor_id, account.iban AS known_iban, CASE WHEN other.id IS NOT NULL THEN _reference(other) END AS other
    FROM (SELECT vendor_id, min({'iban': iban, 'id': id}) AS account FROM accounts GROUP BY ALL)
    LEFT JOIN (SELECT id, document, sha256, first_page, last_page FROM _settled) AS other ON other.id = account.id
)
SELECT id, other, format('{} is new for this vendor, whose account is {} {}.', iban, known_iban,
    coalesce('on ' || other.document, 'in the vendor list')) AS note
FROM payable ANTI JOIN accounts USING (vendor_id, iban) JOIN known USING (vendor_id);
