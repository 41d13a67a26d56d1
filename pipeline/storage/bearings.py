"""How documents bear on each other, so that the view's steps can be run on only those that a change concerns.

The contents that are worked on are in the table `memory.scope`. There are three ways in which the others matter:

- A *link* joins rows that a step compares directly: the versions of a file, and invoices that are alike. The scope
  takes in all that is linked to it.
- A *finding* is an entry of a table that a step makes from many rows, such as a vendor's habits. Each row is kept with
  the keys of the findings that it looks up, whether or not they exist. If one changes, the row joins the scope.
- What each row gives to those tables is kept too, and is added in for the rows outside the scope.

A step that compares rows in a new way needs an entry here. `tests/query/test_updates.py` fails without one.
"""

from pipeline.storage.layers import Layers
from pipeline.storage.view_inputs import ROW_BITS

LINKS = [f"link_{number}" for number in range(1, 6)]

FINDINGS = """CREATE TABLE findings AS
SELECT hash('mark', mark) AS key, hash(stem, form, name, teacher) AS digest
    FROM _known_marks JOIN _known_vendors USING (stem, form)
UNION ALL SELECT hash('tax ids', stem, form), hash(tax_ids) FROM _known_vendors
UNION ALL SELECT hash('customer', stem), 0 FROM _customer_stems
UNION ALL SELECT hash('spelling', spelling), hash(own_id) FROM _own_ids
UNION ALL SELECT hash('listed', mark), hash(vendor_id, form, words, names[1], tax_ids)
    FROM _listed_marks JOIN _listed USING (vendor_id) WHERE mark IS NOT NULL
UNION ALL SELECT hash('own id', own_id), hash(shared_id) FROM _shared_ids
UNION ALL SELECT hash('vendor', vendor_id), hash(taught) FROM _taught AS taught
UNION ALL SELECT hash('vendor', vendor_id), hash(habits) FROM (SELECT * EXCLUDE (odd_tax_ids) FROM _habits) AS habits
UNION ALL SELECT hash('odd tax id', vendor_id, unnest(odd_tax_ids)), 0 FROM _habits
UNION ALL SELECT hash('place', vendor_id, caption), hash(place) FROM _places AS place
UNION ALL SELECT hash('home currency'), hash(home) FROM _home_currency AS home
UNION ALL SELECT hash('account', vendor_id, iban), 0 FROM _accounts
UNION ALL SELECT hash('usual account', vendor_id), hash(usual) FROM _usual_accounts AS usual"""

LINKED = f"""CREATE VIEW linked AS
SELECT id, {", ".join(f"links[{number}] AS {name}" for number, name in enumerate(LINKS, 1))} FROM (
    SELECT id, list_append(_likenesses(vendor_id, number_key, type, date, total),
        CASE WHEN total = 0 THEN hash(5, vendor_id, number_key, date) END) AS links -- Such rows can be duplicates too.
    FROM _settled WHERE NOT is_other)"""

PROFILES = """CREATE TABLE profiled AS
SELECT sender, customer, customer_tax_id, md5_number_lower(to_json(traits)) AS profile, traits FROM (
    SELECT sender, customer, customer_tax_id, struct_pack(customer, customer_tax_id, read_stem, is_unsure, marks,
        spelling, stem, form, tax_id, own_id, listed_id, vendor_id, name := _vendors.name) AS traits
    FROM (SELECT DISTINCT sender, customer, customer_tax_id FROM _facts)
    JOIN _identified USING (sender) JOIN _vendors USING (sender))"""
"""A profile is what a row gives to `_others`. Most rows of a vendor have the same."""

_BEARINGS = """WITH by_sender AS (
    SELECT sender, list(key) AS keys FROM (
        SELECT sender, hash('mark', mark) AS key FROM _signs WHERE mark IS NOT NULL
        UNION ALL SELECT sender, hash('tax ids', seen.stem, seen.form)
            FROM _sightings AS seen JOIN _senders USING (sender) WHERE tax_id IS NOT NULL AND 't' NOT IN kinds
        UNION ALL SELECT sender, unnest([hash('customer', read_stem), hash('spelling', spelling),
            hash('own id', own_id)]) FROM _identified
        UNION ALL SELECT sender, hash('listed', mark) FROM _own_marks WHERE mark IS NOT NULL)
    GROUP BY sender
), by_place AS (
    SELECT id, [hash('place', vendor_id, each.caption) FOR each IN captioned] AS keys FROM _placed
)
SELECT sha256, profile, date, linked.* EXCLUDE (id), list_concat(by_sender.keys, by_place.keys,
    [hash('vendor', vendor_id)],
    CASE WHEN 'tax_id_mismatch' IN reasons THEN [hash('odd tax id', vendor_id, shows.tax_id)] END,
    CASE WHEN currencies IS NULL AND currency_text IS NULL THEN [hash('home currency')] END,
    CASE WHEN iban IS NOT NULL THEN [hash('account', vendor_id, iban)] END,
    CASE WHEN id IN (SELECT id FROM _unknown_ibans) THEN [hash('usual account', vendor_id)] END) AS keys
FROM _facts AS facts JOIN _vendors USING (sender) JOIN by_sender USING (sender)
LEFT JOIN by_place USING (id) LEFT JOIN linked USING (id)
JOIN profiled ON profiled.sender = facts.sender AND profiled.customer IS NOT DISTINCT FROM facts.customer
    AND profiled.customer_tax_id IS NOT DISTINCT FROM facts.customer_tax_id"""

_GIVEN = ("_teachers", "_lessons", "_captions", "_payable")
_LESSONS_OF_VENDORS = ("_taught", "_places", "_habits", "_given_currencies")
_ACCOUNTS_OF_VENDORS = ("_trusted", "_shown_accounts")

ORIGINS = f"SELECT hash(sha256) AS content, stored_id >> {ROW_BITS} AS pack, hash(source) AS source FROM ({{}})"
STAMPS = "SELECT hash(sha256) AS content, hash(stamp) AS stamp FROM ({})"
OF_CONTENTS = {
    "origins": ORIGINS.format("FROM _stored"),
    "stamps": STAMPS.format("FROM stamped_lines"),
    "bearings": f"SELECT hash(sha256) AS content, * EXCLUDE (sha256) FROM ({_BEARINGS})",
} | {
    name: f"SELECT hash(sha256) AS content, * EXCLUDE (sha256) FROM {name} WHERE sha256 IS NOT NULL" for name in _GIVEN
}
"""What is kept of each content for the next update."""
OF_ALL = {name: f"FROM {name}" for name in ("findings", *_LESSONS_OF_VENDORS, *_ACCOUNTS_OF_VENDORS)} | {
    "profiles": """SELECT DISTINCT ON (profile) * FROM (SELECT profile, unnest(traits) FROM profiled
        UNION ALL BY NAME SELECT * EXCLUDE (documents, first_date) FROM _others)"""
}
"""And what is kept of the whole DEST."""


def additions(kept: Layers) -> dict[str, str]:
    """By table of the view's steps, the statements that complete it from what is kept.

    A vendor's lessons and accounts are gathered again only if a row of the scope gives to them, or used to.
    """

    def inside(table: str) -> str:
        return f"FROM ({kept.rows(table)}) SEMI JOIN memory.scope USING (content)"

    def outside(table: str) -> str:
        return f"SELECT * EXCLUDE (content, serial) FROM ({kept.rows(table)}) ANTI JOIN memory.scope USING (content)"

    def given(table: str, vendors: str) -> str:
        return f"INSERT INTO {table} BY NAME FROM ({outside(table)}) SEMI JOIN {vendors} USING (vendor_id)"

    def as_before(table: str, vendors: str) -> str:
        return f"""DELETE FROM {table} WHERE vendor_id NOT IN (FROM {vendors});
            INSERT INTO {table} BY NAME FROM ({kept.whole(table)}) ANTI JOIN {vendors} USING (vendor_id)"""

    payable = "SELECT vendor_id, extracted_at, confirmed_at"
    return (
        {
            "_others": f"""INSERT INTO _others BY NAME FROM ({kept.whole("profiles")}) JOIN (
                SELECT profile, count(*) AS documents, min(date) AS first_date FROM ({outside("bearings")}) GROUP BY ALL
            ) USING (profile)""",
            "_teachers": f"INSERT INTO _teachers BY NAME {outside('_teachers')}",
            "_lessons": f"""CREATE TABLE teaching AS
                SELECT vendor_id FROM _lessons UNION SELECT vendor_id {inside("_lessons")};
                {given("_lessons", "teaching")}""",
            "_captions": given("_captions", "teaching"),
            "_payable": f"""CREATE TABLE paying AS SELECT DISTINCT vendor_id
                FROM ({payable} FROM _payable UNION ALL {payable} {inside("_payable")})
                LEFT JOIN ({kept.whole("_trusted")}) USING (vendor_id)
                WHERE confirmed_at IS NOT NULL OR (extracted_at > until) IS NOT true;
                {given("_payable", "paying")}""",
        }
        | {table: as_before(table, "teaching") for table in _LESSONS_OF_VENDORS}
        | {table: as_before(table, "paying") for table in _ACCOUNTS_OF_VENDORS}
    )
