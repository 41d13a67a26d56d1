-- What a vendor's confirmed documents show of its habits. What a decision holds goes before what a confirmation only
-- let stand.

CREATE TABLE _habits AS
WITH dates AS ( -- The orders in which each confirmed date can be read from its text.
    SELECT vendor_id, confirmed_at, document, 'date' IN decided AS is_decided,
        [each FOR each IN ['DMY', 'MDY', 'YMD'] IF _date_in(text, each) = day] AS orders
    FROM (
        SELECT *, unnest([date_text, as_read.date_text, due_text, as_read.due_text]) AS text,
            unnest([date, date, due_date, due_date]) AS day
        FROM _lessons)
), date_orders AS (
    SELECT vendor_id, min(orders[1]) AS date_order, min(confirmed_at) AS order_since,
        arg_min(document, confirmed_at) AS order_teacher
    FROM (FROM dates WHERE len(orders) = 1 QUALIFY is_decided = max(is_decided) OVER (PARTITION BY vendor_id))
    GROUP BY vendor_id HAVING min(orders) = max(orders)
), currencies AS (
    SELECT vendor_id, list(taught) AS taught_currencies FROM (
        SELECT vendor_id, {'code': currency, 'marks': list_distinct(list(as_read.currency_text)),
            'since': min(confirmed_at), 'teacher': arg_min(document, confirmed_at)} AS taught
        FROM (FROM _lessons WHERE currency IS NOT NULL
            QUALIFY ('currency' IN decided) = max('currency' IN decided) OVER (PARTITION BY vendor_id))
        GROUP BY vendor_id, currency)
    GROUP BY vendor_id
), others AS (
    SELECT vendor_id, arg_min(document, confirmed_at) AS habit_teacher, count(number) = 0 AS lacks_number,
        count(tax) = 0 AS lacks_tax, count(currency) = 0 AS lacks_currency,
        bool_and(type = 'receipt') AS gives_receipts, bool_or('company_as_vendor' IN reasons) AS reads_as_ours,
        list(DISTINCT shows.tax_id) FILTER ('tax_id_mismatch' IN reasons) AS odd_tax_ids
    FROM _lessons GROUP BY ALL
)
FROM others LEFT JOIN date_orders USING (vendor_id) LEFT JOIN currencies USING (vendor_id);

-- The currency of any vendor's documents that print none, once reviewers have given 20 vendors' the same and no other.
CREATE TABLE _home_currency AS
SELECT min(currency) AS code, arg_min(document, confirmed_at) AS teacher
FROM _lessons WHERE has_clues AND currencies IS NULL AND 'currency' IN decided
HAVING count(DISTINCT vendor_id) >= 20 AND min(currency) = max(currency) AND count(currency) = count(*);
