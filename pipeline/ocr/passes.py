"""Two ways to read a page's lines: all with the accurate recogniser, or with the slim one first."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pipeline.documents.arrays import Grey
from pipeline.ocr.doubts import UNKNOWN
from pipeline.ocr.recogniser import Reading, Recogniser
from pipeline.ocr.reread_words import is_poor, reread_words
from pipeline.ocr.slim import SlimRecogniser

_DOUBTFUL = 0.9
"""The mean confidence of a squeezed line that is read again at its natural width."""
_PITCH, _TIGHTEST_PITCH = 0.32, 0.25
"""Distance between characters in line heights: what print is squeezed to, and where characters begin to drop out."""
_STRONGEST_SQUEEZE = 0.65
_OTHER_SCRIPT = 0.2
"""The share of unknown characters from which a page is taken to be in another script, and read in one pass."""


class OnePass:
    def __init__(self, gpu: bool) -> None:
        self._gpu = gpu

    @cached_property
    def _accurate(self) -> Recogniser:
        return Recogniser(self._gpu)

    def __call__(self, lines: Sequence[Grey], pitch: float = _PITCH) -> list[Reading]:
        """Squeezes by the page's usual `pitch`, and reads the lines that suffered from it again."""
        if not lines:
            return []
        squeeze = max(_PITCH / max(pitch, _PITCH), _STRONGEST_SQUEEZE)
        readings = self._accurate(lines, squeeze)
        if squeeze < 0.9:
            hurt = [i for i, it in enumerate(readings) if self._is_hurt(it, squeeze)]
            for i, reading in zip(hurt, self._accurate([lines[i] for i in hurt]), strict=True):
                readings[i] = reading
        return readings

    @staticmethod
    def _is_hurt(reading: Reading, squeeze: float) -> bool:
        return reading.confidence < _DOUBTFUL or reading.pitch * squeeze < _TIGHTEST_PITCH


class TwoPasses:
    def __init__(self, accurate: OnePass, gpu: bool) -> None:
        self.slim, self._accurate = SlimRecogniser(gpu), accurate

    def __call__(self, lines: Sequence[Grey], pitch: float = _PITCH) -> list[Reading]:
        readings = self.slim(lines)
        first = "".join(reading.text for reading in readings)
        if first.count(UNKNOWN) > _OTHER_SCRIPT * len(first):
            return self._accurate(lines, pitch)
        poor = [i for i, reading in enumerate(readings) if is_poor(reading)]
        mended = reread_words([readings[i] for i in poor], [lines[i] for i in poor], self._accurate)
        for i, reading in zip(poor, mended, strict=True):
            readings[i] = reading
        return readings


def usual_pitch(pitches: list[float]) -> float:
    return float(np.median(pitches or [_PITCH]))
