"""Compares a few lines of a PDF's text layer with what OCR sees there, for fonts whose shapes prove nothing."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np
from rapidfuzz.distance import Levenshtein

from pipeline.core.text import Line, Page
from pipeline.documents.arrays import Grey
from pipeline.documents.glyphs import Glyph
from pipeline.documents.pdf import PdfPage
from pipeline.ocr import geometry
from pipeline.ocr.layer import join_glyphs
from pipeline.ocr.recogniser import Reading

_MOST_FONTS = 16
_FEWEST_CHARACTERS = 3
"""Distinct ones. A line with fewer is a rule or a row of dots."""
_LEGIBLE = 0.8
"""Below this mean confidence OCR is no witness, as on a bar code."""
_ALIKE = 0.5

_Sample = tuple[Line, int]
"""A line, and the degrees by which it is turned."""


def is_contradicted(page: PdfPage, glyphs: Sequence[Glyph], recognise: Callable[[list[Grey]], list[Reading]]) -> bool:
    """Whether OCR clearly reads something else than the layer holds, in any doubted font."""
    samples = _samples(glyphs)
    if not samples:
        return False
    image = page.render((0, 0, page.width, page.height))
    readings = recognise([_cut(image, page, *sample) for sample in samples])
    return any(
        reading.confidence >= _LEGIBLE
        and Levenshtein.normalized_similarity(line.text, reading.text, processor=_bare) < _ALIKE
        for (line, _), reading in zip(samples, readings, strict=True)
    )


def _samples(glyphs: Sequence[Glyph]) -> list[_Sample]:
    """Of each font, the most varied line and the one with the most digits."""
    fonts: dict[int, list[_Sample]] = defaultdict(list)
    for (doubted, font, degrees), run in groupby(glyphs, lambda glyph: (glyph.doubted, glyph.font, glyph.degrees)):
        for line in join_glyphs(run) if doubted else ():
            if len(set(_bare(line.text))) >= _FEWEST_CHARACTERS and not _is_other_script(line.text):
                fonts[font].append((line, degrees))
    samples = []
    for found in sorted(fonts.values(), key=len, reverse=True)[:_MOST_FONTS]:
        samples.append(max(found, key=lambda sample: len(set(sample[0].text))))
        samples.append(max(found, key=lambda sample: sum(map(str.isdigit, sample[0].text))))
    return list(dict.fromkeys(samples))


def _is_other_script(text: str) -> bool:
    """OCR takes Cyrillic or Greek for Latin. Such letters come only from a Unicode map, so the font has one."""
    return sum(c.isalpha() and not unicodedata.name(c, "").startswith("LATIN") for c in text) > len(text) / 3


def _bare(text: str) -> str:
    return "".join(text.split()).casefold()


def _cut(image: Grey, page: PdfPage, line: Line, degrees: int) -> Grey:
    to_display = geometry.scale(1 / page.width, 1 / page.height) @ geometry.turn(math.radians(degrees))
    left, top, right, bottom = np.add(line.box, np.multiply((-0.2, -0.15, 0.2, 0.05), line.box[3] - line.box[1]))
    frame = Page(page.width, page.height, (), geometry.as_affine(to_display))
    return geometry.cut_upright(image, frame, (left, top, right, bottom))
