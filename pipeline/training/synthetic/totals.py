"""The sums under the items, and the tax breakdown."""

from pipeline.training.synthetic.draft import Draft, Pair
from pipeline.training.synthetic.heading import pairs_block
from pipeline.training.synthetic.typeset import LEFT, RIGHT, Block, mark, table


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
        pairs.append((words.label(key), formats.money(amount if dice.chance(0.8) else abs(amount), symbol=symbols)))
    if not draft.till and not sale.adjustments and not sale.inclusive and dice.chance(0.12):
        pairs.append((words.label("line_sum"), net))
        zeros = dice.some({"surcharge": 0.6, "discount": 0.7, "shipping": 0.3})
        pairs += [(words.label(key), formats.money(sale.net * 0, symbol=symbols)) for key in zeros]
    breakdown = []
    if dice.chance(0.4 if sale.inclusive or not sale.taxes else 0.7 if pairs else 0.95):
        breakdown.append((words.label("net" if pairs or sale.inclusive else "subtotal"), net))
    if sale.taxes and (grouped or not sale.inclusive or dice.chance(0.3)):
        breakdown += _tax_pairs(draft, grouped)
    caption = draft.label("total")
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
    if not dice.chance(0.7 if draft.kind == "receipt" else 0.25):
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
    rows: list[tuple[str, ...]] = list(pairs)
    aligns = [dice.choice([LEFT, RIGHT]), RIGHT]
    if not draft.symbols and dice.chance(0.2):
        rows = [(c, "" if "currency" in c + v else mark("currency", draft.formats.symbol), v) for c, v in pairs]
        aligns.insert(1, RIGHT)
    place = dice.choices([RIGHT, None, LEFT], [82, 13, 5])[0]
    roomy = type(font)(font.name, font.size, font.leading + dice.choice([0, 0.2, 0.6]))
    return table(rows, aligns, roomy, width, dice.uniform(12, 90) / (len(aligns) - 1), place=place, bold_row=total_row)


def tax_table(draft: Draft, width: float) -> Block:
    """A row for each rate, under a header, and at times a row of sums."""
    dice, words, formats, sale = draft.dice, draft.words, draft.formats, draft.sale
    keys = dice.favour([["rate", "base", "amount"], ["base", "rate", "amount"], ["rate", "amount", "base"]])
    keys = keys + ["gross"] * dice.chance(0.4)
    symbols, percent = draft.symbols and not draft.till and dice.chance(0.5), dice.chance(0.8)
    prefix = dice.choice(["", "", "", words.usual("vat") + " ", "{} ", "{}=", "S "])
    single, summed = len(sale.taxes) == 1, dice.chance(0.4)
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
