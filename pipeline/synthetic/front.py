"""Pages that come before the items: a cover letter, or a bill's summary."""

from pipeline.synthetic.addresses import customer_part, vendor_part
from pipeline.synthetic.boxes import PADDING, framed
from pipeline.synthetic.draft import Draft
from pipeline.synthetic.parties import invent
from pipeline.synthetic.totals import summary_box
from pipeline.synthetic.typeset import CENTRE, LEFT, RIGHT, Block, beside, paragraph, stack


def cover_letter(draft: Draft, width: float) -> list[Block]:
    """It may give no number and no sum, so that only the next page tells what the document is."""
    dice, font = draft.dice, draft.font
    keys = ["cover_text" if draft.genre.name == "invoice" else "quote_opening", "small_print"]
    text = [draft.sentence("greeting"), *map(draft.sentence, keys), draft.sentence("thanks")]
    return [
        vendor_part(draft)(width, dice.choice([LEFT, CENTRE, RIGHT])),
        customer_part(draft, captioned=False)(width / 2, LEFT),
        paragraph(draft.sentence("dateline"), font, width, dice.choice([LEFT, RIGHT])),
        stack((paragraph(line, font, width) for line in [*text, invent(draft.words, "person")]), font.size),
    ]


def summary(draft: Draft, width: float) -> Block:
    """The account in a box, beside messages to the customer."""
    dice, font = draft.dice, draft.font
    box, side = width * 0.56, width * 0.4
    title = paragraph(draft.words.caption("account_summary"), font.bold().scaled(1.2), box - 2 * PADDING)
    sums = framed(stack([title, summary_box(draft, box - 2 * PADDING, itemised=True)], 5), box)
    texts = dict.fromkeys(draft.sentence(key) for key in dice.choices(["message", "small_print"], k=3))
    messages = stack((paragraph(text, font.scaled(0.9), side) for text in texts), 7)
    return (
        beside((0, sums), (width - side, messages)) if dice.chance(0.6) else beside((0, messages), (width - box, sums))
    )
