"""Whether a mail's text, a picture within it or a PDF's cover page is a document. It is if it shows money."""

import re
from collections.abc import Callable, Iterable

from pipeline.core.errors import DocumentError
from pipeline.core.text import DocumentText
from pipeline.documents.containers.members import Member
from pipeline.documents.mail_body import body_rows
from pipeline.documents.skips import COVER
from pipeline.values.currencies import find_currencies

_NUMBER = re.compile(r"(?<![\d.,])\d{1,12}(?:[ '’.,]\d{3}){0,4}(?:[.,]\d\d)?(?![.,]?\d)")
_WITH_CENTS = re.compile(r"(?<![\d.,:/-])\d[\d'’.,]{0,20}[.,]\d\d(?![.,:/-]?\d| ?%)")
_SHARE_CAPITAL = re.compile(r"[ck]apita+l", re.IGNORECASE)
"""The law of several countries puts it into every signature."""


def amounts_in(lines: Iterable[str]) -> set[str]:
    """The numbers that stand beside a currency or end their line with cents, as their digits less the outer zeros."""
    found = set()
    for line in lines:
        if _SHARE_CAPITAL.search(line):
            continue
        marks = {edge for span in find_currencies(line) for edge in span}
        for number in _NUMBER.finditer(line):
            start, end = number.span()
            ends_line = len(line) - end < 4 and _WITH_CENTS.match(line, start)
            if ends_line or marks & {start - 2, start - 1, start, end, end + 1}:
                found.add(_digits(number[0]))
    return found - {""}


def body_amounts(body: bytes) -> set[str]:
    return amounts_in(" ".join(row) for row in body_rows(body, with_headers=False))


def repeats_attachments(body: Member, text_of: Callable[[str], DocumentText]) -> bool:
    """Whether a mail's text is about a document that came with it. Where one cannot be read, it is taken to be."""
    amounts = body_amounts(body.data) if body.beside else set()
    try:
        lines = (line for path in body.beside for line in _lines(text_of(path)))
        return any(_digits(number) in amounts for line in lines for number in _WITH_CENTS.findall(line) + _priced(line))
    except DocumentError:
        return True


def shows_a_document(member: Member, text: DocumentText) -> bool:
    """For a doubtful picture, or the pages of a PDF that has documents attached."""
    return (member.reason == COVER and len(text.pages) > 1) or bool(amounts_in(_lines(text)))


def _priced(line: str) -> list[str]:
    """A document may print whole amounts in a column, far from their currency."""
    return [number for number in _NUMBER.findall(line) if len(_digits(number)) > 2] + list(amounts_in([line]))


def _lines(text: DocumentText) -> list[str]:
    return [line.text for page in text.pages for line in page.lines]


def _digits(number: str) -> str:
    return re.sub(r"\D", "", number).strip("0")
