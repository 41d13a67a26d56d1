"""Documents on full pages, from their heading to their footer."""

from decimal import Decimal

from pipeline.synthetic.accounts import Account
from pipeline.synthetic.closing import notes, prose, signature, sums_and_notes
from pipeline.synthetic.clutter import listing, unknown_facts
from pipeline.synthetic.draft import Draft, Sheet
from pipeline.synthetic.flow import Flow
from pipeline.synthetic.front import cover_letter, summary
from pipeline.synthetic.heading import heading, sidebar
from pipeline.synthetic.items import item_table
from pipeline.synthetic.parties import invent
from pipeline.synthetic.slips import payment_slip
from pipeline.synthetic.stationery import footer, pairs_block
from pipeline.synthetic.totals import summary_box
from pipeline.synthetic.trades import above_items, below_items
from pipeline.synthetic.typeset import CENTRE, LEFT, RIGHT, Block, cut, paragraph, rule, stack, table
from pipeline.synthetic.web_print import browser_margins, menu

_PAPER = {"letter": (612, 792), "a4": (595, 842)}


def _turn(draft: Draft, flow: Flow) -> None:
    """To a new page, which often repeats the number and the date."""
    flow.turn()
    if draft.dice.chance(0.6):
        flow.add(pairs_block(draft, [draft.pair("invoice_number"), draft.pair("date")], flow.width, LEFT, "inline"))


def _carried(draft: Draft, count: int, width: float) -> Block:
    amount = sum((item.amount for item in draft.sale.items[:count]), Decimal(0))
    cells = draft.links.pair(draft.words.label("carried"), draft.formats.money(amount, symbol=draft.symbols))
    return table([cells], [RIGHT, RIGHT], draft.font, width, 30, place=RIGHT)


def _add_items(draft: Draft, flow: Flow) -> None:
    dice = draft.dice
    header, rows = item_table(draft, flow.width)
    splits = draft.has("description across pages")
    carries = draft.genre.body == "sale" and not splits and dice.chance(0.6)
    early_break = dice.randint(2, len(rows)) if len(rows) > 3 and not splits and dice.chance(0.1) else None
    flow.add(stack([header, rows[0]]), flow.gap)
    for i, block in enumerate(rows[1:], 1):
        if i == early_break or block.height + 25 * carries > flow.room:
            if splits and flow.room > 2 * draft.font.size:
                first, block = cut(block, flow.room - draft.font.size)
                flow.add(first)
            carry = _carried(draft, i, flow.width) if carries else Block()
            if carry.height + 4 <= flow.room:
                flow.add(carry, 4)
            _turn(draft, flow)
            flow.add(stack([header if dice.chance(0.85) else Block(), carry], 2), flow.gap)
        flow.add(block)
    if flow.room > 5 and not draft.has("ruled table", "fee letter"):
        flow.add(rule(flow.width))


def _add_closing(draft: Draft, flow: Flow, blocks: list[Block]) -> None:
    """Right under the items, or at the foot of the page as on printed forms, or partly on a new page."""
    dice, gap = draft.dice, flow.gap * 0.6
    if draft.has("totals on a later page"):
        flow.add(paragraph(draft.words.any("continued") * (flow.room > 30), draft.font, flow.width, RIGHT), 6)
        _turn(draft, flow)
    spare = flow.room - sum(block.height + gap for block in blocks) - 1
    first_gap = spare * dice.uniform(0.5, 1) if spare > 0 and dice.chance(0.18) else 8
    page_break = dice.randrange(len(blocks)) if dice.chance(0.4 if draft.report else 0.03) else None
    for i, block in enumerate(blocks):
        if i == page_break and block.height:
            flow.turn()
        flow.add(block, gap if i else max(first_gap, 8))


def _add_front(draft: Draft, flow: Flow, blocks: list[Block]) -> None:
    """Everything before the items. A summary page takes the payment slip."""
    dice, width = draft.dice, flow.width
    if draft.has("cover letter"):
        for block in cover_letter(draft, width):
            flow.add(block, flow.gap * 1.5)
        flow.turn()
    if draft.has("summary page") or (draft.has("utility bill", "telecom bill") and dice.chance(0.6)):
        blocks.append(summary(draft, width))
    elif draft.genre.name == "invoice" and dice.chance(0.5 if draft.has("previous balance") else 0.03):
        blocks.append(summary_box(draft, width))
    for block in blocks:
        flow.add(block, flow.gap * dice.uniform(0.7, 1.5))
    if draft.has("summary page"):
        _add_slip(draft, flow)
        _turn(draft, flow)


def _add_slip(draft: Draft, flow: Flow) -> None:
    if draft.has("payment slip", "vendor only in slip"):
        flow.add_at_foot(payment_slip(draft, flow.width))


def _add_body(draft: Draft, flow: Flow, account: Account | None, cluttered: bool) -> None:
    dice, width, body = draft.dice, flow.width, draft.genre.body
    if not account and draft.maybe(0.8 if draft.has("fee letter") else 0.3):
        flow.add(paragraph(draft.sentence(draft.genre.opening), draft.font, width), flow.gap)
    for block in account.blocks(width) if account else above_items(draft, width):
        flow.add(block, flow.gap)
    if body in ("sale", "quantities") and not draft.has("no items"):
        _add_items(draft, flow)
    closing = {"sale": sums_and_notes, "prose": prose}.get(body, notes)(draft, width)
    closing += [*below_items(draft, width), signature(draft, width)]
    if cluttered and dice.chance(0.6):
        closing.insert(dice.choice([0, len(closing)]), listing(draft, width))
    _add_closing(draft, flow, closing)
    if not draft.has("summary page"):
        _add_slip(draft, flow)
    if dice.chance(0.03):
        flow.turn()
        flow.add(paragraph([draft.sentence("small_print") for _ in range(5)], draft.font, width))


def full_pages(draft: Draft) -> list[Sheet]:
    dice, font = draft.dice, draft.font
    page_width, page_height = _PAPER[draft.words.usual("paper")][:: -1 if draft.has("landscape") else 1]
    left, top, gap = dice.uniform(28, 72), dice.uniform(25, 70), dice.uniform(9, 30)
    width = page_width - left - dice.uniform(28, 60)
    indent = width * 0.29 * draft.has("sidebar")
    account = Account(draft) if draft.genre.body in ("statement", "reminder") else None
    blocks, unsigned = heading(draft, width - indent)
    if draft.genre.body == "prose" and not draft.kinds and dice.chance(0.6):
        blocks = [paragraph(invent(draft.words, "services"), font.bold().scaled(1.6), width)]
    cluttered = not account and dice.chance(0.25)
    if cluttered and dice.chance(0.8):
        blocks.insert(dice.randint(1, len(blocks)), unknown_facts(draft, width - indent))
    if draft.has("printed web page") and dice.chance(0.6):
        blocks.insert(dice.choice([0, 0, 1]), menu(draft, width - indent))
    foot = footer(draft, width, unsigned)
    foot_top = page_height - dice.uniform(20, 45) - foot.height
    flow = Flow(width - indent, foot_top - top - 28, gap)
    _add_front(draft, flow, blocks)
    _add_body(draft, flow, account, cluttered)
    numbered, align = len(flow.pages) > 1 or dice.chance(0.2), dice.choice([RIGHT, CENTRE])
    sheets = []
    for number, page in enumerate(flow.pages, 1):
        content = Block().put(page, left + indent, top).put(foot, left, foot_top)
        if indent and number == 1:
            content.put(sidebar(draft, indent - 16, flow.height), left, top)
        if draft.has("printed web page"):
            above, below = browser_margins(draft, width)
            content.put(above, left, 8).put(below, left, page_height - 14)
        if numbered:
            text = draft.links.page_number(draft.words.usual("page_of").format(number, len(flow.pages)))
            content.put(paragraph(text, font.scaled(0.85), width, align), left, foot_top - 18)
        sheets.append(Sheet(page_width, page_height, content))
    return sheets
