"""The top of a page: who writes to whom, and the document's numbers and dates."""

from collections.abc import Callable
from functools import partial

from pipeline.synthetic.addresses import (
    Part,
    customer_part,
    logo,
    party_part,
    remit_to,
    ship_to,
    vendor_details,
    vendor_part,
)
from pipeline.synthetic.draft import Draft
from pipeline.synthetic.facts import facts, headline
from pipeline.synthetic.forms import boxed_form
from pipeline.synthetic.report import report
from pipeline.synthetic.stationery import pairs_block
from pipeline.synthetic.typeset import CENTRE, LEFT, RIGHT, Block, beside, mark, paragraph, rule, stack


class _Own:
    """The parts that hold the document's own title and facts."""

    def __init__(self, draft: Draft) -> None:
        dice = draft.dice
        self._draft, self._headline = draft, headline(draft)
        dated = dice.chance(0.12) and "\x01date" not in self._headline
        self._dateline = draft.sentence("dateline") if dated else ""
        self.facts = facts(draft, self._headline + self._dateline)
        self._large = draft.font.bold().scaled(dice.uniform(1.1, 1.6 if "\x01" in self._headline else 2.6))
        self.style = dice.choices(["inline", "columns", "above", "across"], [30, 45, 12 * (len(self.facts) < 6), 20])[0]

    def title(self, width: float, align: float) -> Block:
        dateline = paragraph(self._dateline, self._draft.font, width, RIGHT)
        return stack([dateline, paragraph(self._headline, self._large, width, align)], 8)

    def details(self, width: float, align: float) -> Block:
        return pairs_block(self._draft, self.facts, width, align, self.style)

    def titled(self, width: float, align: float) -> Block:
        return stack([self.title(width, align), self.details(width, align)], 8)

    def halved(self, width: float, _: float) -> Block:
        middle = (len(self.facts) + 1) // 2
        half = partial(pairs_block, self._draft, width=width / 2 - 12, align=LEFT, style=self.style)
        return beside((0, half(self.facts[:middle])), (width / 2, half(self.facts[middle:])))


def _band(draft: Draft, parts: list[Part | None], width: float) -> Block:
    """Parts side by side in equal columns. None leaves a column empty."""
    dice = draft.dice
    if len(parts) == 1 and parts[0]:
        return parts[0](width, dice.choice([LEFT, LEFT, LEFT, CENTRE, RIGHT]))
    step = width / len(parts)
    placed = []
    for i, part in enumerate(parts):
        if part:
            align = RIGHT if i == len(parts) - 1 and dice.chance(0.5) else LEFT
            indent = dice.uniform(12, step * 0.2) if i and align == LEFT else 12 * bool(i)
            placed.append((i * step + indent, Block().put(part(step - indent, align), 0, dice.choice([0, 0, 0, 12]))))
    return beside(*placed)


def _letterhead(draft: Draft, width: float) -> list[Block]:
    """The vendor's name across the top, as firms and hotels have it, with its address in one line."""
    dice, own = draft.dice, _Own(draft)
    separator = dice.choice([", ", " · ", " • ", " | "])
    lines = [mark("vendor_address", separator.join(draft.vendor.address)), separator.join(vendor_details(draft))]
    name = paragraph(draft.value("vendor_name"), draft.font.bold().scaled(dice.uniform(1.3, 2.4)), width, CENTRE)
    line = rule(width) if dice.chance(0.5) else Block()
    top = stack([name, paragraph(lines, draft.font.scaled(0.85), width, CENTRE), line], 2)
    below = [own.title(width, CENTRE), _band(draft, [customer_part(draft, dice.chance(0.5)), own.details], width)]
    return [top, *dice.shuffled(below)]


def _address_row(draft: Draft, width: float) -> list[Block]:
    """Whom to bill, where to ship and where to pay, side by side and alike but for their captions."""
    dice, own = draft.dice, _Own(draft)
    others = [ship_to(draft)] + [remit_to(draft)] * (draft.genre.payable and dice.chance(0.6))
    parts = [customer_part(draft), *(party_part(draft, party) for party in others)]
    parts = dice.shuffled(parts) if dice.chance(0.45) else parts
    step = width / len(parts)
    row = beside(*((i * step, part(step - 12, LEFT)) for i, part in enumerate(parts)))
    if own.style == "across":
        return [_band(draft, [vendor_part(draft), own.title], width), row, own.details(width, LEFT)]
    return [_band(draft, [vendor_part(draft), own.titled], width), row]


def _scattered(draft: Draft, width: float) -> list[Block]:
    """The parts in any order in two or three columns, as a designer or a hand-made template may have them."""
    dice, own = draft.dice, _Own(draft)
    own.style = dice.choice(["inline", "columns", "above"])
    parts: list[Part] = [own.titled] if dice.chance(0.4) else [own.title, own.details]
    parts += [logo(draft)] * (not draft.vendor_only_in and dice.chance(0.3))
    parts += [party_part(draft, ship_to(draft))] * draft.maybe(0.12)
    parts += [party_part(draft, (draft.label("due"), draft.amount_due()))] * (draft.genre.payable and draft.maybe(0.15))
    if dice.chance(0.2):
        address = (draft.words.label("postal"), mark("customer_address", ", ".join(draft.customer.address)))
        at = dice.choice([0, len(own.facts)])
        own.facts[at:at] = [(draft.label("customer"), draft.value("customer_name"))] + [address] * dice.chance(0.5)
    elif dice.chance(0.95):
        parts.append(customer_part(draft, dice.chance(0.8)))
    parts = dice.shuffled(parts)
    parts.insert(dice.favour(range(len(parts) + 1)), vendor_part(draft, dice.chance(0.3)))
    columns: list[list[Part]] = [[] for _ in range(dice.choice([2, 2, 3]))]
    for part in parts:
        shortest = min(dice.shuffled(columns), key=len)
        (shortest if dice.chance(0.75) else dice.choice(columns)).append(part)
    return [_band(draft, [partial(_column, each, dice.uniform(6, 26)) for each in columns], width)]


def _column(parts: list[Part], gap: float, width: float, align: float) -> Block:
    return stack((part(width, align) for part in parts), gap)


def _beside_sidebar(draft: Draft, width: float) -> list[Block]:
    return [_Own(draft).titled(width, LEFT)]


def sidebar(draft: Draft, width: float, height: float) -> Block:
    """The parties, in a tinted column down the first page."""
    parts = [vendor_part(draft, draft.dice.chance(0.4)), customer_part(draft)]
    column = stack((part(width, LEFT) for part in parts), draft.dice.uniform(14, 40))
    return Block(shades=[(-6, -6, width + 6, height)] * draft.dice.chance(0.5)).put(column)


def _plain(draft: Draft, width: float) -> tuple[list[Block], bool]:
    dice, own = draft.dice, _Own(draft)
    if draft.report:
        return report(draft, own.title, own.facts, width), False
    free = not draft.vendor_only_in
    letter = dice.chance(float(draft.words.usual("window_letter")))
    sender = letter and free and dice.chance(0.55)
    facing = not letter and free and dice.chance(0.35)
    unsigned = letter and free and dice.chance(0.45 if sender else 0.15)
    vendor = vendor_part(draft, facing and dice.chance(0.75))
    customer = customer_part(draft, not letter and dice.chance(0.92), sender) if dice.chance(0.96) else None
    mark_or_gap = logo(draft) if free and dice.chance(0.3) else None
    bands: list[list[Part | None]]
    if facing:
        bands = [[vendor, customer] if dice.chance(0.8) else [customer, vendor]]
    else:
        top: list[list[Part | None]] = [[vendor, None], [mark_or_gap, vendor], [vendor]]
        bands = [[None, mark_or_gap] if unsigned else dice.choice(top)]
        bands.append([customer, None] if dice.chance(0.8) else [None, customer])
    if draft.maybe(0.08 if letter else 0.2):
        bands[-1] = [*filter(None, bands[-1]), party_part(draft, (remit_to if dice.chance(0.2) else ship_to)(draft))]
    title, details = own.title, own.details
    loose: list[Part] = [own.titled] if dice.chance(0.4) else [title, details]
    if len(loose) == 2 and dice.chance(0.3):
        loose.reverse()
    for part in loose:
        gaps = [band for band in bands if None in band]
        narrow = own.style != "across" or part is title
        if gaps and narrow and dice.chance(0.25 if part is title and letter else 0.7):
            band = dice.choice(gaps)
            band[band.index(None)] = part
            continue
        wide = own.halved if part is details and narrow and dice.chance(0.35) else part
        at = len(bands) if letter else dice.choice([0, 0, 1] if facing or part is not details else [1, len(bands)])
        bands.insert(at, [wide])
    return [_band(draft, band, width) for band in bands], unsigned


_HEADINGS: dict[str, Callable[[Draft, float], list[Block]]] = {
    "boxed form": boxed_form,
    "centred letterhead": _letterhead,
    "address row": _address_row,
    "scattered heading": _scattered,
    "sidebar": _beside_sidebar,
}


def heading(draft: Draft, width: float) -> tuple[list[Block], bool]:
    """The blocks above the items, and whether they leave the vendor for the footer to name."""
    special = next((_HEADINGS[kind] for kind in draft.kinds if kind in _HEADINGS), None)
    return (special(draft, width), False) if special else _plain(draft, width)
