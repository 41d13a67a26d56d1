"""Tells quotes, orders and the like from what is to be booked. Only a title and the model together do so firmly."""

import re
from collections.abc import Mapping
from statistics import median

from pipeline.core.text import DocumentText
from pipeline.extraction.invoices.titles import LARGER, LOOK_ALIKES, Title, doubted
from pipeline.values.dates import find_dates

_PLAUSIBLE = 0.1
_ON_TITLE_ALONE = ("quote", "pro forma", "reminder")
"""Invoices and receipts do not print these words large, as they do an order's or a statement's."""
_REFERRING = ("statement", "reminder")
"""They refer to other documents, and so have more dates than their own."""
_LIST_OF_ENTRIES = re.compile("konto|offeneposten|openitems|bankstatement|wyciag|vypis|potwierdzeniesalda")
"""Titles of statements that are never those of bills, as `Statement of Account` and `Estado de cuenta` are."""


def weigh_look_alikes(chances: Mapping[str, float], titles: list[Title], text: DocumentText) -> dict[str, float]:
    """The chances of the types. Where the evidence is not firm, the likeliest is low enough to flag the row."""
    if not LOOK_ALIKES.keys() & chances.keys():
        return dict(chances)
    likeliest = max(chances, key=chances.__getitem__)
    booked = [title for title in titles if title.kind not in LOOK_ALIKES]
    own = [
        title
        for title in titles
        if title.kind in LOOK_ALIKES and title.kind in chances and title.page == 0
        if not any(_overrules(other, title) for other in booked)
    ]
    alike = sum(chance for kind, chance in chances.items() if kind in LOOK_ALIKES)
    large = LARGER * _usual_height(text)
    if prominent := [title for title in own if title.height > large or (title.is_bare and title.kind == "pro forma")]:
        largest = max(prominent, key=lambda title: (title.height, chances[title.kind]))
        kind, is_no_bill = largest.kind, largest.kind == "delivery note" or _LIST_OF_ENTRIES.match(largest.key)
        if alike > _PLAUSIBLE or kind in _ON_TITLE_ALONE or (is_no_bill and not booked):
            return {kind: max(alike, 1 - _PLAUSIBLE)}
        return doubted(chances)
    if likeliest not in LOOK_ALIKES:
        is_open = not booked and any(title.is_bare for title in own)
        return doubted(chances) if is_open else dict(chances)
    if any(title.kind == likeliest for title in own):
        return dict(chances)
    is_unfounded = likeliest in _REFERRING and _dated_lines(text) < 2
    if "invoice" in chances and (is_unfounded or any(title.page == 0 for title in booked)):
        others = {kind: chance for kind, chance in chances.items() if kind not in LOOK_ALIKES}
        return doubted(others | {"invoice": chances["invoice"] + alike})
    return doubted(chances)


def _overrules(booked: Title, title: Title) -> bool:
    """A numbered invoice in small type is what a reminder or a statement refers to."""
    return booked.page == 0 and (
        booked.height > LARGER * title.height or (booked.is_bare and LARGER * booked.height > title.height)
    )


def _dated_lines(text: DocumentText) -> int:
    return sum(any(find_dates(line.text)) for page in text.pages for line in page.lines)


def _usual_height(text: DocumentText) -> float:
    page = next(page for page in text.pages if page.lines)
    return median(line.box[3] - line.box[1] for line in page.lines) / page.width
