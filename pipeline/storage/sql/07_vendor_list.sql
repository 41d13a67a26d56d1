-- Which senders are in the vendor list. A tax number counts for most, then a whole name, an IBAN, and a name that the
-- list cuts short.

-- `t` is a tax number, `i` an IBAN, `n` a name, and `w` a name's first word.
CREATE TABLE _listed_marks AS
SELECT vendor_id, form, words,
    unnest(['n' || stem, CASE WHEN len(words) > 1 OR len(stem) >= 10 THEN 'w' || words[1] END]) AS mark
FROM (SELECT vendor_id, unnest(names) AS name FROM _listed) JOIN _names USING (name)
UNION ALL BY NAME
SELECT vendor_id, unnest(['t' || _bare(code) FOR code IN tax_ids] || ['i' || code FOR code IN ibans]) AS mark
FROM _listed;

CREATE VIEW _own_marks AS
SELECT sender, tax_id, own.form, words,
    unnest(['t' || tax_number, 'i' || iban, 'n' || own.stem, 'w' || words[1]]) AS mark
FROM _named AS own LEFT JOIN _names USING (name);

INSERT INTO _matches BY NAME
WITH hits AS (
    SELECT sender, vendor_id, tax_id, list(DISTINCT mark[1]) AS kinds,
        8 * ('t' IN kinds)::INT + 2 * ('i' IN kinds)::INT + if('n' IN kinds, 3, ('w' IN kinds)::INT) AS score
    FROM _own_marks AS own JOIN _listed_marks AS listed USING (mark)
    WHERE mark[1] IN ('t', 'i') OR (_forms_agree(own.form, listed.form) AND (mark[1] = 'n'
        OR list_bool_and([coalesce(starts_with(own.words[place], word), false) FOR word, place IN listed.words])))
    GROUP BY sender, vendor_id, tax_id
), best_two AS (
    SELECT sender, tax_id, two[1] AS best, two[2] AS next FROM (
        SELECT sender, tax_id, max({
            'score': score, 'id': vendor_id, 'kinds': kinds, 'name': names[1],
            'title': vendor_id || coalesce(' (' || nullif(names[1], vendor_id) || ')', ''),
            'other_tax_id': CASE WHEN 't' NOT IN kinds AND _clashes_with_all(tax_id, tax_ids) THEN tax_ids[1] END
        }, 2) AS two
        FROM hits JOIN _listed USING (vendor_id) GROUP BY sender, tax_id)
)
SELECT sender, best.name AS listed_name, best.kinds AS kinds,
    CASE WHEN best.other_tax_id IS NULL AND best.score > coalesce(next.score, 0) THEN best.id END AS listed_id,
    CASE
        WHEN best.other_tax_id IS NOT NULL THEN CASE WHEN best.kinds <> ['w'] THEN
            format('It reads as vendor {}, whose tax number is {} and not {}.',
                best.title, best.other_tax_id, tax_id) END
        WHEN listed_id IS NULL OR NOT list_has_all(best.kinds || ['w'], next.kinds) THEN
            format('Its name, tax number and IBAN fit vendor {} and also vendor {}.', best.title, next.title)
    END AS mismatch
FROM best_two;
