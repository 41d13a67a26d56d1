"""The slim recogniser: a first reading of every line, at a twentieth of the accurate one's cost."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pipeline.core.text import SLIM
from pipeline.documents.arrays import Floats, Grey
from pipeline.ocr import ribbon
from pipeline.ocr.networks import open_network
from pipeline.ocr.recogniser import Reading

GRAPH = Path(__file__).with_name("slim.onnx")
_WINDOW, _WINDOW_STEP, _MARGIN = 512, 64, 12
"""In frames. The last window of a ribbon is only as many steps wide as it needs. The margin on either side of a window
is more than the network sees around a frame."""
_TIGHT, _ROOMY = 0.34, 0.42
"""Distances between characters, in line heights."""
_BLANK, _SPACE = 0, len(ribbon.ALPHABET) - 1


class SlimRecogniser:
    def __init__(self, gpu: bool = False) -> None:
        self._network = open_network(GRAPH, gpu, (1, 1, ribbon.HEIGHT, -1), cached_kernels=500)

    def __call__(self, lines: Sequence[Grey]) -> list[Reading]:
        """Tight print has too few frames for a double letter, so it is read once more, stretched."""
        readings = self._read(lines, [1.0] * len(lines))
        tight = {i: min(_ROOMY / reading.pitch, 1.6) for i, reading in enumerate(readings) if reading.pitch < _TIGHT}
        for i, reading in zip(tight, self._read([lines[i] for i in tight], [*tight.values()]), strict=True):
            readings[i] = reading
        return readings

    def _read(self, lines: Sequence[Grey], stretches: Sequence[float]) -> list[Reading]:
        if not lines:
            return []
        laid, places = ribbon.lay_out(list(map(ribbon.fit, lines, stretches)))
        scores = self._scores(laid)
        readings = []
        for line, place in zip(lines, places, strict=True):
            classes, frames, confidences = decode(scores[place])
            text = "".join(ribbon.ALPHABET[index] for index in classes)
            centres = (frames + 0.5) / (place.stop - place.start)
            readings.append(Reading(text, centres, confidences, line.shape[1] / line.shape[0], SLIM))
        return readings

    def _scores(self, laid: Grey) -> NDArray[np.float32]:
        step, margin = (_WINDOW - 2 * _MARGIN) * ribbon.FRAME, _MARGIN * ribbon.FRAME
        spare = -((laid.shape[1] - 1) % step + 1 + 2 * margin) % (_WINDOW_STEP * ribbon.FRAME)
        padded = np.pad(laid, [(0, 0), (margin, spare + margin)], constant_values=ribbon.GREY)
        windows = (padded[None, :, start : start + step + 2 * margin] for start in range(0, laid.shape[1], step))
        return np.concatenate([self._network(window)[0, _MARGIN:-_MARGIN].copy() for window in windows])


def decode(scores: NDArray[np.float32]) -> tuple[list[int], Floats, Floats]:
    """CTC probabilities (frames x classes) to classes, mid frames and confidences.

    The second look depends on these confidences, so they also fall where a character may have been left out. They do
    not fall where a character merely straddles two frames.
    """
    best = np.concatenate([[_BLANK], scores.argmax(axis=1), [_BLANK]])
    changes = np.flatnonzero(best[1:] != best[:-1])
    starts, ends = changes[:-1], changes[1:]
    classes = best[starts + 1]
    starts, ends, classes = starts[classes != _BLANK], ends[classes != _BLANK], classes[classes != _BLANK]
    printed = np.flatnonzero(classes != _SPACE)
    if not len(printed):
        return [], np.zeros(0), np.zeros(0)
    kept = np.append(False, classes[:-1] != _SPACE) | (classes != _SPACE)
    kept[printed[-1] + 1 :] = False
    starts, ends, classes = starts[kept], ends[kept], classes[kept]

    rivals = np.maximum.reduceat(_rivals(scores, best), np.append(0, (ends[:-1] + starts[1:]) // 2))
    sums, own = np.zeros((len(scores) + 1, len(classes))), np.arange(len(classes))
    np.cumsum(scores[:, classes], axis=0, out=sums[1:])
    present = sums[np.minimum(ends + 1, len(scores)), own] - sums[np.maximum(starts - 1, 0), own]
    present[classes == _SPACE] = 1
    return classes.tolist(), (starts + ends - 1) / 2, np.minimum(present, 1 - rivals).clip(0, 1)


def _rivals(scores: NDArray[np.float32], best: NDArray[np.int64]) -> NDArray[np.float32]:
    """Each frame's chance of a class that would change the characters. `best` has a blank added at either end."""
    before, own, after = best[:-2], best[1:-1], best[2:]
    frames, rest = np.arange(len(scores)), scores.copy()
    # Between two of a kind, a frame decides whether they are one character or two.
    deciding = (before == after) & (before != _BLANK) & (before != _SPACE)
    rest[frames, own] = rest[:, _SPACE] = 0
    for harmless in (before, after, np.full_like(own, _BLANK)):
        rest[frames[~deciding], harmless[~deciding]] = 0
    chances: NDArray[np.float32] = rest.sum(axis=1)
    return chances
