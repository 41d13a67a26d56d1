"""Lines to learn from, with their text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pipeline.core.text import SLIM, DocumentText
from pipeline.documents.arrays import Grey
from pipeline.documents.displayed import displayed_pages
from pipeline.ocr import doubts, ribbon
from pipeline.ocr.geometry import cut_upright
from pipeline.training.recogniser.phrases import phrases
from pipeline.training.recogniser.rendering import Typecase
from pipeline.training.recogniser.transcriptions import corrected

_CLASSES = {character: index for index, character in enumerate(ribbon.ALPHABET)}
UNKNOWN = _CLASSES[doubts.UNKNOWN]
_TRUSTED, _CERTAIN = 0.6, 0.9
"""A reading is a label only if it is this sure of every character, or the second where a transcription differs."""
_HARD_COPIES = 3
_NARROWEST, _WIDEST = 0.4, 40
"""In line heights."""


@dataclass(frozen=True, slots=True)
class Example:
    image: Grey
    """Fitted to the ribbon."""
    classes: list[int]


def scanned_examples(data: bytes, text: DocumentText, transcription: DocumentText | None) -> list[Example]:
    """The lines that OCR found in a file. They need no labels: its reading is taken for the text.

    A line that the slim recogniser doubted or misread comes several times.
    """
    examples = []
    for number, image in displayed_pages(data, range(len(text.pages)), lambda: None):
        page = text.pages[number]
        for line in page.lines:
            left, top, right, bottom = line.box
            if line.origin == "pdf" or not is_line_shaped(right - left, bottom - top):
                continue
            truth = transcription and corrected(line, page, transcription.pages[number])
            if truth or min(line.confidences) >= (_CERTAIN if transcription else _TRUSTED):
                example = Example(ribbon.fit(cut_upright(image, page, line.box)), _classes(truth or line.text))
                is_hard = line.origin != SLIM or (truth or line.text) != line.text
                examples += [example] * (_HARD_COPIES if is_hard else 1)
    return examples


def is_line_shaped(width: float, height: float) -> bool:
    return _NARROWEST < width / height < _WIDEST


def rendered_examples(fonts: Sequence[Path], count: int, seed: int) -> list[Example]:
    typecase = Typecase(fonts, seed)
    drawn = ((phrase, image) for phrase in phrases(seed) if (image := typecase.draw(phrase)) is not None)
    return [Example(ribbon.fit(image), _classes(phrase)) for phrase, image in islice(drawn, count)]


def _classes(text: str) -> list[int]:
    return [_CLASSES.get(character, UNKNOWN) for character in text]
