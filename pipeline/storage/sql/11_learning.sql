-- What each row learns from its vendor's places and habits.

-- One thing learned. `value` is null if the model's stays. A date order alone leaves any doubt about which date it is.
CREATE MACRO _lesson(field, teacher, value := NULL, place := NULL, settles := NULL) AS {
    'field': field, 'teacher': teacher, 'value': value::VARCHAR, 'place': place,
    'settles': coalesce(settles, ['ambiguous:' || field, 'missing:' || field, 'low_confidence:' || field])};

INSERT INTO _learned BY NAME
WITH offered AS MATERIALIZED ( -- Of what is taught, what the page leaves open. Rows of release 0.1.0 have no clues.
    SELECT id, reasons, extracted_at, date, due_date, currency, subtotal, total, tax, places, moved, order_teacher,
        habit_teacher, if(type = 'credit note' OR total < 0, -1, 1) AS sign,
        CASE WHEN order_since < seen_at AND (NOT has_clues OR date_order IN date_orders)
            THEN date_order END AS own_order,
        CASE WHEN own_order IS NOT NULL AND 'date' NOT IN fixed AND (has_clues OR date IS NULL)
            THEN _date_in(coalesce(places['date'].text, date_text), own_order) END AS ordered_date,
        CASE WHEN own_order IS NOT NULL AND 'due_date' NOT IN fixed AND (has_clues OR due_date IS NULL)
            THEN _date_in(due_text, own_order) END AS ordered_due_date,
        [each FOR each IN taught_currencies IF each.since < seen_at AND 'currency' NOT IN fixed AND CASE
            WHEN each.code = currency THEN true
            WHEN has_clues THEN coalesce(each.code IN currencies, true)
            ELSE currency_text IS NULL OR currency_origin = 'derived'
                OR (currency IS NULL AND currency_text IN each.marks)
            END] AS open_currencies,
        CASE WHEN len(reasons) > 0 THEN list_intersect(reasons, [
            CASE WHEN lacks_number AND number IS NULL THEN 'missing:invoice_number' END,
            CASE WHEN lacks_tax AND tax IS NULL AND coalesce(subtotal = total, true) THEN 'missing:tax' END,
            CASE WHEN lacks_currency AND currency_text IS NULL AND currencies IS NULL THEN 'missing:currency' END,
            CASE WHEN gives_receipts AND type = 'receipt' AND total > 0 THEN 'low_confidence:document_type' END,
            CASE WHEN shows.tax_id IN odd_tax_ids THEN 'tax_id_mismatch' END,
            CASE WHEN reads_as_ours THEN 'company_as_vendor' END]) END AS as_usual
    FROM _pupils JOIN _habits USING (vendor_id) LEFT JOIN _found USING (id)

), proposed AS MATERIALIZED (
    SELECT *, CASE WHEN len(open_currencies) = 1 THEN open_currencies[1] END AS paid_in,
        if('total' IN moved, sign * abs(try_cast(places['total'].value AS DECIMAL(38, 6))), total) AS new_total,
        if('tax' IN moved, sign * abs(try_cast(places['tax'].value AS DECIMAL(38, 6))), tax) AS new_tax,
        coalesce(ordered_date, if('date' IN moved, try_cast(places['date'].value AS DATE), date)) AS new_date,
        coalesce(ordered_due_date, due_date) AS new_due_date
    FROM offered
    WHERE len(reasons) > 0 OR places IS NOT NULL OR nullif(ordered_date, date) IS NOT NULL
        OR nullif(ordered_due_date, due_date) IS NOT NULL OR nullif(open_currencies[1].code, currency) IS NOT NULL

), checked AS MATERIALIZED ( -- No value is changed to one that would fail a check.
    SELECT *, coalesce(abs(subtotal + new_tax - new_total) <= 0.05, true) AS adds_up,
        coalesce(new_date <= least(new_due_date, extracted_at::DATE + 31), false) AS is_in_time,
        subtotal + new_tax = new_total AND list_has_any(moved, ['total', 'tax']) AS mends_sum
    FROM proposed

), lessons AS (
    SELECT id, reasons, mends_sum, unnest(list_concat(
        [_lesson(field, places[field].teacher, place := places[field], value := CASE
            WHEN field = 'date' THEN nullif(new_date, date)::VARCHAR WHEN field NOT IN moved THEN NULL
            WHEN field = 'total' THEN new_total::VARCHAR WHEN field = 'tax' THEN new_tax::VARCHAR
            ELSE places[field].value END)
        FOR field IN map_keys(places) IF CASE WHEN field = 'date' THEN is_in_time
            ELSE field NOT IN moved OR (places[field].value IS NOT NULL AND (adds_up OR field = 'invoice_number')) END],
        [_lesson(CASE reason WHEN 'tax_id_mismatch' THEN 'vendor_tax_id' WHEN 'company_as_vendor' THEN 'customer_name'
            ELSE split_part(reason, ':', 2) END, habit_teacher, settles := [reason]) FOR reason IN as_usual],
        [_lesson('currency', paid_in.teacher, nullif(paid_in.code, currency)),
            _lesson('date', order_teacher, settles := ['ambiguous:date'],
                value := CASE WHEN is_in_time AND places['date'] IS NULL THEN nullif(ordered_date, date) END),
            _lesson('due_date', order_teacher, settles := ['ambiguous:due_date'],
                value := CASE WHEN is_in_time THEN nullif(ordered_due_date, due_date) END)])) AS lesson
    FROM checked
    UNION ALL
    SELECT id, reasons, false, _lesson('currency', home.teacher, code)
    FROM _facts JOIN _vendors USING (sender) ANTI JOIN _habits USING (vendor_id), _home_currency AS home
    WHERE has_clues AND currencies IS NULL AND currency_text IS NULL AND total IS NOT NULL AND 'currency' NOT IN fixed
        AND confirmed_at IS NULL

), taken AS (
    FROM (SELECT id, reasons, mends_sum, unnest(lesson) FROM lessons)
    WHERE teacher IS NOT NULL AND (value IS NOT NULL OR list_has_any(reasons, [
        each FOR each IN settles IF NOT starts_with(each, 'ambiguous:')]))
    QUALIFY row_number() OVER (PARTITION BY id, field ORDER BY value NULLS LAST, teacher) = 1
)
SELECT id, list_sort(list({'key': field, 'value': teacher})) AS remembered,
    flatten(list(list_concat(settles, CASE WHEN mends_sum THEN ['sum_mismatch'] END,
        CASE WHEN field LIKE '%date' AND value IS NOT NULL THEN ['due_before_date', 'future_date'] END))) AS settles,
    map_from_entries(list_sort(list((field, {'text': place.text, 'value': value, 'page': place.page, 'box': place.box}))
        FILTER (value IS NOT NULL))) AS changes
FROM taken GROUP BY id;
