"""The characters of a PDF page's text layer, and whether they can be trusted."""

import ctypes
import math
import unicodedata
from collections import defaultdict
from contextlib import closing
from itertools import compress
from typing import Any, NamedTuple

from pypdfium2 import raw

from pipeline.documents.fonts import GARBLED_CATEGORIES, Shape, is_sound
from pipeline.documents.pdf import Bounds, PdfPage
from pipeline.documents.visibility import Mark, find_visible, left_out

_MOST_READINGS = 4


class Glyph(NamedTuple):
    """In points, on the displayed page turned back by `degrees` so that this character is level."""

    text: str
    degrees: int
    left: float
    right: float
    baseline: float
    size: float
    after_space: bool
    font: int = 0
    doubted: bool = False
    """Whether only OCR can tell that its font's characters are the ones that it draws."""


class _Style(NamedTuple):
    """What the characters of one text object share."""

    item: int
    font: int
    degrees: int
    em: float
    visible: bool


class _Character(NamedTuple):
    glyph: Glyph
    mark: Mark


def read_glyphs(page: PdfPage) -> list[Glyph] | None:
    """The visible characters in drawing order, or None if a font's characters are not the ones that it draws.

    Text that no viewer shows is left out. Over a scan it is some other program's OCR, of unknown quality.
    """
    characters, fonts = _read_layer(page, set())
    verdicts = {font: is_sound(shapes) for font, shapes in fonts.items()}
    if False in verdicts.values():
        return None
    doubted = {font for font, verdict in verdicts.items() if verdict is None}
    glyphs = [character.glyph for character in _visible(page, characters)]
    return [g._replace(doubted=True) if g.font in doubted else g for g in glyphs] if doubted else glyphs


def _visible(page: PdfPage, characters: list[_Character]) -> list[_Character]:
    """PDFium drops a character that repeats an earlier one in the same place, even where that one is hidden.

    So the layer is read again without the objects that hold hidden text, which brings out what was typed over them.
    """
    kept: list[_Character] = []
    done: set[int] = set()
    for remaining in reversed(range(_MOST_READINGS)):
        visible = find_visible(page, [character.mark for character in characters])
        shown = list(compress(characters, visible))
        hiding = {character.mark.item for character, seen in zip(characters, visible, strict=True) if not seen}
        if not (hiding and remaining):
            break
        kept += [character for character in shown if character.mark.item in hiding]
        done |= hiding
        characters, _ = _read_layer(page, done)
    return sorted(kept + shown, key=lambda character: character.mark.item) if kept else shown


def _read_layer(page: PdfPage, without: set[int]) -> tuple[list[_Character], dict[int, dict[str, Shape]]]:
    with left_out(page.texts[item] for item in without), closing(page.handle.get_textpage()) as text_page:
        layer = _Layer(page, text_page.raw)
        return layer.characters(), layer.fonts


class _Layer:
    """One pass over PDFium's characters. Calls into it are the cost, so styles are looked up once per text object."""

    def __init__(self, page: PdfPage, handle: Any) -> None:
        self._page = page
        self._handle = handle
        self._matrix: list[list[float]] = page.from_user_space.tolist()
        self._styles: dict[int, _Style] = {}
        self._items = {_address(item): number for number, item in enumerate(page.texts)}
        self._sides = [ctypes.c_double() for _ in range(4)]
        self.fonts: dict[int, dict[str, Shape]] = defaultdict(dict)

    def characters(self) -> list[_Character]:
        found = []
        after_space = False
        box, x, y = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
        for index in range(raw.FPDFText_CountChars(self._handle)):
            character = self._character(index)
            if character.isspace():
                after_space = True
                continue
            style = self._style(index)
            raw.FPDFText_GetCharOrigin(self._handle, index, x, y)
            origin = self._displayed(x.value, y.value)
            if not (style.visible and -1 <= origin[0] <= self._page.width and 0 <= origin[1] <= self._page.height + 1):
                continue
            _, baseline = _level(*origin, style.degrees)
            ink = self._ink(index)
            if character not in self.fonts[style.font] and style.degrees % 90 == 0:
                self.fonts[style.font][character] = self._shape(ink, style, baseline)
            raw.FPDFText_GetLooseCharBox(self._handle, index, box)
            left, top, right, bottom = self._level_box(box.left, box.bottom, box.right, box.top, style.degrees)
            size = style.em if 0.25 < (bottom - top) / style.em < 4 else max(bottom - top, 1.0)
            if unicodedata.category(character) not in GARBLED_CATEGORIES:
                glyph = Glyph(character, style.degrees, left, right, baseline, size, after_space, style.font)
                found.append(_Character(glyph, Mark(character, style.item, ink)))
                after_space = False
        self.fonts = {font: shapes for font, shapes in self.fonts.items() if shapes}
        return found

    def _character(self, index: int) -> str:
        code = raw.FPDFText_GetUnicode(self._handle, index)
        if code == 0xAD or (code == 2 and raw.FPDFText_IsHyphen(self._handle, index)):
            return "-"
        return chr(code) if code <= 0x10FFFF else "\ufffd"

    def _style(self, index: int) -> _Style:
        item = raw.FPDFText_GetTextObject(self._handle, index)
        key = _address(item)
        if key not in self._styles:
            matrix = raw.FS_MATRIX()
            raw.FPDFText_GetMatrix(self._handle, index, matrix)
            size = raw.FPDFText_GetFontSize(self._handle, index)
            (a, b, _), (d, e, _), _ = self._matrix
            x, y = matrix.a * size, matrix.b * size
            degrees = round(math.degrees(math.atan2(d * x + e * y, a * x + b * y))) % 360
            area = abs(matrix.a * matrix.d - matrix.b * matrix.c) * size**2
            visible = area > 0 and raw.FPDFTextObj_GetTextRenderMode(item) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
            em = area / math.hypot(x, y) if area else 0.0
            font = _address(raw.FPDFTextObj_GetFont(item))
            self._styles[key] = _Style(self._items.get(key, -1), font, degrees, em, visible and key in self._items)
        return self._styles[key]

    def _ink(self, index: int) -> Bounds:
        """In user space."""
        x0, x1, y0, y1 = self._sides
        raw.FPDFText_GetCharBox(self._handle, index, x0, x1, y0, y1)
        return x0.value, y0.value, x1.value, y1.value

    def _shape(self, ink: Bounds, style: _Style, baseline: float) -> Shape:
        left, top, right, bottom = self._level_box(*ink, style.degrees)
        return Shape((baseline - top) / style.em, (bottom - baseline) / style.em, (right - left) / style.em)

    def _displayed(self, x: float, y: float) -> tuple[float, float]:
        (a, b, c), (d, e, f), _ = self._matrix
        return a * x + b * y + c, d * x + e * y + f

    def _level_box(self, x0: float, y0: float, x1: float, y1: float, degrees: int) -> tuple[float, float, float, float]:
        (x0, y0), (x1, y1) = self._displayed(x0, y0), self._displayed(x1, y1)
        if degrees:
            (x0, y0), (x1, y1) = _level(x0, y0, degrees), _level(x1, y1, degrees)
        return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def _level(x: float, y: float, degrees: int) -> tuple[float, float]:
    if not degrees:
        return x, y
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return x * cos + y * sin, y * cos - x * sin


def _address(pointer: Any) -> int:
    return ctypes.addressof(pointer.contents) if pointer else 0
