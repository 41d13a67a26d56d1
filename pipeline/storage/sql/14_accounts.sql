-- An IBAN that is new for its vendor.
--
-- A vendor's accounts are the listed and the confirmed ones. Where none is listed, so is that of its earliest invoice,
-- unless that came over a day after the first, or after a confirmation: anyone can print an early date.

CREATE TABLE _payable AS
SELECT sha256, vendor_id, iban, extracted_at, confirmed_at, date, number_key, may_hold_more, _reference(own) AS other
FROM _settled AS own WHERE vendor_id IS NOT NULL AND iban IS NOT NULL AND NOT is_other;

CREATE TABLE _trusted AS
SELECT vendor_id, least(min(extracted_at) + INTERVAL 1 DAY, min(confirmed_at)) AS until FROM _payable GROUP BY ALL;

-- Those that the documents give, each with the row that has it.
CREATE TABLE _shown_accounts AS
SELECT vendor_id, true AS is_confirmed, iban, arg_min(other, (confirmed_at, other)) AS other
FROM _payable WHERE confirmed_at IS NOT NULL GROUP BY ALL
UNION ALL
SELECT vendor_id, false, unnest(arg_min({'iban': iban, 'other': other}, (date, len(number_key), number_key, other)))
FROM _payable JOIN _trusted USING (vendor_id) WHERE extracted_at <= until AND NOT may_hold_more GROUP BY vendor_id;

CREATE TABLE _accounts AS
SELECT vendor_id, iban, other FROM _shown_accounts
WHERE is_confirmed OR vendor_id NOT IN (SELECT vendor_id FROM _listed WHERE len(ibans) > 0)
UNION ALL SELECT vendor_id, unnest(ibans), NULL FROM _listed;

-- The one that a note names.
CREATE TABLE _usual_accounts AS
SELECT vendor_id, unnest(min({'usual_iban': iban, 'other': other})) FROM _accounts GROUP BY vendor_id;

CREATE VIEW _unknown_ibans AS
SELECT id, vendor_id, iban FROM _settled ANTI JOIN _accounts USING (vendor_id, iban) WHERE iban IS NOT NULL;

CREATE TABLE _new_ibans AS
SELECT id, other, format('{} is new for this vendor, whose account is {} {}.', iban, usual_iban,
    coalesce('on ' || other.document, 'in the vendor list')) AS note
FROM _unknown_ibans JOIN _usual_accounts USING (vendor_id);
