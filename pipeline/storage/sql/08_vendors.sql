-- Each sender's vendor: its id, its name, and any doubt about it.

CREATE VIEW _identified AS FROM _named LEFT JOIN _own_ids USING (spelling) LEFT JOIN _matches USING (sender);

-- A spelling that the list lacks goes with the vendor's other spellings.
CREATE TABLE _shared_ids AS
SELECT own_id, min(listed_id) AS shared_id
FROM (SELECT own_id, listed_id FROM _identified UNION ALL SELECT own_id, listed_id FROM _others)
GROUP BY own_id HAVING min(listed_id) = max(listed_id);

CREATE TABLE _vendors AS
WITH matched AS (
    SELECT *,
        listed_id IS NOT NULL AND mismatch IS NULL AND NOT is_decided AND list_has_any(kinds, ['t', 'n']) AS is_listed
    FROM _identified LEFT JOIN _shared_ids USING (own_id)
), renamed AS ( -- The list gives the name only where the page's is missing, or is in doubt and is not the list's.
    SELECT * REPLACE (CASE WHEN teacher IS NULL AND is_listed AND NOT list_has_any(kinds, ['n', 'w'])
        AND (name IS NULL OR is_doubted) THEN listed_name ELSE name END AS name)
    FROM matched
)
SELECT sender, coalesce(listed_id, CASE WHEN mismatch IS NULL THEN shared_id END, own_id) AS vendor_id, name, iban,
    mismatch, name IS DISTINCT FROM read_name AS is_renamed,
    CASE WHEN is_renamed OR is_doubted THEN coalesce(teacher, CASE WHEN is_listed THEN 'vendor ' || listed_id END) END
        AS teacher,
    CASE WHEN is_company AND name IS NULL THEN format('{} is your own company, and was read as the vendor.', read_name)
        END AS company_note
FROM renamed;
