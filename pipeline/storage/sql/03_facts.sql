-- Each row in short, with its own decisions applied. The later steps compare these.

-- The fields by which rows are compared. Each is null where a DEST has no such field, or one of another type.
CREATE MACRO _as_struct(fields) AS struct_update(if(true, fields, NULL::STRUCT(_ BOOLEAN)), _ := true);
CREATE MACRO _compared(fields) AS try_cast(_as_struct(fields) AS STRUCT(_ BOOLEAN,
    document_type STRUCT(value VARCHAR), vendor_name STRUCT(value VARCHAR, confidence DOUBLE),
    vendor_address STRUCT(value VARCHAR), vendor_tax_id STRUCT(value VARCHAR), iban STRUCT(value VARCHAR),
    customer_name STRUCT(value VARCHAR), customer_tax_id STRUCT(value VARCHAR),
    invoice_number STRUCT(value VARCHAR, confidence DOUBLE, origin VARCHAR),
    currency STRUCT(text VARCHAR, value VARCHAR, origin VARCHAR),
    date STRUCT(text VARCHAR, value DATE, origin VARCHAR), due_date STRUCT(text VARCHAR, value DATE, origin VARCHAR),
    subtotal STRUCT(value DECIMAL(38, 6)), tax STRUCT(value DECIMAL(38, 6), origin VARCHAR),
    total STRUCT(value DECIMAL(38, 6), origin VARCHAR)));

CREATE MACRO _if_exact(field, origin) AS CASE WHEN origin IN ('xml', 'code') THEN [field] END;

CREATE TABLE _facts AS
WITH decided AS (
    SELECT counted.*, rivals, clues.is_scanned, clues.letterhead, clues.date_orders,
        clues.currencies, _compared(fields) AS read, _as_decided(read, patches, is_split) AS now,
        _own_reasons(review_reasons, is_split, has_sure_cuts, is_new_content, file_notes) AS reasons
    FROM _stored JOIN _counted AS counted USING (stored_id)
)
SELECT id, stored_id, sha256, first_page, last_page, document, extracted_at, copies, is_split, confirmed_at, decided,
    reasons, [split_part(reason, ':', 2) FOR reason IN reasons IF contains(reason, ':')] AS doubted,
    now.document_type.value AS type, now.invoice_number.value AS number,
    now.invoice_number.confidence AS number_confidence, now.currency.value AS currency,
    now.currency.text AS currency_text, now.currency.origin AS currency_origin, now.date.value AS date,
    now.date.text AS date_text, now.due_date.value AS due_date, now.due_date.text AS due_text,
    now.subtotal.value AS subtotal, now.tax.value AS tax, now.total.value AS total,
    now.customer_name.value AS customer, now.customer_tax_id.value AS customer_tax_id,
    coalesce(is_scanned, true) AS is_scanned, date_orders, currencies, date_orders IS NOT NULL AS has_clues,

    -- The fields that nothing remembered may change: a reviewer's, an e-invoice's and a payment code's.
    list_concat(decided, _if_exact('invoice_number', now.invoice_number.origin), _if_exact('date', now.date.origin),
        _if_exact('due_date', now.due_date.origin), _if_exact('currency', now.currency.origin),
        _if_exact('tax', now.tax.origin), _if_exact('total', now.total.origin)) AS fixed,

    -- All that it shows of its vendor. Rows that show the same have one sender, which is worked out once.
    coalesce(now.vendor_name.confidence < 0.9 OR 'vendor_name' IN doubted, true) AS is_name_unsure,
    {'name': now.vendor_name.value, 'tax_id': now.vendor_tax_id.value, 'iban': now.iban.value,
        'address': now.vendor_address.value, 'is_unsure': is_name_unsure, 'is_doubted': 'vendor_name' IN doubted,
        'is_scanned': coalesce(is_scanned, true), 'is_decided': 'vendor_name' IN decided,
        'is_confirmed': confirmed_at IS NOT NULL,
        'letterhead': CASE WHEN is_name_unsure AND NOT is_split THEN letterhead END,
        'rivals': CASE WHEN is_name_unsure AND NOT is_split THEN [each.value FOR each IN rivals['vendor_name']] END
    } AS shows, hash(shows) AS sender,

    -- What the model read on a confirmed row, to tell what its reviewer changed.
    CASE WHEN confirmed_at IS NOT NULL AND NOT is_split THEN {
        'name': read.vendor_name.value, 'customer': read.customer_name.value, 'number': read.invoice_number.value,
        'currency_text': read.currency.text, 'date': read.date.value, 'date_text': read.date.text,
        'due_text': read.due_date.text, 'total': read.total.value, 'tax': read.tax.value} END AS as_read
FROM decided;

CREATE TABLE _parties AS
SELECT unnest(from_json(content, '{"company": "VARCHAR[]",
    "vendors": [{"id": "VARCHAR", "names": "VARCHAR[]", "tax_ids": "VARCHAR[]", "ibans": "VARCHAR[]"}]}'))
FROM _given_parties;

CREATE TABLE _listed AS
SELECT id AS vendor_id, * EXCLUDE (id) FROM (SELECT unnest(vendors, max_depth := 2) FROM _parties);

-- When tcpn runs these steps on only the documents that a change bears on, this stands for all the other rows: one line
-- for those that agree in these columns. The steps that count rows by vendor add it in.
CREATE TABLE _others (
    documents BIGINT, first_date DATE, customer VARCHAR, customer_tax_id VARCHAR, read_stem VARCHAR, is_unsure BOOLEAN,
    marks VARCHAR[], spelling VARCHAR, stem VARCHAR, form VARCHAR, tax_id VARCHAR, own_id VARCHAR, listed_id VARCHAR,
    vendor_id VARCHAR, name VARCHAR);

-- Later steps fill these four. They can be left out of a DEST that has no confirmed row, or no vendor list.
CREATE TABLE _recognised (sender UBIGINT, name VARCHAR, stem VARCHAR, form VARCHAR, teacher VARCHAR);
CREATE TABLE _matches (sender UBIGINT, listed_id VARCHAR, listed_name VARCHAR, kinds VARCHAR[], mismatch VARCHAR);
CREATE TABLE _taught (vendor_id VARCHAR, first_lesson TIMESTAMPTZ, is_corrected BOOLEAN, is_missigned BOOLEAN);
CREATE TABLE _learned (
    id UHUGEINT,
    settles VARCHAR[], -- The reasons for review that no longer hold.
    remembered STRUCT(key VARCHAR, value VARCHAR)[], -- By field, the document that taught it.
    changes MAP(VARCHAR, STRUCT(text VARCHAR, value VARCHAR, page INTEGER,
        box STRUCT(x0 DOUBLE, y0 DOUBLE, x1 DOUBLE, y1 DOUBLE))));
