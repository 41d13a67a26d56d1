"""Small receipts, drawn as images and PDFs."""

import io

import pypdfium2 as pdfium
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

RECEIPT = (("Corner Bakery Ltd",), ("Date", "25/12/2018"), ("Rye bread", "4.50"), ("Total due", "19.80"))
"""Rows of a left cell and, optionally, a right one."""


def cells(rows=RECEIPT):
    return [cell for row in rows for cell in row]


def texts(page):
    return [line.text for line in page.lines]


def receipt_image(rows=RECEIPT, font_size=24, font=None):
    """Black on white, 18 font sizes wide, with a row every two font sizes."""
    image = Image.new("L", (18 * font_size, (2 * len(rows) + 2) * font_size), 255)
    draw, font = (
        ImageDraw.Draw(image),
        ImageFont.truetype(font, font_size) if font else ImageFont.load_default(font_size),
    )
    for index, row in enumerate(rows):
        for cell, x, anchor in zip(row, (1, 17), ("ls", "rs"), strict=False):
            draw.text((x * font_size, (2 * index + 2) * font_size), cell, 0, font, anchor)
    return image


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def pdf(*pages, size=(300, 200), **options):
    """Each page is a function that draws on a reportlab canvas."""
    canvas = Canvas(io.BytesIO(), pagesize=size, invariant=True, **options)
    for draw in pages:
        draw(canvas)
        canvas.showPage()
    return canvas.getpdfdata()


def type_receipt(canvas, rows=RECEIPT, top=170):
    for index, row in enumerate(rows):
        canvas.drawString(20, top - 24 * index, row[0])
        if row[1:]:
            canvas.drawRightString(280, top - 24 * index, row[1])


def paste_receipt(canvas, rows=RECEIPT, box=(0, 0, 300, 200)):
    canvas.drawImage(ImageReader(receipt_image(rows)), *box, preserveAspectRatio=True)


def type_price(canvas, x, y, whole, cents, size=14, scale=0.6, rise=0.3):
    """With small, raised cents."""
    canvas.setFontSize(size)
    canvas.drawString(x, y, whole)
    x += canvas.stringWidth(whole)
    canvas.setFontSize(size * scale)
    canvas.drawString(x, y + size * rise, cents)
    canvas.setFontSize(size)


def scanned(data, dpi=200):
    """The first page of a PDF as a PNG."""
    return encoded(pdfium.PdfDocument(data)[0].render(dpi / 72).to_pil().convert("L"))


def stream(content, entries=""):
    return f"<< {entries} /Length {len(content)} >>\nstream\n{content}\nendstream"


def raw_pdf(content, *objects, page="", resources="", catalog="", size=(300, 200)):
    """One page that inherits its size and resources, with Helvetica as /F. `objects` are numbered from 5."""
    font = "/F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>"
    resources = resources if "/Font" in resources else f"/Font << {font} >> {resources}"
    bodies = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        f"<< /Type /Pages /Kids [3 0 R] /Count 1 /MediaBox [0 0 {size[0]} {size[1]}] /Resources << {resources} >> >>",
        f"<< /Type /Page /Parent 2 0 R /Contents 4 0 R {page} >>",
        stream(content),
        *objects,
    ]
    file, table = "%PDF-1.7\n", "0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer << /Size {len(bodies) + 1} /Root 1 0 R >>\nstartxref\n{len(file)}\n%%EOF"
    return f"{file}xref\n0 {len(bodies) + 1}\n{table}{trailer}".encode("latin-1")


def receipt_pdf(rows=RECEIPT):
    """One page with a sound text layer, which is read without OCR."""
    height = 24 * len(rows) + 60
    return pdf(lambda canvas: type_receipt(canvas, rows, height - 30), size=(300, height))
