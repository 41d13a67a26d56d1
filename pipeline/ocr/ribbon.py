"""The slim recogniser's input and classes, which reading and distillation share.

Lines are laid end to end as one ribbon, so nothing is padded and one compiled shape serves every page.
"""

import string
from collections.abc import Sequence

import cv2
import numpy as np

from pipeline.documents.arrays import Grey
from pipeline.ocr.doubts import UNKNOWN
from pipeline.ocr.geometry import resize

_ACCENTED = "áàâãäåąçćčďéèêëęěíìîïłñńňóòôõöřśšťúùûüůýźżž"
"""Those of the bundled model's languages."""
_FURTHER = "€£" + _ACCENTED + _ACCENTED.upper() + "ß°"
ALPHABET = ("", *string.digits, *string.ascii_letters, *string.punctuation, *_FURTHER, UNKNOWN, " ")
HEIGHT = 32
FRAME = 6
"""Pixels of input per output frame."""
FRAMES_PER_HEIGHT = 6
"""Frames for a stretch of line as wide as it is high. The accurate recogniser has as many, so it can teach each."""
GAP = 2
"""Frames of plain grey in front of each line."""
GREY = 128


def fit(line: Grey, stretch: float = 1) -> Grey:
    """A line at the network's scale, a whole number of frames wide, with its contrast stretched."""
    frames = max(round(line.shape[1] / line.shape[0] * FRAMES_PER_HEIGHT * stretch), 1)
    small = resize(line, frames * FRAME, HEIGHT)
    return np.asarray(cv2.normalize(small, small, 0, 255, cv2.NORM_MINMAX))


def lay_out(lines: Sequence[Grey]) -> tuple[Grey, list[slice]]:
    """The ribbon of fitted lines, and the frames of each."""
    gap = np.full((HEIGHT, GAP * FRAME), GREY, np.uint8)
    places, end = [], 0
    for line in lines:
        places.append(slice(end + GAP, end := end + GAP + line.shape[1] // FRAME))
    return np.concatenate([part for line in lines for part in (gap, line)], axis=1), places
