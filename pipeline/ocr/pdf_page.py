"""A PDF page's text: its layer where that is sound, and OCR of whatever the layer does not cover."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import cv2
import numpy as np

from pipeline.core.garbage import collector_paused
from pipeline.core.text import Box, Code, Line, Page
from pipeline.documents.arrays import Floats, Grey
from pipeline.documents.glyphs import Glyph, read_glyphs
from pipeline.documents.pdf import Bounds, PdfPage
from pipeline.ocr import geometry
from pipeline.ocr.codes import find_codes
from pipeline.ocr.ink import find_ink
from pipeline.ocr.layer import join_glyphs
from pipeline.ocr.layer_check import is_contradicted
from pipeline.ocr.order import in_reading_order
from pipeline.ocr.raised_cents import mark_raised_cents
from pipeline.ocr.recogniser import Reading

_GRID = 200
"""Cells along the page's longer side, in which neighbouring drawings are gathered into patches."""
_MOST_PATCHES = 8
_REMEMBERED = 128
_FEWEST_MARKS = 4
"""A patch with fewer marks is a symbol or a rule, not a word."""


@dataclass(frozen=True, slots=True)
class _Part:
    """Lines that share a frame."""

    lines: Sequence[Line]
    to_page: Floats
    """From that frame to points on the page as displayed."""


class PdfPageReader:
    """Remembers the pictures that it read lately, so a logo that is on many pages is read once."""

    def __init__(self, scan: Callable[[Grey], Page], recognise: Callable[[list[Grey]], list[Reading]]) -> None:
        self._scan, self._recognise = scan, recognise
        self._scanned: dict[tuple[bytes, int], Page] = {}

    @collector_paused()
    def __call__(self, page: PdfPage, outdated: Page | None = None) -> Page:
        """`outdated` is what the first reader made of the page. It saves OCR of a scan that has no annotations."""
        glyphs = read_glyphs(page)
        if not glyphs or is_contradicted(page, glyphs, self._recognise):
            image = page.render((0, 0, page.width, page.height))
            if outdated and not page.is_annotated and all(line.origin != "pdf" for line in outdated.lines):
                return replace(mark_raised_cents(outdated, image), codes=find_codes(image))
            if not find_ink(image):
                return Page(page.width, page.height, ())
            return replace(self._scan(image), codes=find_codes(image))
        by_angle: dict[int, list[Glyph]] = defaultdict(list)
        for glyph in glyphs:
            by_angle[glyph.degrees].append(glyph)
        typed = [_Part(join_glyphs(same), geometry.turn(math.radians(angle))) for angle, same in by_angle.items()]
        drawn: list[_Part] = []
        codes: list[Code] = []
        for bounds in patches(page):
            image = page.render(bounds)
            codes += find_codes(image, _share(bounds, page))
            if part := self._read_patch(image, bounds, typed):
                drawn.append(part)
        if page.may_draw_code:
            codes = list(find_codes(page.render((0, 0, page.width, page.height))))
        return replace(_merge(typed + drawn, page.width, page.height), codes=tuple(codes))

    def _read_patch(self, image: Grey, bounds: Bounds, typed: list[_Part]) -> _Part | None:
        height, width = image.shape
        to_page = geometry.shift(*bounds[:2]) @ geometry.scale(bounds[2] - bounds[0], bounds[3] - bounds[1])
        _erase(image, typed, geometry.scale(width, height) @ np.linalg.inv(to_page))
        ink = find_ink(image)
        if ink is None or ink.marks < _FEWEST_MARKS:
            return None
        key = hashlib.sha256(image.tobytes()).digest(), width
        scanned = self._scanned[key] = self._scanned.pop(key) if key in self._scanned else self._scan(image)
        if len(self._scanned) > _REMEMBERED:
            del self._scanned[next(iter(self._scanned))]
        assert scanned.to_display is not None
        return _Part(scanned.lines, to_page @ np.reshape([*scanned.to_display, 0, 0, 1], (3, 3)))


def patches(page: PdfPage) -> list[Bounds]:
    """Rectangles around the page's groups of images and outlines."""
    cell = max(page.width, page.height) / _GRID
    covered = np.zeros((math.ceil(page.height / cell), math.ceil(page.width / cell)), np.uint8)
    for drawing in page.drawings:
        left, top, right, bottom = (math.floor(side / cell) for side in drawing.bounds)
        # Plain letters such as I and L are no drawings, so the reach along a line must bridge a few of them.
        reach = 1 if drawing.pixels else 6
        cv2.rectangle(covered, (left - reach, top - reach), (right + reach, bottom + reach), 1, cv2.FILLED)
    boxes = [cv2.boundingRect(c) for c in cv2.findContours(covered, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]]
    overlap = any(_overlap(one, other) for one, other in combinations(boxes[:_MOST_PATCHES], 2))
    if overlap or len(boxes) > _MOST_PATCHES:
        boxes = [cv2.boundingRect(covered)]
    return [(x * cell, y * cell, (x + width) * cell, (y + height) * cell) for x, y, width, height in boxes]


def _share(bounds: Bounds, page: PdfPage) -> Box:
    return bounds[0] / page.width, bounds[1] / page.height, bounds[2] / page.width, bounds[3] / page.height


def _overlap(one: Sequence[int], other: Sequence[int]) -> bool:
    """Of two rectangles given as x, y, width and height."""
    return all(one[i] < other[i] + other[i + 2] and other[i] < one[i] + one[i + 2] for i in (0, 1))


def _erase(image: Grey, typed: list[_Part], to_image: Floats) -> None:
    """Paint over the lines that the layer already gives."""
    paper = int(np.median(image[::4, ::4]))
    for part in typed:
        corners = geometry.apply(to_image @ part.to_page, geometry.corners([line.box for line in part.lines]))
        for outline in corners.round().astype(np.int32):
            cv2.fillConvexPoly(image, outline, paper)


def _merge(parts: list[_Part], width: float, height: float) -> Page:
    """One page, upright for the part that holds most of the text."""
    main = max(parts, key=lambda part: sum(len(line.text) for line in part.lines))
    level, across, down = geometry.upright_frame(width, height, geometry.angle_of(main.to_page))
    lines = [line for part in parts for line in _moved(part.lines, level @ part.to_page)]
    to_display = geometry.scale(1 / width, 1 / height) @ np.linalg.inv(level)
    return Page(across, down, in_reading_order(lines), geometry.as_affine(to_display))


def _moved(lines: Sequence[Line], matrix: Floats) -> list[Line]:
    """Each line's bounds in another frame. Its characters keep their shares of the width."""
    corners = geometry.apply(matrix, geometry.corners([line.box for line in lines]))
    moved = []
    for line, (left, top), (right, bottom) in zip(lines, corners.min(1).tolist(), corners.max(1).tolist(), strict=True):
        stretch = (right - left) / max(line.box[2] - line.box[0], 1e-6)
        edges = tuple(left + (edge - line.box[0]) * stretch for edge in line.edges)
        moved.append(replace(line, box=(left, top, right, bottom), edges=edges))
    return moved
