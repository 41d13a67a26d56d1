"""From a sale's total to the amount due: rounding, earlier bills, payments and tax withheld."""

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from pipeline.synthetic.formats import Formats
from pipeline.synthetic.sale import Sale
from pipeline.synthetic.wording import Wording


@dataclass(frozen=True, slots=True)
class Balance:
    total: Decimal
    """The document's own total, after any rounding."""
    entries: list[tuple[str, Decimal]]
    """What is added to it or taken from it, each with the key of its caption."""

    @property
    def due(self) -> Decimal:
        return sum((amount for _, amount in self.entries), self.total)


def rounded_total(words: Wording, formats: Formats, sale: Sale) -> Decimal:
    step = Decimal(words.usual("rounding_step")) if formats.decimals else Decimal(10)
    return formats.rounded((sale.total / step).quantize(Decimal(1)) * step) or sale.total


def make_balance(words: Wording, formats: Formats, sale: Sale, kinds: Collection[str], paid: bool) -> Balance:
    dice = words.dice
    total = rounded_total(words, formats, sale) if "rounding" in kinds else sale.total

    def share(amount: Decimal, *percents: int) -> Decimal:
        return formats.rounded(amount * dice.choice(percents) / 100)

    last = share(total, *range(40, 180))
    entries = {
        "previous balance": [("previous_balance", last), ("paid", -share(last, 100, 100, 0, 0, 50, 80))],
        "prepayment": [("paid", -share(total, 100, 100, 50, 50, 30, 25, 17, 10))],
        "withholding": [("withholding", -share(sale.net, 15, 7, 20, 10, 2))],
    }
    if paid:
        return Balance(total, [("paid", -total)])
    return Balance(total, [entry for kind in kinds for entry in entries.get(kind, [])])
