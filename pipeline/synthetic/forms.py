"""Headings of boxed forms."""

from pipeline.synthetic.addresses import bill_to, customer_details, ship_to, vendor_part
from pipeline.synthetic.boxes import PADDING, Boxes, framed
from pipeline.synthetic.draft import Draft
from pipeline.synthetic.facts import fact_keys
from pipeline.synthetic.links import Pair
from pipeline.synthetic.parties import expand
from pipeline.synthetic.typeset import CENTRE, LEFT, RIGHT, Block, beside, mark, paragraph, stack

_CORNER = ("invoice_number", "date")


def _strip(draft: Draft, keys: list[str]) -> list[Pair]:
    """The facts, among cells about the shipment. A form prints a caption even where it has no value for it."""
    dice, words = draft.dice, draft.words
    pairs = [draft.pair(key) for key in keys]
    spare = zip(words.options["form_facts"], words.options["form_values"], strict=True)
    pairs += [(c, draft.fill(expand(words, value)) * dice.chance(0.6)) for c, value in spare if draft.maybe(0.4)]
    for key in ("po_number", "due_date", "terms"):
        if key not in keys and draft.genre.name == "invoice" and dice.chance(0.35):
            pairs.insert(dice.randint(0, len(pairs)), (draft.label(key), ""))
    return pairs


def _title(draft: Draft, width: float, align: float) -> Block:
    return paragraph(draft.title(), draft.font.bold().scaled(draft.dice.uniform(1.2, 2.2)), width, align)


def _corner_form(draft: Draft, boxes: Boxes, width: float) -> list[Block]:
    """Number and date in the top corner, a box for each address, and a strip of cells above the items."""
    dice, keys = draft.dice, fact_keys(draft)
    side, box = width * dice.uniform(0.3, 0.42), width * dice.uniform(0.4, 0.48)
    corner = boxes.grid(
        [draft.pair(key) for key in dice.shuffled(_CORNER) if key in keys], side, dice.choice([2, 2, 1])
    )
    top = beside(
        (0, vendor_part(draft)(width * 0.55, LEFT)), (width - side, stack([_title(draft, side, RIGHT), corner], 6))
    )
    addresses = [bill_to(draft)] + [ship_to(draft)] * dice.chance(0.6)
    height = draft.font.size * dice.uniform(7, 11)
    cells = [boxes.row([address], box, LEFT, height) for address in addresses]
    pairs = _strip(draft, [key for key in keys if key not in _CORNER])
    span = width if len(pairs) > 3 else width * 0.6
    strip = Block().put(boxes.grid(pairs, span), width - span)
    return [top, beside(*zip((0, width - box), cells, strict=False)), strip]


def _halved_form(draft: Draft, boxes: Boxes, width: float) -> list[Block]:
    """The parties down the left half, and a grid of facts down the right."""
    half = width / 2
    caption, customer = bill_to(draft)
    parties = [ship_to(draft)] * draft.dice.chance(0.5) + [(caption, "\n".join([customer, *customer_details(draft)]))]
    vendor = framed(vendor_part(draft)(half - 2 * PADDING, LEFT), half)
    left = stack([vendor, *(boxes.row([party], half, LEFT) for party in parties)])
    both = beside((0, left), (half, boxes.grid(_strip(draft, fact_keys(draft)), half, 2)))
    both.shades += framed(Block(), width, both.height).shades
    return [stack([_title(draft, width, CENTRE), both], 4)]


def _cell_form(draft: Draft, boxes: Boxes, width: float) -> list[Block]:
    """As tax offices lay invoices out: a section for each party, with a cell even for its name."""
    dice, words = draft.dice, draft.words
    blocks = [_title(draft, width, CENTRE), boxes.grid(_strip(draft, fact_keys(draft)), width)]
    for role, party in (("vendor", draft.vendor), ("customer", draft.customer)):
        if role == "vendor" and draft.vendor_only_in:
            blocks.insert(0, vendor_part(draft)(width, LEFT))
            continue
        pairs = [(words.label("name"), draft.value(f"{role}_name")), draft.pair(f"{role}_tax_id")]
        pairs += [(words.label("postal"), mark(f"{role}_address", ", ".join(party.address)))]
        pairs = dice.shuffled(pairs[:2]) + pairs[2:] + [draft.pair(key) for key in dice.some({"phone": 0.6})]
        blocks.append(stack([paragraph(draft.label(role), draft.font.bold(), width), boxes.grid(pairs, width, 3)]))
    return [stack(blocks[:2], 5), stack(blocks[2:], 5)]


def boxed_form(draft: Draft, width: float) -> list[Block]:
    return draft.dice.choices([_corner_form, _halved_form, _cell_form], [5, 3, 2])[0](draft, Boxes(draft), width)
