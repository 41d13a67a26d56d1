"""The characters of a PDF page's text layer, and whether they can be trusted."""

import ctypes
import math
import unicodedata
from collections import defaultdict
from contextlib import closing
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from pypdfium2 import raw

from pipeline.documents.arrays import Floats
from pipeline.documents.fonts import GARBLED_CATEGORIES, Shape, is_sound
from pipeline.documents.pdf import PdfPage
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
        self._styles: dict[bytes, _Style] = {}
        self._items = {bytes(item): number for number, item in enumerate(page.texts)}
        self._text_matrix = raw.FS_MATRIX()
        self.fonts: dict[int, dict[str, Shape]] = defaultdict(dict)

    def characters(self) -> list[_Character]:
        printed, points = self._printed()
        if not printed:
            return []
        displayed = points @ self._page.from_user_space[:2, :2].T + self._page.from_user_space[:2, 2]
        x, y = displayed[:, 0].T
        is_on_page = (x >= -1) & (x <= self._page.width) & (y >= 0) & (y <= self._page.height + 1)
        level = _level(displayed, [style.degrees for _, style, _ in printed])
        bounds = np.hstack([level[:, 0, 1:], _bounds(level[:, 1:3]), _bounds(level[:, 3:])])
        found = []
        after_space = False
        rows = zip(printed, is_on_page.tolist(), bounds.tolist(), points[:, 1:3].reshape(-1, 4).tolist(), strict=True)
        for (character, style, follows_space), is_inside, sides, ink in rows:
            after_space |= follows_space
            if not (style.visible and is_inside):
                continue
            baseline, ink_left, ink_top, ink_right, ink_bottom, left, top, right, bottom = sides
            if character not in self.fonts[style.font] and style.degrees % 90 == 0:
                shape = baseline - ink_top, ink_bottom - baseline, ink_right - ink_left
                self.fonts[style.font][character] = Shape(*(side / style.em for side in shape))
            size = style.em if 0.25 < (bottom - top) / style.em < 4 else max(bottom - top, 1.0)
            if unicodedata.category(character) not in GARBLED_CATEGORIES:
                glyph = Glyph(character, style.degrees, left, right, baseline, size, after_space, style.font)
                found.append(_Character(glyph, Mark(character, style.item, ink)))
                after_space = False
        self.fonts = {font: shapes for font, shapes in self.fonts.items() if shapes}
        return found

    def _printed(self) -> tuple[list[tuple[str, _Style, bool]], Floats]:
        """All but the spaces, each with whether it follows one.

        Their points are N x 5 x 2, in user space: the origin, two corners of the ink, and two of the loose box.
        """
        printed, handle, after_space = [], self._handle, False
        points: list[float] = []
        box = raw.FS_RECTF()
        x, y, x0, x1, y0, y1 = (ctypes.c_double() for _ in range(6))
        for index in range(raw.FPDFText_CountChars(handle)):
            character = self._character(index)
            if character.isspace():
                after_space = True
                continue
            item = raw.FPDFText_GetTextObject(handle, index)
            printed.append((character, self._styles.get(bytes(item)) or self._style(index, item), after_space))
            after_space = False
            raw.FPDFText_GetCharOrigin(handle, index, x, y)
            raw.FPDFText_GetCharBox(handle, index, x0, x1, y0, y1)
            raw.FPDFText_GetLooseCharBox(handle, index, box)
            points += x.value, y.value, x0.value, y0.value, x1.value, y1.value, box.left, box.bottom, box.right, box.top
        return printed, np.array(points).reshape(-1, 5, 2)

    def _character(self, index: int) -> str:
        code = raw.FPDFText_GetUnicode(self._handle, index)
        if code == 0xAD or (code == 2 and raw.FPDFText_IsHyphen(self._handle, index)):
            return "-"
        return chr(code) if code <= 0x10FFFF else "\ufffd"

    def _style(self, index: int, item: Any) -> _Style:
        matrix, key = self._text_matrix, bytes(item)
        raw.FPDFText_GetMatrix(self._handle, index, matrix)
        size = raw.FPDFText_GetFontSize(self._handle, index)
        (a, b, _), (d, e, _), _ = self._matrix
        x, y = matrix.a * size, matrix.b * size
        degrees = round(math.degrees(math.atan2(d * x + e * y, a * x + b * y))) % 360
        area = abs(matrix.a * matrix.d - matrix.b * matrix.c) * size**2
        visible = area > 0 and raw.FPDFTextObj_GetTextRenderMode(item) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
        em = area / math.hypot(x, y) if area else 0.0
        font = int.from_bytes(raw.FPDFTextObj_GetFont(item), "little")
        self._styles[key] = _Style(self._items.get(key, -1), font, degrees, em, visible and key in self._items)
        return self._styles[key]


def _level(points: Floats, degrees: list[int]) -> Floats:
    """N x P x 2, each row turned back by its own angle."""
    angles = np.radians(degrees)[:, None]
    x, y, cos, sin = points[..., 0], points[..., 1], np.cos(angles), np.sin(angles)
    return np.stack([x * cos + y * sin, y * cos - x * sin], axis=-1)


def _bounds(corners: Floats) -> Floats:
    return np.hstack([corners.min(axis=1), corners.max(axis=1)])
