"""What a trade's own systems add to an invoice: facts and listings in words that no model has seen."""

from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal

from pipeline.synthetic.draft import Draft
from pipeline.synthetic.parties import expand, invent
from pipeline.synthetic.stationery import pairs_block
from pipeline.synthetic.typeset import LEFT, RIGHT, Block, beside, table

_FAMILIAR = ("reference", "contact", "customer_number", "order_date", "delivery_number", "name", "time")


def unknown_facts(draft: Draft, width: float) -> Block:
    """A dense form of captions and values that are none of the fields."""
    dice, blocks = draft.dice, []
    columns, style = dice.randint(1, 3), dice.choice(["inline", "columns", "columns", "across"])
    for column in range(columns):
        makers = dice.choices(_value_makers(draft), k=dice.randint(2, 6))
        pairs = [(_caption(draft) + draft.words.colon, make()) for make in makers]
        blocks.append((column * width / columns, pairs_block(draft, pairs, width / columns - 14, LEFT, style)))
    return beside(*blocks)


def listing(draft: Draft, width: float) -> Block:
    """A schedule, a call log or a time sheet: rows of codes, dates and numbers that are not line items."""
    dice = draft.dice
    makers = dice.choices(_value_makers(draft)[:-3], k=dice.randint(4, 8))
    rows = [[_caption(draft) for _ in makers], *([make() for make in makers] for _ in range(dice.randint(2, 12)))]
    aligns = [dice.choice([LEFT, RIGHT]) for _ in makers]
    place = dice.choice([None, LEFT])
    return table(rows, aligns, draft.font.scaled(0.8), width, dice.uniform(4, 12), place=place, bold_row=0)


def _caption(draft: Draft) -> str:
    dice = draft.dice
    if dice.chance(0.25):
        return draft.words.any(dice.choice(_FAMILIAR))
    words = " ".join(expand(draft.words, dice.choice(["<word>", "<plain>"])) for _ in range(dice.favour([1, 2])))
    return words.upper() if dice.chance(0.3) else words


def _value_makers(draft: Draft) -> list[Callable[[], str]]:
    """The last three are names, and too wide for a listing."""
    dice, formats = draft.dice, draft.formats
    code = dice.choice(["???", "%#", "?#?", "%####", ":%#", "??-%##", "%/##", "?????#?", "%"])
    return [
        lambda: dice.fill(code),
        lambda: str(dice.randint(0, 40)),
        lambda: formats.identifier(draft.date.year),
        lambda: formats.day(draft.date + timedelta(dice.randint(-60, 40))),
        formats.time,
        lambda: formats.number(Decimal(dice.randint(0, 10 ** dice.randint(2, 5))) / 100, 2),
        lambda: dice.invented_word().upper(),
        dice.invented_word,
        lambda: invent(draft.words, "person"),
        lambda: invent(draft.words, dice.choice(["company", "services"])),
        lambda: f"{dice.invented_word()} {dice.invented_word()}",
    ]
