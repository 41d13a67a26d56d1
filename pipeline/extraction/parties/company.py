"""Keeps the user's own company out of the vendor's fields."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rapidfuzz.distance import Levenshtein

from pipeline.core.fields import Extraction
from pipeline.extraction.notes import with_notes
from pipeline.extraction.parties.names import parse_name
from pipeline.models.common.candidates import Candidate, Proposals

COMPANY_AS_VENDOR = "company_as_vendor"

_ROLES = {"vendor_name": "customer_name", "vendor_tax_id": "customer_tax_id", "iban": None}
"""Each of the vendor's fields, and the customer's field that a value of ours belongs in."""
_PARTIES = ("vendor", "customer")
_LETTERS_PER_MISREADING = 10
_PLAIN = 2.0
"""The log odds at which the model is sure of a role."""


class Company:
    """Its names, and any of its tax numbers and IBANs."""

    def __init__(self, given: Sequence[str] = ()) -> None:
        self._names = [parse_name(text) for text in given]
        self._numbers = set(map(_number, given)) - {""}

    def as_customer(self, proposals: Proposals) -> Proposals:
        """The proposals, with the company's values moved from the vendor's fields to the customer's."""
        found = dict(proposals.candidates)
        for vendor, customer in _ROLES.items():
            if not (ours := list(filter(self._is_ours, found.get(vendor, ())))):
                continue
            was_chosen = found[vendor][0] is ours[0] and ours[0].score > 0
            found[vendor] = self._others(found[vendor], ours)
            if was_chosen and customer in found:
                # The model has the two parties the wrong way round, or has named only one. Either way it has erred.
                others = [replace(each, score=min(each.score, 0.0)) for each in self._others(found[customer], ours)]
                found[vendor] = _best_first(found[vendor] + others)
                found[customer] = _best_first([*ours, *filter(self._is_ours, found[customer])])
        return replace(proposals, candidates=found)

    def flag_own_invoice(self, proposals: Proposals, extraction: Extraction) -> Extraction:
        """An invoice that the company wrote is no spend. `proposals` are the model's own."""
        vendor, customer = (next(iter(proposals.candidates.get(f"{role}_name", ())), None) for role in _PARTIES)
        if not (vendor and customer and min(vendor.score, customer.score) > _PLAIN):
            return extraction
        if not self._is_ours(vendor) or self._is_ours(customer):
            return extraction
        note = f"It reads as written by your own company, {vendor.text}, to {customer.text}."
        return with_notes(extraction, {COMPANY_AS_VENDOR: note})

    def flag_own_e_invoice(self, extraction: Extraction) -> Extraction:
        """The XML leaves no doubt about who sells, so the roles are never swapped."""
        seller = (found for name in _ROLES if (found := extraction.fields.get(name)) and found.origin == "xml")
        if ours := next((found.text for found in seller if self._names_us(found.text, is_doubted=False)), None):
            return with_notes(
                extraction, {COMPANY_AS_VENDOR: f"Its XML names your own company, {ours}, as the seller."}
            )
        return extraction

    def _others(self, candidates: list[Candidate], ours: list[Candidate]) -> list[Candidate]:
        return [each for each in candidates if not (self._is_ours(each) or any(_overlap(each, own) for own in ours))]

    def _is_ours(self, found: Candidate) -> bool:
        return self._names_us(found.text, bool(found.doubt))

    def _names_us(self, text: str, is_doubted: bool) -> bool:
        if not self._names:
            return False
        name = parse_name(text)
        slips = len(name.stem) // _LETTERS_PER_MISREADING if is_doubted else 0
        return _number(text) in self._numbers or any(
            Levenshtein.distance(name.stem, own.stem) <= slips and own.is_same(name._replace(stem=own.stem))
            for own in self._names
        )


def _number(text: str) -> str:
    """A tax number or an IBAN without its country, as `_bare` in the view's SQL. Empty for any other text."""
    number = re.sub(r"^[A-Z]*0*|(?:MWST|TVA|IVA|MVA)$", "", re.sub(r"[^A-Z0-9]", "", text.upper()))
    return number if len(re.findall(r"\d", number)) > 5 else ""


def _overlap(one: Candidate, other: Candidate) -> bool:
    """Whether one holds the other's middle, as a name does with a part of it, or with its line."""

    def holds(outer: Candidate, inner: Candidate) -> bool:
        left, top, right, bottom = outer.box
        return left <= (inner.box[0] + inner.box[2]) / 2 <= right and top <= (inner.box[1] + inner.box[3]) / 2 <= bottom

    return one.page == other.page and (holds(one, other) or holds(other, one))


def _best_first(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.score)


NO_COMPANY = Company()
