"""Statements and reminders: lists of earlier invoices, none of which is the document's own."""

from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from pipeline.synthetic.balance import Balance
from pipeline.synthetic.boxes import Boxes
from pipeline.synthetic.draft import Draft
from pipeline.synthetic.stationery import pairs_block
from pipeline.synthetic.typeset import LEFT, RIGHT, Block, paragraph, rule, stack, table

_AGES = (30, 60, 90)


class Posting(NamedTuple):
    day: date
    number: str
    amount: Decimal
    """Negative for a payment."""


class Account:
    """It sets the draft's balance, so it is made before the heading."""

    def __init__(self, draft: Draft) -> None:
        dice, formats = draft.dice, draft.formats
        self._draft, self._reminder = draft, draft.genre.body == "reminder"
        items = draft.sale.items[: dice.choice([1, 1, 3]) if self._reminder else None]
        ages = sorted((dice.randint(draft.days + 5 if self._reminder else 0, 120) for _ in items), reverse=True)
        self._postings: list[Posting] = []
        for item, age in zip(items, ages, strict=True):
            day = draft.date - timedelta(age)
            self._postings.append(Posting(day, formats.identifier(day.year, "invoice_prefix"), item.amount))
        self._open = list(self._postings)
        for paid in [posting for posting in self._open[:-1] if not self._reminder and dice.chance(0.35)]:
            self._open.remove(paid)
            self._postings.append(Posting(min(paid.day + timedelta(20), draft.date), paid.number, -paid.amount))
        owed = sum((posting.amount for posting in self._open), Decimal(0))
        fee = formats.rounded(dice.choice([0, 0, 5, 10, 40]) * formats.magnitude * self._reminder)
        draft.balance = Balance(owed, [("reminder_fee", fee)] * bool(fee))

    def _table(self, width: float) -> Block:
        draft = self._draft
        dice, words, formats = draft.dice, draft.words, draft.formats
        layouts = ["invoice_number date due_date amount", "date invoice_number due_date amount balance"]
        if not self._reminder:
            layouts = ["other_date description debits credits balance", "other_date reason reference amount balance"]
        keys, balance = dice.choice(layouts).split(), Decimal(0)
        rows = [[words.caption("other_invoice_number" if key == "reference" else key) for key in keys]]
        for day, number, amount in sorted(self._postings, key=lambda posting: (posting.day, -posting.amount)):
            balance += amount
            what = words.options["invoice_title" if amount > 0 else "paid"][0]
            cells = dict.fromkeys(("date", "other_date"), formats.day(day)) | {
                "invoice_number": number,
                "reference": number,
                "reason": what,
                "description": f"{what} {number}",
                "due_date": formats.day(day + timedelta(draft.days)),
                "amount": formats.money(amount, symbol=draft.symbols),
                "debits": formats.money(amount) * (amount > 0),
                "credits": formats.money(-amount) * (amount < 0),
                "balance": formats.money(balance, symbol=draft.symbols),
            }
            rows.append([cells[key] for key in keys])
        aligns = [RIGHT if key in ("amount", "debits", "credits", "balance") else LEFT for key in keys]
        return stack([rule(width), table(rows, aligns, draft.font, width, 14, bold_row=0), rule(width)], 2)

    def _ageing(self, width: float) -> Block:
        draft = self._draft
        sums = [Decimal(0)] * (len(_AGES) + 1)
        for posting in self._open:
            sums[sum((draft.date - posting.day).days > age for age in _AGES)] += posting.amount
        pairs = list(zip(draft.words.options["ageing"], map(draft.formats.money, sums), strict=True))
        return Boxes(draft).row([*pairs, draft.pair("due")], width)

    def blocks(self, width: float) -> list[Block]:
        draft = self._draft
        words, formats, balance = draft.words, draft.formats, draft.balance
        fees = [("sum", balance.total), *balance.entries] * bool(balance.entries)
        pairs = [(words.label(key), formats.money(amount, symbol=draft.symbols)) for key, amount in fees]
        sums = pairs_block(draft, [*pairs, draft.pair("due")], width, RIGHT, "columns")
        if self._reminder:
            opening = paragraph([draft.sentence("greeting"), draft.sentence("reminder_opening")], draft.font, width)
            return [opening, self._table(width), sums]
        return [self._table(width), self._ageing(width) if draft.dice.chance(0.5) else sums]
