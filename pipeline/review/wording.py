"""Fields, values, reasons and decisions in plain words."""

import re
from datetime import date
from decimal import Decimal

from pipeline.core.fields import Value
from pipeline.storage.cells import amount_text
from pipeline.storage.decisions import Decision, Pages

POSSIBLE_DUPLICATE = "possible_duplicate"

_CAPITALS = {"bic", "iban", "id", "po", "sku", "vat"}
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_REASONS = {
    "low_confidence": "{} may be misread",
    "missing": "{} was not found",
    "ambiguous": "{} has no single reading",
    "sum_mismatch": "Subtotal and tax do not add up to the total",
    "items_mismatch": "The items do not add up to the subtotal or the total",
    "iban_mismatch": "The IBAN's check digits are wrong",
    "tax_id_mismatch": "The tax number's check digits are wrong",
    "due_before_date": "It is due before its date",
    "future_date": "Its date is far in the future",
    "several_accounts": "It names several accounts",
    "xml_mismatch": "The page contradicts its XML",
    "code_mismatch": "The payment code contradicts the page",
    "unsure_cut": "The file may be cut in the wrong place",
    POSSIBLE_DUPLICATE: "It may be a duplicate",
    "new_iban": "The IBAN is new for this vendor",
    "vendor_mismatch": "It does not fit the vendor list",
    "company_as_vendor": "Your company was read as the vendor",
    "several_documents": "The file may hold several invoices",
    "no_text": "No text was found on any page",
    "new_content_under_old_name": "Another file had this name before",
    "saved_again": "A later file of this name may be the same invoice",
    "split": "Split from a larger file, and not confirmed yet",
}
CHECKS = {
    "sum_mismatch": ("total", "subtotal", "tax"),
    "items_mismatch": ("items.amount", "subtotal"),
    "iban_mismatch": ("iban",),
    "tax_id_mismatch": ("vendor_tax_id",),
    "due_before_date": ("due_date", "date"),
    "future_date": ("date",),
}
"""The reasons that a row's values alone decide, with their fields."""
_PATHS = CHECKS | {
    "several_accounts": ("iban",),
    "xml_mismatch": ("total", "iban"),
    "code_mismatch": ("iban", "amount_due", "payment_reference"),
    "new_iban": ("iban",),
    "vendor_mismatch": ("vendor_name", "vendor_tax_id", "iban"),
    "company_as_vendor": ("vendor_name",),
}


def label(path: str) -> str:
    """`PO number` for `po_number`, and `Items: unit price` for `items.unit_price`."""
    words = " ".join(w.upper() if w in _CAPITALS else w for w in path.replace(".", ": ").replace("_", " ").split())
    return words[:1].upper() + words[1:]


def reason_text(reason: str, note: str | None = None) -> str:
    """A doubt about one field is said in few words, since the field itself shows the rest."""
    kind, _, path = reason.partition(":")
    wording = _REASONS.get(kind, "")
    if note and "{}" not in wording:
        return note
    return wording.format(label(path)) or ": ".join(map(label, filter(None, (kind, path))))


def reason_paths(reason: str) -> tuple[str, ...]:
    """The fields that a reason is about."""
    kind, _, path = reason.partition(":")
    return (path,) if path else _PATHS.get(kind, ())


def spelled(value: Value, text: str = "") -> str:
    """A form that people of any country read alike. A whole number has decimals only if its `text` has."""
    if isinstance(value, date):
        return f"{value.day} {_MONTHS[value.month - 1]} {value.year}"
    if isinstance(value, Decimal):
        whole, _, fraction = amount_text(value).partition(".")
        grouped = f"{Decimal(whole):,f}".replace(",", " ")
        has_cents = re.search(r"[.,]\d\d(?!\d)", text)
        return f"{grouped}.{fraction or '00'}" if fraction.strip("0") or has_cents else grouped
    return value


def decision_text(lines: list[Decision]) -> str:
    """What one decision did, to follow its reviewer's name."""
    first = lines[0]
    if first.action == "undo":
        return "undid a decision"
    if first.action == "split" and len(lines) == 1:
        return "joined its pages into one invoice"
    if first.action == "split":
        return "split it into pages " + ", ".join(page_range(*line.pages) for line in lines)
    if first.action == "reject":
        return "rejected it as a duplicate" if first.reason == "duplicate" else "rejected it as not an invoice"
    return "confirmed it" if first.confirmed else "changed " + ", ".join(map(label, first.cells))


def page_range(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}–{last}"


def row_name(document: str, pages: Pages, is_part: bool) -> str:
    return f"{document}, p. {page_range(*pages)}" if is_part else document
