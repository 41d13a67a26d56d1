"""Tax numbers and IBANs whose check digits hold, and the countries that issued them."""

import re
from collections.abc import Iterator

_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z\d]){11,30}")
_PREFIXED = re.compile(r"(?<![A-Z\d])(?P<prefix>[A-Z]{2})[EU]?[ -]?\d[\dA-Z .-]{6,18}")
_GSTIN = re.compile(r"\b\d\d[A-Z]{5}\d{4}[A-Z][A-Z\d]Z[A-Z\d]\b")
_TAX_WORD = re.compile(
    r"\b(?:vat|tva|btw|iva|ust|uid|mwst|mva|moms|alv|nip|nif|cif|di[cč]|dph|tax|kmkr|pvm|pvn|afm|oib)", re.IGNORECASE
)
_VAT_PREFIXES = {"EL": "GR", "XI": "GB"}


def issuing_countries(text: str) -> set[str]:
    """Any code may pass one check digit by chance, so a VAT number counts only on a page that speaks of tax."""
    found = set()
    for match in _IBAN.finditer(text):
        from stdnum import iban  # Only some documents need it, and it is slow to import.

        if any(iban.is_valid(number, check_country=False) for number in _beginnings(match[0])):
            found.add(match[0][:2])
    for match in _PREFIXED.finditer(text) if _TAX_WORD.search(text) else ():
        if any(_is_vat_number(match["prefix"], number) for number in _beginnings(match[0])):
            found.add(_VAT_PREFIXES.get(match["prefix"], match["prefix"]))
    for match in _GSTIN.finditer(text):
        from stdnum.in_ import gstin

        if gstin.is_valid(match[0]):
            found.add("IN")
    return found


def _is_vat_number(prefix: str, number: str) -> bool:
    from stdnum import vatin
    from stdnum.eu.vat import MEMBER_STATES

    # Elsewhere a tax number is not written after its country's code, so those two letters are chance.
    is_prefixed = prefix.lower() in MEMBER_STATES or prefix in ("EL", "GB", "CH", "NO")
    return is_prefixed and bool(vatin.is_valid(f"{number} MWST" if prefix == "CH" else number))


def _beginnings(run: str) -> Iterator[str]:
    """Spaces part a number's groups, and also the number from what follows it."""
    return (run[: word.end()] for word in re.finditer(r"[A-Z\d]+", run) if word.end() >= 8)
