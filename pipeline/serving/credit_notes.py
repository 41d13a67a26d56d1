"""Makes a credit note's amounts negative, however it prints them, so that a sum over documents is right."""

from dataclasses import replace
from decimal import Decimal

from pipeline.fields.schema import Extraction, FieldValue
from pipeline.serving.checks import SUM

_MEMBERS = {"items": ("amount",), "taxes": ("base", "amount")}


def sign_credit_note(extraction: Extraction) -> Extraction:
    kind = extraction.fields.get("document_type")
    if kind is None or kind.value != "credit note":
        return extraction
    fields = dict(extraction.fields)
    for name in SUM:
        if _amount(fields.get(name)) > 0:
            fields[name] = _negated(fields[name], kind)
    groups = {group: [dict(row) for row in rows] for group, rows in extraction.groups.items()}
    for group, members in _MEMBERS.items():
        rows = groups.get(group, [])
        for name in members:
            # A column turns as a whole, so that a charge among the credits keeps the opposite sign.
            if sum(_amount(row.get(name)) for row in rows) > 0:
                for row in rows:
                    row[name] = _negated(row[name], kind)
    return replace(extraction, fields=fields, groups=groups)


def _amount(found: FieldValue | None) -> Decimal:
    return found.value if found and isinstance(found.value, Decimal) else Decimal(0)


def _negated(found: FieldValue | None, kind: FieldValue) -> FieldValue | None:
    if found is None or not _amount(found):
        return found
    return replace(found, value=-_amount(found), origin="predicted", confidence=found.confidence * kind.confidence)
