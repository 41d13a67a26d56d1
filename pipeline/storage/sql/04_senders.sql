-- What the documents show of their vendors, in the form in which it is compared.

CREATE TABLE _shown AS
SELECT * EXCLUDE (shows), unnest(shows) FROM (
    SELECT sender, any_value(shows) AS shows, count(*) AS documents, min(date) AS first_date FROM _facts GROUP BY ALL);

CREATE TABLE _customers AS
SELECT customer, customer_tax_id FROM _facts UNION SELECT customer, customer_tax_id FROM _others;

CREATE TABLE _names AS
WITH names AS (
    SELECT unnest([name] || coalesce(rivals, [])) AS name FROM _shown
    UNION SELECT customer FROM _customers
    UNION SELECT unnest([as_read.name, as_read.customer]) FROM _facts WHERE confirmed_at IS NOT NULL
    UNION SELECT unnest(company) FROM _parties
    UNION SELECT unnest(names) FROM _listed
)
SELECT name, _folded(own) AS stem, replace(words[len(own) + 1:], ' ', '') AS form, string_split(own, ' ') AS words
FROM (SELECT *, _without_form(words) AS own FROM (SELECT name, _words(name) AS words FROM names))
WHERE words <> '';

-- The user's own name and numbers are left out, and so is an IBAN whose check digits fail. A sender's marks are what
-- tells it apart from its name: `t` and its tax number, `i` and its IBAN, `a` and the figures of its address.
CREATE TABLE _senders AS
WITH company AS (
    SELECT stem, form, _bare(_compact(name)) AS number
    FROM (SELECT unnest(company) AS name FROM _parties) JOIN _names USING (name)
), our_names AS (
    SELECT name FROM _names SEMI JOIN company ON company.stem = _names.stem AND _forms_agree(company.form, _names.form)
), codes AS MATERIALIZED (
    FROM (
        SELECT *, _bare(code) AS number, CASE WHEN _is_iban(code) THEN code END AS iban FROM (
            SELECT printed, _compact(printed) AS code
            FROM (SELECT DISTINCT unnest([tax_id, iban]) AS printed FROM _shown)))
    ANTI JOIN company USING (number) WHERE number IS NOT NULL
)
SELECT shown.* REPLACE (tax.code AS tax_id, account.iban AS iban), tax.number AS tax_number,
    our_names.name IS NOT NULL AND NOT (is_decided OR is_confirmed) AS is_company,
    CASE WHEN NOT is_company THEN stem END AS stem, form,
    ['t' || tax.number, 'i' || account.iban,
        'a' || nullif(regexp_extract(regexp_replace(address, '\D+', '', 'g'), '\d{5,}'), '')] AS marks
FROM _shown AS shown LEFT JOIN _names USING (name) LEFT JOIN our_names USING (name)
LEFT JOIN codes AS tax ON tax.printed = shown.tax_id LEFT JOIN codes AS account ON account.printed = shown.iban;

-- A model takes the customer's tax number for the vendor's now and then, so such a number tells no vendor. It is known
-- by having been read as a customer's, or by standing beside several different names.
CREATE TABLE _idle_marks AS
SELECT 't' || _bare(_compact(customer_tax_id)) AS mark FROM (SELECT DISTINCT customer_tax_id FROM _customers)
UNION SELECT mark FROM (
    SELECT stem, unnest(marks) AS mark FROM _senders WHERE NOT is_unsure
    UNION ALL SELECT read_stem, unnest(marks) FROM _others WHERE NOT is_unsure)
GROUP BY mark HAVING count(DISTINCT stem[:3]) > 3;
