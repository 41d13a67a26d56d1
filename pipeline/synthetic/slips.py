"""The tear-off part of a bill, which repeats the numbers and the parties."""

from pipeline.synthetic.addresses import bill_to
from pipeline.synthetic.boxes import Boxes
from pipeline.synthetic.draft import Draft
from pipeline.synthetic.links import Pair
from pipeline.synthetic.stationery import pairs_block
from pipeline.synthetic.typeset import CENTRE, LEFT, RIGHT, Block, Font, beside, paragraph, rule, stack


def _payee(draft: Draft, key: str) -> Pair:
    name = [draft.value("vendor_name")] * (draft.vendor_only_in in ("", "slip"))
    return draft.words.label(key), "\n".join([*name, *draft.vendor.address_lines("vendor_address")])


def _stub(draft: Draft, width: float) -> Block:
    """To be posted with a cheque. The customer's address is often on it, level with the vendor's."""
    dice, half = draft.dice, width / 2
    keys = dice.some({"customer_number": 0.7, "invoice_number": 0.9, "date": 0.4, "due_date": 0.7})
    pairs = [*map(draft.pair, [*keys, "due"]), (draft.words.label("enclosed"), "_" * 12)]
    caption, lines = _payee(draft, "remit_to")
    payee = pairs_block(draft, [(caption * dice.chance(0.7), lines)], half - 10, LEFT, "above")
    if dice.chance(0.5):
        return beside((0, payee), (half, pairs_block(draft, pairs, half, RIGHT, "columns")))
    customer = paragraph(bill_to(draft, captioned=False)[1], draft.font, half - 10, wrap=False)
    scan_line = paragraph(dice.fill("#" * 12 + " " + "0" * 6 + "#" * 22), Font("Courier", 10), width, CENTRE)
    return stack([Boxes(draft).grid(pairs, width), beside((0, customer), (half, payee)), scan_line], 8)


def _giro(draft: Draft, width: float) -> Block:
    """A bank transfer form."""
    boxes, half = Boxes(draft), width / 2
    parties = [_payee(draft, "account_holder"), (draft.words.label("payer"), bill_to(draft)[1])]
    keys = ["iban", *draft.dice.some({"bic": 0.5, "payment_reference": 0.9, "due_date": 0.6, "currency": 0.4}), "due"]
    left = stack(boxes.row([party], half, LEFT) for party in parties)
    return beside((0, left), (half, boxes.grid([draft.pair(key) for key in keys], half, 2)))


def payment_slip(draft: Draft, width: float) -> Block:
    body = _giro if draft.dice.chance(0.7 * float(draft.words.usual("uses_iban"))) else _stub
    title = paragraph(draft.words.any("stub"), draft.font.scaled(0.85), width, CENTRE)
    return stack([rule(width), title, body(draft, width)], 6)
