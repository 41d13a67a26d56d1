"""What the slim detector takes for a line though it says nothing: specks, bar codes, print from the other side."""

from pipeline.documents.images import image_pages
from pipeline.ocr import ribbon
from pipeline.ocr.detector import Detector
from pipeline.ocr.passes import OnePass
from pipeline.ocr.recogniser import Reading
from pipeline.ocr.reread_words import is_poor
from pipeline.ocr.slim import SlimRecogniser
from pipeline.training.recogniser.examples import Example, is_line_shaped

_LEGIBLE, _SURE = 0.6, 0.9
"""Confidences: the mean of a line that says something, and that of a character that is really there."""


class BlankFinder:
    """The slim recogniser learns to read these as empty, which spares them the accurate one's look."""

    def __init__(self) -> None:
        self._detect, self._slim, self._accurate = Detector(), SlimRecogniser(), OnePass(gpu=False)

    def __call__(self, data: bytes) -> list[Example]:
        """Those on the first page of an image file."""
        image = next(image_pages(data))
        regions = [each for each in self._detect(image, slim=True).regions if is_line_shaped(each.width, each.height)]
        lines = [region.cut(image) for region in regions]
        poor = [line for line, it in zip(lines, self._slim(lines), strict=True) if is_poor(it) or not it.text]
        if len(poor) > len(lines) / 2:  # The page is turned, or in another script.
            return []
        blank = (line for line, reading in zip(poor, self._accurate(poor), strict=True) if _says_nothing(reading))
        return [Example(ribbon.fit(line), []) for line in blank]


def _says_nothing(reading: Reading) -> bool:
    return reading.confidence < _LEGIBLE and (reading.confidences > _SURE).sum() < 2
