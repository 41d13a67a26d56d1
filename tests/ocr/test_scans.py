"""Every awkward scan reads as its clean twin does, with boxes on the ink."""

import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageFont, ImageOps

from tests.support.documents import RECEIPT, cells, encoded, receipt_image, texts

CLEAN = receipt_image()


def read(reader, image, format="PNG"):
    (page,) = reader.read(encoded(image, format)).pages
    return page


def assert_boxes_cover_the_ink(page, image):
    ink = np.asarray(image) < 100
    covered = np.zeros_like(ink)
    for line in page.lines:
        left, top, right, bottom = (np.array(page.displayed(line.box)) * (image.size * 2)).round().astype(int)
        covered[top:bottom, left:right] = True
    assert covered[ink].mean() > 0.98
    assert covered.mean() < 0.4


def test_characters_have_places_and_confidences(reader):
    line = read(reader, receipt_image([("iiii lll WWWW 19.80",)])).lines[0]
    assert len(line.edges) == len(line.confidences) + 1 == len(line.text) + 1
    assert list(line.edges) == sorted(line.edges)
    start = 24 + ImageFont.load_default(24).getlength("iiii lll WWWW ")
    assert line.edges[line.text.index("19.80")] == pytest.approx(start, abs=7)
    assert all(0.9 < confidence <= 1 for confidence in line.confidences[-5:])


@pytest.mark.parametrize("degrees", [0, 90, 180, 270, 2, -7, 20, 96, 184])
def test_turned_and_skewed(reader, degrees):
    image = CLEAN.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    page = read(reader, image)
    assert texts(page) == cells()
    label, amount = ((line.box[1] + line.box[3]) / 2 for line in page.lines[-2:])
    assert label == pytest.approx(amount, abs=8)
    assert_boxes_cover_the_ink(page, image)


def test_one_turned_page_among_others_in_a_g4_tiff(reader):
    page = receipt_image(font_size=32).convert("1", dither=Image.Dither.NONE)
    others = [Image.new("1", page.size, 1), page.rotate(90, expand=True)]
    document = reader.read(encoded(page, "TIFF", compression="group4", save_all=True, append_images=others))
    assert [texts(page) for page in document.pages] == [cells(), [], cells()]


def test_photo_on_a_table(reader):
    grain = np.random.default_rng(0).normal(90, 35, (500, 40)).clip(0, 255).astype(np.uint8)
    table = Image.fromarray(grain).resize((2000, 1500))
    paper = receipt_image(font_size=56).convert("LA").rotate(-11, Image.Resampling.BICUBIC, expand=True)
    table.paste(paper, (400, 300), paper)
    shaded = Image.fromarray((np.asarray(table) * np.linspace(0.55, 0.95, 2000)).astype(np.uint8))
    assert texts(read(reader, shaded.filter(ImageFilter.GaussianBlur(1.5)), "JPEG")) == cells()


@pytest.mark.parametrize(("dpi", "font_size"), [(95, 12), (600, 66)])
def test_small_print_on_a4(reader, dpi, font_size):
    sheet = Image.new("L", (round(8.27 * dpi), round(11.69 * dpi)), 255)
    sheet.paste(receipt_image(font_size=66).resize((18 * font_size, 10 * font_size)), (dpi, 2 * dpi))
    page = read(reader, sheet, "JPEG")
    assert texts(page) == cells()
    assert_boxes_cover_the_ink(page, sheet)


def test_till_roll(reader):
    rows = [(f"Item {100 + index}", f"{index}.50") for index in range(120)]
    assert texts(read(reader, receipt_image(rows, font_size=33))) == cells(rows)


def test_light_print_on_dark(reader):
    assert texts(read(reader, ImageOps.invert(CLEAN))) == cells()


def test_a_single_line(reader):
    assert texts(read(reader, receipt_image(RECEIPT[:1]).crop((20, 24, 260, 58)))) == ["Corner Bakery Ltd"]


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (800, 1100)])
def test_blank_paper(reader, size):
    noise = np.random.default_rng(0).normal(235, 8, size).clip(0, 255).astype(np.uint8)
    assert read(reader, Image.fromarray(noise)).lines == ()
