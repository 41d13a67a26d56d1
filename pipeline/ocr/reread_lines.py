"""Has the accurate recogniser read the doubtful words in chosen lines of a finished page."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pipeline.core.text import Line, Page
from pipeline.documents.arrays import Grey
from pipeline.ocr import geometry
from pipeline.ocr.raised_cents import mark_raised_cents
from pipeline.ocr.recogniser import Reading
from pipeline.ocr.reread_words import reread_words

_LEGIBLE = 0.85
"""Below this mean confidence the first reading stands: the line's box may not follow a curled page."""


def reread_lines(
    page: Page, image: Grey, chosen: Sequence[int], recognise: Callable[[Sequence[Grey]], list[Reading]]
) -> Page:
    """`image` is the page as displayed. A line whose characters are confirmed keeps their places."""
    lines = list(page.lines)
    level = [i for i in chosen if lines[i].box[2] - lines[i].box[0] >= lines[i].box[3] - lines[i].box[1] > 0]
    images = [geometry.cut_upright(image, page, lines[i].box) for i in level]
    for i, answer in zip(level, reread_words([_reading(lines[i]) for i in level], images, recognise), strict=True):
        if answer.text == lines[i].text:
            lines[i] = replace(lines[i], confidences=tuple(answer.confidences.tolist()), origin=answer.origin)
        elif answer.confidence >= _LEGIBLE:
            lines[i] = answer.placed(lines[i].box)
    is_changed = any(new.text != old.text for new, old in zip(lines, page.lines, strict=True))
    reread = replace(page, lines=tuple(lines))
    return mark_raised_cents(reread, image) if is_changed else reread


def _reading(line: Line) -> Reading:
    left, top, right, bottom = line.box
    edges = (np.array(line.edges) - left) / (right - left)
    centres, aspect = (edges[1:] + edges[:-1]) / 2, (right - left) / (bottom - top)
    return Reading(line.text, centres, np.array(line.confidences), aspect, line.origin)
