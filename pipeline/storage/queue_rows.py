"""The review queue's rows: a short one for each document, to list, search and compare. The snapshot keeps them."""

from collections.abc import Sequence

import pyarrow as pa

from pipeline.core.fields import Field
from pipeline.storage.view_sql import quoted

SUMMARY = {
    "vendor": "vendor_name",
    "number": "invoice_number",
    "date": "date",
    "total": "total",
    "currency": "currency",
}
"""The columns that say which invoice a row is, and their fields."""

COLUMNS = pa.schema(
    {name: pa.string() for name in ("sha256", "document", "state", "rejected_as", *SUMMARY)}
    | {"first_page": pa.int32(), "last_page": pa.int32(), "is_part": pa.bool_(), "certainty": pa.float64()}
    | {"review_reasons": pa.list_(pa.string())}
)
_SIGNS = r"[[:punct:]\x00-\x20\xa0-\xbf\x{2000}-\x{20cf}\x{3000}-\x{3004}\x{3008}-\x{301f}\x{ff01}-\x{ff0f}]"
"""Spaces, punctuation and currency signs. A class of all letters would take longer to compile than a query to run."""
MACROS = f"""
CREATE MACRO fold(text) AS nullif(regexp_replace(
    strip_accents(lower(text)).replace('ß', 'ss').replace('ø', 'o').replace('ł', 'l').replace('đ', 'd')
        .replace('ı', 'i'), '{_SIGNS}', '', 'g'), '');
CREATE MACRO amount(text) AS try_cast(text AS DECIMAL(38, 3))"""
KEYED = """SELECT *, format('{}/{}-{}', sha256, first_page, last_page) AS id,
    fold(vendor) AS vendor_key, fold(number) AS number_key, amount(total) AS total_key,
    concat_ws(' ', fold(document), vendor_key, number_key, fold(total_key::VARCHAR), fold(currency),
        lower(strftime(try_cast(date AS DATE), '%Y%m%d %d%m%Y %m%d%Y %B'))) AS words
FROM given"""

_DOUBT = 0.5
"""How sure a row is at most if it is flagged for anything but a low confidence."""
STATE = """CASE WHEN view = 'duplicates' THEN 'duplicate' WHEN view = 'other_documents' THEN 'other'
    WHEN len(review_reasons) > 0 THEN 'open' WHEN reviewer IS NULL THEN 'cleared' ELSE 'reviewed' END"""


def keyed_sql(readings: Sequence[str], fields: Sequence[Field]) -> str:
    """The rows of `queue_sql` with the keys that they are found by. It needs `MACROS`."""
    return f"WITH given AS (SELECT {', '.join(COLUMNS.names)} FROM ({queue_sql(readings, fields)})) {KEYED}"


def queue_sql(readings: Sequence[str], fields: Sequence[Field]) -> str:
    """A short row for each row of these tables, and for each rejected one, so that it can be found again."""
    single = {field.name for field in fields if field.group is None}
    values = {column: f"fields.{name}.value" if name in single else "NULL" for column, name in SUMMARY.items()}
    summary = ", ".join(f"{value}::VARCHAR AS {column}" for column, value in values.items())
    corrected = ", ".join(f"arg_max(cells ->> '$.{name}.value', decided_at) AS {c}" for c, name in SUMMARY.items())
    last_known = ", ".join(f"coalesce(said.{c}, if(is_split, NULL, extracted.{c})) AS {c}" for c in SUMMARY)
    lowest = ", ".join(map(_lowest_confidence, fields)) or "NULL::DOUBLE"
    other_doubts = "list_filter(review_reasons, lambda reason: NOT starts_with(reason, 'low_confidence'))"
    columns = f"sha256, first_page, last_page, document, is_part, review_reasons, {summary}, {STATE} AS state"
    return f"""WITH extracted AS NOT MATERIALIZED (
            SELECT stored_id, document, {summary},
                least(coalesce(least({lowest}), 0), CASE WHEN len({other_doubts}) > 0 THEN {_DOUBT} END) AS certainty
            FROM _stored
        ), said AS (
            SELECT sha256, first_page, last_page, {corrected}, max(reason) FILTER (source IS NULL) AS rejected_as
            FROM decisions SEMI JOIN (FROM decisions WHERE action = 'reject') USING (sha256) GROUP BY ALL
        ), shown_rows AS NOT MATERIALIZED (
            {" UNION ALL ".join(f"SELECT {columns} FROM {table}" for table in readings)}
        ), rejected AS (
            FROM _ranges ANTI JOIN shown_rows USING (sha256, first_page, last_page)
            ANTI JOIN (FROM _lineages WHERE is_replaced) USING (sha256)
        )
        SELECT shown_rows.*, certainty
        FROM shown_rows JOIN _ranges USING (sha256, first_page, last_page) JOIN extracted USING (stored_id)
        UNION ALL BY NAME
        SELECT sha256, first_page, last_page, is_part, document, certainty, rejected_as, {last_known},
            'rejected' AS state
        FROM rejected LEFT JOIN said USING (sha256, first_page, last_page) JOIN extracted USING (stored_id)"""


def _lowest_confidence(field: Field) -> str:
    if field.group is None:
        return f"fields.{quoted(field.name)}.confidence"
    return f"list_min(list_transform(fields.{quoted(field.group)}, lambda item: item.{quoted(field.name)}.confidence))"
