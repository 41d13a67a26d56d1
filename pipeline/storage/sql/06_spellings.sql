-- One id for all the spellings of a vendor. Each joins the commonest one that shares a mark with it and is alike.

CREATE TABLE _named AS
SELECT own.* REPLACE (
        coalesce(known.name, CASE WHEN NOT is_company THEN own.name END) AS name,
        coalesce(known.stem, own.stem) AS stem, coalesce(known.form, own.form) AS form),
    own.name AS read_name, own.stem AS read_stem, teacher,
    coalesce(known.stem, own.stem) || ' ' || coalesce(known.form, own.form) AS spelling
FROM _senders AS own LEFT JOIN _recognised AS known USING (sender);

CREATE TABLE _own_ids AS
WITH RECURSIVE named AS MATERIALIZED (
    SELECT spelling, stem, form, tax_id, marks, documents, first_date FROM _named
    UNION ALL SELECT spelling, stem, form, tax_id, marks, documents, first_date FROM _others
), spellings AS MATERIALIZED (
    SELECT spelling, stem, form, sum(documents) AS uses, (uses, spelling) AS weight, min(first_date) AS first_date,
        arg_max(tax_id, (documents, tax_id)) AS tax_id
    FROM (
        SELECT spelling, stem, form, tax_id, sum(documents) AS documents, min(first_date) AS first_date
        FROM named WHERE spelling IS NOT NULL GROUP BY ALL)
    GROUP BY spelling, stem, form
), marked AS MATERIALIZED (
    SELECT spelling, stem, tax_id, weight, mark, sum(documents) * 2 > uses AS is_usual
    FROM (SELECT spelling, documents, unnest(marks) AS mark FROM named) ANTI JOIN _idle_marks USING (mark)
    JOIN spellings USING (spelling) WHERE mark IS NOT NULL
    GROUP BY spelling, stem, tax_id, weight, mark, uses
), links AS (
    SELECT own.spelling, hub.spelling AS parent, hub.weight
    FROM marked AS own JOIN (FROM marked QUALIFY weight = max(weight) OVER (PARTITION BY mark)) AS hub USING (mark)
    WHERE own.spelling <> hub.spelling
    GROUP BY own.spelling, own.stem, own.tax_id, hub.spelling, hub.stem, hub.tax_id, hub.weight
    HAVING CASE
        WHEN bool_or(mark[1] = 't')
            THEN _are_alike(own.stem, hub.stem) OR count(*) FILTER (own.is_usual AND hub.is_usual) > 1
        WHEN _clash(own.tax_id, hub.tax_id) THEN false
        WHEN bool_or(mark[1] = 'i') THEN _are_alike(own.stem, hub.stem)
        ELSE _is_misread(own.stem, hub.stem) END
    UNION ALL -- A name without a legal form is the one with it, if there is only one.
    SELECT arg_min(spelling, weight), arg_max(spelling, weight), max(weight)
    FROM spellings GROUP BY stem HAVING count(*) = 2 AND min(form) = ''
), parents AS MATERIALIZED (
    SELECT spelling, arg_max(parent, weight) AS parent FROM links GROUP BY ALL
), roots AS (
    SELECT spelling, spelling AS root FROM spellings ANTI JOIN parents USING (spelling)
    UNION ALL SELECT parents.spelling, root FROM parents JOIN roots ON roots.spelling = parent
)
-- It is made from the spelling on the vendor's earliest document, so that later ones leave it as it is.
SELECT spelling, 'auto-' || md5(first(spelling) OVER (PARTITION BY root ORDER BY first_date, spelling))[:10] AS own_id
FROM spellings JOIN roots USING (spelling);
