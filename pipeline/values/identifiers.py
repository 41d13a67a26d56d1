"""Tax numbers and IBANs whose check digits hold, and the countries that issued them."""

import re
from collections.abc import Iterator

IBAN_FIELDS = frozenset({"iban"})
TAX_NUMBER_FIELDS = frozenset({"vendor_tax_id", "customer_tax_id"})

_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z\d]){11,30}")
_PREFIXED = re.compile(r"(?<![A-Z\d])(?P<prefix>[A-Z]{2})[EU]?[ -]?\d[\dA-Z .-]{6,18}")
_VAT_NUMBER = re.compile(
    r"(?P<number>(?P<prefix>[A-Z]{2})(?:(?<=AT)U|(?<=CH)E|(?<=ES)[A-Z])?\d{2}[\dA-Z]{5,}?)(?:MWST|TVA|IVA|MVA)?"
)
_GSTIN = re.compile(r"\b\d\d[A-Z]{5}\d{4}[A-Z][A-Z\d]Z[A-Z\d]\b")
_TAX_WORD = re.compile(
    r"\b(?:vat|tva|btw|iva|ust|uid|mwst|mva|moms|alv|nip|nif|cif|di[cč]|dph|tax|kmkr|pvm|pvn|afm|oib)", re.IGNORECASE
)
_VAT_PREFIXES = {"EL": "GR", "XI": "GB"}
_SUFFIXES = {"CH": "MWST", "NO": "MVA"}


def compact(number: str) -> str:
    """An IBAN or a tax number in capitals, without the marks that group its digits."""
    return re.sub(r"[\W_]", "", number).upper()


def is_iban(number: str) -> bool:
    from stdnum import iban  # Only some documents need it, and it is slow to import.

    return bool(iban.is_valid(compact(number), check_country=False))


def find_ibans(text: str) -> Iterator[str]:
    """Those whose check digits hold, in compact form."""
    for match in _IBAN.finditer(text):
        yield from map(compact, filter(is_iban, _beginnings(match[0])))


def tax_number_holds(number: str) -> bool | None:
    """Whether its check digits are right. None where its form does not tell which country's it is."""
    number = compact(number)
    if _GSTIN.fullmatch(number):
        from stdnum.in_ import gstin

        return bool(gstin.is_valid(number))
    if not (found := _VAT_NUMBER.fullmatch(number)):
        return None
    from stdnum import vatin
    from stdnum.eu.vat import MEMBER_STATES

    # Elsewhere a tax number is not written after its country's code, so those two letters are chance.
    if found["prefix"].lower() not in MEMBER_STATES and found["prefix"] not in ("EL", "GB", *_SUFFIXES):
        return None
    return bool(vatin.is_valid(found["number"] + _SUFFIXES.get(found["prefix"], "")))


def issuing_countries(text: str) -> set[str]:
    """Any code may pass one check digit by chance, so a VAT number counts only on a page that speaks of tax."""
    found = {number[:2] for number in find_ibans(text)}
    for match in _PREFIXED.finditer(text) if _TAX_WORD.search(text) else ():
        if any(map(tax_number_holds, _beginnings(match[0]))):
            found.add(_VAT_PREFIXES.get(match["prefix"], match["prefix"]))
    return found | {"IN" for match in _GSTIN.finditer(text) if tax_number_holds(match[0])}


def _beginnings(run: str) -> Iterator[str]:
    """Spaces part a number's groups, and also the number from what follows it."""
    return (run[: word.end()] for word in re.finditer(r"[A-Z\d]+", run) if word.end() >= 8)
