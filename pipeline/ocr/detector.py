"""Finds the lines of text on a page."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.documents.arrays import Grey
from pipeline.ocr.detector_head import flatten_head
from pipeline.ocr.geometry import resize, shift, turn, warp
from pipeline.ocr.ink import find_ink
from pipeline.ocr.networks import open_network, published

_GLYPH = 7.0
"""Pixels that a small character keeps when the page is reduced for the network."""
_FEWEST_PIXELS = 250_000
_LONGEST_SHORT_SIDE = 1600
_TILE_PIXELS = 560_000
_OVERLAP = 32
_SIZE_STEP = 64
_TEXT_PIXEL, _TEXT_REGION, _GROWTH = 0.3, 0.5, 1.6
"""The thresholds and the unclip ratio that the network was published with."""


@dataclass(frozen=True, slots=True)
class Region:
    """A turned rectangle around a line, in the page's pixels."""

    x: float
    y: float
    """The centre."""
    width: float
    height: float
    angle: float
    """Of the side called `width`: radians clockwise, within 45 degrees of level."""

    def cut(self, page: Grey) -> Grey:
        """The region's pixels, turned level."""
        width, height = max(round(self.width), 1), max(round(self.height), 1)
        return warp(page, shift(width / 2, height / 2) @ turn(-self.angle) @ shift(-self.x, -self.y), width, height)


class Detector:
    def __init__(self, gpu: bool = False) -> None:
        self._network = open_network(
            published("PP-OCRv6_det_small"), gpu, (-1, 3, -1, -1), cached_kernels=0, rewrite=flatten_head
        )

    def __call__(self, image: Grey) -> list[Region]:
        """Look only where there is ink, at the smallest size that its print survives."""
        ink = find_ink(image)
        if ink is None:
            return []
        crop = image[ink.top : ink.bottom, ink.left : ink.right]
        zoom = max(_GLYPH / ink.glyph, math.sqrt(_FEWEST_PIXELS / crop.size))
        zoom = min(zoom, 1.5, _LONGEST_SHORT_SIDE / min(crop.shape))
        small = resize(crop, crop.shape[1] * zoom, crop.shape[0] * zoom)
        across, down = crop.shape[1] / small.shape[1], crop.shape[0] / small.shape[0]
        return [
            Region(ink.left + r.x * across, ink.top + r.y * down, r.width * across, r.height * down, r.angle)
            for r in _regions(self._text_map(small))
        ]

    def _text_map(self, image: Grey) -> NDArray[np.float32]:
        """Each pixel's chance of being text. Large pages go in overlapping strips, which bounds memory."""
        height, width = image.shape
        axis = int(width > height)
        length, breadth = max(height, width), min(height, width)
        if image.size > _TILE_PIXELS:
            step = math.ceil(length / math.ceil(length / (_TILE_PIXELS / breadth - 2 * _OVERLAP)))
        else:
            step = length
        strips = []
        for start in range(0, length, step):
            first = max(start - _OVERLAP, 0)
            strip = image.take(range(first, min(start + step + _OVERLAP, length)), axis)
            padded = np.pad(strip, [(0, -side % _SIZE_STEP) for side in strip.shape], constant_values=np.median(strip))
            own = range(start - first, min(start + step, length) - first)
            strips.append(self._network(padded[None])[0, 0].take(own, axis))
        return np.concatenate(strips, axis)[:height, :width]


def _regions(text_map: NDArray[np.float32]) -> list[Region]:
    """The network marks the core of each line; grow that back to the whole line."""
    mask = cv2.dilate((text_map > _TEXT_PIXEL).astype(np.uint8), np.ones((2, 2), np.uint8))
    regions = []
    for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        (x, y), (width, height), degrees = cv2.minAreaRect(contour)
        left, top, across, down = cv2.boundingRect(contour)
        window = np.s_[top : top + down, left : left + across]
        if min(width, height) < 2 or cv2.mean(text_map[window], mask[window])[0] < _TEXT_REGION:
            continue
        quarters = round(degrees / 90)
        if quarters % 2:
            width, height = height, width
        growth = _GROWTH * width * height / (width + height)
        regions.append(Region(x, y, width + growth, height + growth, math.radians(degrees - 90 * quarters)))
    return regions
