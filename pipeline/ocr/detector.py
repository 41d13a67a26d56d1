"""Finds the lines of text on a page."""

import math
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.documents.arrays import Grey
from pipeline.ocr.detector_head import flatten_head
from pipeline.ocr.geometry import resize, shift, turn, warp
from pipeline.ocr.ink import Ink, find_ink
from pipeline.ocr.networks import Network, open_network, published

SLIM_GRAPH = Path(__file__).with_name("slim_detector.onnx")
SLIM_ZOOM = 1.25
"""The slim network needs this much larger print to keep close lines apart."""
_GLYPH = 7.0
"""Pixels that a small character keeps when the page is reduced for the network."""
_LARGEST_GLYPH = 12.0
"""Larger print, such as a logo's, is reduced to this for the slim network, which sees less far."""
_FEWEST_PIXELS = 250_000
_LONGEST_SHORT_SIDE = 1600
_TILE_PIXELS = 560_000
_OVERLAP = 32
_SIZE_STEP = 64
_TEXT_REGION = 0.5
_SURE_PIXEL, _CLEAR_SHARE = 0.8, 0.65
_FEWEST_MARKS = 80
"""A picture with fewer is a logo, whose shapes are unclear to either network."""
_MANY_PIXELS = 2_100_000
_AMPLE_LINE, _GLYPHS_PER_LINE = 18.0, 2.6
"""Heights of a line: in pixels, from which the slim network finds all of a page's print, and in small characters."""


class _Decoding(NamedTuple):
    threshold: float
    unclip_ratio: float


_PUBLISHED = _Decoding(0.3, 1.6)
_SLIM = _Decoding(0.5, 1.45)
"""Its map is softer, and would give looser boxes."""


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


class Detection(NamedTuple):
    regions: list[Region]
    is_slim: bool
    """Whether the slim network found them."""


class Detector:
    """Loads each network when a page first needs it."""

    def __init__(self, gpu: bool = False) -> None:
        self._slim = cache(partial(open_network, SLIM_GRAPH, gpu, (-1, 1, -1, -1), cached_kernels=2000))
        self._accurate = cache(partial(accurate_network, gpu))

    def __call__(self, image: Grey, slim: bool = False) -> Detection:
        """With `slim`, the accurate network looks only at a page that the slim one is unsure of."""
        ink = find_ink(image)
        if ink is None:
            return Detection([], is_slim=False)
        chances, decoding = self._text_map(image, ink, slim)
        across, down = (ink.right - ink.left) / chances.shape[1], (ink.bottom - ink.top) / chances.shape[0]
        regions = [
            Region(ink.left + r.x * across, ink.top + r.y * down, r.width * across, r.height * down, r.angle)
            for r in _regions(chances, decoding)
        ]
        return Detection(regions, decoding is _SLIM)

    def _text_map(self, image: Grey, ink: Ink, slim: bool) -> tuple[NDArray[np.float32], _Decoding]:
        if slim:
            small = reduced(image, ink, slim=True)
            if small.size > _MANY_PIXELS and (measured := self._measured(ink, small)):
                ink, small = measured, reduced(image, measured, slim=True)
            chances = text_map(self._slim(), small)
            if ink.marks < _FEWEST_MARKS or _is_clear(chances):
                return chances, _SLIM
        return text_map(self._accurate(), reduced(image, ink)), _PUBLISHED

    def _measured(self, ink: Ink, small: Grey) -> Ink | None:
        """The grain of a photo passes for tiny print. If the lines are still ample at half the size, they set it."""
        half = resize(small, small.shape[1] / 2, small.shape[0] / 2)
        sides = (sorted((each.width, each.height)) for each in _regions(text_map(self._slim(), half), _SLIM))
        height = float(np.median([short for short, long in sides if long > 2 * short] or [0]))
        glyph = height / _GLYPHS_PER_LINE * (ink.bottom - ink.top) / len(half)
        return replace(ink, glyph=glyph) if height >= _AMPLE_LINE else None


def accurate_network(gpu: bool) -> Network:
    return open_network(published("PP-OCRv6_det_small"), gpu, (-1, 3, -1, -1), cached_kernels=0, rewrite=flatten_head)


def reduced(image: Grey, ink: Ink, slim: bool = False) -> Grey:
    """The part that has ink, at the smallest size that its print survives."""
    crop = image[ink.top : ink.bottom, ink.left : ink.right]
    zoom = max(_GLYPH / ink.glyph, math.sqrt(_FEWEST_PIXELS / crop.size))
    zoom = min(zoom, 1.5, _LONGEST_SHORT_SIDE / min(crop.shape))
    if slim:
        zoom = SLIM_ZOOM * min(zoom, _LARGEST_GLYPH / ink.glyph)
    return resize(crop, crop.shape[1] * zoom, crop.shape[0] * zoom)


def text_map(network: Network, image: Grey) -> NDArray[np.float32]:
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
        strip = image.swapaxes(0, axis)[first : start + step + _OVERLAP].swapaxes(0, axis)
        paper = np.median(strip[::4, ::4])
        padded = np.pad(strip, [(0, -side % _SIZE_STEP) for side in strip.shape], constant_values=paper)
        chances = network(padded[None])[0, 0].swapaxes(0, axis)
        strips.append(chances[start - first : min(start + step, length) - first].swapaxes(0, axis).copy())
    return np.concatenate(strips, axis)[:height, :width]


def _is_clear(chances: NDArray[np.float32]) -> bool:
    """Whether enough of what may be text surely is."""
    sure, likely = (np.count_nonzero(chances > least) for least in (_SURE_PIXEL, _PUBLISHED.threshold))
    return bool(sure >= _CLEAR_SHARE * likely)


def _regions(chances: NDArray[np.float32], decoding: _Decoding) -> list[Region]:
    """The network marks the core of each line; grow that back to the whole line."""
    mask = cv2.dilate((chances > decoding.threshold).astype(np.uint8), np.ones((2, 2), np.uint8))
    regions = []
    for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        (x, y), (width, height), degrees = cv2.minAreaRect(contour)
        left, top, across, down = cv2.boundingRect(contour)
        window = np.s_[top : top + down, left : left + across]
        if min(width, height) < 2 or cv2.mean(chances[window], mask[window])[0] < _TEXT_REGION:
            continue
        quarters = round(degrees / 90)
        if quarters % 2:
            width, height = height, width
        growth = decoding.unclip_ratio * width * height / (width + height)
        regions.append(Region(x, y, width + growth, height + growth, math.radians(degrees - 90 * quarters)))
    return regions
