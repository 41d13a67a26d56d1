"""The blocks that name a party: the letterhead, and whom to bill, to ship to and to pay."""

from collections.abc import Callable

from pipeline.synthetic.draft import Draft
from pipeline.synthetic.links import Pair
from pipeline.synthetic.parties import expand, invent, make_party
from pipeline.synthetic.stationery import contact_lines, sender_line
from pipeline.synthetic.typeset import LEFT, Block, Font, mark, paragraph, stack, table

Part = Callable[[float, float], Block]
"""Sets a block at a width and an alignment."""


def _captioned(draft: Draft, caption: str, lines: list[str], font: Font | None = None) -> Part:
    hanging = bool(caption) and not font and draft.dice.chance(0.2)
    gap = draft.dice.choice([1, 1, 1, 5, 12])

    def part(width: float, align: float) -> Block:
        if hanging:
            return table([[caption, "\n".join(lines)]], [LEFT, LEFT], draft.font, width, 3 + gap, place=align)
        top = paragraph(caption, font or draft.font.bold(), width, align, wrap=False)
        return stack([top, paragraph(lines, draft.font, width, align, wrap=False)], gap)

    return part


def _address(draft: Draft, role: str) -> list[str]:
    """Small firms often print none, or all of it in one line."""
    dice, party = draft.dice, draft.vendor if role == "vendor" else draft.customer
    if dice.chance(0.12):
        return []
    if dice.chance(0.15):
        return [mark(f"{role}_address", dice.choice([", ", ", ", " - ", " "]).join(party.address))]
    return party.address_lines(f"{role}_address")


def party_part(draft: Draft, party: Pair, details: list[str] | None = None) -> Part:
    """The name and address are the caption's value. The details under them are not."""
    caption, *lines = draft.links.lines(party[0], party[1].split("\n"))
    return _captioned(draft, caption, lines + (details or []))


def logo(draft: Draft) -> Part:
    """The vendor's whole name if nothing else gives it, and otherwise a part of it, its domain or a product."""
    dice, words = draft.dice, draft.vendor.name.replace(",", "").split()
    font = Font(dice.choice(["Helvetica-Bold", "Times-Bold", "Helvetica"]), dice.uniform(16, 32), 1.05)
    brand, initials = draft.vendor.brand, "".join(word[0] for word in words[:3])
    short = dice.choice([words[0], words[0], brand, brand, initials, draft.vendor.domain, dice.invented_word()])
    lines = [dice.choice([short, short.upper(), short.lower()])]
    if draft.vendor_only_in == "logo":
        stacked = [mark("+" * bool(i) + "vendor_name", word) for i, word in enumerate(draft.vendor.name.split())]
        lines = stacked if len(stacked) < 4 and dice.chance(0.4) else [draft.value("vendor_name")]
    if dice.chance(0.15):  # What a reader makes of the picture beside the name.
        lines[0] = f"{invent(draft.words, 'logo_mark')} {lines[0]}"
    slogan = invent(draft.words, "tagline") if draft.maybe(0.3) else ""
    return lambda width, align: stack(
        [paragraph(lines, font, width, align, wrap=False), paragraph(slogan, draft.font.scaled(0.8), width, align)], 2
    )


def vendor_details(draft: Draft) -> list[str]:
    dice = draft.dice
    extras = [contact_lines(draft) if dice.chance(0.6) else []]
    extras += [
        [draft.phrase(key)] for key in draft.registrations({"vendor_tax_id": 0.45, "register": 0.12, "iban": 0.05})
    ]
    return [line for extra in dice.shuffled(extras) for line in extra]


def vendor_part(draft: Draft, captioned: bool = False) -> Part:
    """Only a logo, or nothing, where the vendor is named in one other place."""
    dice = draft.dice
    if draft.vendor_only_in:
        shown = draft.vendor_only_in == "logo" or dice.chance(0.4)
        return logo(draft) if shown else lambda width, align: Block()
    name, lines = "\n".join(draft.name_lines("vendor_name")), _address(draft, "vendor")
    if draft.maybe(0.2):
        lines.insert(0, expand(draft.words, "<job>" if draft.vendor.is_person else "<tagline>"))
    if captioned and draft.genre.name != "purchase order":
        whole = "\n".join([name, *lines])
        return party_part(draft, (draft.words.label("vendor"), whole), vendor_details(draft))
    font = draft.font.bold().scaled(dice.choice([1, 1, 1.2, 1.5, 1.9]))
    block = _captioned(draft, name, lines + vendor_details(draft), font)
    if dice.chance(0.8):
        return block
    above, gap = logo(draft), dice.uniform(2, 24)
    return lambda width, align: stack([above(width, align), block(width, align)], gap)


def bill_to(draft: Draft, captioned: bool = True) -> Pair:
    """A person or a department may stand above or below the name."""
    dice, words = draft.dice, draft.words
    name, address = "\n".join(draft.name_lines("customer_name")), _address(draft, "customer")
    lines = [name, *address]
    if draft.maybe(0.6 if draft.has("address row") else 0.45):
        is_person = draft.customer.is_person
        attention = expand(words, dice.choice(["<attention>", "<job>" if is_person else "<person>"]))
        # A bare name above a person's name could as well be the customer.
        at = dice.choice([0, 0, 1, 1, len(lines)]) or int(is_person)
        lines.insert(at, attention if captioned else draft.links.note(attention))
    if dice.chance(0.04 if captioned else 0.15):
        lines[0] = words.any("salutation") + ("\n" if "\n" in lines[0] else dice.choice(" \n")) + lines[0]
    return draft.label("customer") if captioned else "", "\n".join(lines)


def customer_details(draft: Draft) -> list[str]:
    chances = {"customer_tax_id": float(draft.words.usual("names_customer_tax_id")), "customer_number": 0.06}
    details = [draft.phrase(key) for key in draft.dice.some(chances | {"phone": 0.07})]
    return [draft.value("customer_email")] * draft.maybe(0.12) + details


def customer_part(draft: Draft, captioned: bool = True, sender: bool = False) -> Part:
    party, details = bill_to(draft, captioned), customer_details(draft)
    if sender:
        return _captioned(draft, sender_line(draft), [*party[1].split("\n"), *details], Font(draft.font.name, 6.5, 2.2))
    return party_part(draft, party, details)


def ship_to(draft: Draft) -> Pair:
    own = draft.vendor if draft.genre.name == "purchase order" else draft.customer
    party = own if draft.dice.chance(0.5) else make_party(draft.words)
    attention = [invent(draft.words, "attention")] * draft.maybe(0.2)
    return draft.words.label("ship_to"), "\n".join([party.name, *attention, *party.address])


def remit_to(draft: Draft) -> Pair:
    """A lock box, which is not the vendor's address."""
    name = "" if draft.vendor_only_in else draft.value("vendor_name")
    return draft.words.label("remit_to"), "\n".join([name, *make_party(draft.words).address]).strip()
