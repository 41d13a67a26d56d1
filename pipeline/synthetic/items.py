"""The table of items on an invoice."""

from datetime import timedelta
from decimal import Decimal

from pipeline.synthetic.boxes import ruled
from pipeline.synthetic.catalogue import KINDS
from pipeline.synthetic.draft import Draft
from pipeline.synthetic.parties import invent
from pipeline.synthetic.typeset import (
    CENTRE,
    LEFT,
    RIGHT,
    Block,
    Column,
    Font,
    mark,
    paragraph,
    row,
    rule,
    stack,
    table,
)


def _column_keys(draft: Draft) -> list[str]:
    dice, sale = draft.dice, draft.sale
    if own := [columns for kind in draft.kinds for columns in KINDS[kind].columns]:
        return [key for key in dice.choice(own).split() if sale.taxes or key != "item_rate"]
    priced = dice.chance(0.88)
    before = dice.some({"position": 0.4, "code": 0.3, "item_date": 0.8 if draft.trade == "stay" else 0.05})
    counted = ["quantity"] * (priced or dice.chance(0.4)) + ["unit"] * (priced and dice.chance(0.3))
    prices = ["unit_price"] * priced + ["item_discount"] * any(item.discount for item in sale.items)
    rate = ["item_rate"] * (bool(sale.taxes) and dice.chance(0.7 if len(sale.taxes) > 1 else 0.25))
    if draft.genre.body == "quantities":
        return [*before, "description", *["ordered"] * dice.chance(0.4), *(counted or ["quantity"])]
    middle = dice.choices(
        [["description", *counted, *prices], [*counted, "description", *prices], ["description", *prices, *counted]],
        [65, 22, 13],
    )[0]
    keys = [*before, *middle, "amount"]
    at = dice.choice([len(keys) - 1, len(keys) - 1, len(keys), keys.index("description") + 1])
    keys[at:at] = rate
    if sale.taxes and not sale.inclusive and len(keys) < 7 and dice.chance(0.1):
        keys += dice.choice([["item_tax"], ["item_tax", "item_gross"], ["item_gross"]])
    return keys


def _cells(draft: Draft, keys: list[str]) -> list[list[str]]:
    dice, words, formats = draft.dice, draft.words, draft.formats
    symbols = draft.symbols and dice.chance(0.6)
    position = dice.choice(["{}", "{}", "{}.", "{:02}", "{}0", "{:03}"])
    code, percent = words.any("code_format"), dice.chance(0.8)
    unit_after, notes, extra = (
        "unit" not in keys and dice.chance(0.18),
        draft.trade in ("goods", "services") and draft.maybe(0.5 if draft.report else 0.18),
        2 * dice.chance(0.3 if draft.report else 0.04),
    )
    rows, initials = [], dict[Decimal, str]()
    for i, item in enumerate(draft.sale.items):
        unit = mark(f"items.{i}.unit", dice.favour(words.options.get(f"{draft.trade}_units", words.options["units"])))
        tax = formats.rounded(item.amount * item.rate / 100)
        remarks = [invent(words, "item_note") for _ in range(dice.favour([1, 0, 2]) * notes)]
        note = "".join("\n" + draft.links.note(remark) for remark in remarks)
        cells = {
            "position": position.format(i + 1),
            "code": mark(f"items.{i}.code", dice.fill(code)),
            "hsn": dice.fill("%###" + "##" * (draft.days % 3)),
            "initials": initials.setdefault(item.price, dice.fill("???")),
            "ordered": formats.quantity(item.quantity + dice.choice([0, 0, 0, 2])),
            "credits": "",
            "item_date": formats.day(draft.date - timedelta(len(draft.sale.items) - i)) if "item_date" in keys else "",
            "description": mark(f"items.{i}.description", item.description) + note,
            "quantity": formats.quantity(item.quantity, f"items.{i}.quantity") + f" {unit}" * unit_after,
            "unit": unit,
            "unit_price": formats.money(item.price, f"items.{i}.unit_price", symbols, extra),
            "item_discount": formats.rate(item.discount) if item.discount else "",
            "item_rate": formats.rate(item.rate, f"items.{i}.tax_rate", percent),
            "item_tax": formats.money(tax, symbol=symbols),
            "item_gross": formats.money(item.amount + tax, symbol=symbols),
            "amount": formats.money(item.amount, f"items.{i}.amount", symbols),
        }
        rows.append([cells[key] for key in keys])
    if "credits" in keys:  # A folio lists the payment among the charges.
        paid = formats.money(draft.balance.total, symbol=symbols)
        cells = {"item_date": formats.day(draft.date), "description": words.any("card"), "credits": paid}
        rows.append([cells.get(key, "") for key in keys])
    return rows


def _captions(draft: Draft, keys: list[str]) -> list[str]:
    dice, words = draft.dice, draft.words
    amount = "item_net" if "item_gross" in keys else "debits" if "credits" in keys else "amount"
    own = {"amount": amount} | ({"quantity": "hours"} if draft.trade == "legal" else {})
    captions = [words.caption(own.get(key, key)) for key in keys]
    if dice.chance(0.1 if draft.symbols else 0.45):
        suffix = words.any("in_currency").format(mark("currency", draft.formats.symbol))
        captions = [c + suffix * (key in ("unit_price", "amount")) for c, key in zip(captions, keys, strict=True)]
    return captions


def _columns(
    draft: Draft, keys: list[str], captions: list[str], rows: list[list[str]], width: float
) -> tuple[list[Column], Font]:
    """The description takes what the other columns leave. The font shrinks if they would leave too little."""
    dice = draft.dice
    font, gap, main = draft.font, dice.uniform(6, 24), keys.index("description")
    widths = [
        max(*(font.bold().width(word) for word in [c, *c.split()][len(c) > 12 :]), *(font.width(r[i]) for r in rows))
        + 1
        for i, c in enumerate(captions)
    ]
    widths[main] = 0
    gap = max(min(gap, (width * 0.68 - sum(widths)) / len(keys)), 5)
    shrink = min((width * 0.75 - gap * len(keys)) / sum(widths), 1)
    slack = dice.uniform(0, max(width * 0.6 - sum(widths) - gap * len(keys), 0)) / len(keys)
    font, widths = font.scaled(shrink), [w * shrink + slack for w in widths]
    widths[main] += width - sum(widths) - gap * (len(keys) - 1)
    numbers = dice.choices([RIGHT, LEFT, CENTRE], [78, 12, 10])[0]
    columns, x = [], 0.0
    for key, size in zip(keys, widths, strict=True):
        align = LEFT if key in ("position", "code", "item_date", "description", "unit") else numbers
        columns.append(Column(x, size, align, wrap=True))
        x += size + gap
    return columns, font


def _ruled_table(draft: Draft, header: Block, rows: list[Block], columns: list[Column]) -> tuple[Block, list[Block]]:
    """Lines between the columns, and between the rows or only around them all, with room to spare as on a form."""
    edges = [*(column.x - 3 for column in columns), columns[-1].x + columns[-1].width + 3]
    between = draft.dice.chance(0.5)
    header, *rows = (Block().put(block, 0, 3) for block in (header, *rows))
    rows[-1].height += 0 if between or len(rows) > 6 else draft.dice.uniform(0, 130)
    lined = [ruled(block, edges, [block.height] * (between or block is rows[-1])) for block in rows]
    return ruled(header, edges, [0, header.height]), lined


def item_table(draft: Draft, width: float) -> tuple[Block, list[Block]]:
    """The header row, which a new page repeats, and one block for each item."""
    dice = draft.dice
    keys = _column_keys(draft)
    rows, captions, main = _cells(draft, keys), _captions(draft, keys), keys.index("description")
    if draft.report and not draft.kinds and len(rows) < 4 and dice.chance(0.4):
        lists = [[(c + draft.words.colon, cell) for c, cell in zip(captions, cells, strict=True)] for cells in rows]
        return rule(width), [
            stack([table(draft.links.pairs(pairs), [LEFT, LEFT], draft.font, width, 25, place=LEFT), Block(8)])
            for pairs in lists
        ]
    columns, font = _columns(draft, keys, captions, rows, width)
    header = row(captions, columns, font.bold())
    if dice.chance(0.5):
        header.shades.append((-3, -3, width + 3, header.height))
    padding = Block(dice.choice([0.1, 2, 4, 9]))
    blocks = [stack([row(cells, columns, font), padding]) for cells in rows]
    if draft.has("fee letter"):
        return Block(), [stack([block, Block(8)]) for block in blocks]
    if draft.has("ruled table"):
        return _ruled_table(draft, header, blocks, columns)
    if dice.chance(0.12):
        for i in sorted({0, dice.randrange(len(blocks))}):
            section = paragraph(draft.sentence("section"), font.bold(), width - columns[main].x)
            blocks[i] = stack([Block().put(section, dice.choice([0, columns[main].x])), blocks[i]], 2)
    return stack([header if len(keys) > 3 or dice.chance(0.7) else Block(), rule(width)]), blocks
