"""The sums under the items, and the tax breakdown."""

from pipeline.synthetic.draft import Draft
from pipeline.synthetic.links import Pair
from pipeline.synthetic.stationery import pairs_block
from pipeline.synthetic.typeset import LEFT, RIGHT, Block, Font, mark, paragraph, stack, table


def _tax_pairs(draft: Draft, grouped: bool) -> list[Pair]:
    """A line for each rate, or one for all. `grouped` makes them the rows of `taxes`."""
    dice, words, formats, sale = draft.dice, draft.words, draft.formats, draft.sale
    single = len(sale.taxes) == 1
    whole = (words.label("included_tax" if sale.inclusive else "tax"), formats.money(sale.tax, "tax", draft.symbols))
    if dice.chance(0.25 if grouped else 0.7):
        return [whole]
    pattern = words.usual("included_line" if sale.inclusive else "tax_line")
    pairs = []
    for i, tax in enumerate(sale.taxes):
        rate, base, amount = (f"taxes.{i}.{name}" * grouped for name in ("rate", "base", "amount"))
        caption = pattern.format(
            vat=words.usual("vat"), rate=formats.rate(tax.rate, rate), base=formats.money(tax.base, base, draft.symbols)
        )
        pairs.append((caption + words.colon, formats.money(tax.amount, amount + " tax" * single, draft.symbols)))
    if not single and dice.chance(0.3):
        pairs.append((words.label("tax_sum"), whole[1]))
    return pairs


def sum_pairs(draft: Draft, grouped: bool, total_paths: str = "total") -> tuple[list[Pair], int]:
    """The lines from the sum of the items to the total, and the index of the total's line."""
    dice, words, formats, sale = draft.dice, draft.words, draft.formats, draft.sale
    symbols = draft.symbols
    net = formats.money(sale.net, "subtotal", symbols)
    pairs = []
    if sale.adjustments or (sale.inclusive and dice.chance(0.3)):
        pairs.append((words.label("line_sum"), formats.money(sale.lines, symbol=symbols)))
        draft.ambiguous.add("subtotal")
    for key, amount in sale.adjustments:
        share = f" {formats.rate(abs(round(amount * 100 / sale.lines, 0)))}" if dice.chance(0.3) else ""
        caption = words.caption(key) + share + words.colon
        pairs.append((caption, formats.money(amount if dice.chance(0.8) else abs(amount), symbol=symbols)))
    if not draft.till and not sale.adjustments and not sale.inclusive and dice.chance(0.6 if draft.report else 0.08):
        pairs.append((words.label("line_sum"), net))
        zeros = dice.some({"surcharge": 0.6, "discount": 0.7, "shipping": 0.3})
        pairs += [(words.label(key), formats.money(sale.net * 0, symbol=symbols)) for key in zeros]
    breakdown = []
    if dice.chance(0.4 if sale.inclusive or not sale.taxes else 0.7 if pairs else 0.95):
        breakdown.append((words.label("net" if pairs or sale.inclusive else "subtotal"), net))
    if sale.taxes and (grouped or not sale.inclusive or dice.chance(0.3)):
        breakdown += _tax_pairs(draft, grouped)
    caption = draft.label("total")
    if caption.rstrip(" :").casefold() in (due.casefold() for due in words.options["due"]):
        draft.total_is_due = True
    if not symbols and dice.chance(0.4):
        unit = dice.choice(["{}", "{}", "({})"]).format(mark("currency", formats.symbol))
        caption = f"{caption.rstrip(' :')} {unit}{words.colon}"
    total = (caption, formats.money(sale.total, total_paths, symbols or ("\x01" not in caption and dice.chance(0.4))))
    if sale.inclusive and dice.chance(0.75):
        return [*pairs, total, *breakdown[:: dice.choice([1, -1]) if len(sale.taxes) == 1 else 1]], len(pairs)
    return [*pairs, *breakdown, total], len(pairs) + len(breakdown)


def _balance_pairs(draft: Draft) -> list[Pair]:
    """What follows the total: payments made, and what is left."""
    dice, words, formats, total = draft.dice, draft.words, draft.formats, draft.sale.total
    if not dice.chance(0.7 if draft.kind == "receipt" or draft.report else 0.22):
        return []
    share = 100 if draft.kind == "receipt" else 0 if draft.total_is_due else dice.choice([0, 0, 100, 50, 30, 17])
    paid = formats.rounded(total * share / 100)
    pairs = [(words.label("paid"), formats.money(paid * dice.choice([1, -1]), symbol=draft.symbols))]
    if not paid and dice.chance(0.4):
        pairs = []
    return [*pairs, (words.label("due"), formats.money(total - paid, "" if paid else "total", draft.symbols))]


def totals_block(draft: Draft, width: float, grouped: bool) -> Block:
    dice, font = draft.dice, draft.font
    pairs, total_row = sum_pairs(draft, grouped)
    pairs += _balance_pairs(draft)
    if dice.chance(0.16) and len(pairs) < 6:
        style = "across" if dice.chance(0.65) else "inline"
        return pairs_block(draft, pairs, width, dice.choice([RIGHT, RIGHT, LEFT]), style)
    pairs = draft.links.pairs(pairs)
    rows: list[tuple[str, ...]] = list(pairs)
    aligns = [dice.choice([LEFT, RIGHT]), RIGHT]
    if not draft.symbols and dice.chance(0.2):
        rows = [(c, "" if "currency" in c + v else mark("currency", draft.formats.symbol), v) for c, v in pairs]
        aligns.insert(1, RIGHT)
    place = dice.choices([RIGHT, None, LEFT], [82, 13, 5])[0]
    roomy = Font(font.name, font.size, font.leading + dice.choice([0, 0.2, 0.6]))
    return table(rows, aligns, roomy, width, dice.uniform(12, 90) / (len(aligns) - 1), place=place, bold_row=total_row)


def tax_table(draft: Draft, width: float) -> Block:
    """A row for each rate, under a header, and at times a row of sums."""
    dice, words, formats, sale = draft.dice, draft.words, draft.formats, draft.sale
    keys = dice.favour([["rate", "base", "amount"], ["base", "rate", "amount"], ["rate", "amount", "base"]])
    keys = keys + ["gross"] * dice.chance(0.4)
    symbols, percent = draft.symbols and not draft.till and dice.chance(0.5), dice.chance(0.8)
    prefix = dice.choice(["", "", "", words.usual("vat") + " ", "{} ", "{}=", "S "])
    single, summed = len(sale.taxes) == 1, dice.chance(0.4 if keys[0] == "rate" else 0.2)
    rows = [[words.caption(f"tax_{key}") for key in keys]]
    for i, tax in enumerate(sale.taxes):
        cells = {
            "rate": prefix.format("ABC"[i]) + formats.rate(tax.rate, f"taxes.{i}.rate", percent),
            "base": formats.money(tax.base, f"taxes.{i}.base" + " subtotal" * single, symbols),
            "amount": formats.money(tax.amount, f"taxes.{i}.amount" + " tax" * single, symbols),
            "gross": formats.money(tax.base + tax.amount, symbol=symbols),
        }
        rows.append([cells[key] for key in keys])
    if summed:
        cells = {
            "rate": words.caption("sum") * (keys[0] == "rate"),
            "base": formats.money(sale.net, "subtotal", symbols),
            "amount": formats.money(sale.tax, "tax", symbols),
            "gross": formats.money(sale.total, symbol=symbols),
        }
        rows.append([cells[key] for key in keys])
    if dice.chance(0.2):
        rows = [[words.caption("tax_summary") if not i else "", *cells] for i, cells in enumerate(rows)]
    aligns = [dice.choice([LEFT, RIGHT])] + [RIGHT] * (len(rows[0]) - 1)
    place = dice.choice([None, LEFT, RIGHT])
    return table(rows, aligns, draft.font.scaled(0.92), width, dice.uniform(10, 35), place=place, bold_row=0)


def adjustment_table(draft: Draft, width: float) -> Block:
    """The allowances and charges in a table of their own, which looks much like items or taxes and is neither."""
    words, formats, sale = draft.words, draft.formats, draft.sale
    rows = [[words.caption(key) for key in ("reason", "item_rate", "basis", "amount")]]
    for key, amount in sale.adjustments:
        rows.append([words.caption(key), formats.rate(sale.items[0].rate), *map(formats.money, (sale.lines, amount))])
    body = table(rows, [LEFT, RIGHT, RIGHT, RIGHT], draft.font, width, 20, bold_row=0)
    return stack([paragraph(words.label("adjustments"), draft.font.bold(), width), body], 3)


def summary_box(draft: Draft, width: float) -> Block:
    """The sums ahead of the items, as bills have them, at times after the last bill and its payment."""
    dice, words, formats, total = draft.dice, draft.words, draft.formats, draft.sale.total
    draft.total_is_due = True
    pairs = []
    if dice.chance(0.5):
        last = formats.rounded(total * dice.randint(60, 140) / 100)
        balance = {"previous_balance": last, "paid": -last}
        pairs += [(words.label(key), formats.money(amount, symbol=draft.symbols)) for key, amount in balance.items()]
    pairs.append((words.label(dice.choice(["total", "due"])), formats.money(total, "total", symbol=True)))
    pairs += [draft.pair("due_date")] * dice.chance(0.7)
    return pairs_block(draft, pairs, width, dice.choice([LEFT, RIGHT]), dice.choice(["columns", "across"]))
