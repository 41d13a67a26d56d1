"""Text set in blocks that stack and sit side by side. Units are points, with y running down.

A value is tagged with its field by `mark` while it is still a string. Labels are later read from the tags of what was
set, so a label cannot name a value that is not on the page. `link` tags the key or the value of a pair likewise.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from reportlab.pdfbase.pdfmetrics import stringWidth

from pipeline.core.text import Box

LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0
_TAG = re.compile("\x01(.*?)\x02(.*?)\x03")
_LINK = re.compile("\x04(.*?)\x05(.*?)\x06")
_ANY_TAG = re.compile("[\x01\x04].*?[\x02\x05]|[\x03\x06]")
_STROKED = str.maketrans("łŁ", "tL")
_BOLD = {"Helvetica": "Helvetica-Bold", "Times-Roman": "Times-Bold", "Courier": "Courier-Bold"}


def mark(paths: str, text: str) -> str:
    """Tags text as the value of fields, whose paths are separated by spaces. `+path` continues the last value."""
    return f"\x01{paths}\x02{text}\x03" if paths.strip() and text else text


def link(role: str, text: str) -> str:
    """Tags one line, which may hold marks, as part of a pair. Unlike a mark, it has no say in where lines break."""
    return f"\x04{role}\x05{text}\x06"


def is_linked(tagged: str) -> bool:
    return "\x04" in tagged


class Mark(NamedTuple):
    start: int
    end: int
    path: str


@cache
def _advance(font: str, character: str) -> float:
    """The standard fonts' tables lack the Central European letters, which are as wide as they are without accents."""
    plain = unicodedata.normalize("NFD", character)[0].translate(_STROKED)
    return float(stringWidth(character if character.encode("cp1252", "ignore") else plain, font, 1))


@dataclass(frozen=True, slots=True)
class Font:
    name: str
    size: float
    leading: float = 1.25

    def scaled(self, factor: float) -> "Font":
        return replace(self, size=self.size * factor)

    def bold(self) -> "Font":
        return replace(self, name=_BOLD.get(self.name, self.name))

    def edges(self, text: str, x: float = 0.0) -> list[float]:
        return list(accumulate([_advance(self.name, c) * self.size for c in text], initial=x))

    def width(self, tagged: str) -> float:
        return self.edges(_ANY_TAG.sub("", tagged))[-1]


class Run(NamedTuple):
    """Text on one baseline. It is `font.size` high, from `y` down."""

    x: float
    y: float
    text: str
    font: Font
    marks: tuple[Mark, ...]
    links: tuple[Mark, ...]


@dataclass(slots=True)
class Block:
    height: float = 0.0
    runs: list[Run] = field(default_factory=list)
    shades: list[Box] = field(default_factory=list)
    """Rules and tinted bands, which only a rendering shows."""

    def put(self, other: "Block", x: float = 0.0, y: float = 0.0) -> "Block":
        self.runs += [Run(run.x + x, run.y + y, run.text, run.font, run.marks, run.links) for run in other.runs]
        self.shades += [(a + x, b + y, c + x, d + y) for a, b, c, d in other.shades]
        self.height = max(self.height, y + other.height)
        return self


def _untag(tagged: str) -> tuple[str, list[Mark], list[Mark]]:
    """The plain text, its marks and its links."""
    if not is_linked(tagged):
        return *_unmark(tagged), []
    parts = _LINK.split(tagged)
    plain, marks, links = "", [], []
    for i in range(len(parts)):
        if i % 3 == 1 or not parts[i]:
            continue
        (text, inner), at = _unmark(parts[i]), len(plain)
        for start, end, path in inner:
            marks.append(Mark(at + start, at + end, path))
        if i % 3:
            links.append(Mark(at, at + len(text), parts[i - 1]))
        plain += text
    return plain, marks, links


def _unmark(tagged: str) -> tuple[str, list[Mark]]:
    if "\x01" not in tagged:
        return tagged, []
    parts = _TAG.split(tagged)
    plain, marks = parts[0], []
    for paths, value, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        marks += [Mark(len(plain), len(plain) + len(value), path) for path in paths.split()]
        plain += value + after
    return plain, marks


def _wrap(plain: str, marks: list[Mark], edges: list[float], width: float) -> list[tuple[int, int]]:
    """The character range of each line. A value is broken only if it is the whole text, so one box still holds it."""
    if edges[-1] <= width:
        return [(0, len(plain))]
    whole = [m for m in marks if m.end - m.start < len(plain)]
    breaks = [i for i, c in enumerate(plain) if c == " " and not any(m.start <= i < m.end for m in whole)]
    ranges, start, last = [], 0, 0
    for end in [*breaks, len(plain)]:
        if edges[end] - edges[start] > width and last > start:
            ranges.append((start, last))
            start = last + 1
        last = end
    return [*ranges, (start, len(plain))]


def _marks_within(marks: list[Mark], start: int, end: int) -> tuple[Mark, ...]:
    if not marks or (not start and marks[-1].end <= end):
        return tuple(marks)
    return tuple(
        Mark(max(a, start) - start, min(b, end) - start, path if a >= start else "+" + path.lstrip("+"))
        for a, b, path in marks
        if a < end and b > start
    )


def paragraph(lines: str | Iterable[str], font: Font, width: float, align: float = LEFT, wrap: bool = True) -> Block:
    """Sets tagged lines. One that is too long is wrapped, or else set smaller, so nothing leaves the width."""
    block = Block()
    for tagged in lines.split("\n") if isinstance(lines, str) else lines:
        plain, marks, links = _untag(tagged.strip())
        if not plain:
            continue
        edges = font.edges(plain)
        for start, end in _wrap(plain, marks, edges, width) if wrap else [(0, len(plain))]:
            natural = edges[end] - edges[start]
            fitted = font if natural <= width else font.scaled(width / natural)
            x = max(width - natural, 0) * align
            tags = _marks_within(marks, start, end), _marks_within(links, start, end)
            block.runs.append(Run(x, block.height, plain[start:end], fitted, *tags))
            block.height += font.size * font.leading
    return block


def stack(blocks: Iterable[Block], gap: float = 0.0) -> Block:
    result = Block()
    for block in blocks:
        if block.height:
            result.put(block, 0, result.height + gap if result.height else 0)
    return result


def beside(*placed: tuple[float, Block]) -> Block:
    """Blocks with their tops level, each at its x."""
    result = Block()
    for x, block in placed:
        result.put(block, x)
    return result


def cut(block: Block, height: float) -> tuple[Block, Block]:
    """The lines that end within a height, and the rest. A block's first line is never cut off."""
    at = min((run.y for run in block.runs if run.y + run.font.size > height and run.y > 8), default=block.height)
    above, below = Block(at), Block(block.height)
    for run in block.runs:
        (above if run.y < at else below).runs.append(run)
    above.shades = [(a, b, c, min(d, at)) for a, b, c, d in block.shades if b < at]
    below.shades = [(a, max(b, at), c, d) for a, b, c, d in block.shades if d > at]
    return above, Block().put(below, 0, -at)


def rule(width: float) -> Block:
    return Block(5, shades=[(0, 1, width, 1.8)])


class Column(NamedTuple):
    x: float
    width: float
    align: float = LEFT
    wrap: bool = False


def row(cells: Sequence[str], columns: Sequence[Column], font: Font) -> Block:
    pairs = zip(cells, columns, strict=True)
    return beside(*((c.x, paragraph(cell, font, c.width, c.align, c.wrap)) for cell, c in pairs))


def fit_columns(
    rows: Sequence[Sequence[str]], aligns: Sequence[float], font: Font, width: float, gap: float, stretch: bool = False
) -> list[Column]:
    """Columns as wide as their cells, narrowed to fit the width, or spread over it when stretched."""
    widths = [max(font.width(line) for r in rows for line in r[i].split("\n")) + 0.1 for i in range(len(aligns))]
    gap = min(gap, max((width - sum(widths)) / max(len(widths) - 1, 1), font.size * 0.6))
    spare = width - sum(widths) - gap * (len(widths) - 1)
    if spare < 0:
        widths = [w * (1 + spare / sum(widths)) for w in widths]
    elif stretch:
        widths = [w + spare / len(widths) for w in widths]
    starts = accumulate((w + gap for w in widths), initial=0.0)
    return [Column(x, w, align) for x, w, align in zip(starts, widths, aligns, strict=False)]


def table(
    rows: Sequence[Sequence[str]],
    aligns: Sequence[float],
    font: Font,
    width: float,
    gap: float,
    *,
    place: float | None = None,
    bold_row: int | None = None,
) -> Block:
    """A table over the whole width, or at its natural width where `place` aligns it."""
    if not rows:
        return Block()
    columns = fit_columns(rows, aligns, font if bold_row is None else font.bold(), width, gap, place is None)
    body = stack(row(cells, columns, font.bold() if i == bold_row else font) for i, cells in enumerate(rows))
    return Block().put(body, (width - columns[-1].x - columns[-1].width) * (place or 0))
