"""OCR of one page's image: find the lines, find which way is up, and read them."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from pipeline.core.text import SLIM, Box, Page
from pipeline.documents.arrays import Floats, Grey
from pipeline.ocr import geometry
from pipeline.ocr.detector import Detector, Region
from pipeline.ocr.order import in_reading_order
from pipeline.ocr.passes import OnePass, TwoPasses, usual_pitch
from pipeline.ocr.raised_cents import mark_raised_cents
from pipeline.ocr.recogniser import Reading
from pipeline.ocr.settings import Ocr, OcrSettings

_ELONGATED = 3.0
"""A region this much longer than thick shows which way its text runs."""
_SLIGHT_SKEW = math.radians(3)
_PRICE = re.compile(r"(?!.*\d[.,]\d\d\D*$).*\d\D{0,4}")
"""Ends in a number that has no cents."""
_SAMPLE_LINES = 3
_SURE, _NOISE = 0.95, 0.5
"""Mean confidences: of a page that is surely upright, and of no text at all."""
_LEGIBLE, _GARBLED_SHARE = 0.8, 0.2
_FEWEST_CHARACTERS = 2.5
"""A picture in which no more than this can be read has shapes that resemble characters, not text."""


@dataclass(frozen=True, slots=True)
class _View:
    """The page turned some way, with the lines found on it."""

    image: Grey
    from_display: Floats
    regions: list[Region]
    skew: float
    is_slim: bool
    """Whether the slim detector found them."""

    @property
    def upright_frame(self) -> tuple[Floats, float, float]:
        return geometry.upright_frame(self.image.shape[1], self.image.shape[0], self.skew)


class Scanner:
    def __init__(self, settings: OcrSettings) -> None:
        gpu = settings.gpu_share > 0
        self._detector = Detector(gpu)
        self._is_fast = settings.mode is Ocr.FAST
        self.accurate = OnePass(gpu)
        self.recognise = TwoPasses(self.accurate, gpu) if self._is_fast else self.accurate

    def __call__(self, image: Grey) -> Page:
        view, readings = self._read(image, slim=self._is_fast)
        if view.is_slim and _is_garbled(readings):
            view, readings = self._read(image, slim=False)
        page = _page(image, view, readings)
        marked = mark_raised_cents(page, image)
        if prices := _slim_numbers(view, readings, [line.box for line in set(marked.lines) - set(page.lines)]):
            readings |= dict(zip(prices, self.accurate([region.cut(view.image) for region in prices]), strict=True))
            return mark_raised_cents(_page(image, view, readings), image)
        return marked

    def _read(self, image: Grey, slim: bool) -> tuple[_View, dict[Region, Reading]]:
        """An upright page costs one detection, and no line is read only to learn that it is upright."""
        view = self._view(image, 0.0, slim)
        angle = view.skew if abs(view.skew) > _SLIGHT_SKEW else 0.0
        angle += math.pi / 2 if _runs_down(view.regions) else 0.0
        if angle:
            view = self._view(image, angle, slim)
        sample = self._sample(view)
        if self._upside_down(view, sample):
            view = self._view(image, angle + math.pi, slim)
            sample = self._sample(view)
        return view, self._read_all(view, sample)

    def _view(self, image: Grey, angle: float, slim: bool) -> _View:
        matrix, width, height = geometry.upright_frame(image.shape[1], image.shape[0], angle)
        turned = geometry.warp(image, matrix, math.ceil(width), math.ceil(height)) if angle else image
        regions, is_slim = self._detector(turned, slim)
        skew = _skew(regions)
        # The outline of a short word says little about its slope.
        regions = [r if _elongation(r) >= _ELONGATED else replace(r, angle=skew) for r in regions]
        return _View(turned, matrix, regions, skew, is_slim)

    def _sample(self, view: _View) -> dict[Region, Reading]:
        """A few lines of a dozen characters or so, read at their natural width."""
        level = [region for region in view.regions if region.width >= region.height]
        chosen = sorted(level, key=lambda region: abs(region.width / region.height - 7))[:_SAMPLE_LINES]
        return dict(zip(chosen, self.recognise([region.cut(view.image) for region in chosen]), strict=True))

    def _upside_down(self, view: _View, sample: dict[Region, Reading]) -> bool:
        if all(reading.confidence >= _SURE for reading in sample.values()):
            return False
        # Print that the slim recogniser could read one way up is not worth the accurate one's time the other way.
        is_slim = any(reading.origin.startswith(SLIM) for reading in sample.values())
        recognise = self.recognise.slim if is_slim and isinstance(self.recognise, TwoPasses) else self.recognise
        flipped = recognise([np.rot90(region.cut(view.image), 2).copy() for region in sample])
        return sum(map(_evidence, flipped)) > sum(map(_evidence, sample.values()))

    def _read_all(self, view: _View, sample: dict[Region, Reading]) -> dict[Region, Reading]:
        sideways = [region for region in view.regions if region.height > _ELONGATED * region.width]
        level = [region for region in view.regions if region not in sample and region not in sideways]
        lines = [region.cut(view.image) for region in level]
        readings = dict(
            zip(level, self.recognise(lines, usual_pitch([each.pitch for each in sample.values()])), strict=True)
        )
        for region in sideways:
            image = region.cut(view.image)
            readings[region] = max(self.recognise([np.rot90(image, k).copy() for k in (1, 3)]), key=_evidence)
        return readings | sample


def _is_garbled(readings: dict[Region, Reading]) -> bool:
    """Whether so much is hardly legible that the lines may have been found wrongly, as on a patterned ground.

    Lines count by their length, so specks and symbols count for little.
    """
    illegible = sum(each.aspect for each in readings.values() if each.confidence < _LEGIBLE)
    return len(readings) > 1 and illegible > _GARBLED_SHARE * sum(each.aspect for each in readings.values())


def _page(image: Grey, view: _View, readings: dict[Region, Reading]) -> Page:
    level, width, height = view.upright_frame
    lines = [each.placed(_box(region, level)) for region, each in readings.items() if each.confidence >= _NOISE]
    if sum(map(_evidence, readings.values())) < _FEWEST_CHARACTERS:
        lines = []
    to_display = geometry.scale(1 / image.shape[1], 1 / image.shape[0]) @ np.linalg.inv(level @ view.from_display)
    return Page(width, height, in_reading_order(lines), geometry.as_affine(to_display))


def _slim_numbers(view: _View, readings: dict[Region, Reading], raised: list[Box]) -> list[Region]:
    """Those in the columns of lines that have raised cents, which the slim recogniser often drops."""
    if not raised:
        return []
    level, _, _ = view.upright_frame
    numbers = (region for region, each in readings.items() if each.origin == SLIM and _PRICE.fullmatch(each.text))
    boxes = {region: _box(region, level) for region in numbers}
    return [region for region, own in boxes.items() if any(own[0] < box[2] and box[0] < own[2] for box in raised)]


def _evidence(reading: Reading) -> float:
    """About the number of characters read with certainty."""
    return float((reading.confidences**4).sum())


def _elongation(region: Region) -> float:
    return max(region.width / region.height, region.height / region.width)


def _runs_down(regions: list[Region]) -> bool:
    return sum(region.height - region.width for region in regions if _elongation(region) >= 2) > 0


def _skew(regions: list[Region]) -> float:
    """The median slope of the lines, weighted by their length."""
    long = [region for region in regions if _elongation(region) >= _ELONGATED]
    if not long:
        return 0.0
    weights = [max(region.width, region.height) ** 2 for region in long]
    return float(np.quantile([region.angle for region in long], 0.5, weights=weights, method="inverted_cdf"))


def _box(region: Region, level: Floats) -> Box:
    x, y = geometry.apply(level, np.array([region.x, region.y])).tolist()
    return x - region.width / 2, y - region.height / 2, x + region.width / 2, y + region.height / 2
