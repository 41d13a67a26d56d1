"""What the current view needs to know of a page, to apply to it what reviewers have said about its vendor."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.core.fields import DateOrder, Extraction, FieldType
from pipeline.core.text import MAIL, XML, DocumentText
from pipeline.extraction.parties.captions import Captioned, captioned_values
from pipeline.ocr.order import in_reading_order
from pipeline.values.conventions import Conventions, infer_conventions
from pipeline.values.currencies import currency_readings, find_currencies
from pipeline.values.dates import date_readings

_HEAD, _FOOT = 240, 160
"""Characters."""


@dataclass(frozen=True, slots=True)
class Clues:
    is_scanned: bool
    """Whether any text came from OCR, and so may be misread."""
    letterhead: str
    """The first page's first and last words, among which a vendor names itself."""
    date_orders: list[DateOrder]
    """Those that the document's own dates leave open."""
    currencies: list[str] | None
    """Those that its marks leave open. None if it has no mark."""
    captioned: list[Captioned]


def find_clues(text: DocumentText, extraction: Extraction, date_order: DateOrder | None = None) -> Clues:
    lines = [line for page in text.pages for line in page.lines]
    texts = [line.text for line in lines]
    conventions = infer_conventions(texts, date_order)
    first = " ".join(line.text for line in in_reading_order(next((p.lines for p in text.pages if p.lines), ())))
    captioned = captioned_values(text, conventions)
    return Clues(
        is_scanned=any(line.origin not in ("pdf", XML, MAIL) for line in lines),
        letterhead=f"{first[:_HEAD]} {first[_HEAD:][-_FOOT:]}",
        date_orders=_date_orders([each.text for each in captioned if each.caption.startswith(FieldType.DATE)]),
        currencies=_currencies(texts, extraction, conventions),
        captioned=captioned,
    )


def _date_orders(texts: Sequence[str]) -> list[DateOrder]:
    """A date in figures that is also spelled out, as 03/04/2024 is by 3 April 2024, shows its order too."""
    dates = list(map(date_readings, texts))
    spelled_out = {found[None] for found in dates if None in found}
    orders = set(DateOrder)
    for found in dates:
        if found and None not in found:
            orders &= {order for order, day in found.items() if day in spelled_out} or found.keys()
    return sorted(orders)


def _currencies(lines: Sequence[str], extraction: Extraction, conventions: Conventions) -> list[str] | None:
    found = extraction.fields.get("currency")
    if found and found.origin != "derived" and (codes := currency_readings(found.text)):
        return sorted(codes & conventions.currencies or codes)
    marks = {line[start:end] for line in lines for start, end in find_currencies(line)}
    symbols = [currency_readings(mark) for mark in marks if not mark.isalpha()]
    return sorted(conventions.currencies or frozenset().union(*symbols)) or None
