"""Tells a credit note, and makes its amounts negative however it prints them, so that sums come out right."""

import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal

from pipeline.core.fields import Extraction, FieldValue, Origin
from pipeline.core.text import DocumentText
from pipeline.extraction.invoices.arithmetic import SUM, amount_of
from pipeline.extraction.invoices.titles import LARGER, Title, doubted, is_self_billed
from pipeline.values.parsing import text_key

_MEMBERS = {"items": ("amount",), "taxes": ("base", "amount")}
_CREDIT_NOTE = "credit note"
_CORRECTION = re.compile(
    "(?:zur?|auf(?:die)?|unserer?|ursprungs?|original|ursprüngliche)rechnung|kaufmännisch|korrektur|storn|retoure"
    "|rück(?:sendung|gabe|nahme)|reklamation|erstatt"
)


def demand_evidence(
    chances: Mapping[str, float], titles: list[Title], text: DocumentText, total: FieldValue | None
) -> dict[str, float]:
    """A wrong sign is the costliest mistake, so a credit note must say that it is one or print a negative total.

    The row is flagged wherever the titles leave a doubt, or disagree with the model.
    """
    others = {kind: chance for kind, chance in chances.items() if kind != _CREDIT_NOTE}
    if _CREDIT_NOTE not in chances or not others or _amount(total) < 0:
        return dict(chances)
    credits = [title for title in titles if title.kind == _CREDIT_NOTE]
    if not credits:
        return _as_invoice(chances) if chances[_CREDIT_NOTE] > max(others.values()) else others
    best = max(credits, key=lambda title: (title.is_bare, title.height))
    rivals = [
        title for title in titles if title.is_bare and title.kind == "invoice" and title.height * LARGER > best.height
    ]
    if is_self_billed(text) or any(title.height > best.height * LARGER or not best.is_bare for title in rivals):
        return _as_invoice(chances)
    # A Gutschrift that corrects no invoice may be self-billed without saying so.
    is_open = all("gutschrift" in title.key for title in credits) and not _speaks_of_correction(text)
    if rivals or is_open or chances[_CREDIT_NOTE] < max(others.values()):
        return doubted(chances)
    return dict(chances)


def _as_invoice(chances: Mapping[str, float]) -> dict[str, float]:
    """What looks like a credit note and is none is most often an invoice."""
    others = dict(chances)
    credit = others.pop(_CREDIT_NOTE)
    if "invoice" in others:
        others["invoice"] += credit
    return doubted(others)


def _speaks_of_correction(text: DocumentText) -> bool:
    return any(_CORRECTION.search(text_key(line.text)) for page in text.pages for line in page.lines)


def sign_credit_note(extraction: Extraction) -> Extraction:
    kind = extraction.fields.get("document_type")
    if kind is None or kind.value != _CREDIT_NOTE:
        return extraction
    fields = dict(extraction.fields)
    for name in (*SUM, "shipping", "amount_due"):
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
    origin: Origin = "derived" if found.origin == "derived" else "predicted"
    return replace(found, value=-_amount(found), origin=origin, confidence=found.confidence * kind.confidence)
