"""A document's pages as one picture, with its values and their rivals marked on them."""

import io
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from pipeline.core.errors import TcpnError
from pipeline.core.text import Box, Page
from pipeline.extraction.flags import LIKELY
from pipeline.review.explanation import Explanation
from pipeline.review.pages import Pictures, words
from pipeline.review.queue import Record
from pipeline.review.wording import reason_paths

_WIDTH, _MOST_HEIGHT, _MARGIN, _GAP = 1200, 4000, 290, 12
_MOST_PAGES = 12
_LINE = 22
_SURE, _DOUBTED, _RIVAL, _ITEM = "#007a4d", "#d03000", "#7a4fc0", "#7fa8d0"


class _Mark(NamedTuple):
    page: int
    box: Box
    colour: str
    caption: str


class MarkedPages(NamedTuple):
    png: bytes
    problem: str | None
    """Why the pages were drawn from their stored text."""


def draw_pages(explanation: Explanation) -> MarkedPages:
    """The first pages that have a mark, one below the other. Captions stand in a margin, so they hide no print."""
    marks = [mark for row in explanation.rows for mark in _marks(row)]
    pictures, problem, sheets = Pictures(), None, []
    for number in sorted({mark.page for mark in marks} or {1})[:_MOST_PAGES]:
        stored = next(iter(explanation.text.pages[number - 1 : number]), None) if explanation.text else None
        try:
            if stored and stored.is_typeset:
                page = _from_text(stored)
            else:
                jpeg = pictures.jpeg(explanation.sha256 or "", list(explanation.sources), number, thumbnail=False)
                page = Image.open(io.BytesIO(jpeg))
        except TcpnError as error:
            if stored is None:
                raise
            page, problem = _from_text(stored), str(error)
        sheets.append(_marked(page, number, [mark for mark in marks if mark.page == number]))
    whole = Image.new("RGB", (_WIDTH + _MARGIN, sum(sheet.height + _GAP for sheet in sheets) - _GAP), "grey")
    for at, sheet in enumerate(sheets):
        whole.paste(sheet, (0, sum(above.height + _GAP for above in sheets[:at])))
    whole.save(file := io.BytesIO(), "PNG")
    return MarkedPages(file.getvalue(), problem)


def _marks(row: Record) -> Iterator[_Mark]:
    doubted = {path for reason in row["reasons"] for path in reason_paths(reason)}
    cells = [(cell, _ITEM, "") for lines in row["groups"].values() for line in lines for cell in line.values()]
    cells += [(cell, _ITEM, "") for pair in row["pairs"] or () for cell in pair.values()]
    for name, field in row["fields"].items():
        cells += [(rival, _RIVAL, f"{name}? {rival['confidence']:.0%}") for rival in field["rivals"]]
        if found := field["found"]:
            is_doubted = name in doubted or found["confidence"] < LIKELY
            cells.append((found, _DOUBTED if is_doubted else _SURE, f"{name} {found['confidence']:.0%}"))
    for cell, colour, caption in cells:
        if cell and cell["page"] and (box := cell["box"]):
            (x0, x1), (y0, y1) = sorted((box["x0"], box["x1"])), sorted((box["y0"], box["y1"]))
            yield _Mark(cell["page"], (x0, y0, x1, y1), colour, caption)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """One of the system's if it can be, since Pillow's own has no letters with accents."""
    for name in ("LiberationSans-Regular.ttf", "Arial.ttf", "DejaVuSans.ttf"):
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def _size(width: float, height: float) -> tuple[int, int]:
    scale = min(_WIDTH / width, _MOST_HEIGHT / height)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _marked(page: Image.Image, number: int, marks: list[_Mark]) -> Image.Image:
    width, height = _size(*page.size)
    captioned = sorted((mark for mark in marks if mark.caption), key=lambda mark: mark.box[1] + mark.box[3])
    sheet = Image.new("RGB", (_WIDTH + _MARGIN, max(height, _LINE * (len(captioned) + 2))), "#f2f2f2")
    sheet.paste(page.convert("RGB").resize((width, height), Image.Resampling.LANCZOS))
    draw, font = ImageDraw.Draw(sheet, "RGBA"), _font(17)
    draw.text((_WIDTH + 30, 4), f"Page {number}", "black", font)
    for (x0, y0, x1, y1), colour in ((mark.box, mark.colour) for mark in marks):
        box = (x0 * width - 3, y0 * height - 3, x1 * width + 3, y1 * height + 3)
        draw.rectangle(box, outline=colour, width=3 if colour in (_SURE, _DOUBTED) else 1)
    top = _LINE / 2
    for at, mark in enumerate(captioned):
        middle, room = (mark.box[1] + mark.box[3]) / 2 * height, sheet.height - _LINE * (len(captioned) - at)
        top = min(max(middle, top + _LINE), room)
        foot = mark.box[3] * height + 3
        draw.line([(mark.box[2] * width + 3, foot), (width, foot), (_WIDTH + 26, top)], mark.colour + "80")
        draw.text((_WIDTH + 30, top), mark.caption, mark.colour, font, anchor="lm")
    return sheet


def _from_text(page: Page) -> Image.Image:
    """Each word in its box."""
    image = Image.new("RGB", _size(page.width, page.height), "white")
    draw = ImageDraw.Draw(image)
    for word, (x0, y0, x1, y1) in words(page):
        size = min((y1 - y0) * image.height * 0.85, (x1 - x0) * image.width * 40 / max(_font(40).getlength(word), 1))
        font = _font(max(round(size), 6))
        draw.text((x0 * image.width, (y0 + y1) / 2 * image.height), word, "black", font, anchor="lm")
    return image
