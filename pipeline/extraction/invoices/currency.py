"""Gives a document that prints no currency that of its country."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from pipeline.core.fields import Extraction, FieldValue
from pipeline.values.conventions import Conventions
from pipeline.values.currencies import currency_readings, find_currencies
from pipeline.values.places import firm_countries, local_currencies

CONFIDENCE = 0.9
_VENDOR = {"vendor_address": "Address", "vendor_tax_id": "Tax number", "iban": "IBAN"}


def derive_currency(extraction: Extraction, lines: Sequence[str], conventions: Conventions) -> Extraction:
    """Only where the vendor's country is firm, all others on the document had its currency, and no mark disagrees."""
    fields = extraction.fields
    if "currency" not in fields or fields["currency"] or not fields.get("total"):
        return extraction
    day = found.value if (found := fields.get("date")) and isinstance(found.value, date) else None
    home = firm_countries(
        [f"{caption} {found.text}" for name, caption in _VENDOR.items() if (found := fields.get(name))]
    )
    local = local_currencies(home | conventions.countries, day)
    if not home or len(local) != 1 or conventions.currencies - local:
        return extraction
    marks = {line[start:end] for line in lines for start, end in find_currencies(line)}
    if not all(mark.isalpha() or local <= currency_readings(mark) for mark in marks):
        return extraction
    (code,) = local
    return replace(extraction, fields=fields | {"currency": FieldValue(code, code, "derived", CONFIDENCE, None, None)})
