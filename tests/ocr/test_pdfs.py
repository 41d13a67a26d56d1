import gc
import io
import subprocess
import sys

import numpy as np
import pypdfium2 as pdfium
import pytest
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.pdfbase import pdfmetrics, ttfonts

from tests.support.documents import RECEIPT, cells, paste_receipt, pdf, receipt_pdf, texts, type_receipt


def read(reader, data):
    (page,) = reader.read(data).pages
    return page


def origins(page):
    return ["pdf" if line.origin == "pdf" else "ocr" for line in page.lines]


def assert_boxes_match_the_rendering(page, data):
    ink = np.asarray(pdfium.PdfDocument(data)[0].render(2).to_pil().convert("L")) < 100
    for line in page.lines:
        left, top, right, bottom = (np.array(page.displayed(line.box)) * (ink.shape[::-1] * 2)).round().astype(int)
        assert ink[top:bottom, left:right].mean() > 0.03
        ink[top:bottom, left:right] = False
    assert ink.sum() < 20


def reframed(data, rotation):
    document, file = pdfium.PdfDocument(data), io.BytesIO()
    document[0].set_rotation(rotation)
    document[0].set_cropbox(10, 30, 290, 195)
    document.save(file)
    return file.getvalue()


def test_the_layer_gives_exact_text_and_places(reader):
    page = read(reader, pdf(type_receipt))
    assert texts(page) == cells()
    assert set(origins(page)) == {"pdf"}
    assert page.lines[0].edges[7] == pytest.approx(20 + pdfmetrics.stringWidth("Corner ", "Helvetica", 12), abs=0.5)


def test_a_dense_page_does_not_keep_the_garbage_collector_busy(reader):
    def type_densely(canvas):
        canvas.setFont("Helvetica", 4)
        for row in range(36):
            canvas.drawString(10, 10 + 5 * row, "Green tea 4.50 " * 9)

    data = pdf(type_densely)
    read(reader, data)
    before = gc.get_stats()[0]["collections"]
    assert len(read(reader, data).lines) == 36
    assert gc.get_stats()[0]["collections"] - before < 5
    assert gc.isenabled()


def test_a_garbage_collector_that_the_caller_turned_off_stays_off(reader):
    gc.disable()
    try:
        read(reader, pdf(type_receipt))
        assert not gc.isenabled()
    finally:
        gc.enable()


def test_a_text_pdf_loads_no_network():
    script = (
        "import sys; from pipeline.ocr.reader import Reader; assert 'numpy' not in sys.modules;"
        "assert Reader().read(sys.stdin.buffer.read()).pages[0].lines; assert 'openvino' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], input=receipt_pdf(), check=True)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("draw", [type_receipt, paste_receipt])
def test_rotate_and_crop_box(reader, draw, rotation):
    def page_with_link(canvas):
        draw(canvas)
        canvas.linkURL("mailto:a@example.com", (0, 0, 5, 5))

    data = reframed(pdf(page_with_link), rotation)
    page = read(reader, data)
    assert texts(page) == cells()
    assert_boxes_match_the_rendering(page, data)


def test_text_outside_the_crop_box_is_left_out(reader):
    data = pdf(lambda canvas: (type_receipt(canvas), canvas.drawString(20, 5, "cut off")))
    assert texts(read(reader, reframed(data, 0))) == cells()


def test_a_note_up_the_margin(reader):
    data = pdf(lambda canvas: (type_receipt(canvas), canvas.rotate(90), canvas.drawString(10, -295, "Form 7")))
    page = read(reader, data)
    assert texts(page) == [*cells(), "Form 7"]
    assert_boxes_match_the_rendering(page, data)


def test_drawing_order_and_double_printing_do_not_matter(reader):
    def draw(canvas):
        canvas.drawString(20 + canvas.stringWidth("Total "), 100, "due")
        canvas.drawString(20, 50, "Thanks")
        canvas.drawString(20, 100, "Total")
        canvas.drawString(20.3, 50, "Thanks")

    assert texts(read(reader, pdf(draw))) == ["Total due", "Thanks"]


@pytest.mark.parametrize("font", sorted(set(pdfmetrics.standardFonts) - {"Symbol", "ZapfDingbats"}))
def test_ordinary_fonts_are_trusted(reader, font):
    assert set(origins(read(reader, pdf(type_receipt, initialFontName=font)))) == {"pdf"}


@pytest.mark.parametrize("offset", [1, 3, -29, 0xE000])
@pytest.mark.parametrize("case", [str, str.upper])
def test_a_shifted_encoding_is_read_by_ocr(reader, monkeypatch, offset, case):
    write_map = ttfonts.makeToUnicodeCMap
    monkeypatch.setattr(
        ttfonts, "makeToUnicodeCMap", lambda name, codes: write_map(name, [max(code + offset, 1) for code in codes])
    )
    pdfmetrics.registerFont(ttfonts.TTFont("Vera", "Vera.ttf"))
    rows = [tuple(map(case, row)) for row in RECEIPT]
    page = read(reader, pdf(lambda canvas: (canvas.setFont("Vera", 12), type_receipt(canvas, rows))))
    assert texts(page) == cells(rows)


def test_a_wrong_hidden_layer_does_not_replace_the_scan(reader):
    def draw(canvas):
        paste_receipt(canvas)
        canvas.drawString(20, 50, "Total due 79.30", mode=3)

    assert texts(read(reader, pdf(draw))) == cells()


def test_a_scan_with_a_typed_stamp(reader):
    data = pdf(lambda canvas: (paste_receipt(canvas), canvas.drawString(20, 10, "Received in May")))
    page = read(reader, data)
    assert texts(page) == [*cells(), "Received in May"]
    assert origins(page) == ["ocr"] * 7 + ["pdf"]
    assert_boxes_match_the_rendering(page, data)


def test_a_letterhead_that_is_a_picture_inside_a_form(reader):
    def draw(canvas):
        canvas.beginForm("head")
        paste_receipt(canvas, RECEIPT[:1], (0, 0, 216, 48))
        canvas.endForm()
        type_receipt(canvas, RECEIPT[1:], top=120)
        canvas.translate(10, 145)
        canvas.doForm("head")

    page = read(reader, pdf(draw))
    assert texts(page) == cells()
    assert origins(page) == ["ocr"] + ["pdf"] * 6


@pytest.mark.parametrize("appearance", [b"/AP ", b"/No "], ids=["drawn", "value only"])
def test_filled_form_fields(reader, appearance):
    def draw(canvas):
        type_receipt(canvas, [*RECEIPT[:3], ("Total due",)])
        canvas.acroForm.textfield(name="total", value="19.80", x=230, y=93, width=60, height=18, borderWidth=0)

    assert texts(read(reader, pdf(draw).replace(b"/AP ", appearance))) == cells()


def test_an_owner_password_is_no_obstacle(reader):
    data = pdf(type_receipt, encrypt=StandardEncryption("", "owner", canCopy=0))
    assert texts(read(reader, data)) == cells()


def test_every_page_is_kept_in_order(reader):
    document = reader.read(pdf(type_receipt, lambda canvas: None, paste_receipt))
    assert [texts(page) for page in document.pages] == [cells(), [], cells()]
