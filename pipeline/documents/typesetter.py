"""Sets text on A4 pages in type of one width, for a document that has no pages of its own."""

import textwrap
from collections.abc import Hashable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from pipeline.core.text import Box, Line, Page
from pipeline.documents.limits import MAX_PAGES, refuse_above

COLUMNS = 96
_ROWS = 58
_MOST_CELLS, _NARROWEST, _GUTTER = 7, 12, 3
_WIDTH, _HEIGHT, _MARGIN = 595.0, 842.0, 42.0
_PITCH, _LEADING, _TYPE = (_WIDTH - 2 * _MARGIN) / COLUMNS, 13.0, 10.5


class Cell(NamedTuple):
    text: str
    column: int = 0
    width: int = COLUMNS
    is_right: bool = False
    key: Hashable = None
    """Under which its place is noted."""


class Typesetter:
    def __init__(self, origin: str) -> None:
        self._origin = origin
        self._pages: list[list[Line]] = [[]]
        self._row = 0
        self.places: dict[Hashable, tuple[int, Box]] = {}
        """The page, from 0, on which each cell with a key starts, and its box there."""

    @property
    def pages(self) -> tuple[Page, ...]:
        return tuple(Page(_WIDTH, _HEIGHT, tuple(lines)) for lines in self._pages)

    def skip(self) -> None:
        self._row += 1

    def row(self, *cells: Cell, size: int = 1) -> None:
        """Cells side by side, each wrapped to its width."""
        cells = tuple(sorted(cells, key=lambda cell: cell.column))
        for texts in zip_longest(*(_wrapped(cell.text, cell.width // size) for cell in cells)):
            if self._row + size > _ROWS:
                refuse_above(MAX_PAGES, len(self._pages) + 1, "pages")
                self._pages.append([])
                self._row = 0
            for cell, text in zip(cells, texts, strict=True):
                if text:
                    self._set(cell, text, size)
            self._row += size

    def _set(self, cell: Cell, text: str, size: int) -> None:
        length = len(text) * size
        left = _MARGIN + _PITCH * (cell.column + (cell.width - length if cell.is_right else 0))
        top, number = _MARGIN + _LEADING * self._row, len(self._pages) - 1
        box = left, top, left + _PITCH * length, top + _TYPE * size
        self._pages[-1].append(Line.evenly_spaced(text, box, self._origin))
        if cell.key is not None:
            page, (x0, y0, x1, _) = self.places.setdefault(cell.key, (number, box))
            if page == number:
                self.places[cell.key] = page, (min(x0, box[0]), y0, max(x1, box[2]), box[3])


def set_rows(rows: Sequence[Sequence[str]], origin: str) -> tuple[Page, ...]:
    """As on a receipt: a row's first cell at the left, and the others from the right. An empty row is a gap."""
    sheet = Typesetter(origin)
    for row in rows:
        if not row:
            sheet.skip()
        for start in range(0, len(row), _MOST_CELLS):
            sheet.row(*_spread(row[start : start + _MOST_CELLS]))
    return sheet.pages


def _spread(texts: Sequence[str]) -> list[Cell]:
    first, *others = texts
    widest = (COLUMNS - min(len(first), COLUMNS // 3)) // max(len(others), 1) - _GUTTER
    cells, end = [], COLUMNS
    for text in reversed(others):
        width = min(max(len(text), _NARROWEST), widest)
        cells.append(Cell(text, end - width, width, is_right=True))
        end -= width + _GUTTER
    return [Cell(first, 0, max(end, 1)), *cells]


def _wrapped(text: str, width: int) -> list[str]:
    """In pieces, since wrapping one very long word takes quadratic time."""
    pieces = (text[start : start + 10_000] for start in range(0, len(text), 10_000))
    return [text] if len(text) <= width else [line for piece in pieces for line in textwrap.wrap(piece, width)]
