"""A quick look at a page without a network: where its print is, and how large."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.documents.arrays import Grey

_SURVEY_PIXELS = 1_000_000
_CONTRAST = 20
"""Grey levels by which a stroke is darker than its surroundings."""


@dataclass(frozen=True, slots=True)
class Ink:
    """In the page's pixels."""

    left: int
    top: int
    right: int
    bottom: int
    glyph: float
    """The height of the smaller characters."""
    marks: int
    """How many separate marks there are."""


def find_ink(image: Grey) -> Ink | None:
    """None for a page with nothing on it but dust."""
    height, width = image.shape
    step = max(1, min(int(math.sqrt(image.size / _SURVEY_PIXELS)), min(height, width) // 700))
    small = cv2.resize(image, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    strokes = cv2.adaptiveThreshold(small, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 25, _CONTRAST)
    # Outlines take less than half the time of labelling every pixel. Those of holes run the other way round.
    outlines = cv2.findContours(strokes, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    boxes = [cv2.boundingRect(each) for each in outlines if cv2.contourArea(each, oriented=True) <= 0]
    marks = np.array(boxes, np.int64).reshape(-1, 4) * step
    sizes = marks[:, 2:4].max(axis=1)
    marks, sizes = marks[sizes >= 4 * step], sizes[sizes >= 4 * step]
    if not len(marks):
        return None
    glyph = float(np.quantile(sizes, 0.4))
    starts = marks[:, :2]
    # A small mark with no other near it is dust, and must not widen the crop.
    cells = starts // math.ceil(4 * glyph)
    counts = np.zeros(cells.max(axis=0) + 1, np.float32)
    np.add.at(counts, tuple(cells.T), 1)
    near = cv2.boxFilter(counts, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)[tuple(cells.T)]
    marks = marks[(near > 1) | (sizes >= glyph)]
    margin = math.ceil(2 * glyph)
    left, top = np.maximum(marks[:, :2].min(axis=0) - margin, 0).tolist()
    right, bottom = np.minimum((marks[:, :2] + marks[:, 2:4]).max(axis=0) + margin, (width, height)).tolist()
    return Ink(left, top, right, bottom, glyph, len(marks))
