-- Which senders are a vendor whose name a reviewer has confirmed.

-- What each confirmed row says of its vendor. Its marks do not count if the model took the vendor for the customer.
CREATE TABLE _teachers AS
SELECT sha256, own.stem, own.form, tax_id, own.name, document, is_decided, confirmed_at,
    CASE WHEN read.stem <> own.stem THEN read.stem END AS misread_as,
    CASE WHEN customer.stem IS DISTINCT FROM own.stem THEN marks END AS marks
FROM (FROM _facts WHERE confirmed_at IS NOT NULL) JOIN _senders AS own USING (sender)
LEFT JOIN _names AS read ON read.name = as_read.name
LEFT JOIN _names AS customer ON customer.name = as_read.customer
WHERE own.stem IS NOT NULL;

-- A reviewer's latest spelling counts, or the earliest if no decision holds the name. Its first document taught it.
CREATE TABLE _known_vendors AS
WITH spellings AS (
    SELECT stem, form, name, list(DISTINCT tax_id) AS tax_ids, arg_min(document, (confirmed_at, document)) AS teacher,
        (bool_or(is_decided), max(epoch_us(confirmed_at) * if(is_decided, 1, -1)), name) AS rank
    FROM _teachers GROUP BY stem, form, name
)
SELECT stem, form, list_sort(list_distinct(flatten(list(tax_ids)))) AS tax_ids, arg_max(name, rank) AS name,
    arg_max(teacher, rank) AS teacher
FROM spellings GROUP BY ALL;

-- Beside its marks, `n` is a vendor's name, and `m` is what the model took for it.
CREATE TABLE _known_marks AS
FROM (
    SELECT DISTINCT stem, form, unnest(list_concat(marks, ['n' || stem, 'm' || misread_as])) AS mark
    FROM (SELECT DISTINCT stem, form, marks, misread_as FROM _teachers))
ANTI JOIN _idle_marks USING (mark) WHERE mark IS NOT NULL QUALIFY count(*) OVER (PARTITION BY mark) <= 8;

-- The marks by which a sender may be known. `r` is a rival that is a vendor's name.
CREATE VIEW _signs AS
SELECT *, mark[1] AS kind FROM (SELECT sender, unnest(marks || ['n' || stem, 'm' || stem]) AS mark FROM _senders)
UNION ALL
SELECT sender, 'n' || stem, 'r' FROM (SELECT sender, unnest(rivals) AS name FROM _senders) JOIN _names USING (name);

CREATE TABLE _sightings AS
SELECT sender, stem, form, list(DISTINCT kind) AS kinds FROM _signs JOIN _known_marks USING (mark) GROUP BY ALL;

CREATE VIEW _customer_stems AS SELECT DISTINCT stem FROM _names SEMI JOIN _customers ON customer = name;

INSERT INTO _recognised BY NAME
WITH evidence AS MATERIALIZED (
    SELECT sender, known.*, is_scanned, is_unsure OR is_company AS is_open, own.stem IS NULL AS is_missing,
        is_company OR customers.stem IS NOT NULL AS is_customer,
        'n' IN kinds AND _forms_agree(own.form, known.form) AS is_same,
        own.stem = known.stem AND own.form <> known.form AND levenshtein(own.form, known.form) > 1 AS is_other_form,
        len(list_intersect(kinds, ['t', 'i', 'a'])) AS shared, list_has_any(kinds, ['t', 'i']) AS has_number,
        'm' IN kinds AS was_corrected, 'r' IN kinds AS is_rival,
        _is_misread(own.stem, known.stem) AS is_misread, _are_alike(own.stem, known.stem) AS is_alike,
        CASE WHEN is_same OR is_alike OR shared = 0 THEN NULL WHEN is_rival THEN true
            ELSE contains(_folded(_words(letterhead)), known.stem) END AS is_printed,
        't' NOT IN kinds AND _clashes_with_all(own.tax_id, tax_ids) AS clashes,
        jaro_winkler_similarity(coalesce(own.stem, ''), known.stem) AS similarity, own.form = known.form AS has_form
    FROM _sightings JOIN _known_vendors AS known USING (stem, form) JOIN _senders AS own USING (sender)
    LEFT JOIN _customer_stems AS customers ON customers.stem = own.stem
    WHERE NOT is_decided
)
-- A name that a page shows plainly is only ever respelled, unless a reviewer has corrected that very name.
SELECT sender, name, stem, form, teacher
FROM evidence
WHERE NOT clashes AND (is_same
    OR (shared > 0 AND is_misread AND is_scanned AND NOT is_other_form)
    OR (shared > 0 AND is_open AND (is_alike OR is_printed))
    OR (has_number AND is_open AND (is_missing OR shared > 1) AND NOT is_customer)
    OR (was_corrected AND NOT is_customer AND (shared > 0 OR (is_alike AND (is_open OR is_scanned))))
    OR (is_open AND is_rival AND is_alike))
QUALIFY count(*) OVER (PARTITION BY sender ORDER BY is_same DESC, shared DESC, has_form DESC, similarity DESC) = 1;
