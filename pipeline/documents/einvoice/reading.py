"""From an e-invoice's terms to the values of the bundled fields."""

import re
from collections.abc import Iterable
from decimal import Decimal

from pipeline.core.e_invoice import EInvoice
from pipeline.documents.einvoice.cii import cii_terms
from pipeline.documents.einvoice.spelling import date_of, number_of
from pipeline.documents.einvoice.terms import Charge, Item, Terms
from pipeline.documents.einvoice.tree import parse_invoice
from pipeline.documents.einvoice.ubl import ubl_terms
from pipeline.values.identifiers import compact

# From UNTDID 1001.
_CREDIT_NOTES = {81, 83, 261, 262, 296, 308, 381, 396, 420, 458, 502, 503, 532}
_INVOICES = {
    *(71, 80, 82, 84, 102, 130, 202, 203, 204, 211, 218, 219, 295, 326, 331, 380, 382, 383, 384, 385, 386, 387, 388),
    *(389, 390, 393, 394, 395, 456, 457, 471, 472, 473, 500, 501, 527, 553, 575, 623, 633, 751, 780, 817, 870, 875),
    *(876, 877, 935),
}
_TYPES = {str(code): "credit note" for code in _CREDIT_NOTES} | {str(code): "invoice" for code in _INVOICES}
_TYPES |= {"325": "pro forma", "310": "quote", "220": "order", "231": "order", "270": "delivery note"}
_SHIPPING_CODES = {"FC", "DL", "SAA"}
"""From UNTDID 7161."""
_SHIPPING = re.compile(
    r"shipping|freight|delivery|postage|carriage|versand|fracht|porto\b|transport|lieferkosten|\bport\b|livraison"
    r"|env[ií]o|portes|verzend|vracht|spedizion|dostaw|doprav|frakt",
    re.IGNORECASE,
)
_IBAN = re.compile(r"[A-Z]{2}\d\d[A-Z\d]{11,30}")
_SUBJECT_CODE = re.compile(r"^#[A-Z]{3}#")


def read_e_invoice(data: bytes) -> EInvoice:
    """Raises DocumentError: `unreadable` or `too_large`."""
    root, is_ubl = parse_invoice(data)
    terms = ubl_terms(root) if is_ubl else cii_terms(root)
    amounts = _completed(terms)
    kind, sign, doubt = _type(terms, number_of(amounts["total"]) or Decimal(0))
    accounts = _ibans(terms.accounts)
    stated = {"document_type": kind, "iban": next(iter(accounts), ""), **terms.texts}
    for role, party in (("vendor", terms.seller), ("customer", terms.buyer)):
        stated |= {f"{role}_{name}": text for name, text in party._asdict().items()}
    stated |= {name: str(date_of(text) or text) for name, text in terms.dates.items()}
    stated |= {name: _signed(text, sign) for name, text in amounts.items()}
    taxes = (
        {"rate": tax.rate, "base": _signed(tax.base, sign), "amount": _signed(tax.amount, sign)} for tax in terms.taxes
    )
    groups = {
        "taxes": _rows(taxes),
        "items": _rows(_item(item, sign) for item in terms.items if item.amount or item.quantity),
    }
    settlements = {"Prepaid": _signed(terms.prepaid, -sign), "Rounding": _signed(terms.rounding, sign)}
    return EInvoice(
        fields={name: text for name, text in stated.items() if text} | _discount_and_shipping(terms, sign),
        groups={name: rows for name, rows in groups.items() if rows},
        accounts=accounts,
        debited_accounts=_ibans(terms.debited_accounts),
        charges=[[_caption(each), _signed(each.amount, sign if each.is_charge else -sign)] for each in terms.charges],
        settlements=[[caption, text] for caption, text in settlements.items() if number_of(text)],
        details=[
            [caption, _SUBJECT_CODE.sub("", text)]
            for caption, texts in ({"Type code": [terms.type_code]} | terms.details).items()
            for text in dict.fromkeys(filter(None, texts))
        ],
        type_doubt=doubt,
    )


def _type(terms: Terms, total: Decimal) -> tuple[str, int, str | None]:
    """The type, the factor that makes a credit note's amounts negative, and any doubt."""
    kind = "credit note" if terms.is_credit_note else _TYPES.get(terms.type_code)
    if kind == "credit note" and total < 0:
        # By the standard that is a charge, but most senders who write it mean a credit.
        return kind, 1, "It is a credit note with a negative total, which may mean a credit or a charge."
    if kind == "credit note":
        return kind, -1, None
    doubt = None if kind else f"Its type code, {terms.type_code or 'none'}, is not that of an invoice or a credit note."
    return "credit note" if total < 0 and kind in ("invoice", None) else kind or "invoice", 1, doubt


def _completed(terms: Terms) -> dict[str, str]:
    """Older UBL and the smaller profiles may leave out a sum that follows from the others."""
    amounts = dict(terms.amounts)
    if not amounts["total"] and (due := number_of(amounts["amount_due"])) is not None:
        amounts["total"] = f"{due + (number_of(terms.prepaid) or 0) - (number_of(terms.rounding) or 0):f}"
    total, subtotal = number_of(amounts["total"]), number_of(amounts["subtotal"])
    if not amounts["tax"] and total is not None and subtotal is not None:
        amounts["tax"] = f"{total - subtotal:f}"
    return amounts


def _discount_and_shipping(terms: Terms, sign: int) -> dict[str, str | None]:
    """The smallest profile has neither lines nor their sum, and so says nothing about what is added to that."""
    if not (terms.charges or terms.line_total):
        return {}
    discount = _sum(each for each in terms.charges if not each.is_charge)
    shipping = _sum(each for each in terms.charges if each.is_charge and _is_shipping(each))
    return {
        "discount": f"{abs(discount):f}" if discount else None,
        "shipping": f"{sign * shipping:f}" if shipping else None,
    }


def _is_shipping(charge: Charge) -> bool:
    return charge.reason_code in _SHIPPING_CODES or bool(_SHIPPING.search(charge.reason))


def _sum(charges: Iterable[Charge]) -> Decimal:
    return sum((number_of(each.amount) or Decimal(0) for each in charges), Decimal(0))


def _caption(charge: Charge) -> str:
    return ": ".join(filter(None, ("Charge" if charge.is_charge else "Discount", charge.reason)))


def _item(item: Item, sign: int) -> dict[str, str]:
    price, base = number_of(item.price), number_of(item.base_quantity)
    return {
        "description": item.description,
        "code": item.code,
        "quantity": item.quantity,
        "unit": item.unit,
        "unit_price": f"{price / base:f}" if price and base and base != 1 else item.price,
        "tax_rate": item.tax_rate,
        "amount": _signed(item.amount, sign),
    }


def _rows(rows: Iterable[dict[str, str]]) -> list[dict[str, str]]:
    return [{name: text for name, text in row.items() if text} for row in rows if any(row.values())]


def _signed(text: str, sign: int) -> str:
    return f"{amount.copy_negate():f}" if sign < 0 and (amount := number_of(text)) else text


def _ibans(accounts: list[str]) -> list[str]:
    """UBL keeps other account numbers in the same place."""
    return list(dict.fromkeys(filter(_IBAN.fullmatch, map(compact, accounts))))
