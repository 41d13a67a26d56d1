"""Parts that recur on a page: captioned values, contact and bank details, and the footer."""

from pipeline.synthetic.draft import Draft
from pipeline.synthetic.links import Pair
from pipeline.synthetic.parties import invent
from pipeline.synthetic.typeset import CENTRE, LEFT, RIGHT, Block, Font, mark, paragraph, stack, table


def pairs_block(draft: Draft, pairs: list[Pair], width: float, align: float, style: str) -> Block:
    """Captions and values: `inline`, in two `columns`, `above` one another, or `across` as a table's header row."""
    dice, font, pairs = draft.dice, draft.font, draft.links.pairs(pairs)
    if not pairs:
        return Block()
    if style == "inline":
        return paragraph([" ".join(pair) for pair in pairs], font, width, align, wrap=False)
    if style == "above":
        cells = (table([[c], [v]], [align], font, width, 0, bold_row=0) for c, v in pairs)
        return stack(cells, font.size * 0.5)
    if style == "across":
        count = max(int(width / font.size / dice.uniform(9, 12)), 2)
        aligns, place = [dice.choice([LEFT, LEFT, CENTRE])] * count, dice.choice([None, None, align])
        bands = [pairs[i : i + count] for i in range(0, len(pairs), count)]
        grids = [[[c.rstrip(" :") for c, _ in band], [v for _, v in band]] for band in bands]
        return stack((table(r, aligns[: len(r[0])], font, width, 18, place=place, bold_row=0) for r in grids), 6)
    if draft.words.colon == ":" and dice.chance(0.1):  # The colons stand in a column of their own.
        rows = [[c.removesuffix(":"), ":" * c.endswith(":"), v] for c, v in pairs]
        return table(rows, [LEFT] * 3, font, width, dice.uniform(3, 9), place=align)
    aligns = list(dice.choice([(LEFT, LEFT), (LEFT, LEFT), (LEFT, RIGHT), (RIGHT, RIGHT), (RIGHT, LEFT)]))
    return table(pairs, aligns, font, width, dice.uniform(6, 50), place=align)


def contact_lines(draft: Draft) -> list[str]:
    scale = 2 if draft.has("recurring vendor") else draft.wordiness
    keys = draft.dice.some({"phone": 0.7, "fax": 0.2, "email": 0.5, "web": 0.35}, scale)
    bare = draft.dice.chance(0.4)
    return [draft.value(key) if bare and key != "fax" else draft.phrase(key) for key in keys]


def bank_keys(draft: Draft) -> list[str]:
    if draft.dice.chance(float(draft.words.usual("uses_iban"))):
        return draft.dice.some({"bank": 0.6, "account": 0.1, "bank_code": 0.1, "iban": 1, "bic": 0.7})
    return draft.dice.some({"bank": 0.7, "account": 1, "bank_code": 0.8, "bic": 0.2})


def sender_line(draft: Draft) -> str:
    separator = draft.dice.choice([" · ", " - ", ", ", " | ", " • "])
    return draft.value("vendor_name") + separator + mark("vendor_address", separator.join(draft.vendor.address))


def footer(draft: Draft, width: float, name_vendor: bool) -> Block:
    """The small print at the foot of every page, in columns or in centred lines."""
    dice = draft.dice
    name_vendor = name_vendor or draft.vendor_only_in == "footer" or draft.has("recurring vendor")
    if not name_vendor and not draft.maybe(0.6):
        return Block()
    last = "imprint" if draft.has("recurring vendor") else "made_with"
    line = draft.fill(invent(draft.words, last)) * dice.chance(0.6 if last == "imprint" else 0.1)
    return stack([_small_print(draft, width, name_vendor), paragraph(line, Font(draft.font.name, 7), width, CENTRE)], 2)


def _small_print(draft: Draft, width: float, name_vendor: bool) -> Block:
    dice = draft.dice
    font = Font(draft.font.name, dice.uniform(6, 8))
    legal = draft.registrations({"vendor_tax_id": 0.8, "register": 0.6, "director": 0.3})
    groups = [[draft.phrase(key) for key in keys] for keys in (legal, bank_keys(draft) * dice.chance(0.7))]
    groups = [group for group in dice.shuffled([*groups, contact_lines(draft) * dice.chance(0.6)]) if group]
    named = name_vendor or (not draft.vendor_only_in and dice.chance(0.3))
    if draft.vendor_only_in == "logo":
        groups.insert(0, [mark("vendor_address", ", ".join(draft.vendor.address))])
    if dice.chance(0.5):
        separator = dice.choice([" | ", " - ", " · ", ", ", "   "])
        lines = [sender_line(draft)] * named + [separator.join(group) for group in groups]
        return paragraph(lines, font, width, dice.choice([CENTRE, CENTRE, LEFT]))
    if named:
        groups.insert(0, [draft.value("vendor_name"), *draft.vendor.address_lines("vendor_address")])
    if not groups:
        return Block()
    return table([["\n".join(group) for group in groups]], [LEFT] * len(groups), font, width, 14)
