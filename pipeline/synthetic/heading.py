"""The top of a page: who writes to whom, and the document's numbers and dates."""

from collections.abc import Callable

from pipeline.synthetic.draft import Draft
from pipeline.synthetic.links import Pair, as_key, as_value
from pipeline.synthetic.parties import invent, make_party
from pipeline.synthetic.stationery import contact_lines, pairs_block, sender_line
from pipeline.synthetic.typeset import CENTRE, LEFT, RIGHT, Block, Font, beside, mark, paragraph, stack, table

Part = Callable[[float, float], Block]
"""Sets a block at a width and an alignment."""

_REFERENCES = {
    "customer_number": 0.45,
    "delivery_date": 0.3,
    "order_date": 0.12,
    "period": 0.15,
    "reference": 0.25,
    "delivery_number": 0.12,
    "contact": 0.18,
    "terms": 0.2,
    "payment": 0.1,
    "your_tax_id": 0.08,
    "vendor_tax_id": 0.08,
    "currency": 0.12,
    "page": 0.12,
    "print_date": 0.02,
    "document_kind": 0.04,
}


def _captioned(draft: Draft, caption: str, lines: list[str], font: Font | None = None) -> Part:
    hanging = bool(caption) and not font and draft.dice.chance(0.12)

    def part(width: float, align: float) -> Block:
        if hanging:
            return table([[caption, "\n".join(lines)]], [LEFT, LEFT], draft.font, width, 12, place=align)
        top = paragraph(caption, font or draft.font.bold(), width, align, wrap=False)
        return stack([top, paragraph(lines, draft.font, width, align, wrap=False)], 1)

    return part


def _party(draft: Draft, caption: str, lines: list[str], details: list[str]) -> Part:
    """The name and address are the caption's value. The details under them are not."""
    caption, *lines = draft.links.lines(caption, lines)
    return _captioned(draft, caption, lines + details)


def _vendor(draft: Draft, captioned: bool) -> Part:
    dice = draft.dice
    lines = draft.vendor.address_lines("vendor_address")
    if dice.chance(0.15):
        lines = [mark("vendor_address", dice.choice([", ", " - ", " "]).join(draft.vendor.address))]
    if draft.maybe(0.1):
        lines.insert(0, invent(draft.words, dice.choice(["slogan", "person"])))
    extras = [contact_lines(draft) if dice.chance(0.6) else []]
    extras += [
        [draft.phrase(key)] for key in draft.registrations({"vendor_tax_id": 0.45, "register": 0.12, "iban": 0.05})
    ]
    details = [line for extra in dice.shuffled(extras) for line in extra]
    if captioned:
        return _party(draft, draft.words.label("vendor"), [draft.value("vendor_name"), *lines], details)
    font = draft.font.bold().scaled(dice.choice([1, 1, 1.2, 1.5, 1.9]))
    return _captioned(draft, draft.value("vendor_name"), lines + details, font)


def _customer(draft: Draft, captioned: bool, sender: bool) -> Part:
    dice, words = draft.dice, draft.words
    lines = [draft.value("customer_name"), *draft.customer.address_lines()]
    if draft.maybe(0.22):
        at, attention = dice.choice([1, 1, 1, len(lines)]), invent(words, "attention")
        lines.insert(at, attention if captioned else draft.links.note(attention))
    if not captioned and dice.chance(0.1):
        lines.insert(0, words.any("salutation"))
    keys = dice.some({"customer_tax_id": 0.17, "customer_number": 0.06, "phone": 0.07})
    details = [draft.phrase(key) for key in keys]
    if sender:
        return _captioned(draft, sender_line(draft), lines + details, Font(draft.font.name, 6.5, 2.2))
    return _party(draft, words.label("customer") if captioned else "", lines, details)


def _ship_to(draft: Draft) -> Part:
    party = draft.customer if draft.dice.chance(0.5) else make_party(draft.words)
    if draft.dice.chance(0.2):
        return _party(draft, draft.words.label("remit_to"), [draft.vendor.name, *make_party(draft.words).address], [])
    return _party(draft, draft.words.label("ship_to"), [party.name, *party.address], [])


def _facts(draft: Draft, stated: str) -> list[Pair]:
    """The header's pairs, without most of what the title has stated."""
    dice = draft.dice
    main = {"invoice_number": 0.97, "date": 0.98, "due_date": 0.45 * (draft.kind == "invoice"), "po_number": 0.33}
    keys = dice.some({key: 0.15 if f"\x01{key}\x02" in stated else chance for key, chance in main.items()})
    if dice.chance(0.3):
        keys = dice.shuffled(keys)
    extra = dice.some(_REFERENCES, draft.wordiness)
    if draft.kind == "credit note":
        extra += dice.some({"original_number": 0.6, "original_date": 0.25})
    if draft.trade in ("utility", "stay"):
        extra += dice.some({"period": 0.7 * ("period" not in extra), f"{draft.trade}_number": 0.8})
    for key in extra:
        keys.insert(dice.choice([len(keys), dice.randint(0, len(keys))]), key)
    pairs = [draft.pair(key) for key in keys]
    if draft.kind == "invoice" and dice.chance(0.1):
        pairs.append((draft.words.label("due"), draft.formats.money(draft.sale.total, "total", symbol=True)))
        draft.total_is_due = True
    return pairs


def _title(draft: Draft) -> str:
    dice = draft.dice
    if draft.kind == "invoice" and dice.chance(0.06):
        return ""
    title = draft.sentence("headline") if dice.chance(0.55 if draft.report else 0.34) else draft.title()
    return title + ("\n" + draft.words.any("copy") if dice.chance(0.05) else "")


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


def _report(draft: Draft, title: Part, facts: list[Pair], width: float) -> list[Block]:
    """A plain print of an electronic invoice: captioned sections, one fact a line."""
    dice, words = draft.dice, draft.words
    style = dice.choice(["inline", "columns"])
    sections = [("details", facts)]
    for role, party in dice.shuffled([("vendor", draft.vendor), ("customer", draft.customer)]):
        lines = party.address_lines("vendor_address" if role == "vendor" else "")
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
        blocks.append(stack([paragraph(as_key(number, words.label(key)), draft.font.bold(), width), body], 3))
    remarks = [draft.sentence("small_print") for _ in range(dice.randint(0, 2))]
    if dice.chance(0.3):
        legal = [draft.phrase(key) for key in ("director", "register")]
        remarks += [draft.value("vendor_name"), *draft.vendor.address_lines("vendor_address"), *legal]
    blocks.insert(dice.choice([2, len(blocks)]), paragraph(remarks, draft.font, width))
    return blocks


def heading(draft: Draft, width: float) -> tuple[list[Block], bool]:
    """The blocks above the items, and whether they leave the vendor for the footer to name."""
    dice = draft.dice
    headline = _title(draft)
    dateline = draft.sentence("dateline") if dice.chance(0.12) and "\x01date" not in headline else ""
    facts = _facts(draft, headline + dateline)
    large = draft.font.bold().scaled(dice.uniform(1.1, 1.6 if "\x01" in headline else 2.6))
    style = dice.choices(["inline", "columns", "above", "across"], [30, 45, 7 * (len(facts) < 6), 20])[0]

    def title(width: float, align: float) -> Block:
        return stack([paragraph(dateline, draft.font, width, RIGHT), paragraph(headline, large, width, align)], 8)

    def details(width: float, align: float) -> Block:
        return pairs_block(draft, facts, width, align, style)

    def titled(width: float, align: float) -> Block:
        return stack([title(width, align), details(width, align)], 8)

    def logo(width: float, align: float) -> Block:
        text = draft.vendor.name.split()[0].rstrip(",") if dice.chance(0.7) else draft.vendor.domain
        return paragraph(text, draft.font.bold().scaled(2), width, align)

    def halved(width: float, _: float) -> Block:
        halves = facts[: (len(facts) + 1) // 2], facts[(len(facts) + 1) // 2 :]
        blocks = [pairs_block(draft, half, width / 2 - 12, LEFT, style) for half in halves]
        return beside((0, blocks[0]), (width / 2, blocks[1]))

    if draft.report:
        return _report(draft, title, facts, width), False
    letter = dice.chance(float(draft.words.usual("window_letter")))
    sender = letter and dice.chance(0.55)
    facing = not letter and dice.chance(0.35)
    unsigned = letter and dice.chance(0.45 if sender else 0.15)
    vendor = _vendor(draft, facing and dice.chance(0.75))
    customer = _customer(draft, not letter and dice.chance(0.92), sender) if dice.chance(0.96) else None
    mark_or_gap = logo if dice.chance(0.25) and len(draft.vendor.name.split()) > 1 else None
    bands: list[list[Part | None]]
    if facing:
        bands = [[vendor, customer] if dice.chance(0.8) else [customer, vendor]]
    else:
        top: list[list[Part | None]] = [[vendor, None], [mark_or_gap, vendor], [vendor]]
        bands = [[None, mark_or_gap] if unsigned else dice.choice(top)]
        bands.append([customer, None] if dice.chance(0.8) else [None, customer])
    if draft.maybe(0.08 if letter else 0.3):
        bands[-1] = [*filter(None, bands[-1]), _ship_to(draft)]
    loose: list[Part] = [titled] if dice.chance(0.4) else [title, details]
    if len(loose) == 2 and dice.chance(0.3):
        loose.reverse()
    for part in loose:
        gaps = [band for band in bands if None in band]
        if gaps and dice.chance(0.25 if part is title and letter else 0.7) and (style != "across" or part is title):
            band = dice.choice(gaps)
            band[band.index(None)] = part
            continue
        wide = halved if part is details and style != "across" and dice.chance(0.35) else part
        at = len(bands) if letter else dice.choice([0, 0, 1] if facing or part is not details else [1, len(bands)])
        bands.insert(at, [wide])
    return [_band(draft, band, width) for band in bands], unsigned
