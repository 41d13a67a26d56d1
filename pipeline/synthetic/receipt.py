"""Till receipts: one narrow column, as long as it needs to be."""

from decimal import ROUND_CEILING, Decimal

from pipeline.synthetic.addresses import logo
from pipeline.synthetic.balance import Balance, rounded_total
from pipeline.synthetic.draft import Draft, Sheet
from pipeline.synthetic.links import Pair
from pipeline.synthetic.parties import expand, invent
from pipeline.synthetic.stationery import contact_lines, pairs_block
from pipeline.synthetic.taxes import tax_pairs, tax_table
from pipeline.synthetic.totals import conversion_pairs, sum_pairs
from pipeline.synthetic.typeset import CENTRE, LEFT, RIGHT, Block, Column, mark, paragraph, row, stack, table


def _shop(draft: Draft, width: float) -> Block:
    dice = draft.dice
    align = CENTRE if dice.chance(0.85) else LEFT
    lines = [draft.phrase("register")] * draft.maybe(0.15) + draft.vendor.address_lines("vendor_address")
    lines = lines * dice.chance(0.93) + contact_lines(draft)[:2] + [draft.phrase("vendor_tax_id")] * dice.chance(0.55)
    name = paragraph(draft.value("vendor_name"), draft.font.bold().scaled(dice.choice([1, 1, 1.3, 1.7])), width, align)
    if draft.vendor_only_in == "logo":
        name = logo(draft)(width, align)
    elif draft.has("recurring vendor"):
        name = stack([logo(draft)(width, align), name], 4)
    welcome = paragraph(draft.words.any("welcome") * dice.chance(0.12), draft.font, width, align)
    return stack([welcome, name, paragraph(lines, draft.font, width, align, wrap=False)])


def _facts(draft: Draft, width: float) -> Block:
    dice = draft.dice
    when = (draft.phrase if dice.chance(0.5) else draft.value)("date")
    clock = draft.phrase("time") if dice.chance(0.25) else draft.value("time")
    cells = [[f"{when} {clock}"] if dice.chance(0.5) else [when, clock]]
    keys = dice.some({"invoice_number": 0.8, "cashier": 0.55, "till": 0.45, "table": 0.6 * (draft.trade == "dishes")})
    cells += [[draft.phrase(key)] for key in keys]
    texts, blocks = [text for group in dice.shuffled(cells) for text in group], []
    while texts:
        two = len(texts) > 1 and draft.font.width(f"{texts[0]}  {texts[1]}") < width and dice.chance(0.7)
        blocks.append(table([texts[: 1 + two]], [LEFT, RIGHT][: 1 + two], draft.font, width, 6))
        del texts[: 1 + two]
    return stack(blocks)


def _items(draft: Draft, width: float) -> Block:
    dice, words, formats, font = draft.dice, draft.words, draft.formats, draft.font
    style = dice.choice(["columns", "count first", "product below", "product above", "two lines"])
    capitals, times = dice.choice([False, True]), dice.choice([" x ", " X ", " @ ", " * ", "x "])
    coded, symbols, count = dice.chance(0.4), draft.symbols and dice.chance(0.6), dice.choice(["", "", "x", " x"])
    shares = {
        "columns": [0.44, 0.13, 0.2, 0.23],
        "count first": [0.13, 0.6, 0.27],
        "two lines": [0.36, 0.16, 0.22, 0.26],
    }
    keys = ["quantity", "description", "amount"] if style == "count first" else ["description", "amount"]
    if style in ("columns", "two lines"):
        keys = ["description", "quantity", "unit_price", "amount"]
    sizes = shares.get(style, [0.72, 0.28])
    columns = [
        Column(sum(sizes[:i]) * width + 5 * bool(i), size * width - 5 * bool(i), RIGHT, key == "description")
        for i, (key, size) in enumerate(zip(keys, sizes, strict=True))
    ]
    columns = [c._replace(align=LEFT) if c.wrap or not c.x else c for c in columns]
    captions = [words.caption(f"short_{key}") for key in keys]
    blocks = [row(captions, columns, font)] * dice.chance(0.8 if len(keys) == 4 else 0.25)
    letters = dict(zip((tax.rate for tax in draft.sale.taxes), words.any("tax_codes").split(), strict=False))
    for i, item in enumerate(draft.sale.items):
        name = mark(f"items.{i}.description", item.description.upper() if capitals else item.description)
        quantity = mark(f"items.{i}.quantity", str(item.quantity))
        price = formats.money(item.price, f"items.{i}.unit_price")
        amount = formats.money(item.amount, f"items.{i}.amount", symbols) + f" {letters.get(item.rate, '')}" * coded
        code = mark(f"items.{i}.code", dice.fill(words.usual("code_format")))
        if draft.has("long receipt") and dice.chance(0.06):
            blocks.append(paragraph(words.any("shop_kind").upper(), font.bold(), width))
        if style == "columns":
            blocks.append(row([name, quantity, price, amount], columns, font))
        elif style == "count first":
            blocks.append(row([quantity + count, name, amount], columns, font))
        elif style == "two lines":
            numbers = row([code, quantity, price, amount], columns, font)
            blocks += [paragraph(name, font, width), numbers][:: -1 if count else 1]
        elif item.quantity == 1:
            blocks.append(row([name, amount], columns, font))
        elif style == "product below" and count:
            blocks += [paragraph(name, font, width), row([quantity + times + price, amount], columns, font)]
        else:
            product = Block().put(paragraph(quantity + times + price, font, width - 14), 14)
            blocks += [row([name, amount], columns, font), product][:: -1 if style == "product above" else 1]
        if draft.trade == "dishes" and dice.chance(0.12):
            blocks.append(Block().put(paragraph(words.any("modifier"), font, width - 20), 20))
    return stack(blocks)


def _sums(draft: Draft, width: float, grouped: bool) -> Block:
    dice, words, formats = draft.dice, draft.words, draft.formats
    total = draft.sale.total
    cash = dice.chance(0.5) and not draft.has("tip")
    if cash and dice.chance(float(words.usual("cash_rounding"))):
        total = rounded_total(words, formats, draft.sale)
    rounds = total != draft.sale.total

    def line(key: str, amount: Decimal, paths: str = "") -> Pair:
        return words.label(key), formats.money(amount, paths, draft.symbols)

    pairs, total_row = sum_pairs(draft, grouped, not rounds)
    if rounds:
        pairs += [line("rounding", total - draft.sale.total), line("rounded_total", total, "total")]
        total_row, draft.balance = len(pairs) - 1, Balance(total, [("paid", -total)])
    tips = []
    if draft.has("tip"):  # It is paid on top of the receipt's own total.
        tip = formats.rounded(total * dice.randint(5, 22) / 100)
        tips, total = [line("tip", tip), line("with_tip", total + tip)], total + tip
    note = dice.choice([1, 5, 10, 20, 50, 100]) * 10 ** formats.magnitude.adjusted()
    given = (total / note).to_integral_value(ROUND_CEILING) * note if cash else total
    payment = [line("cash" if cash else "card", given)] + [line("change", given - total)] * (cash or dice.chance(0.2))
    at = dice.choice([total_row + 1, len(pairs)])
    pairs[at:at] = tips + payment
    pairs += conversion_pairs(draft)
    if draft.maybe(0.25):
        pairs.append((words.label("item_count"), str(sum(item.quantity for item in draft.sale.items))))
    if draft.maybe(0.1):
        pairs.append(line("savings", formats.rounded(total * dice.randint(2, 20) / 100)))
    place = dice.choice([None, None, RIGHT])
    aligns = [dice.choice([LEFT, LEFT, RIGHT]), RIGHT]
    sums = table(draft.links.pairs(pairs), aligns, draft.font, width, 20, place=place, bold_row=total_row)
    slip = [] if cash or not draft.maybe(0.7) else [invent(words, "card_slip") for _ in range(dice.randint(1, 4))]
    return stack([sums, paragraph(map(draft.links.note, dict.fromkeys(slip)), draft.font, width)], 5)


def _ticket(draft: Draft, width: float) -> Block:
    """For parking, a taxi or a train: a few facts and one large amount, with no items."""
    dice, words, font = draft.dice, draft.words, draft.font
    facts = zip(words.options["ticket_facts"], words.options["ticket_values"], strict=True)
    pairs = [(c + words.colon, draft.fill(expand(words, value))) for c, value in facts if dice.chance(0.55)]
    caption, amount = draft.links.pair(words.label("fare"), draft.value("total"))
    large = paragraph(
        f"{caption * dice.chance(0.8)} {amount}", font.bold().scaled(dice.uniform(1, 1.9)), width, CENTRE, False
    )
    taxes = tax_pairs(draft, grouped=True) if draft.sale.taxes and dice.chance(0.6) else []
    above, below = (
        pairs_block(draft, some, width, LEFT, "columns") for some in (pairs, taxes + conversion_pairs(draft))
    )
    slip = dict.fromkeys(invent(words, "card_slip") for _ in range(dice.randint(0, 4)))
    return stack([above, large, below, paragraph(map(draft.links.note, slip), font, width)], 6)


def till_receipt(draft: Draft) -> list[Sheet]:
    dice, font = draft.dice, draft.font
    width = font.size * dice.uniform(20, 29)
    breakdown = bool(draft.sale.taxes) and dice.chance(0.65 if draft.sale.inclusive else 0.15)
    if draft.has("ticket"):
        body = [_ticket(draft, width)]
    else:
        body = [_items(draft, width), _sums(draft, width, not breakdown)]
        body += [tax_table(draft, width)] if breakdown else []
    body.insert(0 if dice.chance(0.7) else len(body), _facts(draft, width))
    title = draft.words.caption("till_title") * dice.chance(0.45)
    farewell = dict.fromkeys(invent(draft.words, "farewell") for _ in range(dice.randint(1, 3)))
    farewell_lines = map(draft.links.note, farewell)
    blocks = [paragraph(title, font.bold(), width, CENTRE)]
    if draft.vendor_only_in == "footer":
        body.append(_shop(draft, width))
    else:
        blocks.insert(0, _shop(draft, width))
    if draft.has("recurring vendor"):
        body.append(paragraph(draft.fill(draft.words.any("imprint")), font, width, CENTRE))
    stroke = dice.choice("--=*   ")
    for block in [*filter(lambda b: b.height, body), paragraph(farewell_lines, font, width, CENTRE)]:
        blocks += [paragraph(stroke * int(width / font.edges(stroke)[-1]), font, width), block]
    content, margin = stack(blocks, dice.uniform(1, 9)), dice.uniform(8, 30)
    return [Sheet(width + 2 * margin, content.height + 4 * margin, Block().put(content, margin, 2 * margin))]
