"""Reads chosen lines of a finished page again, whole, with the accurate recogniser."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pipeline.core.text import Line, Page
from pipeline.documents.arrays import Grey
from pipeline.ocr import geometry
from pipeline.ocr.passes import usual_pitch
from pipeline.ocr.raised_cents import mark_raised_cents
from pipeline.ocr.recogniser import Reading
from pipeline.ocr.reread_words import fuse

_LEGIBLE = 0.85
"""Below this mean confidence the first reading stands: the line's box may not follow a curled page."""


def reread_lines(
    page: Page, image: Grey, chosen: Sequence[int], recognise: Callable[[Sequence[Grey], float], list[Reading]]
) -> Page:
    """`image` is the page as displayed."""
    lines = list(page.lines)
    level = [i for i in chosen if lines[i].box[2] - lines[i].box[0] >= lines[i].box[3] - lines[i].box[1] > 0]
    pitch = usual_pitch([_pitch(lines[i]) for i in level])
    answers = recognise([geometry.cut_upright(image, page, lines[i].box) for i in level], pitch)
    for i, answer in zip(level, answers, strict=True):
        if answer.confidence >= _LEGIBLE:
            lines[i] = fuse(lines[i].text, np.array(lines[i].confidences), answer).placed(lines[i].box)
    return mark_raised_cents(replace(page, lines=tuple(lines)), image)


def _pitch(line: Line) -> float:
    return (line.edges[-1] - line.edges[0]) / len(line.text) / (line.box[3] - line.box[1])
