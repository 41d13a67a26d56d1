"""The sums under the items, from their total to the amount due."""

from decimal import Decimal

from pipeline.synthetic.boxes import Boxes
from pipeline.synthetic.draft import Draft
from pipeline.synthetic.formats import Formats
from pipeline.synthetic.links import Pair
from pipeline.synthetic.stationery import pairs_block
from pipeline.synthetic.taxes import tax_pairs
from pipeline.synthetic.typeset import LEFT, RIGHT, Block, Font, mark, paragraph, stack, table


def _adjustment(draft: Draft, key: str, amount: Decimal, symbol: bool = False) -> str:
    shown = abs(amount) if key == "discount" and not draft.signed_discount else amount
    return draft.formats.money(shown, key * (key in ("discount", "shipping")), symbol)


def _total_pair(draft: Draft, rounded: bool) -> Pair:
    """Only a total that is also the amount due may be called so."""
    dice, words, formats = draft.dice, draft.words, draft.formats
    key = "current_charges" if draft.has("previous balance") else draft.caption_key("total")
    if not (draft.total_is_due or draft.till):
        words.avoid(key, "due_words")
    caption, paths = words.label(key), "total" * rounded
    if words.mentions(words.usual(key), "due_words"):
        draft.ambiguous.add("amount_due")
        paths += " amount_due" * draft.total_is_due
    if not draft.symbols and dice.chance(0.4):
        unit = dice.choice(["{}", "{}", "({})"]).format(mark("currency", formats.symbol))
        caption = f"{caption.rstrip(' :')} {unit}{words.colon}"
    symbol = draft.symbols or ("\x01" not in caption and dice.chance(0.4))
    return caption, formats.money(draft.balance.total if rounded else draft.sale.total, paths, symbol)


def sum_pairs(draft: Draft, grouped: bool, rounded: bool = True) -> tuple[list[Pair], int]:
    """The lines from the sum of the items to the total, before or after rounding, and the index of the total's line."""
    dice, words, formats, sale = draft.dice, draft.words, draft.formats, draft.sale
    symbols = draft.symbols
    net = formats.money(sale.net, "subtotal", symbols)
    pairs = []
    if sale.adjustments or (sale.inclusive and (draft.has("rounding") or dice.chance(0.3))):
        pairs.append((words.label("line_sum"), formats.money(sale.lines, symbol=symbols)))
        draft.ambiguous.add("subtotal")
    for key, amount in sale.adjustments:
        share = f" {formats.rate(abs(round(amount * 100 / sale.lines, 0)))}" if dice.chance(0.3) else ""
        caption = words.caption(key) + share + words.colon
        pairs.append((caption, _adjustment(draft, key, amount, symbols)))
    if not draft.till and not sale.adjustments and not sale.inclusive and dice.chance(0.6 if draft.report else 0.08):
        pairs.append((words.label("line_sum"), net))
        zeros = dice.some({"surcharge": 0.6, "discount": 0.7, "shipping": 0.3})
        pairs += [(words.label(key), formats.money(sale.net * 0, symbol=symbols)) for key in zeros]
        draft.ambiguous.update(zeros)
    breakdown = []
    if dice.chance(0.4 if sale.inclusive or not sale.taxes else 0.7 if pairs else 0.95):
        breakdown.append((words.label("net" if pairs or sale.inclusive else "subtotal"), net))
    if sale.taxes and (grouped or not sale.inclusive or dice.chance(0.3)):
        breakdown += tax_pairs(draft, grouped)
    if rounded and (difference := draft.balance.total - sale.total):
        breakdown.append((words.label("rounding"), formats.money(difference, symbol=symbols)))
    total = _total_pair(draft, rounded)
    if sale.inclusive and dice.chance(0.75) and not draft.has("rounding"):
        return [*pairs, total, *breakdown[:: dice.choice([1, -1]) if len(sale.taxes) == 1 else 1]], len(pairs)
    return [*pairs, *breakdown, total], len(pairs) + len(breakdown)


def _entry_pairs(draft: Draft) -> list[Pair]:
    """Payments and tax withheld are often printed without their sign."""
    words, signed = draft.words, draft.dice.chance(0.6)
    return [
        (words.label(key), draft.formats.money(amount if signed else abs(amount), symbol=draft.symbols))
        for key, amount in draft.balance.entries
    ]


def _balance_pairs(draft: Draft) -> list[Pair]:
    """What follows the total: payments made, and what is left."""
    dice, words = draft.dice, draft.words
    usual = 0.7 if draft.genre.name == "receipt" or draft.report else 1 if draft.balance.entries else 0.15
    if not (draft.genre.payable and (dice.chance(usual) or draft.has("prepayment", "withholding", "previous balance"))):
        return []
    nothing = [(words.label("paid"), draft.formats.money(Decimal(0), symbol=draft.symbols))] * dice.chance(0.6)
    return [*(_entry_pairs(draft) or nothing), (words.label("due"), draft.amount_due(draft.symbols))]


def conversion_pairs(draft: Draft) -> list[Pair]:
    """The total or the tax again in a second currency, which is not the document's."""
    if not draft.has("second currency"):
        return []
    dice, words, formats = draft.dice, draft.words, draft.formats
    other = Formats(words, dice.choice([code for code in words.options["second_currency"] if code != formats.code]))
    rate = round(other.magnitude / formats.magnitude * dice.randint(7000, 14000) / 10000, 6).normalize()
    sums = {"sum": draft.balance.total} | ({"tax": draft.sale.tax} if draft.sale.tax and dice.chance(0.4) else {})
    pairs = [(words.label("exchange_rate"), f"1 {draft.value('currency')} = {formats.number(rate, 4)} {other.code}")]
    for key, amount in sums.items():
        caption = words.caption(key) + words.any("in_currency").format(other.code) + words.colon
        pairs.append((caption, formats.number(other.rounded(amount * rate), other.decimals)))
    return pairs[dice.chance(0.3) :]


def totals_block(draft: Draft, width: float, grouped: bool) -> Block:
    pairs, total_row = sum_pairs(draft, grouped)
    pairs += _balance_pairs(draft)
    converted = pairs_block(draft, conversion_pairs(draft), width, RIGHT, "columns")
    body = Boxes(draft).grid(pairs, width) if draft.has("totals in a grid") else _sums(draft, pairs, total_row, width)
    return stack([body, converted], 8)


def _sums(draft: Draft, pairs: list[Pair], total_row: int, width: float) -> Block:
    dice, font = draft.dice, draft.font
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


def adjustment_table(draft: Draft, width: float) -> Block:
    """The allowances and charges in a table of their own, which looks much like items or taxes and is neither."""
    words, formats, sale = draft.words, draft.formats, draft.sale
    rows = [[words.caption(key) for key in ("reason", "item_rate", "basis", "amount")]]
    for key, amount in sale.adjustments:
        basis = [formats.rate(sale.items[0].rate), formats.money(sale.lines)]
        rows.append([words.caption(key), *basis, _adjustment(draft, key, amount)])
    body = table(rows, [LEFT, RIGHT, RIGHT, RIGHT], draft.font, width, 20, bold_row=0)
    return stack([paragraph(words.label("adjustments"), draft.font.bold(), width), body], 3)


def summary_box(draft: Draft, width: float, itemised: bool = False) -> Block:
    """The sums ahead of the items, as bills have them, after the last bill and its payment if there was one."""
    dice, words = draft.dice, draft.words
    charges = [(words.label("current_charges"), draft.value("total"))] * (itemised or not draft.total_is_due)
    entries = _entry_pairs(draft)
    pairs = entries + charges if draft.has("previous balance") else charges + entries
    pairs += [draft.pair("due")] + [draft.pair("due_date")] * dice.chance(0.7)
    if itemised:
        return table(draft.links.pairs(pairs), [LEFT, RIGHT], draft.font, width, 12, bold_row=len(charges + entries))
    return pairs_block(draft, pairs, width, dice.choice([LEFT, RIGHT]), dice.choice(["columns", "across"]))
