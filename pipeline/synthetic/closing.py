"""What follows the items: sums, terms, bank details and the signature."""

from pipeline.synthetic.draft import Draft
from pipeline.synthetic.parties import expand, invent
from pipeline.synthetic.stationery import bank_keys, pairs_block
from pipeline.synthetic.taxes import tax_table
from pipeline.synthetic.totals import adjustment_table, totals_block
from pipeline.synthetic.typeset import LEFT, RIGHT, Block, beside, paragraph, stack


def _bank_details(draft: Draft, width: float) -> Block:
    dice = draft.dice
    holder = 0 if draft.vendor_only_in else 0.9 if draft.has("recurring vendor") else 0.25
    billed = draft.genre.name == "invoice"
    keys = dice.some({"account_holder": holder}) + bank_keys(draft)
    keys += dice.some({"due_date": 0.15 * billed, "payment": 0.15, "payment_reference": 0.35 * billed})
    style = dice.favour(["inline", "columns", "across"])
    body = pairs_block(draft, [draft.pair(key) for key in keys], width, LEFT, style)
    return stack([paragraph(draft.words.label("bank_details") * dice.chance(0.6), draft.font.bold(), width), body])


def notes(draft: Draft, width: float) -> list[Block]:
    dice, genre = draft.dice, draft.genre
    is_paid = draft.has("paid invoice") or (genre.name == "invoice" and not draft.balance.due)
    own = {"paid_text": 0.9} if is_paid else genre.notes
    debit = 0.04 * float(draft.words.usual("uses_iban")) * (genre.name == "invoice")
    chances = own | {"mention": draft.has("mentions"), "direct_debit": debit, "small_print": 0.45, "thanks": 0.4}
    keys = dice.some(chances, draft.wordiness) + ["small_print"] * draft.maybe(0.15)
    blocks = [paragraph(draft.sentence(key), draft.font, width) for key in keys]
    if draft.maybe(0.2):
        blocks.insert(dice.randint(0, len(blocks)), paragraph(expand(draft.words, "<paragraph>"), draft.font, width))
    if genre.payable and (draft.maybe(0.4) or draft.has("recurring vendor")):
        blocks.insert(dice.randint(0, len(blocks)), _bank_details(draft, width))
    return blocks


def signature(draft: Draft, width: float) -> Block:
    """The vendor signs, if it is named nowhere else or is named everywhere."""
    dice, words, alone = draft.dice, draft.words, draft.vendor_only_in == "signature"
    if not (alone or (draft.has("recurring vendor", "indian gst") and not draft.vendor_only_in and dice.chance(0.5))):
        return Block()
    lines = draft.fill(words.any("signature")).split("\n")
    lines += [invent(words, "person")] * dice.chance(0.5)
    lines += draft.vendor.address_lines("vendor_address") * (alone and dice.chance(0.7))
    return paragraph(lines, draft.font, width, dice.choice([LEFT, RIGHT]), wrap=False)


def sums_and_notes(draft: Draft, width: float) -> list[Block]:
    dice, taxes = draft.dice, draft.sale.taxes
    breakdown = bool(taxes) and dice.chance(0.6 if len(taxes) > 1 or draft.report else 0.18)
    if dice.chance(0.25) and not draft.has("totals in a grid", "indian gst", "sidebar"):
        left = tax_table(draft, width * 0.48) if breakdown else stack(notes(draft, width * 0.48), 6)
        both = beside((0, left), (width * 0.53, totals_block(draft, width * 0.47, not breakdown)))
        return [both, *(notes(draft, width) if breakdown else [])]
    sums = [totals_block(draft, width, not breakdown), tax_table(draft, width) if breakdown else Block()]
    adjusted = [adjustment_table(draft, width)] if draft.sale.adjustments and dice.chance(0.25) else []
    return [*adjusted, *dice.shuffled(sums), *notes(draft, width)]


def prose(draft: Draft, width: float) -> list[Block]:
    """A letter or a form that has nothing to do with a sale."""
    dice, words = draft.dice, draft.words
    blocks = []
    for _ in range(dice.randint(1, 4)):
        keys = dice.choices(["letter_text", "small_print", "thanks"], [6, 1, 1], k=dice.randint(1, 4))
        lines = [" ".join(draft.sentence(key) for key in keys)]
        if dice.chance(0.25):
            keys = dice.sample(["name", "postal", "phone", "email", "date", "contact", "reference"], 4)
            form = [(words.label(key), dice.choice(["_" * 24, invent(words, "person"), ""])) for key in keys]
            lines = [" ".join(pair) for pair in draft.links.pairs(form)]
        blocks.append(paragraph(lines, draft.font, width))
    return blocks
