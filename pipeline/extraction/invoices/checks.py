"""What an invoice's own numbers say about the values chosen. Checks apply to fields with the bundled names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from heapq import nlargest
from itertools import product

from pipeline.core.fields import Extraction, FieldValue
from pipeline.extraction.options import Option

SUM = ("subtotal", "tax", "total")
ROUNDING = Decimal("0.05")
"""Tills round a total to the smallest coin."""
PASSED_CHECK = 20.0
"""How many times likelier values are for passing a check, which wrong ones seldom do."""
_RIVALS = 16
"""Sums are tried among this many values of each field: a long file offers thousands."""


def prefer_consistent(options: Mapping[str, list[Option]]) -> dict[str, list[Option]]:
    """The options with their probabilities raised where they pass a check."""
    weighed = dict(options)
    if all(name in options for name in SUM):
        weighed.update(zip(SUM, _prefer_sums([options[name] for name in SUM]), strict=True))
    if "iban" in options:
        passed = [isinstance(option.value, str) and is_iban(option.value) for option in options["iban"]]
        weights = [o.probability * (PASSED_CHECK if ok else 1) for o, ok in zip(options["iban"], passed, strict=True)]
        weighed["iban"] = _reweighed(options["iban"], weights)
    return weighed


def failed_checks(extraction: Extraction) -> dict[str, str]:
    """By reason, a sentence that says what is wrong."""
    return dict(_failures(extraction))


def _failures(extraction: Extraction) -> Iterator[tuple[str, str]]:
    subtotal, tax, total = (amount_of(extraction.fields.get(name)) for name in SUM)
    if subtotal is not None and tax is not None and total is not None and abs(subtotal + tax - total) > ROUNDING:
        yield "sum_mismatch", f"Subtotal and tax make {subtotal + tax}, and the total is {total}."
    items = [
        amount for row in extraction.groups.get("items", []) if (amount := amount_of(row.get("amount"))) is not None
    ]
    sums = [amount for amount in (subtotal, total) if amount is not None]
    if total is not None and tax is not None:
        sums.append(total - tax)
    if items and sums and all(abs(sum(items) - amount) > ROUNDING for amount in sums):
        yield "items_mismatch", f"The items make {sum(items)}, and not {sums[0]}."
    if (iban := extraction.fields.get("iban")) and not is_iban(iban.text):
        yield "iban_mismatch", f"The check digits of {iban.text} are wrong."


def is_iban(text: str) -> bool:
    compact = re.sub(r"[\s.-]", "", text).upper()
    if not re.fullmatch(r"[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}", compact):
        return False
    return int("".join(str(int(character, 36)) for character in compact[4:] + compact[:4])) % 97 == 1


def _prefer_sums(fields: Sequence[list[Option]]) -> list[list[Option]]:
    weights = [[option.probability for option in options] for options in fields]
    likeliest = [nlargest(_RIVALS, enumerate(options), key=lambda pair: pair[1].probability) for options in fields]
    for (i, subtotal), (j, tax), (k, total) in product(*likeliest):
        a, b, c = subtotal.value, tax.value, total.value
        # A tax of zero adds up with any amount that is printed twice, so it shows nothing.
        if isinstance(a, Decimal) and isinstance(b, Decimal) and isinstance(c, Decimal) and b and a and a + b == c:
            gain = (PASSED_CHECK - 1) * subtotal.probability * tax.probability * total.probability
            weights[0][i] += gain
            weights[1][j] += gain
            weights[2][k] += gain
    return [_reweighed(options, marginal) for options, marginal in zip(fields, weights, strict=True)]


def _reweighed(options: Sequence[Option], weights: Sequence[float]) -> list[Option]:
    total = sum(weights)
    return [replace(option, probability=weight / total) for option, weight in zip(options, weights, strict=True)]


def amount_of(found: FieldValue | None) -> Decimal | None:
    return found.value if found and isinstance(found.value, Decimal) else None
