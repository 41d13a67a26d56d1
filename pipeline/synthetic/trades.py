"""What particular trades print beside their items: meter readings, calls, time sheets and consignments."""

from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal

from pipeline.synthetic.boxes import Boxes
from pipeline.synthetic.draft import Draft
from pipeline.synthetic.links import Pair
from pipeline.synthetic.parties import expand, invent, make_party
from pipeline.synthetic.stationery import pairs_block
from pipeline.synthetic.typeset import LEFT, RIGHT, Block, beside, paragraph, rule, stack, table


def trade_facts(draft: Draft) -> list[Pair]:
    """The wordings give the captions under `TRADE_facts`, and in the same order their values under `TRADE_values`."""
    words = draft.words
    pairs = zip(words.options[f"{draft.trade}_facts"], words.options[f"{draft.trade}_values"], strict=True)
    return [(c + words.colon, draft.fill(expand(words, value))) for c, value in pairs if draft.dice.chance(0.75)]


def _schedule(draft: Draft, rows: list[list[str]], width: float) -> Block:
    title, *captions = draft.words.options[f"{draft.trade}_schedule"]
    aligns = [LEFT] + [RIGHT] * (len(captions) - 1)
    place = draft.dice.choice([None, LEFT])
    body = table([captions, *rows], aligns, draft.font.scaled(0.88), width, 22, place=place, bold_row=0)
    return stack([paragraph(title, draft.font.bold(), width), rule(width), body], 1)


def _readings(draft: Draft, width: float) -> Block:
    dice, formats, rows = draft.dice, draft.formats, []
    for _ in range(dice.randint(1, 3)):
        before, used = dice.randint(100, 90000), dice.randint(5, 2500)
        numbers = [formats.number(Decimal(number), 0) for number in (before, before + used, used)]
        rows.append([dice.fill("?%#######"), formats.day(draft.period_end), *numbers])
    return _schedule(draft, rows, width)


def _calls(draft: Draft, width: float) -> Block:
    dice, formats = draft.dice, draft.formats
    rows = [
        [
            formats.day(draft.period_start + timedelta(day)),
            formats.time(),
            invent(draft.words, "phone_format"),
            f"{dice.randint(0, 25)}:{dice.randrange(60):02}",
            formats.money(formats.rounded(Decimal(dice.choice([0, dice.randint(1, 400)])) / 100)),
        ]
        for day in sorted(dice.choices(range(7), k=dice.randint(4, 18)))
    ]
    return _schedule(draft, rows, width)


def _time_sheet(draft: Draft, width: float) -> Block:
    """The same fees again, by who earned them."""
    formats, rows = draft.formats, []
    for price in dict.fromkeys(item.price for item in draft.sale.items):
        own = [item for item in draft.sale.items if item.price == price]
        hours, fees = sum((item.quantity for item in own), Decimal(0)), sum((item.amount for item in own), Decimal(0))
        rows.append([invent(draft.words, "person"), formats.quantity(hours), *map(formats.money, (price, fees))])
    return _schedule(draft, rows, width)


def _consignment(draft: Draft, width: float) -> Block:
    """Its shipper and consignee are neither the vendor nor the customer."""
    words, half = draft.words, width / 2
    parties = [make_party(words), make_party(words)]
    pairs = [
        (words.label(key), "\n".join([party.name, *party.address]))
        for key, party in zip(("shipper", "consignee"), parties, strict=True)
    ]
    if draft.dice.chance(0.6):
        boxes = Boxes(draft)
        return stack([boxes.row(pairs, width, LEFT), boxes.grid(trade_facts(draft), width)])
    left, right = (pairs_block(draft, [pair], half - 12, LEFT, "above") for pair in pairs)
    return stack([beside((0, left), (half, right)), pairs_block(draft, trade_facts(draft), width, LEFT, "across")], 8)


def _supply(draft: Draft, width: float) -> Block:
    facts = pairs_block(draft, trade_facts(draft), width, LEFT, draft.dice.choice(["columns", "across"]))
    return stack([facts, _readings(draft, width)], 8) if draft.has("utility bill") else facts


_Setter = Callable[[Draft, float], Block]
_ABOVE: dict[str, _Setter] = {"utility bill": _supply, "telecom bill": _supply, "freight bill": _consignment}
_BELOW: dict[str, _Setter] = {"telecom bill": _calls, "legal bill": _time_sheet}


def above_items(draft: Draft, width: float) -> list[Block]:
    return [_ABOVE[kind](draft, width) for kind in draft.kinds if kind in _ABOVE]


def below_items(draft: Draft, width: float) -> list[Block]:
    return [_BELOW[kind](draft, width) for kind in draft.kinds if kind in _BELOW]
