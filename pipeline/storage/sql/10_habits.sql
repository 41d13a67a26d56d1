-- What a vendor's confirmed documents show of its habits. What a decision holds goes before what a confirmation only
-- let stand.

CREATE TABLE _habits AS
WITH date_orders AS (
    SELECT vendor_id, min(list_min(orders)) AS date_order, min(confirmed_at) AS order_since,
        arg_min(document, (confirmed_at, document)) AS order_teacher
    FROM (FROM _lessons WHERE len(orders) > 0
        QUALIFY is_date_decided = max(is_date_decided) OVER (PARTITION BY vendor_id))
    GROUP BY vendor_id HAVING date_order = max(list_max(orders))
), currencies AS (
    SELECT vendor_id, list_sort(list(taught)) AS taught_currencies FROM (
        SELECT vendor_id, {'code': currency, 'marks': list_sort(list_distinct(list(currency_text))),
            'since': min(confirmed_at), 'teacher': arg_min(document, (confirmed_at, document))} AS taught
        FROM (FROM _lessons WHERE currency IS NOT NULL
            QUALIFY is_currency_decided = max(is_currency_decided) OVER (PARTITION BY vendor_id))
        GROUP BY vendor_id, currency)
    GROUP BY vendor_id
), others AS (
    SELECT vendor_id, arg_min(document, (confirmed_at, document)) AS habit_teacher,
        bool_and(lacks_number) AS lacks_number, bool_and(lacks_tax) AS lacks_tax, count(currency) = 0 AS lacks_currency,
        bool_and(type = 'receipt') AS gives_receipts, bool_or(reads_as_ours) AS reads_as_ours,
        list_distinct(list(odd_tax_id)) AS odd_tax_ids
    FROM _lessons GROUP BY ALL
)
FROM others LEFT JOIN date_orders USING (vendor_id) LEFT JOIN currencies USING (vendor_id);

-- What reviewers have given as the currency of each vendor's documents that print none.
CREATE TABLE _given_currencies AS
SELECT vendor_id, currency, min({'since': confirmed_at, 'teacher': document}) AS lesson
FROM _lessons WHERE gives_currency GROUP BY ALL;

-- That of any vendor's such documents, once reviewers have given 20 vendors' the same and no other.
CREATE TABLE _home_currency AS
SELECT min(currency) AS code, min(lesson).teacher AS teacher FROM _given_currencies
HAVING count(DISTINCT vendor_id) >= 20 AND min(currency) = max(currency) AND count(currency) = count(*);
