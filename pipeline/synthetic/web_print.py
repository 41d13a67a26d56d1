"""What a browser and a web application add to an invoice that is printed or captured from the screen."""

from pipeline.synthetic.draft import Draft
from pipeline.synthetic.parties import expand, invent
from pipeline.synthetic.typeset import CENTRE, LEFT, RIGHT, Block, Font, table

_SMALL = Font("Helvetica", 7)


def browser_margins(draft: Draft, width: float) -> tuple[Block, Block]:
    """The day of printing and the page's title above, and its address below."""
    printed = f"{draft.value('print_date')}, {draft.value('time')}"
    title = f"{draft.words.usual('invoice_title')} {draft.dice.choice('|-')} {draft.vendor.brand}"
    address = expand(draft.words, f"https://{draft.vendor.domain}/<plain>/%######/?#?#??##").lower()
    return (
        table([[printed, title * (not draft.vendor_only_in)]], [LEFT, CENTRE], _SMALL, width, 20),
        table([[address, "1/1"]], [LEFT, RIGHT], _SMALL, width, 20),
    )


def menu(draft: Draft, width: float) -> Block:
    """A row of links and buttons."""
    dice = draft.dice
    links = [invent(draft.words, "button") for _ in range(dice.randint(1, 5))]
    font = draft.font.scaled(dice.uniform(0.9, 1.3))
    return table([links], [LEFT] * len(links), font, width, 22, place=dice.choice([LEFT, RIGHT]))
