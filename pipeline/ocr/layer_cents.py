"""Gives a decimal mark to prices in a PDF's text layer whose cents are printed small or raised."""

import re
from bisect import bisect_left, bisect_right

from pipeline.documents.glyphs import Glyph
from pipeline.ocr.raised_cents import LOWERED, decimal_mark

# All in ems.
_GAP = 0.45
_HIGHEST = 0.65
_SMALL = 0.85

_PAIR = re.compile(r"(?=[0-9]{2}|[⁰¹²³⁴-⁹]{2})")
_WHOLE = re.compile(r"(?<![\d.,])\d+(?:(?:[.,]\d{2,3})*[.,]\d{3})?(?P<last>[.,€$£]?)$")
_LONGEST_WHOLE = 20


def level_cents(glyphs: list[Glyph]) -> list[Glyph]:
    """The characters, with each such pair of digits set behind its whole number, on the same baseline."""
    text = "".join(glyph.text for glyph in glyphs)
    pairs = [found.start() for found in _PAIR.finditer(text) if _stands_alone(glyphs, found.start())]
    ends = sorted((glyph.right, i) for i, glyph in enumerate(glyphs) if glyph.text in "0123456789.,€$£")
    replaced: dict[int, list[Glyph]] = {}
    for first in pairs:
        cents = glyphs[first : first + 2]
        left, reach = cents[0].left, cents[0].size
        near = ends[bisect_left(ends, (left - reach, 0)) : bisect_right(ends, (left + reach / 2, 0))]
        last = next((i for _, i in reversed(near) if i not in replaced and _are_cents(cents[0], glyphs[i])), None)
        if last is not None and (price := _price(glyphs, last, cents)):
            replaced |= {last: price, first: [], first + 1: []}
    return [each for i, glyph in enumerate(glyphs) for each in replaced.get(i, (glyph,))] if replaced else glyphs


def _stands_alone(glyphs: list[Glyph], first: int) -> bool:
    """Whether these two digits are side by side, and no part of a longer number in the same print."""
    before, after = glyphs[max(first - 1, 0) : first], glyphs[first + 2 : first + 3]
    return (
        _follows(glyphs[first], glyphs[first + 1])
        and not any(_follows(glyph, glyphs[first]) for glyph in before if glyph.text.isdigit())
        and not any(_follows(glyphs[first + 1], glyph) for glyph in after if glyph.text.isdigit())
    )


def _follows(one: Glyph, other: Glyph) -> bool:
    return (
        abs(other.left - one.right) < _GAP * one.size
        and abs(other.baseline - one.baseline) < 0.1 * one.size
        and _SMALL < other.size / one.size < 1 / _SMALL
        and _is_superscript(one) == _is_superscript(other)
    )


def _is_superscript(glyph: Glyph) -> bool:
    return glyph.text != glyph.text.translate(LOWERED)


def _are_cents(digit: Glyph, last: Glyph) -> bool:
    rise, gap = (last.baseline - digit.baseline) / last.size, (digit.left - last.right) / last.size
    if not (-0.15 < gap < _GAP and -0.05 < rise < _HIGHEST):
        return False
    is_small = 0.35 < digit.size / last.size < _SMALL
    return _is_superscript(digit) or (is_small and (rise > 0.1 or (gap < 0.15 and not digit.after_space)))


def _price(glyphs: list[Glyph], last: int, cents: list[Glyph]) -> list[Glyph] | None:
    """What takes the place of the whole number's last character. None if that ends no whole number."""
    end = glyphs[last]
    start = last
    while start > max(last - _LONGEST_WHOLE, 0) and abs(glyphs[start].left - glyphs[start - 1].right) < 0.2 * end.size:
        start -= 1
    whole = _WHOLE.search("".join(glyph.text for glyph in glyphs[start : last + 1]))
    if not whole:
        return None
    digits = [
        end._replace(text=g.text.translate(LOWERED), left=g.left, right=g.right, after_space=False) for g in cents
    ]
    if end.text in ".,":
        return [end, *digits]
    mark = decimal_mark(whole[0].removesuffix(whole["last"]))
    if whole["last"]:  # 12€99 becomes 12.99€.
        return [end._replace(text=mark), *digits, digits[1]._replace(text=end.text, left=digits[1].right)]
    return [end, digits[0]._replace(text=mark, left=min(end.right, digits[0].left), right=digits[0].left), *digits]
