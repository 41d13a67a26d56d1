"""The text of a Swiss QR-bill's code, and of an EPC code, which is also called a GiroCode."""

import re
from decimal import Decimal
from typing import NamedTuple

from pipeline.values.identifiers import compact, is_iban

_MOST_LINES = 32
_AMOUNT = re.compile(r"[0-9]{0,12}[.,][0-9]{1,2}|[0-9]{1,12}\.?")
_SWICO_NUMBER = re.compile(r"//S1/10/((?:\\/|[^/])+)")


class Payment(NamedTuple):
    iban: str
    """In compact form."""
    payee: str
    amount: Decimal | None
    """None where the payer is to fill it in."""
    currency: str
    reference: str
    """A structured one, with check digits."""
    message: str
    invoice_number: str = ""


def parse_payment_code(text: str) -> Payment | None:
    """None for any other text, and where the IBAN's check digits fail."""
    lines = [line.strip() for line in re.split(r"\r\n|\r|\n", text.lstrip("\ufeff"))] + [""] * _MOST_LINES
    if lines[0] == "SPC" and lines[1].startswith("02"):
        number = "".join(_SWICO_NUMBER.findall(lines[31])[:1]).replace("\\/", "/")
        payment = Payment(compact(lines[3]), lines[5], _amount(lines[18]), lines[19], lines[28], lines[29], number)
    elif lines[0] == "BCD":
        currency, amount = (lines[7][:3], lines[7][3:].strip()) if lines[7][:3].isalpha() else ("EUR", lines[7])
        payment = Payment(compact(lines[6]), lines[5], _amount(amount), currency, lines[9], lines[10])
    else:
        return None
    return payment if is_iban(payment.iban) else None


def _amount(text: str) -> Decimal | None:
    """A QR-bill that is only a notice gives 0.00."""
    return (Decimal(text.replace(",", ".")) or None) if _AMOUNT.fullmatch(text) else None
