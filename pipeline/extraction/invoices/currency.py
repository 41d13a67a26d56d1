"""The currency that the whole of a document points to: the only one that it names, or else that of its country."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

from pipeline.core.fields import Extraction, FieldValue
from pipeline.values.conventions import Conventions
from pipeline.values.currencies import currency_readings, find_currencies
from pipeline.values.places import firm_countries, local_currencies

CONFIDENCE = 0.98
_VENDOR = {"vendor_address": "Address", "vendor_tax_id": "Tax number", "iban": "IBAN"}


def derive_currency(extraction: Extraction, lines: Sequence[str], conventions: Conventions) -> Extraction:
    """Fills an empty currency, and makes one that was read surer."""
    fields = extraction.fields
    if "currency" not in fields or not fields.get("total") or not (code := _sole_currency(fields, lines, conventions)):
        return extraction
    found = fields["currency"] or FieldValue(code, code, "derived", CONFIDENCE, None, None)
    if found.value == code:
        found = replace(found, confidence=max(found.confidence, CONFIDENCE))
    return replace(extraction, fields=fields | {"currency": found})


def _sole_currency(
    fields: Mapping[str, FieldValue | None], lines: Sequence[str], conventions: Conventions
) -> str | None:
    """Only where no country on the document had another currency, and no mark disagrees."""
    day = found.value if (found := fields.get("date")) and isinstance(found.value, date) else None
    home = firm_countries(
        [f"{caption} {found.text}" for name, caption in _VENDOR.items() if (found := fields.get(name))]
    )
    codes = conventions.currencies | local_currencies(home | conventions.countries, day)
    if not (home or conventions.currencies) or len(codes) != 1:
        return None
    marks = {line[start:end] for line in lines for start, end in find_currencies(line)}
    return min(codes) if all(mark.isalpha() or codes <= currency_readings(mark) for mark in marks) else None
