"""Lines to learn from, with their text and with what the accurate recogniser makes of each frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pipeline.documents.arrays import Grey
from pipeline.documents.images import image_pages
from pipeline.ocr import recogniser, ribbon
from pipeline.ocr.detector import Detector
from pipeline.training.recogniser.phrases import phrases
from pipeline.training.recogniser.rendering import Typecase

_CLASSES = {character: index for index, character in enumerate(ribbon.ALPHABET)}
UNKNOWN = _CLASSES[ribbon.UNKNOWN]
_TRUSTED = 0.6
"""The teacher's text is a label only if it is this sure of every character."""
_WIDEST = 40
"""In line heights."""


@dataclass(frozen=True, slots=True)
class Lesson:
    image: Grey
    """Fitted to the ribbon."""
    classes: list[int] | None
    """None where the text is not known."""
    teacher: NDArray[np.float16] | None = None
    """Frames x classes, in the slim alphabet."""


def scanned_lessons(files: Sequence[Path]) -> list[Lesson]:
    """Every line of these images. They need no labels: the teacher's reading is taken for the text."""
    detect, teacher, lessons = Detector(), _Teacher(), []
    for file in files:
        for page in image_pages(file.read_bytes()):
            lessons += teacher([each.cut(page) for each in detect(page) if 0.4 < each.width / each.height < _WIDEST])
    return lessons


def rendered_lessons(fonts: Sequence[Path], count: int, taught: int, seed: int) -> list[Lesson]:
    """The teacher reads the first `taught` of them: drawing a line costs a tenth of that."""
    typecase = Typecase(fonts, seed)
    drawn = ((phrase, image) for phrase in phrases(seed) if (image := typecase.draw(phrase)) is not None)
    first = list(islice(drawn, taught))
    read = _Teacher()([image for _, image in first])
    lessons = [replace(lesson, classes=_classes(phrase)) for (phrase, _), lesson in zip(first, read, strict=True)]
    return lessons + [Lesson(ribbon.fit(image), _classes(phrase)) for phrase, image in islice(drawn, count - taught)]


def _classes(text: str) -> list[int]:
    return [_CLASSES.get(character, UNKNOWN) for character in text]


class _Teacher:
    def __init__(self) -> None:
        self._recognise = recogniser.Recogniser()
        self._columns = [self._recognise.alphabet.index(character) for character in ribbon.ALPHABET[:UNKNOWN]]

    def __call__(self, lines: Sequence[Grey]) -> list[Lesson]:
        fitted = [ribbon.fit(line) for line in lines]
        frames = [image.shape[1] // ribbon.FRAME for image in fitted]
        lessons = {}
        for i, scores in self._recognise.scores(lines, [count * recogniser.FRAME for count in frames]):
            slim = scores[: frames[i], [*self._columns, 0, -1]]
            slim[:, UNKNOWN] = 0
            slim[:, UNKNOWN] = np.maximum(1 - slim.sum(axis=1), 0)
            classes, _, confidences = recogniser.best_path(slim)
            trusted = bool(classes) and confidences.min() >= _TRUSTED
            lessons[i] = Lesson(fitted[i], classes if trusted else None, slim.astype(np.float16))
        return [lessons[i] for i in range(len(lines))]
