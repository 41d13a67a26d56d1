"""What was sold, and sums that add up."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from decimal import Decimal

from pipeline.synthetic.formats import Formats
from pipeline.synthetic.parties import invent
from pipeline.synthetic.wording import Wording

ZERO = Decimal(0)
_SCALES = {"groceries": (0.2, 0.9), "dishes": (0.5, 1.2), "telecom": (0.7, 1.6), "stay": (1.2, 2), "legal": (2.2, 2.6)}
"""The powers of ten between which a trade's typical price lies."""


@dataclass(frozen=True, slots=True)
class Item:
    description: str
    quantity: Decimal
    price: Decimal
    discount: Decimal
    """Per cent."""
    rate: Decimal
    amount: Decimal


@dataclass(frozen=True, slots=True)
class Tax:
    rate: Decimal
    base: Decimal
    amount: Decimal
    name: str = ""
    """Of a tax that shares its base with another, as CGST does with SGST."""


@dataclass(frozen=True, slots=True)
class Sale:
    items: list[Item]
    adjustments: list[tuple[str, Decimal]]
    """Allowances and charges on the whole sale, each with the key of its caption."""
    taxes: list[Tax]
    inclusive: bool
    """Whether the items' prices hold the tax."""
    net: Decimal
    tax: Decimal

    @property
    def lines(self) -> Decimal:
        return sum((item.amount for item in self.items), ZERO)

    @property
    def total(self) -> Decimal:
        return self.net + self.tax


def _description(words: Wording, trade: str) -> str:
    dice = words.dice
    text = invent(words, trade)
    if trade in ("goods", "groceries", "dishes"):
        if dice.chance(0.35):
            text = f"{dice.invented_word()} {text}"
        if dice.chance(0.35):
            text += " " + invent(words, "variant" if trade == "goods" else "pack")
    if dice.chance(0.12):
        text = " ".join(dice.invented_word() for _ in range(dice.randint(1, 3)))
    if trade in ("goods", "services") and dice.chance(0.25):
        text += dice.choice([" ", ", ", " - "]) + invent(words, "detail")
    if trade == "legal" and dice.chance(0.5):
        text += "; " + "; ".join(invent(words, trade) for _ in range(dice.randint(1, 2)))
    return text


def _lengthened(words: Wording, item: Item) -> Item:
    more = [f"{invent(words, 'services')} {invent(words, 'detail')}" for _ in range(words.dice.randint(3, 6))]
    return replace(item, description=", ".join([item.description, *more]))


def _price(formats: Formats, euros: float) -> Decimal:
    """Prices in a very small unit end in zeros."""
    price = Decimal(euros) * formats.magnitude
    return max(round(price, -2), Decimal(100)) + ZERO if formats.magnitude > 500 else formats.rounded(price)


def _items(words: Wording, formats: Formats, trade: str, count: int, rates: list[Decimal], sign: int) -> list[Item]:
    dice = words.dice
    till = trade in ("groceries", "dishes")
    scale = dice.uniform(*_SCALES.get(trade, (0.6, 2.9)))
    discounted, whole = trade in ("goods", "services") and dice.chance(0.12), dice.chance(0.35)
    items: list[Item] = []
    for _ in range(count):
        if items and dice.chance(0.05):
            items.append(items[-1])
            continue
        price = _price(formats, 10 ** (scale + dice.uniform(-0.6, 0.6)))
        if whole and not till:
            price = max(round(price, -1 if price > 80 else 0), Decimal(1))
        quantity = Decimal(1 if dice.chance(0.7 if till else 0.4) else dice.randint(2, 5 if till else 12))
        if not till and dice.chance(0.15):
            quantity = dice.choice([quantity * 10, quantity * 25, Decimal(dice.randint(1, 160)) / 4])
        if trade == "legal":
            quantity, price = Decimal(dice.randint(1, 60)) / 10, dice.choice([price, *(item.price for item in items)])
        elif trade in ("stay", "telecom"):
            quantity = Decimal(dice.choice([1, 1, 1, 2]))
        if sign < 0 and whole:
            quantity = -quantity
        elif sign < 0:
            price = -price
        discount = Decimal(dice.choice([0, 0, 3, 5, 10, 15, 20]) if discounted else 0)
        amount = formats.rounded(quantity * price * (100 - discount) / 100)
        items.append(Item(_description(words, trade), quantity, price, discount, dice.choice(rates), amount))
    return items


def _in_parts(words: Wording, formats: Formats, tax: Tax) -> list[Tax]:
    """The central and the local part of one rate."""
    first = Decimal(words.usual("central_rate"))
    first = first if 0 < first < tax.rate else tax.rate / 2
    parts = zip((first, tax.rate - first), words.usual("tax_parts").split("/"), strict=True)
    return [Tax(rate, tax.base, formats.rounded(tax.base * rate / 100), name) for rate, name in parts]


def make_sale(
    words: Wording, formats: Formats, trade: str, count: int, inclusive: bool, sign: int, kinds: Collection[str]
) -> Sale:
    """A sale of `count` items from the wordings under `trade`. A sign of -1 makes every amount negative."""
    dice = words.dice
    split = "indian gst" in kinds or "state and local tax" in kinds
    taxed, inclusive = split or dice.chance(0.88), inclusive and not split
    rates = [Decimal(words.usual("rates")) if taxed else ZERO]
    if taxed and dice.chance(float(words.usual("mixed_rates"))):
        rates += [Decimal(words.any("rates")) for _ in range(dice.randint(1, 2))]
    items = _items(words, formats, trade, count, rates, sign)
    if "description across pages" in kinds:
        items = [_lengthened(words, item) if dice.chance(0.85) else item for item in items]
    sums = {rate: sum((i.amount for i in items if i.rate == rate), ZERO) for rate in sorted({i.rate for i in items})}
    adjustments = []
    charge = {"groceries": "deposit", "dishes": "service_charge", "goods": "shipping"}.get(trade, "service_charge")
    for key in dice.some(
        {"discount": 0.12, charge: 0.3 if charge == "shipping" else 0.08, "surcharge": 0.03}, "ticket" not in kinds
    ):
        share = dice.choice([2, 3, 5, 10, 15]) * (-1 if key == "discount" else 1)
        amount = formats.rounded(sums[items[0].rate] * share / 100)
        sums[items[0].rate] += amount
        adjustments.append((key, amount))
    taxes = []
    for rate, amount in sums.items():
        tax = formats.rounded(amount * rate / (100 + rate if inclusive else 100))
        taxes.append(Tax(rate, amount - tax if inclusive else amount, tax))
    net = sum((t.base for t in taxes), ZERO)
    taxes = [part for t in taxes for part in _in_parts(words, formats, t)] if split else taxes[:: dice.choice([1, -1])]
    tax = sum((t.amount for t in taxes), ZERO)
    listed = taxes if taxed or dice.chance(0.3) else []
    return Sale(items, adjustments, listed, inclusive and taxed, net, tax)
