"""Finds small, raised print in the image of a line."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.documents.arrays import Grey

_SMALLEST = 9
"""The height in pixels below which a digit's size cannot be measured."""


class _Blot(NamedTuple):
    """Connected ink."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def height(self) -> int:
        return self.bottom - self.top


class LineInk:
    """All places are in the pixels of the line's image."""

    def __init__(self, image: Grey) -> None:
        level = cv2.threshold(image, 0, 255, cv2.THRESH_OTSU)[0]
        if np.count_nonzero(image <= level) > image.size / 2:
            image, level = 255 - image, 254 - level
        self._ink = image <= level
        self._faint = image <= level + 0.3 * (np.median(image) - level)  # Thin and faded strokes too.
        self._blots = _blots(self._ink)
        self._parted = _blots(image <= level - 0.25 * (level - image.min()))  # Digits that touch come apart.

    def has_pair(self, x: float, reach: float, after_two_digits: bool) -> bool:
        """Whether two small, raised characters begin within `reach` of `x`, behind a tall one."""
        return any(
            _starts_pair(blots, i, after_two_digits) and self._has_paper_below(blots[i], blots[i - 1])
            for blots in (self._blots, self._parted)
            for i in range(1, len(blots))
            if abs(blots[i].left - x) < reach
        )

    def _has_paper_below(self, small: _Blot, tall: _Blot) -> bool:
        """Or it is the upper part of a broken digit."""
        foot = self._faint[tall.bottom - round(0.15 * tall.height) : tall.bottom, small.left + 1 : small.right]
        return not foot.any()

    def count_tall(self, left: float, right: float) -> int:
        """How many characters of full height lie between these."""
        inside = [blot for blot in self._blots if left < (blot.left + blot.right) / 2 and blot.left < right]
        tallest = max(inside, key=lambda blot: blot.height, default=None)
        return sum(_are_even(blot, tallest) for blot in inside) if tallest else 0

    def ends_raised(self, left: float, right: float) -> bool:
        """A looser test: whether the number between these goes on, or ends, in print that stays above its baseline."""
        inside = [blot for blot in self._blots if left < (blot.left + blot.right) / 2 < right]
        tallest = max((blot.height for blot in inside), default=0)
        if tallest < _SMALLEST:
            return False
        _, top, _, bottom = last = [blot for blot in inside if blot.height > 0.8 * tallest][-1]
        floor = bottom - round(0.2 * last.height)
        is_low = np.asarray(self._faint[floor:bottom].any(axis=0))
        start = last.left + int(np.flatnonzero(is_low[last.left : last.right])[-1]) + 1
        stop = start + int(np.append(is_low[start : start + 2 * last.height], True).argmax())
        if stop < right - 0.3 * last.height:
            return False
        tail = self._ink[top:floor, start:stop]
        return bool(tail.any(axis=0).sum() > 0.7 * last.height and tail.any(axis=1).sum() > 0.35 * last.height)


def _blots(ink: NDArray[np.bool_]) -> list[_Blot]:
    stats = cv2.connectedComponentsWithStats(ink.view(np.uint8))[2]
    return sorted(_Blot(x, y, x + w, y + h) for x, y, w, h, _ in stats[1:].tolist() if h > 0.2 * len(ink))


def _starts_pair(blots: list[_Blot], first: int, after_two_digits: bool) -> bool:
    tall, end = blots[first - 1], first
    while end < len(blots) and _is_raised(blots[end], tall):
        end += 1
    if end == first or blots[first].left - tall.right > 0.7 * tall.height:
        return False
    if end < len(blots) and blots[end].left < blots[end - 1].right:
        return False  # The upper ring of a percent sign.
    is_one_digit = tall.right - tall.left <= tall.height
    if after_two_digits and is_one_digit and not (first > 1 and _are_even(blots[first - 2], tall)):
        return False  # Handwriting.
    return _are_two_digits(blots[first:end])


def _is_raised(blot: _Blot, tall: _Blot) -> bool:
    return (
        tall.height >= _SMALLEST
        and 0.4 < blot.height / tall.height < 0.83
        and tall.bottom - blot.bottom > 0.2 * tall.height
        and -0.5 * tall.height < blot.top - tall.top < 0.15 * tall.height
    )


def _are_even(one: _Blot, other: _Blot) -> bool:
    return max(abs(one.top - other.top), abs(one.bottom - other.bottom)) <= max(1, 0.07 * other.height)


def _are_two_digits(blots: list[_Blot]) -> bool:
    """Apart, or run together. Old-style figures also have two heights, but their short ones are as wide as high."""
    height = max(blot.height for blot in blots)
    widths = [(blot.right - blot.left) / height for blot in blots]
    if len(blots) == 1:
        return 1.1 < widths[0] < 1.75
    return len(blots) == 2 and max(widths) < 0.92 and _are_even(*blots)
