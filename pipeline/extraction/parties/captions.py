"""Every date, amount and number on a document, each with the caption that it stands at."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.core.fields import FieldType, Value
from pipeline.core.text import Box, DocumentText, Line, Page
from pipeline.ocr.order import in_rows
from pipeline.values.conventions import Conventions
from pipeline.values.currencies import currency_readings
from pipeline.values.parsing import find, parse, text_key

_AT_EACH_END = 24
"""So many values are kept from a document's start, and so many from its end. Line items fill the middle."""
_CAPTION_WORDS = 4
_LONGEST_LINE = 300
_PRICE = re.compile(r"\d[.,]\d\d(?!\d)|\d[.,]\d{3}\b")
_CODE = re.compile(r"(?<![^\s:#.])(?=[\w/-]*\d)[^\W_][\w/.-]{1,38}[^\W_](?![\w/-]|[:,]\d| ?%)")


@dataclass(frozen=True, slots=True)
class Captioned:
    caption: str
    """The same on each document of one layout, as in `amount total`. No two on a document are equal."""
    text: str
    value: Value | None
    page: int
    box: Box
    legibility: float
    """The confidence of OCR in its least certain character."""


class _Span(NamedTuple):
    start: int
    end: int
    type: FieldType


def captioned_values(text: DocumentText, conventions: Conventions) -> list[Captioned]:
    """In reading order. A caption that is repeated is numbered from its last use, which is where sums stand."""
    pages = [(number, page) for number, page in enumerate(text.pages, 1) if page.lines]
    found = [(number, page, *each) for number, page in pages[:2] + pages[2:][-2:] for each in _on_page(page)]
    del found[_AT_EACH_END : max(len(found) - _AT_EACH_END, _AT_EACH_END)]
    later: Counter[str] = Counter()
    values = []
    for number, page, caption, line, span in reversed(found):
        printed = line.text[span.start : span.end]
        box = page.displayed((line.edges[span.start], line.box[1], line.edges[span.end], line.box[3]))
        name = f"{span.type} {caption}"
        numbered = f"{name} {later[name]}" if later[name] else name
        value, legibility = parse(span.type, printed, conventions), min(line.confidences[span.start : span.end])
        values.append(Captioned(numbered, printed, value, number, box, legibility))
        later[name] += 1
    return values[::-1]


def _on_page(page: Page) -> Iterator[tuple[str, Line, _Span]]:
    """The caption is what stands to the left, or else above. A value with neither is known by its shape."""
    above: Sequence[Line] = ()
    for row in in_rows(page.lines):
        before = ""
        for line in row:
            at = 0
            for span in _spans(line.text):
                left, right = line.edges[span.start], line.edges[span.end]
                beside = _caption(f"{before} {line.text[at : span.start]}")
                over = _caption(" ".join(_between(each, left, right) for each in above))
                shape = re.sub(r"[^\W\d]+", "a", re.sub(r"\d", "9", line.text[span.start : span.end]))
                yield beside or (over and f"under {over}") or shape, line, span
                before, at = "", span.end
            before = f"{before * bool(not at and not _caption(line.text))} {line.text[at:]}"
        above = row


def _spans(text: str) -> list[_Span]:
    """Where they overlap, a date goes before an amount, an amount before a number, and a longer before a shorter."""
    if len(text) > _LONGEST_LINE or not re.search(r"\d", text):
        return []
    places = {
        FieldType.DATE: find(FieldType.DATE, text),
        FieldType.AMOUNT: [
            (start, end) for start, end in find(FieldType.AMOUNT, text) if _PRICE.search(text, start, end)
        ],
        FieldType.IDENTIFIER: [match.span() for match in _CODE.finditer(text)],
    }
    spans: list[_Span] = []
    for type_, found in places.items():
        for start, end in sorted(found, key=lambda place: place[0] - place[1]):
            if all(end <= other.start or other.end <= start for other in spans):
                spans.append(_Span(start, end, type_))
    return sorted(spans)


def _caption(text: str) -> str:
    words = [word for word in re.findall(r"[^\W\d_]+", text) if not currency_readings(word)]
    return text_key("".join(words[-_CAPTION_WORDS:]))


def _between(line: Line, left: float, right: float) -> str:
    """The line's words that reach into this stretch of the page's width."""
    words = re.finditer(r"\S+", line.text)
    return " ".join(word[0] for word in words if line.edges[word.start()] < right and left < line.edges[word.end()])
