"""The characters of a PDF page's text layer, and whether they can be trusted."""

import ctypes
import math
import string
import unicodedata
from collections import defaultdict
from contextlib import closing
from typing import Any, NamedTuple

from pypdfium2 import raw

from pipeline.documents.pdf import PdfPage

_GARBLED_CATEGORIES = {"Cc", "Co", "Cn", "Cs"}
_GARBLED_SHARE = 0.3
_MISSHAPEN_SHARE = 0.15
_FEWEST_FAULTS = 3
"""Of a font's distinct characters. Fewer are bullets and ticks."""


class Glyph(NamedTuple):
    """In points, on the displayed page turned back by `degrees` so that this character is level."""

    text: str
    degrees: int
    left: float
    right: float
    baseline: float
    size: float
    after_space: bool


class _Style(NamedTuple):
    """What the characters of one text object share."""

    font: int
    degrees: int
    em: float
    visible: bool


class Shape(NamedTuple):
    """A character's ink, in ems: how far it rises above the baseline, how far it sinks below, and its width."""

    rise: float
    sink: float
    width: float


def read_glyphs(page: PdfPage) -> list[Glyph] | None:
    """The visible characters in drawing order, or None if a font's characters are not the ones that it draws.

    Invisible text is left out: it is some other program's OCR, of unknown quality.
    """
    with closing(page.handle.get_textpage()) as text_page:
        layer = _Layer(page, text_page.raw)
        glyphs = layer.glyphs()
    return glyphs if all(map(is_sound, layer.fonts.values())) else None


def is_sound(font: dict[str, Shape]) -> bool:
    """Whether a font's characters are real ones, with the outlines that they should have.

    An encoding that is shifted or scrambled gives an `e` a tail and a full stop the height of a capital. That shows
    in any language written in Latin letters, with no dictionary and no OCR.
    """
    garbled = sum(map(_is_garbled, font))
    if garbled >= max(_FEWEST_FAULTS, _GARBLED_SHARE * len(font)):
        return False
    if not 0.4 < max(shape.rise for shape in font.values()) < 1.2:  # Bitmap fonts have ems of their own.
        return True
    if any(shape.rise + shape.sink < 0.005 for character, shape in font.items() if "!" <= character <= "~"):
        return False  # No ink: the space has taken another character's code.
    misshapen = sum(_is_misshapen(character, shape) for character, shape in font.items())
    return garbled + misshapen < max(_FEWEST_FAULTS, _MISSHAPEN_SHARE * len(font))


def _is_garbled(character: str) -> bool:
    return character == "\ufffd" or unicodedata.category(character) in _GARBLED_CATEGORIES


def _is_misshapen(character: str, shape: Shape) -> bool:
    if character in "-=+:;":
        return shape.rise > 0.7
    if character in "Iilft/":
        return shape.rise < 0.5 or shape.width > 0.62
    if character in ".,":
        return shape.rise > 0.35
    if character in "gpqy":
        return shape.sink < 0.08
    if character in "acemnorsuvwxz":
        return not 0.3 < shape.rise < 0.63 or shape.sink > 0.08 or shape.width < 0.17
    if character in "ABCDEFGHKLMNOPRSTUVWXYZbdhk":
        return shape.rise < 0.555 or shape.sink > 0.08 or shape.width < 0.23
    if character in string.digits:
        return shape.rise < 0.35 or (shape.width < 0.23 and character != "1")
    return character in "()[]{}" and shape.width > 0.42


class _Layer:
    """One pass over PDFium's characters. Calls into it are the cost, so styles are looked up once per text object."""

    def __init__(self, page: PdfPage, handle: Any) -> None:
        self._page = page
        self._handle = handle
        self._matrix: list[list[float]] = page.from_user_space.tolist()
        self._styles: dict[int, _Style] = {}
        self.fonts: dict[int, dict[str, Shape]] = defaultdict(dict)

    def glyphs(self) -> list[Glyph]:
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
            if character not in self.fonts[style.font] and style.degrees % 90 == 0:
                self.fonts[style.font][character] = self._shape(index, style, baseline)
            raw.FPDFText_GetLooseCharBox(self._handle, index, box)
            left, top, right, bottom = self._level_box(box.left, box.bottom, box.right, box.top, style.degrees)
            size = style.em if 0.25 < (bottom - top) / style.em < 4 else max(bottom - top, 1.0)
            if unicodedata.category(character) not in _GARBLED_CATEGORIES:
                found.append(Glyph(character, style.degrees, left, right, baseline, size, after_space))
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
            self._styles[key] = _Style(_address(raw.FPDFTextObj_GetFont(item)), degrees, em, visible)
        return self._styles[key]

    def _shape(self, index: int, style: _Style, baseline: float) -> Shape:
        x0, x1, y0, y1 = (ctypes.c_double() for _ in range(4))
        raw.FPDFText_GetCharBox(self._handle, index, x0, x1, y0, y1)
        left, top, right, bottom = self._level_box(x0.value, y0.value, x1.value, y1.value, style.degrees)
        return Shape((baseline - top) / style.em, (bottom - baseline) / style.em, (right - left) / style.em)

    def _displayed(self, x: float, y: float) -> tuple[float, float]:
        (a, b, c), (d, e, f), _ = self._matrix
        return a * x + b * y + c, d * x + e * y + f

    def _level_box(self, x0: float, y0: float, x1: float, y1: float, degrees: int) -> tuple[float, float, float, float]:
        x0, y0 = _level(*self._displayed(x0, y0), degrees)
        x1, y1 = _level(*self._displayed(x1, y1), degrees)
        return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def _level(x: float, y: float, degrees: int) -> tuple[float, float]:
    if not degrees:
        return x, y
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return x * cos + y * sin, y * cos - x * sin


def _address(pointer: Any) -> int:
    return ctypes.addressof(pointer.contents) if pointer else 0
