"""Small pictures of a document's pages, for a model that sees them. They are stored with the text."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pipeline.core.text import DocumentText, Page, Picture
from pipeline.documents.arrays import Grey
from pipeline.documents.displayed import displayed_pages
from pipeline.ocr import geometry

SIDE = 512

_font = cache(ImageFont.load_default)


def illustrate(data: bytes, text: DocumentText, on_page: Callable[[], None] = lambda: None) -> DocumentText:
    """`text` with a picture of each page that has any. Raises DocumentError as reading does."""
    if text.pages and text.pages[0].is_typeset:
        return with_pictures(text, map(_drawn, text.pages))
    return with_pictures(text, (image for _, image in displayed_pages(data, range(len(text.pages)), on_page)))


def with_pictures(text: DocumentText, images: Iterable[Grey]) -> DocumentText:
    """`images` are the pages as displayed."""
    drawn = [
        replace(page, picture=_picture(page, image)) if page.lines else page
        for page, image in zip(text.pages, images, strict=False)
    ]
    return replace(text, pages=(*drawn, *text.pages[len(drawn) :]))


def _drawn(page: Page) -> Grey:
    """For a page that its file has no picture of."""
    image = Image.new("L", (round(2 * page.width), round(2 * page.height)), "white")
    pen = ImageDraw.Draw(image)
    for line in page.lines:
        left, top, _, bottom = line.box
        pen.text((2 * left, 2 * top), line.text, "black", _font(round(1.8 * (bottom - top))))
    return np.asarray(image)


def _picture(page: Page, image: Grey) -> Picture:
    """Upright, and of the text alone: a receipt may fill a corner of its scan."""
    box = page.text_bounds
    square = geometry.resize(geometry.cut_upright(image, page, box, (3 * SIDE, 3 * SIDE)), SIDE, SIDE)
    return Picture(cv2.imencode(".jpg", square, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes(), box)
