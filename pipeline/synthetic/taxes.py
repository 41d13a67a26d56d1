"""The tax, in lines among the sums or in a table of its own."""

from pipeline.synthetic.boxes import PADDING, framed
from pipeline.synthetic.draft import Draft
from pipeline.synthetic.links import Pair
from pipeline.synthetic.typeset import LEFT, RIGHT, Block, table


def tax_pairs(draft: Draft, grouped: bool) -> list[Pair]:
    """A line for each rate, or one for all. `grouped` makes them the rows of `taxes`."""
    dice, words, formats, sale = draft.dice, draft.words, draft.formats, draft.sale
    single = len(sale.taxes) == 1
    whole = (words.label("included_tax" if sale.inclusive else "tax"), formats.money(sale.tax, "tax", draft.symbols))
    split = bool(sale.taxes[0].name)
    if dice.chance(0.25 if grouped else 0.7) and not (split and grouped):
        return [whole]
    pattern = words.usual("included_line" if sale.inclusive else "part_line" if split else "tax_line")
    pairs = []
    for i, tax in enumerate(sale.taxes):
        rate, base, amount = (f"taxes.{i}.{name}" * grouped for name in ("rate", "base", "amount"))
        caption = pattern.format(
            vat=tax.name or words.usual("vat"),
            rate=formats.rate(tax.rate, rate),
            base=formats.money(tax.base, base, draft.symbols),
        )
        pairs.append((caption + words.colon, formats.money(tax.amount, amount + " tax" * single, draft.symbols)))
    if not single and dice.chance(0.3):
        pairs.append((words.label("tax_sum"), whole[1]))
    return pairs


def _parts_table(draft: Draft, width: float) -> Block:
    """Two taxes on one base, such as CGST and SGST, side by side in each row."""
    words, formats, taxes = draft.words, draft.formats, draft.sale.taxes
    single = len(taxes) == 2
    parts = [f"{tax.name}\n{words.options[key][0]}" for tax in taxes[:2] for key in ("tax_rate", "amount")]
    rows = [[words.caption("tax_base"), *parts, words.caption("tax_sum")]]
    for i in range(0, len(taxes), 2):
        cells = [formats.money(taxes[i].base, f"taxes.{i}.base taxes.{i + 1}.base" + " subtotal" * single)]
        for j in (i, i + 1):
            cells += [
                formats.rate(taxes[j].rate, f"taxes.{j}.rate"),
                formats.money(taxes[j].amount, f"taxes.{j}.amount"),
            ]
        rows.append([*cells, formats.money(taxes[i].amount + taxes[i + 1].amount, "tax" * single)])
    if not single:
        rows.append([formats.money(draft.sale.net, "subtotal"), *[""] * 4, formats.money(draft.sale.tax, "tax")])
    return framed(table(rows, [RIGHT] * 6, draft.font.scaled(0.92), width - 2 * PADDING, 10, bold_row=0), width)


def tax_table(draft: Draft, width: float) -> Block:
    """A row for each rate, under a header, and at times a row of sums."""
    dice, words, formats, sale = draft.dice, draft.words, draft.formats, draft.sale
    if sale.taxes[0].name:
        return _parts_table(draft, width)
    keys = dice.favour([["rate", "base", "amount"], ["base", "rate", "amount"], ["rate", "amount", "base"]])
    keys = keys + ["gross"] * dice.chance(0.4)
    symbols, percent = draft.symbols and not draft.till and dice.chance(0.5), dice.chance(0.8)
    prefix = dice.choice(["", "", "", words.usual("vat") + " ", "{} ", "{}=", "S "])
    single, summed = len(sale.taxes) == 1, dice.chance(0.4 if keys[0] == "rate" else 0.2)
    rows = [[words.caption(f"tax_{key}") for key in keys]]
    for i, tax in enumerate(sale.taxes):
        cells = {
            "rate": prefix.format("ABCDEF"[i]) + formats.rate(tax.rate, f"taxes.{i}.rate", percent),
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
