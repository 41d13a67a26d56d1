"""A generated document as a PDF or as images."""

import re
import unicodedata
from functools import cache
from io import BytesIO

import pypdfium2
from fontTools.agl import UV2AGL
from PIL.Image import Image
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfgen.canvas import Canvas

from pipeline.synthetic.generate import Sample
from pipeline.synthetic.typeset import Font, Run

_ASCENT = 0.79
_ACCENTS = {"\u0301": "´", "\u0307": "˙", "\u030a": "°", "\u030c": "ˇ", "\u0328": "˛"}
_CENTRAL_EUROPEAN = re.compile("([ąćęłńśźżčďěňřťůĄĆĘŁŃŚŹŻČĎĚŇŘŤŮ])")


@cache
def _with_accents(face: str) -> str:
    """The name of a standard font under the encoding that has its loose accents."""
    names = [UV2AGL.get(ord(letter)) for letter in bytes(range(256)).decode("cp1250", "replace")]
    pdfmetrics.registerEncoding(pdfmetrics.Encoding("cp1250", names))
    pdfmetrics.registerFont(pdfmetrics.Font(f"{face}-Accents", face, "cp1250"))
    return f"{face}-Accents"


def _compose(canvas: Canvas, letter: str, font: Font, x: float, baseline: float) -> None:
    """The standard fonts lack most Polish and Czech letters, so an accent is set over a plain one."""
    plain, *accents = list(unicodedata.normalize("NFD", letter))
    canvas.addLiteral(f"/Span <</ActualText <FEFF{ord(letter):04X}>>> BDC")
    canvas.setFont(_with_accents(font.name), font.size)
    canvas.drawString(x, baseline, plain)
    for accent in accents:
        rise = 0.2 * font.size * (plain in "dtu" or plain.isupper()) * (accent != "\u0328")
        canvas.drawCentredString(x + font.width(letter) / 2, baseline + rise, _ACCENTS[accent])
    canvas.addLiteral("EMC")


def _draw(canvas: Canvas, run: Run, baseline: float) -> None:
    x = run.x
    for i, text in enumerate(_CENTRAL_EUROPEAN.split(run.text)):
        if i % 2:
            _compose(canvas, text, run.font, x, baseline)
        elif text:
            canvas.setFont(run.font.name, run.font.size)
            canvas.drawString(x, baseline, text)
        x += run.font.width(text)


def to_pdf(sample: Sample) -> bytes:
    """With a text layer, in the standard fonts. The same sample gives the same bytes."""
    output = BytesIO()
    canvas = Canvas(output, invariant=True)
    for sheet in sample.sheets:
        canvas.setPageSize((sheet.width, sheet.height))
        for x0, y0, x1, y1 in sheet.content.shades:
            canvas.setFillGray(0.9 if min(x1 - x0, y1 - y0) > 2 else 0.5)
            canvas.rect(x0, sheet.height - y1, x1 - x0, y1 - y0, stroke=0, fill=1)
        canvas.setFillGray(0)
        for run in sheet.content.runs:
            _draw(canvas, run, sheet.height - run.y - _ASCENT * run.font.size)
        canvas.showPage()
    canvas.save()
    return output.getvalue()


def to_images(sample: Sample, dpi: float = 150) -> list[Image]:
    """One greyscale image for each page."""
    with pypdfium2.PdfDocument(to_pdf(sample)) as document:
        return [page.render(scale=dpi / 72).to_pil().convert("L") for page in document]
