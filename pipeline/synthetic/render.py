"""A generated document as a PDF or as images."""

from io import BytesIO

import pypdfium2
from PIL.Image import Image
from reportlab.pdfgen.canvas import Canvas

from pipeline.synthetic.generate import Sample

_ASCENT = 0.79


def to_pdf(sample: Sample) -> bytes:
    """With a text layer, in the standard fonts. The same sample gives the same bytes."""
    output = BytesIO()
    canvas = Canvas(output, invariant=True)
    for sheet in sample.sheets:
        canvas.setPageSize((sheet.width, sheet.height))
        for x0, y0, x1, y1 in sheet.content.shades:
            canvas.setFillGray(0.9 if y1 - y0 > 2 else 0.5)
            canvas.rect(x0, sheet.height - y1, x1 - x0, y1 - y0, stroke=0, fill=1)
        canvas.setFillGray(0)
        for run in sheet.content.runs:
            canvas.setFont(run.font.name, run.font.size)
            canvas.drawString(run.x, sheet.height - run.y - _ASCENT * run.font.size, run.text)
        canvas.showPage()
    canvas.save()
    return output.getvalue()


def to_images(sample: Sample, dpi: float = 150) -> list[Image]:
    """One greyscale image for each page."""
    with pypdfium2.PdfDocument(to_pdf(sample)) as document:
        return [page.render(scale=dpi / 72).to_pil().convert("L") for page in document]
