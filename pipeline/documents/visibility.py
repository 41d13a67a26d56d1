"""Which characters of a text layer a viewer shows.

A character is visible if drawing it changes the page. That one test covers text that is painted over, clipped,
transparent, on a hidden layer, or in the colour of its background.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from pypdfium2 import raw

from pipeline.documents.arrays import Floats
from pipeline.documents.pdf import PdfPage

_ZOOM = 1.25
_MOST_PIXELS = 4_000_000
_CONTRAST = 6
"""Levels of one colour channel. A small, pale full stop changes its pixel by little more."""
_MOST_GROUPS = 8
_MARGIN = 0.2
"""The share of a letter's width and height, on each side, that may stick out from under whatever hides it."""


class Mark(NamedTuple):
    """A character's ink."""

    text: str
    item: int
    """Its text object, as an index into the page's `texts`."""
    corners: Sequence[float]
    """The x and y of two opposite ones, in the page's user space."""


@contextmanager
def left_out(items: Iterable[Any]) -> Iterator[None]:
    """Meanwhile these page objects are neither drawn nor part of the text layer."""
    items = list(items)
    _switch(items, False)
    try:
        yield
    finally:
        _switch(items, True)


def find_visible(page: PdfPage, marks: Sequence[Mark]) -> list[bool]:
    """For each of the `marks`, which are in the layer's order."""
    if not marks:
        return []
    zoom = min(_ZOOM, math.sqrt(_MOST_PIXELS / (page.width * page.height)))
    size = math.ceil(page.width * zoom), math.ceil(page.height * zoom)
    to_pixels = page.from_user_space[:2] * zoom
    corners = np.array([mark.corners for mark in marks]).reshape(-1, 2, 2) @ to_pixels[:, :2].T + to_pixels[:, 2]
    bounds = np.hstack([corners.min(axis=1), corners.max(axis=1)])
    items = np.array([mark.item for mark in marks])
    is_letter = np.array([mark.text.isascii() and mark.text.isalnum() for mark in marks])
    # Glyphs are drawn at whole pixels, which can move a dot or a minus sign out of its own box.
    boxes = _pixels(np.where(is_letter[:, None], _core(bounds), np.add(bounds, (-1, -1, 1, 1))), size)
    groups = _groups(bounds, items, size)
    inked = np.zeros(len(marks), bool)
    idle = (image for image, box in page.images if not _touches(np.array(box) * zoom, bounds))
    with left_out([*page.texts, *idle]):
        without = page.render_colour(zoom, size)
        for group in np.unique(groups):
            chosen = groups == group
            members = [page.texts[item] for item in np.unique(items[chosen])]
            _switch(members, True)
            inked[chosen] = _changed(without, page.render_colour(zoom, size), boxes[chosen])
            _switch(members, False)
    return _settled(page, marks, inked.tolist(), is_letter.tolist())


def _switch(items: Iterable[Any], active: bool) -> None:
    for item in items:
        raw.FPDFPageObj_SetIsActive(item, active)


def _core(bounds: Floats) -> Floats:
    margins = (bounds[:, 2:] - bounds[:, :2]) * _MARGIN
    return np.hstack([bounds[:, :2] + margins, bounds[:, 2:] - margins])


def _pixels(bounds: Floats, size: tuple[int, int]) -> NDArray[np.int64]:
    return np.hstack([np.floor(bounds[:, :2]), np.ceil(bounds[:, 2:])]).clip(0, size * 2).astype(np.int64)


def _touches(box: Floats, bounds: Floats) -> bool:
    return bool(((bounds[:, :2] <= box[2:]) & (box[:2] <= bounds[:, 2:])).all(axis=1).any())


def _groups(bounds: Floats, items: NDArray[np.int64], size: tuple[int, int]) -> NDArray[np.int64]:
    """A number for each mark, such that text objects that overlap are drawn apart. Most pages need only one."""
    starts = np.flatnonzero(np.diff(items, prepend=-1))
    spans = np.hstack([np.minimum.reduceat(bounds[:, :2], starts), np.maximum.reduceat(bounds[:, 2:], starts)])
    # Objects that follow one another along a line may touch. Lines must be a pixel apart.
    inset = (0.5, -1, -0.5, 1)
    taken = np.zeros(size[::-1], np.uint8)  # A bit for each group.
    groups = []
    for left, top, right, bottom in (spans + inset).round().clip(0, size * 2).astype(int).tolist():
        area = taken[top:bottom, left:right]
        used = int(np.bitwise_or.reduce(area, axis=None))
        groups.append(next((group for group in range(_MOST_GROUPS) if not used >> group & 1), _MOST_GROUPS - 1))
        area |= 1 << groups[-1]
    return np.repeat(groups, np.diff(starts, append=len(items)))


def _changed(before: NDArray[np.uint8], after: NDArray[np.uint8], boxes: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether two colour images differ within each box."""
    differs = cv2.threshold(cv2.absdiff(before, after), _CONTRAST, 255, cv2.THRESH_BINARY)[1]
    sums = np.asarray(cv2.integral(cv2.cvtColor(differs, cv2.COLOR_BGR2GRAY)))  # Grey is above 0 if any channel is.
    left, top, right, bottom = boxes.T
    return np.asarray(sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left] > 0)


def _settled(page: PdfPage, marks: Sequence[Mark], inked: list[bool], is_letter: list[bool]) -> list[bool]:
    """Ink says too little about some characters, which share the fate of their neighbours."""
    visible = list(inked)
    if all(inked):
        return visible
    for i, mark in enumerate(marks):
        beside = [j for j in (i - 1, i + 1) if 0 <= j < len(marks) and marks[j].item == mark.item]
        if not inked[i] and _may_be_undrawable(page, mark):
            visible[i] = visible[i - 1] if i - 1 in beside else True
        elif not is_letter[i] and len(beside) == 2 and inked[i - 1] == inked[i + 1]:
            visible[i] = inked[i - 1]  # A faint decimal point, or the tail of a comma below a patch.
    return visible


def _may_be_undrawable(page: PdfPage, mark: Mark) -> bool:
    """Text that only serves to clip has no ink of its own, and this machine may lack a font that the file names."""
    item = page.texts[mark.item]
    if raw.FPDFTextObj_GetTextRenderMode(item) == raw.FPDF_TEXTRENDERMODE_CLIP:
        return True
    return not mark.text.encode("cp1252", "ignore") and not raw.FPDFFont_GetIsEmbedded(raw.FPDFTextObj_GetFont(item))
