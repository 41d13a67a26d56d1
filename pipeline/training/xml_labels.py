"""Free labels: what the XML in a Factur-X or ZUGFeRD PDF states about that PDF's own pages."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from pipeline.core.fields import Field
from pipeline.storage.current import Current
from pipeline.training.records import Cell, LabelRecord, Number, Values

PER_VENDOR = 10
"""A vendor's further invoices look the same, and would crowd out the documents that people have labelled."""
MOST_AT_ONCE = 1_000

_SINGLE = (
    *("vendor_name", "vendor_address", "vendor_tax_id", "customer_name", "customer_address", "customer_tax_id"),
    *("invoice_number", "po_number", "payment_reference", "iban", "payment_terms", "currency"),
    *("date", "due_date", "period_start", "period_end", "total", "subtotal", "tax", "amount_due"),
)
"""Of two with the same value, a page prints the earlier one, and may not print the later."""
_ITEM = ("description", "code", "quantity", "unit_price", "amount")
"""A unit is a code that no page prints, and a line's tax rate is often printed only among the sums."""
_CHOSEN = """WITH chosen AS (
    SELECT sha256, extracted_at,
        row_number() OVER (PARTITION BY vendor_id, {vendor} ORDER BY extracted_at, sha256) AS turn
    FROM invoices WHERE fields.total.origin = 'xml' AND NOT is_part AND lower(document) NOT LIKE '%.xml'
        AND NOT list_has_any(review_reasons, ['xml_mismatch', 'several_documents', 'sum_mismatch'])
    QUALIFY turn <= $per_vendor
)
SELECT sha256, document, fields FROM invoices SEMI JOIN (
    FROM chosen WHERE sha256 NOT IN (SELECT unnest($known::VARCHAR[])) ORDER BY turn, extracted_at DESC LIMIT $most
) USING (sha256) ORDER BY sha256"""


def xml_labels(current: Current, fields: Sequence[Field], known: Sequence[str]) -> Iterator[LabelRecord]:
    """For the model's `fields`, and for contents that are not among the `known`. Each vendor gets its turn."""
    shared = {(each.path, each.type) for each in fields} & {(each.path, each.type) for each in current.fields}
    paths = {path for path, _ in shared}
    if "total" not in paths:
        return
    sql = _CHOSEN.format(vendor="fields.vendor_name.value" if "vendor_name" in paths else "true")
    rows = current.connection.execute(sql, {"per_vendor": PER_VENDOR, "known": known, "most": MOST_AT_ONCE})
    for sha256, document, cells in rows.fetchall():
        yield LabelRecord(sha256=sha256, document=document, stated=_values(cells, paths))


def xml_contents(current: Current) -> set[str]:
    """The sha256 of each file with an XML, bare or embedded."""
    if not any(field.path == "total" for field in current.fields):
        return set()
    sql = "SELECT sha256 FROM documents WHERE fields.total.origin = 'xml'"
    return {sha256 for (sha256,) in current.connection.execute(sql).fetchall()}


def _values(cells: Mapping[str, Any], paths: set[str]) -> Values:
    """Only what the pages print. An XML's silence does not say that they lack a field."""
    values: Values = {}
    taken = set()
    for name in (name for name in _SINGLE if name in paths):
        if _is_stated(cell := cells[name]) and cell["page"] and cell["value"] not in taken:
            values[name] = _cell(cell)
            taken.add(cell["value"])
    if "document_type" in paths and _is_stated(kind := cells["document_type"]) and kind["confidence"] == 1:
        values["document_type"] = kind["value"]
    members = [name for name in _ITEM if f"items.{name}" in paths]
    rows = cells["items"] or () if members else ()
    if items := [item for row in rows if (item := {n: _cell(row[n]) for n in members if _is_stated(row[n])})]:
        values["items"] = items
    return values


def _is_stated(cell: Mapping[str, Any] | None) -> bool:
    return cell is not None and cell["origin"] == "xml" and bool(cell["value"])


def _cell(cell: Mapping[str, Any]) -> Cell:
    value = cell["value"]
    return Number(number=f"{value.normalize():f}") if isinstance(value, Decimal) else str(value)
