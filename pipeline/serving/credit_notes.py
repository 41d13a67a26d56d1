"""Tells a credit note, and makes its amounts negative however it prints them, so that sums come out right."""

import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal

from pipeline.fields.schema import Extraction, FieldValue
from pipeline.fields.values import text_key
from pipeline.ocr.text import DocumentText
from pipeline.serving.checks import SUM, amount_of

_MEMBERS = {"items": ("amount",), "taxes": ("base", "amount")}
_CREDIT_NOTE = "credit note"
_TITLE = re.compile(
    "credit(?:note|memo|invoice|nota|factuur)|kredietnota|(?:adjustment|refund)note|cancellation"
    "|gutschrift|korrektur|storno|avoir|not[ae]decr[eé]dit|abono|rectificativa"
)
"""In text without spaces, which titles are often printed with and OCR often loses."""
_LONGEST_TITLE = 60


def demand_evidence(chances: Mapping[str, float], text: DocumentText, total: FieldValue | None) -> dict[str, float]:
    """A wrong sign is the costliest mistake, so a credit note must say that it is one or print a negative total.

    The other types' chances are not raised in its place, and the row is flagged if the model favoured it.
    """
    titles = (text_key(line.text) for page in text.pages for line in page.lines)
    shown = _amount(total) < 0 or any(len(title) <= _LONGEST_TITLE and _TITLE.search(title) for title in titles)
    others = {kind: chance for kind, chance in chances.items() if kind != _CREDIT_NOTE}
    return dict(chances) if shown or not others else others


def sign_credit_note(extraction: Extraction) -> Extraction:
    kind = extraction.fields.get("document_type")
    if kind is None or kind.value != _CREDIT_NOTE:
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
    return amount_of(found) or Decimal(0)


def _negated(found: FieldValue | None, kind: FieldValue) -> FieldValue | None:
    if found is None or not _amount(found):
        return found
    return replace(found, value=-_amount(found), origin="predicted", confidence=found.confidence * kind.confidence)
