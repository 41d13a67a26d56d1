"""How an invoice's amounts must relate. It applies to fields with the bundled names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import combinations, product
from typing import Self

from babel.core import get_global

from pipeline.core.fields import Extraction, FieldValue, Value
from pipeline.extraction.invoices.adjustments import Adjustments

ZERO = Decimal(0)
SUM = ("subtotal", "tax", "total")
NO_ADJUSTMENTS = Adjustments()
_SMALLEST_COIN = 5
"""In minor units. Tills round a total to it."""
_MOST_TERMS = 3
_ROUNDED_OFF = {"INR"}
"""Totals are rounded to whole units by custom, though smaller coins exist."""


@dataclass(frozen=True)
class Arithmetic:
    currency: str | None = None
    adjustments: Adjustments = NO_ADJUSTMENTS

    @classmethod
    def of(cls, extraction: Extraction, adjustments: Adjustments) -> Self:
        return cls.given({name: found.value for name, found in extraction.fields.items() if found}, adjustments)

    @classmethod
    def given(cls, values: Mapping[str, Value | None], adjustments: Adjustments) -> Self:
        """The discount and the shipping among the values count too, whatever their captions."""
        currency = values.get("currency")
        read = [abs(each) for each in map(values.get, ("discount", "shipping")) if isinstance(each, Decimal) and each]
        charges = (*adjustments.charges, *(amount for amount in read if amount not in adjustments.charges))
        return cls(currency if isinstance(currency, str) else None, adjustments._replace(charges=charges))

    @cached_property
    def minor_unit(self) -> Decimal:
        return Decimal(10) ** -self._fractions[0]

    def agree(self, computed: Decimal, printed: Decimal) -> bool:
        """Up to the rounding that is usual in the currency."""
        digits, _, cash_digits, _ = self._fractions
        if (cash_digits == 0 or self.currency in _ROUNDED_OFF) and printed % 1 == 0:
            return abs(computed - printed) <= 1 if digits == 0 else abs(computed - printed) < 1
        return abs(computed - printed) <= _SMALLEST_COIN * self.minor_unit

    def leads_to(self, computed: Decimal, printed: Decimal) -> bool:
        """Directly, or by a few printed charges and discounts."""
        return self.agree(computed, printed) or (bool(printed) and self._is_among(printed - computed, self._charged))

    def settles(self, total: Decimal, due: Decimal) -> bool:
        """Whether prepayments, withheld tax or a previous balance lead from the one to the other."""
        return total != due and self._is_among(due - total, self._settled)

    def is_tax_on(self, tax: Decimal, net: Decimal, rates: Iterable[Decimal]) -> bool:
        return bool(tax) and any(abs(net * rate / 100 - tax) <= self.minor_unit for rate in rates)

    def _is_among(self, gap: Decimal, sums: frozenset[Decimal]) -> bool:
        return any(gap + step * self.minor_unit in sums for step in (0, -1, 1))

    @cached_property
    def _fractions(self) -> tuple[int, int, int, int]:
        fractions = get_global("currency_fractions")
        found: tuple[int, int, int, int] = fractions.get(self.currency or "", fractions["DEFAULT"])
        return found

    @cached_property
    def _charged(self) -> frozenset[Decimal]:
        return _signed_sums(self.adjustments.charges)

    @cached_property
    def _settled(self) -> frozenset[Decimal]:
        return _signed_sums(self.adjustments.settlements)


def _signed_sums(amounts: Sequence[Decimal]) -> frozenset[Decimal]:
    return frozenset(
        sum(signed, ZERO)
        for count in range(1, _MOST_TERMS + 1)
        for terms in combinations(amounts, count)
        for signed in product(*((term, -term) for term in terms))
    )


def amount_of(found: FieldValue | None) -> Decimal | None:
    return found.value if found and isinstance(found.value, Decimal) else None


def column(rows: Iterable[Mapping[str, FieldValue | None]], name: str) -> list[Decimal]:
    """The amounts that a group's rows have in one member."""
    return [amount for row in rows if (amount := amount_of(row.get(name))) is not None]


def printed_rates(groups: Mapping[str, Sequence[Mapping[str, FieldValue | None]]]) -> set[Decimal]:
    return {*column(groups.get("taxes", ()), "rate"), *column(groups.get("items", ()), "tax_rate")}
