"""A PDF's text is what a viewer shows: all of that, and nothing else."""

import numpy as np
import pytest
from reportlab.lib.utils import ImageReader

from tests.support.documents import cells, paste_receipt, pdf, raw_pdf, receipt_image, stream, texts, type_receipt

A4 = (595, 842)
FONT = "/Resources << /Font << /N << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
LAYER = "<< /Type /OCG /Name (draft) >>"
LAYER_OFF = "/OCProperties << /OCGs [5 0 R] /D << /OFF [5 0 R] >> >>"


def typed(text, x=20, y=100, size=12):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET "


def read(reader, data):
    return texts(reader.read(data).pages[0])


def annotated(content, kind, *objects, flags=4, **options):
    """With a note, "Paid", near the top of an A4 page."""
    note = f"<< /Type /Annot /Subtype /{kind} /F {flags} /Rect [200 810 260 830] /AP << /N {5 + len(objects)} 0 R >> >>"
    look = stream("BT /N 12 Tf 2 5 Td (Paid) Tj ET", f"/Subtype /Form /BBox [0 0 60 20] {FONT}")
    return raw_pdf(content, *objects, look, page=f"/Annots [{note}]", size=A4, **options)


@pytest.mark.parametrize(
    ("kind", "flags", "note"), [("Link", 4, []), ("FreeText", 4, ["Paid"]), ("Stamp", 2, []), ("Stamp", 36, [])]
)
def test_an_annotation_leaves_an_inherited_size_and_fonts_alone(reader, kind, flags, note):
    (page,) = reader.read(annotated(typed("Harbour Tools", y=815) + typed("Total 9.00"), kind, flags=flags)).pages
    assert texts(page) == ["Harbour Tools", *note, "Total 9.00"]
    assert (page.width, page.height) == A4


@pytest.mark.parametrize(("kind", "note"), [("Link", []), ("Stamp", ["Paid"])])
def test_an_annotation_does_not_blank_a_scan(reader, kind, note):
    image = receipt_image()
    entries = f"/Subtype /Image /Width {image.width} /Height {image.height} /ColorSpace /DeviceGray /BitsPerComponent 8"
    picture = stream(image.tobytes().decode("latin-1"), entries)
    data = annotated("q 324 0 0 180 50 500 cm /I Do Q", kind, picture, resources="/XObject << /I 5 0 R >>")
    assert read(reader, data) == [*note, *cells()]


@pytest.mark.parametrize(
    "hidden",
    [
        typed("999.00") + "1 g 18 95 60 20 re f",
        typed("999.00") + "0 g 18 95 60 20 re f",
        "1 g " + typed("999.00"),
        "0 0 1 rg 10 90 80 30 re f " + typed("999.00"),
        "/Clear gs " + typed("999.00"),
        "200 0 50 50 re W n " + typed("999.00"),
        "/OC /Draft BDC " + typed("999.00") + "EMC",
        "/Form Do",
        typed("999.00", x=320),
        typed("999.00", y=-30),
    ],
    ids=["patch", "black bar", "white", "blue on blue", "clear", "clipped", "layer", "form layer", "right", "below"],
)
def test_text_that_no_viewer_shows_is_left_out(reader, hidden):
    form = stream(typed("999.00"), "/Subtype /Form /BBox [0 0 300 200] /OC 5 0 R")
    resources = "/Properties << /Draft 5 0 R >> /ExtGState << /Clear << /ca 0 >> >> /XObject << /Form 6 0 R >>"
    data = raw_pdf(f"q {hidden} Q {typed('Total 120.00', y=50)}", LAYER, form, resources=resources, catalog=LAYER_OFF)
    assert read(reader, data) == ["Total 120.00"]


def test_a_hidden_layer_stays_hidden_on_an_annotated_page(reader):
    content = f"/OC /Draft BDC {typed('999.00')} EMC {typed('120.00')}"
    data = annotated(content, "Stamp", LAYER, resources="/Properties << /Draft 5 0 R >>", catalog=LAYER_OFF)
    assert read(reader, data) == ["Paid", "120.00"]


@pytest.mark.parametrize("old", ["999.00", "100.00", "120.00"])
@pytest.mark.parametrize("shift", [0, 1.5, -4])
def test_an_amount_that_is_whited_out_and_retyped(reader, old, shift):
    content = typed(f"Total {old}") + "1 g 49 95 60 20 re f 0 g " + typed("120.00", x=50.02, y=100 + shift)
    assert " ".join(read(reader, raw_pdf(content))) == "Total 120.00"


@pytest.mark.parametrize(
    "style",
    [
        "0 0 300 200 re f 1 g",
        "0.9 g",
        "0 0.51 0 rg 0 0 300 200 re f 1 0 0 rg",
        "1 Tr",
        "10 90 200 17 re W n",
    ],
    ids=["white on black", "pale", "red on green", "outlined", "top clipped"],
)
def test_text_that_is_hard_to_see_is_kept(reader, style):
    assert read(reader, raw_pdf(f"{style} {typed('Total: -1,209.80')}")) == ["Total: -1,209.80"]


def test_a_highlighter_hides_nothing(reader):
    def draw(canvas):
        type_receipt(canvas)
        canvas.setFillColorRGB(1, 1, 0, alpha=0.6)
        canvas.rect(0, 0, 300, 200, stroke=0, fill=1)

    assert read(reader, pdf(draw)) == cells()


def test_no_sign_or_point_of_small_print_is_lost(reader):
    random = np.random.default_rng(0)
    rows = [f"-{random.integers(1000)}.{random.integers(10, 99)}-" for _ in range(60)]

    def draw(canvas):
        for number, row in enumerate(rows):
            canvas.setFont(random.choice(["Helvetica", "Times-Roman", "Courier"]), random.uniform(4, 9))
            canvas.setFillGray(random.uniform(0, 0.7))
            canvas.drawString(random.uniform(20, 200), 820 - 13 * number + random.random(), row)

    assert read(reader, pdf(draw, size=A4)) == rows


def test_text_under_a_scan_does_not_replace_it(reader):
    def draw(canvas):
        canvas.drawString(20, 50, "Total due 79.30")
        paste_receipt(canvas)

    assert read(reader, pdf(draw)) == cells()


def test_a_picture_pasted_over_text_is_read_in_its_place(reader):
    def draw(canvas):
        type_receipt(canvas, [("Corner Bakery Ltd",), ("Total due", "99.00")])
        canvas.drawImage(ImageReader(receipt_image([("Total due", "19.80")])), 0, 110, 300, 55)

    assert read(reader, pdf(draw)) == ["Corner Bakery Ltd", "Total due", "19.80"]
