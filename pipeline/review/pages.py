"""A document's pages for the browser: pictures from its source, and words from its stored text."""

import io
import math
import re
from contextlib import closing
from functools import lru_cache
from itertools import islice
from threading import Lock
from xml.etree.ElementTree import Element, SubElement, tostring

import pypdfium2 as pdfium
from PIL import Image

from pipeline.core.errors import TcpnError
from pipeline.core.text import Box, Page
from pipeline.documents.formats import is_pdf
from pipeline.documents.images import image_pages
from pipeline.storage.originals import read_original

_PIXELS = 4_000_000
"""A4 at about 200 dpi."""
_THUMBNAIL_PIXELS = 120_000
_LONGEST_SIDE = 30_000
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class Pictures:
    def __init__(self) -> None:
        self._lock = Lock()  # PDFium serves one thread at a time.
        self._original = lru_cache(maxsize=2)(read_original)

    def jpeg(self, sha256: str, sources: list[str], number: int, thumbnail: bool) -> bytes:
        """Page `number`, from 1, as displayed. It comes from the first source that still holds this content."""
        pixels = _THUMBNAIL_PIXELS if thumbnail else _PIXELS
        with self._lock:
            data = self._original(sha256, tuple(sources))
            image = _pdf_page(data, number, pixels) if is_pdf(data) else _image_page(data, number, pixels)
        file = io.BytesIO()
        image.save(file, "JPEG", quality=88)
        return file.getvalue()


def svg(page: Page) -> bytes:
    """A page that tcpn has laid out. The browser sets its text, since it has fonts for every script."""
    size = {"width": f"{page.width:.0f}", "height": f"{page.height:.0f}"}
    picture = Element("svg", size, xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {' '.join(size.values())}")
    picture.set("font-family", "Menlo, Consolas, 'DejaVu Sans Mono', monospace")
    SubElement(picture, "rect", size, fill="white")
    for line in page.lines:
        left, top, right, bottom = line.box
        place = {"x": left, "y": bottom - 0.22 * (bottom - top), "textLength": right - left}
        numbers = {name: f"{at:.2f}" for name, at in (place | {"font-size": 0.85 * (bottom - top)}).items()}
        SubElement(picture, "text", numbers, lengthAdjust="spacingAndGlyphs").text = _NOT_XML.sub("\ufffd", line.text)
    return bytes(tostring(picture, "utf-8"))


def words(page: Page) -> list[tuple[str, Box]]:
    """In reading order, with boxes from 0 to 1 on the page as displayed."""
    return [
        (word[0], page.displayed((line.edges[word.start()], line.box[1], line.edges[word.end()], line.box[3])))
        for line in page.lines
        for word in re.finditer(r"\S+", line.text)
    ]


def _scale(width: float, height: float, pixels: int) -> float:
    return min(math.sqrt(pixels / (width * height)), _LONGEST_SIDE / max(width, height))


def _pdf_page(data: bytes, number: int, pixels: int) -> Image.Image:
    try:
        with closing(pdfium.PdfDocument(data)) as document:
            document.init_forms()
            with closing(document[number - 1]) as page:
                width, height = page.get_size()
                with closing(page.render(scale=_scale(width, height, pixels))) as bitmap:
                    image: Image.Image = bitmap.to_pil().convert("RGB")
                    return image
    except pdfium.PdfiumError as error:
        raise TcpnError(f"Page {number} cannot be drawn: {error}") from error


def _image_page(data: bytes, number: int, pixels: int) -> Image.Image:
    grey = next(islice(image_pages(data), number - 1, None), None)
    if grey is None:
        raise TcpnError(f"The image has no page {number}.")
    image = Image.fromarray(grey)
    scale = _scale(image.width, image.height, pixels)
    image.thumbnail((math.ceil(image.width * scale), math.ceil(image.height * scale)))
    return image
