"""A file's pages as the ranges that are each one document."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from pipeline.core.fields import Field
from pipeline.core.text import DocumentText
from pipeline.extraction.splitting.pages import FIELDS, PageFacts, Propose
from pipeline.extraction.splitting.starts import start_chance

UNSURE_CUT, SEVERAL_DOCUMENTS = "unsure_cut", "several_documents"
POSSIBLE, LIKELY, SURE = 0.2, 0.5, 0.9
"""Chances that a page starts a document: to flag a row that is left whole, to cut it, and to cut it unflagged."""


@dataclass(slots=True)
class Range:
    """Pages count from 1."""

    first: int
    last: int
    read_from: int
    """Where the invoice itself starts, if its delivery note comes before it."""
    notes: dict[str, str] = field(default_factory=dict)
    """By reason for review, a sentence."""


def can_split(schema: Sequence[Field]) -> bool:
    return FIELDS.items() <= {(each.path, each.type) for each in schema}


def find_ranges(text: DocumentText, propose: Propose) -> list[Range]:
    """They cover every page. One that starts nothing, such as a blank back, stays with the pages before it."""
    pages = {number: PageFacts(page, propose) for number, page in enumerate(text.pages, 1) if page.lines}
    ranges, before = [Range(1, len(text.pages), 1)], list(pages.values())[:1]
    for number, page in list(pages.items())[1:]:
        chance, current = start_chance(before, page), ranges[-1]
        if chance < LIKELY:
            before.append(page)
            if chance >= POSSIBLE:
                _note(current, SEVERAL_DOCUMENTS, f"Page {number} may start another invoice, at {chance:.0%}.")
            continue
        if before[0].is_delivery_note and len(ranges) == 1 and current.read_from == 1:
            current.read_from = number
        else:
            ranges.append(Range(number, current.last, number))
            current.last = number - 1
            for each in ranges[-2:] if chance < SURE else ():
                _note(each, UNSURE_CUT, f"The file was cut before page {number}, which is right at {chance:.0%}.")
        before = [page]
    for one, other in pairwise(ranges):
        _hand_over_delivery_note(one, other, pages)
    return ranges


def _note(pages: Range, reason: str, sentence: str) -> None:
    pages.notes[reason] = f"{pages.notes.get(reason, '')} {sentence}".strip()


def _hand_over_delivery_note(one: Range, other: Range, pages: dict[int, PageFacts]) -> None:
    """One that lies between two invoices goes to the later, if it has clearly more in common with that."""
    first, *later = (number for number in range(one.read_from, one.last + 1) if number in pages)
    own, next_ = pages[first].words, pages[other.first].words
    for number in later:
        page = pages[number]
        if page.is_delivery_note and len(page.words & next_ - own) > 2 * len(page.words & own - next_):
            one.last, other.first = number - 1, number
            return
