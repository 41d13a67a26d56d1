"""Weighs the values that fields may have by how well they fit together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from heapq import nlargest
from itertools import product
from math import prod

from pipeline.core.fields import FieldValue, Value
from pipeline.extraction.invoices.adjustments import Adjustments
from pipeline.extraction.invoices.arithmetic import SUM, ZERO, Arithmetic, column, printed_rates
from pipeline.extraction.options import Option
from pipeline.values.identifiers import IBAN_FIELDS, TAX_NUMBER_FIELDS, is_iban, tax_number_holds

PROOF, HINT = 20.0, 4.0
"""How many times likelier values are for passing a check that wrong ones seldom pass, and one that they may."""
_RIVALS, _FAINTEST = 8, 1e-6
"""Combinations are tried among this many values of each field, since a long file offers thousands."""

Groups = Mapping[str, Sequence[Mapping[str, FieldValue | None]]]


def prefer_consistent(
    options: Mapping[str, list[Option]], groups: Groups, adjustments: Adjustments
) -> dict[str, list[Option]]:
    """The options with their probabilities raised where they pass a check."""
    weighed = dict(options)
    likeliest = {name: max(each, key=lambda option: option.probability).value for name, each in options.items()}
    arithmetic = Arithmetic.given(likeliest, adjustments)
    if "total" in options:
        _weigh(weighed, SUM, _Sums(groups, arithmetic).fit)
    if {"total", "amount_due"} <= options.keys():
        _weigh(weighed, ("total", "amount_due"), lambda total, due: _due_fit(arithmetic, total, due))
    if {"date", "due_date"} <= options.keys():
        _weigh(weighed, ("date", "due_date"), _dates_fit)
    for name in IBAN_FIELDS & options.keys():
        _weigh(weighed, [name], lambda value: PROOF if isinstance(value, str) and is_iban(value) else 1)
    for name in TAX_NUMBER_FIELDS & options.keys():
        _weigh(weighed, [name], lambda value: HINT if isinstance(value, str) and tax_number_holds(value) else 1)
    return weighed


class _Sums:
    def __init__(self, groups: Groups, arithmetic: Arithmetic) -> None:
        self._arithmetic, self._rates = arithmetic, printed_rates(groups)
        items, parts = column(groups.get("items", ()), "amount"), column(groups.get("taxes", ()), "amount")
        self._items = sum(items) if len(items) > 1 else None
        self._tax = sum(parts) if len(parts) > 1 else None

    def fit(self, subtotal: Value | None, tax: Value | None, total: Value | None) -> float:
        if not isinstance(total, Decimal) or not total:
            return 1
        net, tax = subtotal if isinstance(subtotal, Decimal) else None, tax if isinstance(tax, Decimal) else ZERO
        fit = 1.0
        # A tax of zero adds up with any amount that is printed twice, so it shows nothing.
        if net and tax and net + tax == total:
            fit *= PROOF
        elif net and net != total and self._arithmetic.leads_to(net + tax, total):
            fit *= PROOF / 2
        if self._items in (total, total - tax):
            fit *= HINT
        if tax == self._tax or self._arithmetic.is_tax_on(tax, total - tax, self._rates):
            fit *= HINT
        return fit


def _due_fit(arithmetic: Arithmetic, total: Value | None, due: Value | None) -> float:
    return HINT if isinstance(total, Decimal) and isinstance(due, Decimal) and arithmetic.settles(total, due) else 1


def _dates_fit(issued: Value | None, due: Value | None) -> float:
    return 1 / HINT if isinstance(issued, date) and isinstance(due, date) and due < issued else 1


def _weigh(options: dict[str, list[Option]], names: Sequence[str], fit: Callable[..., float]) -> None:
    """Multiplies each combination's probability by its fit, and gives the fields their new marginals."""
    fields = [options.get(name, [Option(None, None, 1.0)]) for name in names]
    weights = [[option.probability for option in field] for field in fields]
    likeliest = [nlargest(_RIVALS, enumerate(field), key=lambda pair: pair[1].probability) for field in fields]
    for combination in product(*likeliest):
        if (chance := prod(option.probability for _, option in combination)) > _FAINTEST:
            gain = (fit(*(option.value for _, option in combination)) - 1) * chance
            for own, (number, _) in zip(weights, combination, strict=True):
                own[number] += gain
    for name, field, own in zip(names, fields, weights, strict=True):
        if name in options:
            total = sum(own)
            options[name] = [replace(each, probability=weight / total) for each, weight in zip(field, own, strict=True)]
