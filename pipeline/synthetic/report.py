"""The heading of a plain print of an electronic invoice."""

from pipeline.synthetic.addresses import Part
from pipeline.synthetic.draft import Draft
from pipeline.synthetic.links import Pair, as_key, as_value
from pipeline.synthetic.stationery import pairs_block
from pipeline.synthetic.typeset import LEFT, Block, paragraph, stack


def report(draft: Draft, title: Part, facts: list[Pair], width: float) -> list[Block]:
    """Captioned sections, one fact a line."""
    dice, words = draft.dice, draft.words
    style = dice.choice(["inline", "columns"])
    sections = [("details", facts)]
    for role, party in dice.shuffled([("vendor", draft.vendor), ("customer", draft.customer)]):
        lines = party.address_lines(f"{role}_address")
        captioned = dice.chance(0.6)
        pairs = [(words.label("party_number"), draft.value("reference"))] * dice.chance(0.5)
        pairs += [(words.label("name") * captioned, draft.value(f"{role}_name"))]
        postal = words.label("postal")
        if captioned:
            postal, *lines = draft.links.lines(postal, lines)
        pairs += [(postal * (captioned and not i), line) for i, line in enumerate(lines)]
        pick = draft.registrations if role == "vendor" else dice.some
        pairs += [draft.pair(key) for key in pick({"contact": 0.2, "register": 0.2, f"{role}_tax_id": 0.7})]
        sections.append((role, pairs))
    if dice.chance(0.3):
        receiver = [("", line) for line in (draft.customer.name, *draft.customer.address)]
        sections.append(("ship_to", [*receiver, draft.pair("delivery_date")]))
    if dice.chance(0.25):
        sections.append(sections.pop(0))
    blocks = [title(width, LEFT)]
    for key, pairs in sections:
        number = draft.links.number()  # Lines without a caption of their own are the value of the section's.
        rows = [(caption, value if caption else as_value(number, value)) for caption, value in pairs]
        body = pairs_block(draft, rows, width, LEFT, style if key == "details" else "columns")
        blocks.append(stack([paragraph(as_key(number, draft.label(key)), draft.font.bold(), width), body], 3))
    remarks = [draft.sentence("small_print") for _ in range(dice.randint(0, 2))]
    if dice.chance(0.3):
        legal = [draft.phrase(key) for key in ("director", "register")]
        remarks += [draft.value("vendor_name"), *draft.vendor.address_lines("vendor_address"), *legal]
    blocks.insert(dice.choice([2, len(blocks)]), paragraph(remarks, draft.font, width))
    return blocks
