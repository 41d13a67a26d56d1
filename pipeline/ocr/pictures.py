"""Small pictures of a document's pages, for a model that sees them. They are stored with the text."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from pipeline.documents.arrays import Grey
from pipeline.documents.formats import is_pdf
from pipeline.documents.images import image_pages
from pipeline.documents.pdf import open_pdf
from pipeline.ocr import geometry
from pipeline.ocr.text import DocumentText, Page, Picture

SIDE = 512


def illustrate(data: bytes, text: DocumentText, on_page: Callable[[], None] = lambda: None) -> DocumentText:
    """`text` with a picture of each page that has any. Raises DocumentError as reading does."""
    return with_pictures(text, _displayed_pages(data, on_page))


def with_pictures(text: DocumentText, images: Iterable[Grey]) -> DocumentText:
    """`images` are the pages as displayed."""
    drawn = [
        replace(page, picture=_picture(page, image)) if page.lines else page
        for page, image in zip(text.pages, images, strict=False)
    ]
    return DocumentText((*drawn, *text.pages[len(drawn) :]))


def _displayed_pages(data: bytes, on_page: Callable[[], None]) -> Iterator[Grey]:
    if is_pdf(data):
        with open_pdf(data) as pages:
            for page in pages:
                yield page.render((0, 0, page.width, page.height))
                on_page()
    else:
        for image in image_pages(data):
            yield image
            on_page()


def _picture(page: Page, image: Grey) -> Picture:
    """Upright, and of the text alone: a receipt may fill a corner of its scan."""
    box, large = page.text_bounds, 3 * SIDE
    to_display = np.reshape([*page.display_transform, 0, 0, 1], (3, 3))
    to_upright = np.linalg.inv(geometry.scale(image.shape[1], image.shape[0]) @ to_display)
    to_square = geometry.scale(large / (box[2] - box[0]), large / (box[3] - box[1])) @ geometry.shift(-box[0], -box[1])
    square = geometry.resize(geometry.warp(image, to_square @ to_upright, large, large), SIDE, SIDE)
    return Picture(cv2.imencode(".jpg", square, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes(), box)
