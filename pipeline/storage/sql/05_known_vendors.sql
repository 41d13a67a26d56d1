-- Which senders are a vendor whose name a reviewer has confirmed.

INSERT INTO _recognised BY NAME
WITH teachers AS MATERIALIZED ( -- A reviewer's latest spelling counts, or the earliest if no decision holds the name.
    SELECT sender, own.stem, own.form, tax_id, own.name, document,
        (is_decided, epoch(confirmed_at) * if(is_decided, 1, -1), id) AS rank,
        CASE WHEN read.stem <> own.stem THEN read.stem END AS misread_as,
        coalesce(customer.stem = own.stem, false) AS was_swapped
    FROM (FROM _facts WHERE confirmed_at IS NOT NULL) JOIN _senders AS own USING (sender)
    LEFT JOIN _names AS read ON read.name = as_read.name
    LEFT JOIN _names AS customer ON customer.name = as_read.customer
    WHERE own.stem IS NOT NULL
), known AS (
    SELECT stem, form, list_distinct(list(tax_id)) AS tax_ids, arg_max(name, rank) AS name,
        arg_max(document, rank) AS teacher
    FROM teachers GROUP BY ALL
), known_marks AS ( -- Beside its marks, `n` is a vendor's name, and `m` is what the model took for it.
    FROM (
        SELECT stem, form, mark FROM teachers JOIN _marks USING (sender) WHERE NOT was_swapped
        UNION SELECT stem, form, unnest(['n' || stem, 'm' || misread_as]) FROM teachers)
    WHERE mark IS NOT NULL QUALIFY count(*) OVER (PARTITION BY mark) <= 8
), sightings AS ( -- The kinds of mark that a sender has in common with a vendor. `r` is a rival that is its name.
    SELECT sender, stem, form, list(DISTINCT kind) AS kinds
    FROM (
        SELECT sender, mark, mark[1] AS kind FROM _marks
        UNION ALL SELECT sender, unnest(['n' || stem, 'm' || stem]), unnest(['n', 'm']) FROM _senders
        UNION ALL SELECT sender, 'n' || stem, 'r'
        FROM (SELECT sender, unnest(rivals) AS name FROM _senders) JOIN _names USING (name)
    ) JOIN known_marks USING (mark)
    GROUP BY ALL
), customers AS (
    SELECT DISTINCT stem FROM _names SEMI JOIN _facts ON customer = name
), evidence AS MATERIALIZED (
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
    FROM sightings JOIN known USING (stem, form) JOIN _senders AS own USING (sender)
    LEFT JOIN customers ON customers.stem = own.stem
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
