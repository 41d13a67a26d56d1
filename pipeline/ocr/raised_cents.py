"""Gives a decimal mark to prices whose cents are printed small and raised, which OCR reads as 100 times the price."""

import re
from dataclasses import replace

from pipeline.core.text import Line, Page
from pipeline.documents.arrays import Grey
from pipeline.ocr import geometry
from pipeline.ocr.raised_ink import LineInk
from pipeline.values.currencies import find_currencies

RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
LOWERED = str.maketrans(RAISED, "0123456789")
_CENTS = re.compile(r"(?:(?<=\d)|(?<=\d[€$£]))(?P<gap> ?)(?P<digits>[\d⁰¹²³⁴-⁹]{2})(?![.,/:-]?[\d⁰¹²³⁴-⁹])")
_WHOLE = re.compile(r"(?<![\d.,/:-])\d{1,8}(?:[.,]\d{3,})*(?=(?: ?[€$£*]| [^\d%]{1,3})?$)")
"""A number without decimals that ends its line, as prices do."""
_UNMARKED = re.compile(r"\D{0,4}\d[\d.,]* ?(?<![.,])\d\d\D{0,4}")
_DECIMALS = re.compile(r"[.,]\d\d?$")
_DOUBTFUL = 0.3
"""The confidence of a number that seems to have raised cents, where they cannot be made out. It flags the value."""


def decimal_mark(whole: str) -> str:
    """The one to put after this text: not the mark that groups its thousands."""
    return "," if re.search(r"\d\.\d{3}$", whole) else "."


def mark_raised_cents(page: Page, image: Grey) -> Page:
    """`image` is the page as displayed. Needs no network, and changes nothing when it is done a second time."""
    lines: list[Line | None] = list(page.lines)
    for i, cents in enumerate(page.lines):
        for j, whole in enumerate(page.lines if len(cents.text) == 2 and cents.text.isdigit() else ()):
            if lines[j] is whole and _stands_behind(cents, whole):
                joined = _joined(whole, cents)
                if (price := _marked(joined, page, image)).text != joined.text:
                    lines[i], lines[j] = None, price
                    break
    marked = [_marked(line, page, image) for line in lines if line]
    before = {line.text for line in page.lines}
    prices = [line for line in marked if line.text not in before]
    if len(prices) == 1 and not find_currencies(prices[0].text):  # It may only be a blemish.
        marked = [_doubted(line) if line is prices[0] else line for line in marked]
    marked = [_doubted(line) if _is_missed(line, prices) else line for line in marked]
    return replace(page, lines=tuple(marked))


def _doubted(line: Line) -> Line:
    return replace(line, confidences=tuple(min(each, _DOUBTFUL) for each in line.confidences))


def _is_missed(line: Line, prices: list[Line]) -> bool:
    """Whether it is a number without decimals in a column of prices that have raised cents."""
    left, top, right, bottom = line.box
    near = (price.box for price in prices if abs(price.box[1] - top) < 5 * (bottom - top))
    return any(box[0] < right and left < box[2] for box in near) and bool(_UNMARKED.fullmatch(line.text))


def _stands_behind(cents: Line, whole: Line) -> bool:
    """Whether the detector may have cut one price into these two lines."""
    _, top, right, bottom = whole.box
    height = bottom - top
    is_beside = cents.box[2] > right and cents.box[0] - right < 0.3 * height
    return whole.text[-1].isdigit() and is_beside and top - 0.2 * height < (cents.box[1] + cents.box[3]) / 2 < bottom


def _joined(whole: Line, cents: Line) -> Line:
    box = whole.box[0], min(whole.box[1], cents.box[1]), cents.box[2], whole.box[3]
    edges = (*whole.edges[:-1], *(max(edge, whole.edges[-2]) for edge in cents.edges))
    return Line(whole.text + cents.text, box, edges, whole.confidences + cents.confidences, whole.origin)


def _marked(line: Line, page: Page, image: Grey) -> Line:
    places = [found for found in _CENTS.finditer(line.text) if not _DECIMALS.search(line.text[: found.start()])]
    left, top, right, bottom = line.box
    if not (right - left > bottom - top > 0 and (places or _WHOLE.search(line.text))):
        return line
    cut = geometry.cut_upright(image, page, line.box)
    ink, zoom = LineInk(cut), cut.shape[1] / (right - left)
    for found in reversed(places):
        x, after_two_digits = line.edges[found.start("digits")], re.search(r"\d\d$", line.text[: found.start()])
        if not found["digits"].isdecimal() or ink.has_pair((x - left) * zoom, 0.4 * len(cut), bool(after_two_digits)):
            whole = re.search(r"[\d.,]*$", line.text[: found.start()])
            assert whole is not None
            printed = ink.count_tall((line.edges[whole.start()] - left) * zoom, (x - left) * zoom)
            line = _with_mark(line, *found.span("gap"))
            if 0 < sum(map(str.isdigit, whole[0])) < printed:  # OCR reads 756 with a raised 65 as 7565.
                line = _doubted(line)
    confidences = list(line.confidences)
    for found in _WHOLE.finditer(line.text):
        if ink.ends_raised(*((line.edges[i] - left) * zoom for i in found.span())):
            confidences[found.end() - 1] = min(confidences[found.end() - 1], _DOUBTFUL)
    return replace(line, confidences=tuple(confidences))


def _with_mark(line: Line, start: int, end: int) -> Line:
    """In place of what is between the whole number and its cents. A sign, as in 12€99, moves behind the cents."""
    whole, rest = line.text[:start], line.text[end:]
    sign = "" if whole[-1].isdigit() else whole[-1]
    whole = whole.removesuffix(sign)
    return replace(
        line,
        text=whole + decimal_mark(whole) + rest[:2].translate(LOWERED) + sign + rest[2:],
        edges=(*line.edges[: start + 1], *line.edges[end:]),
        confidences=(*line.confidences[:start], 1.0, *line.confidences[end:]),
    )
