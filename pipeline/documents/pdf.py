"""PDF pages: opening them, finding what on them is drawn rather than typed, and rendering that."""

import ctypes
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from pypdfium2 import raw

from pipeline.core.errors import DocumentError
from pipeline.documents.annotations import flatten_annotations
from pipeline.documents.arrays import Floats, Grey
from pipeline.documents.limits import MAX_PAGES, MAX_PIXELS, refuse_above

Bounds = tuple[float, float, float, float]
"""Left, top, right and bottom, in points on the page as displayed."""

_ZOOM = 200 / 72
_RENDERED_PIXELS = 12_000_000
_OUTLINE_SEGMENTS = 10
"""A filled path with more segments than this may be a letter; rules and boxes have fewer."""
_CODE_SEGMENTS, _CODE_BOXES, _SAMPLE_STEP = 200, 100, 5
"""The smallest payment code has some 200 runs of dark modules."""


@dataclass(frozen=True, slots=True)
class Drawing:
    """An image or an outline: something that may show text which the text layer lacks."""

    bounds: Bounds
    pixels: int
    """Zero for an outline."""

    @property
    def area(self) -> float:
        return (self.bounds[2] - self.bounds[0]) * (self.bounds[3] - self.bounds[1])


@contextmanager
def open_pdf(data: bytes) -> Iterator[Iterator["PdfPage"]]:
    """The pages, loaded one at a time. Each is closed when the next is asked for."""
    try:
        with closing(pdfium.PdfDocument(data)) as document:
            refuse_above(MAX_PAGES, len(document), "pages")
            document.init_forms()
            yield _pages(document)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise DocumentError("password", "The PDF needs a password. Save a copy without one.") from error
        raise DocumentError("unreadable", f"The PDF is damaged or cut short: {error}") from error


def _pages(document: pdfium.PdfDocument) -> Iterator["PdfPage"]:
    for index in range(len(document)):
        with closing(document[index]) as page:
            is_annotated = raw.FPDFPage_GetAnnotCount(page) > 0
            flatten_annotations(document, index, page)
            yield PdfPage(page, is_annotated)


class PdfPage:
    """A page as a viewer shows it: cropped, turned by /Rotate, in points, with y running down."""

    def __init__(self, page: pdfium.PdfPage, is_annotated: bool) -> None:
        self.handle = page
        self.is_annotated = is_annotated
        self.width: float = page.get_width()
        self.height: float = page.get_height()
        left, bottom, right, top = page.get_bbox()
        by_rotation = {
            0: [[1, 0, -left], [0, -1, top]],
            90: [[0, 1, -bottom], [1, 0, -left]],
            180: [[-1, 0, right], [0, 1, -bottom]],
            270: [[0, -1, top], [-1, 0, right]],
        }
        self.from_user_space: Floats = np.array([*by_rotation[page.get_rotation()], [0, 0, 1]], np.float64)
        self.texts: list[Any] = []
        """PDFium's text objects, in drawing order."""
        self.images: list[tuple[Any, Bounds]] = []
        self._paths: list[tuple[Any, int, Floats]] = []
        count = raw.FPDFPage_CountObjects(page)
        objects = (raw.FPDFPage_GetObject(page, index) for index in range(count))
        self.drawings = list(self._drawings(objects, self.from_user_space))

    @property
    def may_draw_code(self) -> bool:
        """Whether a QR code may be among the paths that are no `drawings`: as one stroke, or as many small boxes."""
        if any(segments > _CODE_SEGMENTS and not _is_filled(path) for path, segments, _ in self._paths):
            return True
        plain = [(path, matrix) for path, segments, matrix in self._paths if segments <= _OUTLINE_SEGMENTS]
        sample = (_bounds(*each) for each in plain[::_SAMPLE_STEP]) if len(plain) >= _CODE_BOXES else ()
        sides = (sorted((right - left, bottom - top)) for left, top, right, bottom in sample)
        return sum(short > 0.6 and long < 25 for short, long in sides) * _SAMPLE_STEP >= _CODE_BOXES

    def render(self, bounds: Bounds) -> Grey:
        """A scan at its own resolution, anything else at 200 dpi."""
        left, top, right, bottom = bounds
        width, height = right - left, bottom - top
        scans = [d for d in self.drawings if d.pixels and d.area > self.width * self.height / 2]
        zoom = max((math.sqrt(d.pixels / d.area) for d in scans), default=_ZOOM)
        zoom = max(zoom, 1000 / max(self.width, self.height))  # A coarse background must not blur what is on it.
        zoom = min(zoom, math.sqrt(_RENDERED_PIXELS / (width * height)))
        across, down = max(round(width * zoom), 1), max(round(height * zoom), 1)
        return self._bitmap(raw.FPDFBitmap_Gray, (across, down), zoom, (left, top)).reshape(down, across)

    def render_colour(self, zoom: float, size: tuple[int, int]) -> NDArray[np.uint8]:
        """H x W x 3, from the top left corner. `size` is the width and the height in pixels."""
        return self._bitmap(raw.FPDFBitmap_BGR, size, zoom, (0, 0))

    def _bitmap(self, kind: int, size: tuple[int, int], zoom: float, corner: tuple[float, float]) -> NDArray[np.uint8]:
        with closing(pdfium.PdfBitmap.new_native(*size, kind)) as bitmap:
            bitmap.fill_rect((255, 255, 255, 255), 0, 0, *size)
            place = (round(side * zoom) for side in (-corner[0], -corner[1], self.width, self.height))
            raw.FPDF_RenderPageBitmap(bitmap, self.handle, *place, 0, raw.FPDF_RENDER_LIMITEDIMAGECACHE)
            return np.asarray(bitmap.to_numpy(), np.uint8)  # A native bitmap's buffer belongs to Python.

    def _drawings(self, objects: Iterator[Any], to_display: Floats) -> Iterator[Drawing]:
        """Notes the text objects and the images on the way."""
        for item in objects:
            kind = raw.FPDFPageObj_GetType(item)
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                self.texts.append(item)
            elif kind == raw.FPDF_PAGEOBJ_FORM:
                inner = (raw.FPDFFormObj_GetObject(item, i) for i in range(raw.FPDFFormObj_CountObjects(item)))
                yield from self._drawings(inner, to_display @ _matrix(item))
            elif kind == raw.FPDF_PAGEOBJ_IMAGE:
                width, height = ctypes.c_uint(), ctypes.c_uint()
                raw.FPDFImageObj_GetImagePixelSize(item, width, height)
                pixels = width.value * height.value
                refuse_above(MAX_PIXELS, pixels, "pixels in one image")
                bounds = _bounds(item, to_display)
                self.images.append((item, bounds))
                yield Drawing(bounds, pixels)
            elif kind == raw.FPDF_PAGEOBJ_PATH:
                segments = raw.FPDFPath_CountSegments(item)
                if segments > _OUTLINE_SEGMENTS and _is_filled(item):
                    yield Drawing(_bounds(item, to_display), 0)
                self._paths.append((item, segments, to_display))


def _is_filled(path: Any) -> bool:
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(path, filled, stroked)
    return bool(filled.value)


def _matrix(item: Any) -> Floats:
    m = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(item, m)
    return np.array([[m.a, m.c, m.e], [m.b, m.d, m.f], [0, 0, 1]])


def _bounds(item: Any, to_display: Floats) -> Bounds:
    sides = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(item, *sides)
    left, bottom, right, top = (side.value for side in sides)
    xs, ys, _ = (to_display @ np.array([[left, left, right, right], [bottom, top, bottom, top], [1] * 4])).tolist()
    return min(xs), min(ys), max(xs), max(ys)
