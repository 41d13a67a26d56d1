"""Reads images of single lines, keeping where each character is and how sure the network was."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pipeline.core.text import Box, Line
from pipeline.documents.arrays import Floats, Grey
from pipeline.ocr.geometry import resize
from pipeline.ocr.networks import open_network, published

NAME = "PP-OCRv6_rec_small"
_HEIGHT = 48
FRAME = 8
"""Pixels of input per output frame."""
_WIDEST = 3200
_SPACE = 0.03
"""The network under-rates spaces in small print: this much probability between two characters makes one."""


@dataclass(frozen=True, slots=True)
class Reading:
    text: str
    centres: Floats
    """Of each character, from 0 to 1 along the line."""
    confidences: Floats
    aspect: float
    """The line's width over its height."""
    origin: str
    """The recogniser's name, or both joined by a plus."""

    @property
    def confidence(self) -> float:
        return float(self.confidences.mean()) if self.text else 0.0

    @property
    def pitch(self) -> float:
        """The usual distance between characters, in line heights."""
        return float(np.ptp(self.centres)) * self.aspect / (len(self.text) - 1) if len(self.text) > 1 else 1.0

    def placed(self, box: Box) -> Line:
        """Characters meet halfway between their centres."""
        centres, half = self.centres, self.pitch / self.aspect / 2
        edges = np.concatenate([centres[:1] - half, (centres[1:] + centres[:-1]) / 2, centres[-1:] + half]).clip(0, 1)
        across = box[0] + edges * (box[2] - box[0])
        return Line(self.text, box, tuple(across.tolist()), tuple(self.confidences.tolist()), self.origin)


class Recogniser:
    """The accurate one."""

    def __init__(self, gpu: bool = False) -> None:
        self._network = open_network(published(NAME), gpu, (-1, 3, _HEIGHT, -1), cached_kernels=5000)
        self.alphabet = ["", *self._network.alphabet.rstrip("\n").split("\n"), " "]

    def __call__(self, lines: Sequence[Grey], squeeze: float = 1.0) -> list[Reading]:
        """Cost grows with width, so wide print is read at `squeeze` times its natural width."""
        aspects = [line.shape[1] / line.shape[0] for line in lines]
        widths = [min(max(round(aspect * _HEIGHT * squeeze), FRAME), _WIDEST) for aspect in aspects]
        readings = {}
        for i, scores in self._scores(lines, widths):
            classes, frames, confidences = best_path(scores)
            text = "".join(self.alphabet[index] for index in classes)
            centres = np.minimum((frames + 0.5) * FRAME / widths[i], 1)
            readings[i] = Reading(text, centres, confidences, aspects[i], NAME)
        return [readings[i] for i in range(len(lines))]

    def _scores(self, lines: Sequence[Grey], widths: Sequence[int]) -> Iterator[tuple[int, NDArray[np.float32]]]:
        """Each line's index and its probabilities (frames x classes), which hold until the next are asked for."""
        for batch, padded_width in batches(widths):
            images = np.full((len(batch), _HEIGHT, padded_width), 128, np.uint8)  # It was trained on grey padding.
            for image, i in zip(images, batch, strict=True):
                image[:, : widths[i]] = resize(lines[i], widths[i], _HEIGHT)
            yield from zip(batch, self._network(images), strict=True)


def batches(widths: Sequence[int]) -> Iterator[tuple[list[int], int]]:
    """Indices of lines to read together, and the width to pad them to.

    Short lines share the fixed cost of a call. There are few distinct shapes, so their kernels stay compiled.
    """
    waiting = sorted(range(len(widths)), key=widths.__getitem__)
    while waiting:
        width = widths[waiting[-1]]
        step = 16 if width <= 160 else 32 if width <= 640 else 128
        width += -width % step
        similar = sum(widths[i] > width - 48 for i in waiting[-4:])
        size = 4 if similar == 4 and width <= 192 else 2 if similar >= 2 and width <= 384 else 1
        yield waiting[-size:], width
        del waiting[-size:]


def best_path(scores: NDArray[np.float32]) -> tuple[list[int], Floats, Floats]:
    """Decode CTC probabilities (frames x classes, blank first, space last) to classes, mid frames and confidences.

    Spaces are single, and only between other characters.
    """
    space = scores.shape[1] - 1
    best = scores.argmax(axis=1)
    starts = np.flatnonzero(np.diff(best, prepend=-1)).tolist()
    found: list[tuple[int, float, float]] = []
    previous_end = 0
    for start, end in zip(starts, [*starts[1:], len(best)], strict=True):
        index = int(best[start])
        if index in (0, space):
            continue
        gap = scores[previous_end:start]
        if found and gap[:, space].sum() > _SPACE:
            found.append((space, (previous_end + start - 1) / 2, float((gap[:, 0] + gap[:, space]).max())))
        found.append((index, (start + end - 1) / 2, float(scores[start:end, index].max())))
        previous_end = end
    return [row[0] for row in found], np.array([row[1] for row in found]), np.array([min(row[2], 1) for row in found])
