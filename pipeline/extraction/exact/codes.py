"""What a Swiss QR-bill's code or an EPC code adds to a row, and where it contradicts the print."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from pipeline.core.fields import Extraction, Field, FieldType, FieldValue, Value
from pipeline.core.text import Box, DocumentText
from pipeline.extraction.exact.printed import Printed
from pipeline.extraction.invoices.adjustments import find_adjustments
from pipeline.extraction.invoices.arithmetic import Arithmetic, amount_of
from pipeline.extraction.notes import with_notes, without_reasons
from pipeline.extraction.parties.names import parse_name
from pipeline.models.common.candidates import Candidate, Proposals
from pipeline.values.conventions import infer_conventions
from pipeline.values.parsing import readings, text_key
from pipeline.values.payment_codes import Payment, parse_payment_code

CODE_MISMATCH = "code_mismatch"
_AGREEMENT = 3.0
"""Added to the log odds of a value that the code has too."""
_RIVAL = 2.0
"""The code decides only among candidates within this much of the best: what is due need not be the total."""
_PLAIN = 0.8
_TYPES = {
    "iban": FieldType.IDENTIFIER,
    "payment_reference": FieldType.IDENTIFIER,
    "amount_due": FieldType.AMOUNT,
    "currency": FieldType.CURRENCY,
}


class _Slip(NamedTuple):
    payment: Payment
    page: int
    box: Box


def favour_coded(proposals: Proposals, text: DocumentText) -> Proposals:
    """The proposals, with more weight on a total, a vendor or a number that a code repeats."""
    if not (payments := [slip.payment for slip in _slips(text)]):
        return proposals
    amounts = {payment.amount for payment in payments}
    payees = [parse_name(payment.payee) for payment in payments if payment.payee]
    said = [words for each in payments for words in (each.message, each.invoice_number)]
    numbers = {text_key(word) for words in said for word in (words, *re.split(r"[\s,;:]+", words))} - {""}
    tests: dict[str, Callable[[str], bool]] = {
        "total": lambda printed: not amounts.isdisjoint(readings(FieldType.AMOUNT, printed)),
        "vendor_name": lambda printed: any(payee.is_same(parse_name(printed)) for payee in payees),
        "invoice_number": lambda printed: text_key(printed) in numbers,
    }
    favoured = {name: _favoured(found, tests[name]) for name, found in proposals.candidates.items() if name in tests}
    return replace(proposals, candidates=proposals.candidates | favoured)


def apply_codes(extraction: Extraction, text: DocumentText, schema: list[Field]) -> Extraction:
    """A value on which code and print disagree stays as printed, with the code's as its rival."""
    if not (slips := _slips(text)):
        return extraction
    comparison = _Comparison(slips, extraction, text)
    differences = dict(comparison.differences())
    fields, rivals, settled = dict(extraction.fields), dict(extraction.rivals), set()
    for field in schema:
        if _TYPES.get(field.path) is not field.type or not (coded := comparison.value(field.name)):
            continue
        if field.name in differences:
            rivals[field.name] = (coded, *rivals.get(field.name, ()))
        elif not ((found := fields[field.name]) and found.origin == "xml"):
            fields[field.name] = comparison.printed.placed(coded, field.type, found)
            settled.add(field.name)
    extraction = without_reasons(
        replace(extraction, fields=fields, rivals=rivals),
        lambda reason: reason.partition(":")[2] in settled or (reason == "iban_mismatch" and "iban" in settled),
    )
    return with_notes(extraction, {CODE_MISMATCH: " ".join(differences.values())} if differences else {})


class _Comparison:
    def __init__(self, slips: list[_Slip], extraction: Extraction, text: DocumentText) -> None:
        self._slips, self._fields, self._text, self.printed = slips, extraction.fields, text, Printed(text)
        self._total, self._due = amount_of(self._fields.get("total")), amount_of(self._fields.get("amount_due"))
        conventions = infer_conventions([line.text for page in text.pages for line in page.lines])
        self._arithmetic = Arithmetic.of(extraction, find_adjustments(text, conventions))
        fitting = [slip for slip in slips if self._is_owed(slip.payment)]
        self._slip = (fitting or slips)[0]
        amounts = [slip.payment.amount or Decimal(0) for slip in slips]
        self._is_owed_whole = bool(fitting)
        self._are_instalments = not fitting and self._is_owed(
            self._slip.payment._replace(amount=sum(amounts, Decimal(0)))
        )

    def value(self, name: str) -> FieldValue | None:
        """No one of several instalments gives the amount or the reference."""
        payment = self._slip.payment
        values: dict[str, Value | None] = {
            "iban": payment.iban,
            "currency": (self._is_owed_whole and payment.currency) or None,
        }
        if not self._are_instalments:
            values |= {"amount_due": payment.amount, "payment_reference": payment.reference or payment.message}
        value = values.get(name)
        return FieldValue(str(value), value, "code", 1.0, self._slip.page, self._slip.box) if value else None

    def differences(self) -> Iterator[tuple[str, str]]:
        """By field, a sentence."""
        payment, stated = self._slip.payment, self._text.e_invoice
        for iban in dict.fromkeys(slip.payment.iban for slip in self._slips):
            if others := self.printed.other_accounts([iban]):
                yield "iban", f"The payment code pays to {iban}, and the page names {others[0]}."
            elif stated and stated.accounts and iban not in stated.accounts:
                yield "iban", f"The payment code pays to {iban}, and the XML names {stated.accounts[0]}."
            elif iban != payment.iban and not self.printed.shows_account(iban):
                yield "iban", f"One payment code pays to {payment.iban}, and another to {iban}."
        owed = self._total if self._due is None else self._due
        if payment.amount and owed is not None and not (self._is_owed_whole or self._are_instalments):
            shown = " ".join(filter(None, (str(owed), self._currency)))
            yield (
                "amount_due",
                f"The payment code asks for {payment.amount} {payment.currency}, and the page for {shown}.",
            )
        if (found := self._fields.get("payment_reference")) and self._is_other_reference(found):
            yield (
                "payment_reference",
                f"The payment code's reference is {payment.reference}, and the page's {found.text}.",
            )

    @property
    def _currency(self) -> str | None:
        """The page's, if that is plain."""
        found = self._fields.get("currency")
        return str(found.value) if found and found.value and found.confidence >= _PLAIN else None

    def _is_owed(self, payment: Payment) -> bool:
        if payment.amount is None or self._currency not in (None, payment.currency):
            return False
        is_printed = any(self._arithmetic.agree(owed, payment.amount) for owed in (self._total, self._due) if owed)
        return is_printed or (self._total is not None and self._arithmetic.settles(self._total, payment.amount))

    def _is_other_reference(self, found: FieldValue) -> bool:
        """One of the same form, and not merely misread."""
        coded, printed = text_key(self._slip.payment.reference), text_key(found.text)
        is_exact = found.origin == "xml" or (
            found.page is not None and all(line.origin == "pdf" for line in self._text.pages[found.page - 1].lines)
        )
        differing = sum(one != other for one, other in zip(coded, printed, strict=False))
        is_other = len(coded) == len(printed) and differing > (0 if is_exact else 2)
        return is_other and not self._are_instalments and not self.printed.find(FieldType.IDENTIFIER, coded)


def _slips(text: DocumentText) -> list[_Slip]:
    """A code that is printed twice counts once."""
    slips: dict[Payment, _Slip] = {}
    for number, page in enumerate(text.pages, 1):
        for code in page.codes:
            if payment := parse_payment_code(code.text):
                slips.setdefault(payment, _Slip(payment, number, code.box))
    return list(slips.values())


def _favoured(candidates: list[Candidate], agrees: Callable[[str], bool]) -> list[Candidate]:
    """What the code repeats is not misread, so OCR's doubt about it no longer counts."""
    favoured = [
        replace(each, score=each.score + _AGREEMENT, doubt=0.0)
        if each.score > candidates[0].score - _RIVAL and agrees(each.text)
        else each
        for each in candidates
    ]
    return sorted(favoured, key=lambda each: -each.score)
