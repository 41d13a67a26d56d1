"""Full-page documents: invoices, credit notes, and the letters and forms that are neither."""

from pipeline.synthetic.clutter import listing, unknown_facts
from pipeline.synthetic.draft import Draft, Sheet
from pipeline.synthetic.heading import heading
from pipeline.synthetic.items import item_table
from pipeline.synthetic.parties import invent
from pipeline.synthetic.stationery import bank_keys, footer, pairs_block
from pipeline.synthetic.totals import adjustment_table, summary_box, tax_table, totals_block
from pipeline.synthetic.typeset import CENTRE, LEFT, RIGHT, Block, beside, paragraph, rule, stack, table


class _Flow:
    """Fills pages from the top."""

    def __init__(self, height: float) -> None:
        self.height = height
        self.pages = [Block()]

    def fits(self, height: float) -> bool:
        return self.pages[-1].height + height <= self.height

    def add(self, block: Block, gap: float = 0.0) -> None:
        if not block.height:
            return
        if not self.fits(block.height + gap):
            self.pages.append(Block())
        self.pages[-1].put(block, 0, self.pages[-1].height + gap)


def _add_items(draft: Draft, flow: _Flow, width: float, gap: float) -> None:
    dice = draft.dice
    header, rows = item_table(draft, width)
    carries = draft.kind != "other" and dice.chance(0.6)
    early_break = dice.randint(2, len(rows)) if len(rows) > 3 and dice.chance(0.12) else None
    flow.add(stack([header, rows[0]]), gap)
    for i, block in enumerate(rows[1:], 1):
        if i == early_break or not flow.fits(block.height + 25):
            carried = sum(item.amount for item in draft.sale.items[:i]) + draft.sale.net * 0
            cells = draft.links.pair(draft.words.label("carried"), draft.formats.money(carried, symbol=draft.symbols))
            carry = table([cells] * carries, [RIGHT, RIGHT], draft.font, width, 30, place=RIGHT)
            if flow.fits(carry.height + 4):
                flow.add(carry, 4)
            flow.pages.append(Block())
            if dice.chance(0.6):
                flow.add(pairs_block(draft, [draft.pair("invoice_number"), draft.pair("date")], width, LEFT, "inline"))
            flow.add(stack([header if dice.chance(0.85) else Block(), carry], 2), gap)
        flow.add(block, 2 * (i == early_break))
    flow.add(rule(width))


def _add_closing(draft: Draft, flow: _Flow, blocks: list[Block], gap: float) -> None:
    """Right under the items, or at the foot of the page as on printed forms, or partly on a new page."""
    dice = draft.dice
    spare = flow.height - flow.pages[-1].height - sum(block.height + gap for block in blocks) - 1
    first_gap = spare * dice.uniform(0.5, 1) if spare > 0 and dice.chance(0.18) else 6
    page_break = dice.randrange(len(blocks)) if dice.chance(0.4 if draft.report else 0.03) else None
    for i, block in enumerate(blocks):
        if i == page_break and block.height:
            flow.pages.append(Block())
        flow.add(block, gap if i or not flow.pages[-1].runs else first_gap)


def _notes(draft: Draft, width: float) -> list[Block]:
    dice = draft.dice
    payment = {"invoice": "payment_terms", "credit note": "credit_note_text", "receipt": "paid_text"}[draft.kind]
    early = 0.12 * (draft.kind == "invoice")
    debit = 0.04 * float(draft.words.usual("uses_iban"))
    chances = {payment: 0.75, "early_payment": early, "direct_debit": debit, "small_print": 0.45, "thanks": 0.4}
    keys = dice.some(chances, draft.wordiness) + ["small_print"] * draft.maybe(0.15)
    blocks = [paragraph(draft.sentence(key), draft.font, width) for key in keys]
    if draft.maybe(0.4):
        keys = bank_keys(draft) + dice.some({"due_date": 0.15 * (draft.kind == "invoice"), "payment": 0.15})
        pairs = [draft.pair(key) for key in keys]
        if dice.chance(0.25):
            pairs.insert(0, (draft.words.label("account_holder"), draft.vendor.name))
        body = pairs_block(draft, pairs, width, LEFT, dice.favour(["inline", "columns", "across"]))
        caption = paragraph(draft.words.label("bank_details") * dice.chance(0.6), draft.font.bold(), width)
        blocks.insert(dice.randint(0, len(blocks)), stack([caption, body]))
    return blocks


def _closing(draft: Draft, width: float) -> list[Block]:
    dice = draft.dice
    breakdown = bool(draft.sale.taxes) and dice.chance(0.6 if len(draft.sale.taxes) > 1 or draft.report else 0.18)
    if dice.chance(0.25):
        left = tax_table(draft, width * 0.48) if breakdown else stack(_notes(draft, width * 0.48), 6)
        both = beside((0, left), (width * 0.53, totals_block(draft, width * 0.47, not breakdown)))
        return [both, *(_notes(draft, width) if breakdown else [])]
    sums = [totals_block(draft, width, not breakdown), tax_table(draft, width) if breakdown else Block()]
    adjusted = [adjustment_table(draft, width)] if draft.sale.adjustments and dice.chance(0.25) else []
    return [*adjusted, *dice.shuffled(sums), *_notes(draft, width)]


def _payment_slip(draft: Draft, width: float) -> Block:
    """The tear-off part that repeats the numbers and both parties."""
    dice, words = draft.dice, draft.words
    keys = dice.some({"customer_number": 0.7, "invoice_number": 0.9, "date": 0.4, "due_date": 0.7})
    amount = words.label("due"), draft.formats.money(draft.sale.total, "total", symbol=True)
    pairs = [*map(draft.pair, keys), amount, (words.label("enclosed"), "_" * 12)]
    address = draft.vendor.address_lines("vendor_address")
    payee = draft.links.lines(words.label("remit_to"), [draft.value("vendor_name"), *address])
    right = pairs_block(draft, pairs, width / 2, RIGHT, "columns")
    body = beside((0, paragraph(payee, draft.font, width / 2 - 10, wrap=False)), (width / 2, right))
    return stack([rule(width), paragraph(words.any("stub"), draft.font, width, CENTRE), body], 6)


def _prose(draft: Draft, width: float) -> list[Block]:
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


def full_pages(draft: Draft) -> list[Sheet]:
    dice, font = draft.dice, draft.font
    page_width, page_height = (612, 792) if draft.words.usual("paper") == "letter" else (595, 842)
    left, top, gap = dice.uniform(28, 72), dice.uniform(25, 70), dice.uniform(9, 30)
    width = page_width - left - dice.uniform(28, 60)
    blocks, unsigned = heading(draft, width)
    if draft.kind == "other" and dice.chance(0.3):
        blocks = [paragraph(invent(draft.words, "services"), font.bold().scaled(1.6), width)]
    foot = footer(draft, width, unsigned)
    foot_top = page_height - dice.uniform(20, 45) - foot.height
    flow = _Flow(foot_top - top - 28)
    billed = draft.kind == "invoice"
    if billed and dice.chance(0.6 if draft.trade == "utility" else 0.03):
        blocks.append(summary_box(draft, width))
    cluttered = dice.chance(0.3)
    if cluttered and dice.chance(0.8):
        blocks.insert(dice.randint(1, len(blocks)), unknown_facts(draft, width))
    slip = billed and dice.chance(0.05)
    draft.total_is_due |= slip
    for block in blocks:
        flow.add(block, gap * dice.uniform(0.7, 1.5) * bool(flow.pages[0].runs))
    if draft.maybe(0.3):
        flow.add(paragraph(draft.sentence("opening" if draft.kind == "invoice" else "greeting"), font, width), gap)
    if draft.kind != "other" or dice.chance(0.4):
        _add_items(draft, flow, width, gap)
    closing = _prose(draft, width) if draft.kind == "other" else _closing(draft, width)
    if cluttered and dice.chance(0.6):
        closing.insert(dice.choice([0, len(closing)]), listing(draft, width))
    _add_closing(draft, flow, closing + ([_payment_slip(draft, width)] if slip else []), gap * 0.6)
    if dice.chance(0.015):
        flow.pages.append(paragraph([draft.sentence("small_print") for _ in range(5)], font, width))
    numbered, align = len(flow.pages) > 1 or dice.chance(0.2), dice.choice([RIGHT, CENTRE])
    sheets = []
    for number, page in enumerate(flow.pages, 1):
        content = Block().put(page, left, top).put(foot, left, foot_top)
        if numbered:
            text = draft.links.page_number(draft.words.usual("page_of").format(number, len(flow.pages)))
            content.put(paragraph(text, font.scaled(0.85), width, align), left, foot_top - 18)
        sheets.append(Sheet(page_width, page_height, content))
    return sheets
