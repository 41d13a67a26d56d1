from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from pipeline.core.text import Line, Page
from pipeline.documents.images import image_pages
from pipeline.ocr.raised_cents import mark_raised_cents
from tests.support.documents import pdf, scanned, texts, type_price

PRICES = {("$356", "99"): "$356.99", ("8", "00"): "8.00", ("1,204", "50"): "1,204.50", ("1.204", "75"): "1.204,75"}


def price_list(prices, font="Helvetica", **style):
    def draw(canvas):
        for number, price in enumerate(prices):
            type_price(canvas, 180, 170 - 30 * number, *price, **style)
            canvas.drawString(20, 170 - 30 * number, "Paper")

    return pdf(draw, initialFontName=font)


def prices_of(page):
    return [text for text in texts(page) if text != "Paper"]


@pytest.mark.parametrize("form", [bytes, scanned])
@pytest.mark.parametrize(("font", "scale", "rise"), [("Helvetica", 0.6, 0.3), ("Times-Bold", 0.7, 0.22)])
def test_raised_cents_get_a_decimal_mark(reader, form, font, scale, rise):
    (page,) = reader.read(form(price_list(PRICES, font, scale=scale, rise=rise))).pages
    assert prices_of(page) == list(PRICES.values())
    assert all(len(line.edges) - 1 == len(line.text) == len(line.confidences) for line in page.lines)


@pytest.mark.parametrize(
    ("price", "style", "text"),
    [
        (("12.", "99"), {}, "12.99"),
        (("12€", "99"), {}, "12.99€"),
        (("12", "99"), {"rise": 0}, "12.99"),
        (("12²³", ""), {}, "12.23"),
        (("7", "01"), {"font": "Helvetica-Oblique"}, "7.01"),
    ],
)
def test_other_forms_in_a_text_layer(reader, price, style, text):
    assert prices_of(reader.read(price_list([price], **style)).pages[0]) == [text]


@pytest.mark.parametrize("price", [("356", "1"), ("356", "123"), ("3.50", "12"), ("25", "th")])
def test_a_footnote_is_no_cents(reader, price):
    assert "".join(sorted(prices_of(reader.read(price_list([price])).pages[0]), key=price[0].__ne__)) == "".join(price)


@pytest.mark.parametrize("form", [bytes, scanned])
def test_whole_numbers_stay_whole_and_sure(reader, form):
    numbers = ["35699", "1777", "2,474", "100%", "97205"]
    (page,) = reader.read(form(price_list([(number, "") for number in numbers]))).pages
    assert prices_of(page) == numbers
    assert min(min(line.confidences) for line in page.lines) > 0.5


def test_cents_that_cannot_be_made_out_leave_a_doubt(reader):
    data = scanned(price_list([("$356", "99")]))
    (page,), (image,) = reader.read(data).pages, image_pages(data)
    line = page.lines[1]
    dropped = replace(line, text="$356", edges=line.edges[:5], confidences=(1.0,) * 4)

    assert mark_raised_cents(page, image) == page
    assert min(mark_raised_cents(replace(page, lines=(dropped,)), image).lines[0].confidences) < 0.5


def test_digits_whose_feet_have_faded_are_no_cents():
    font, image = ImageFont.load_default(40), Image.new("L", (140, 60), 255)
    ImageDraw.Draw(image).text((20, 45), "$3511", 0, font, "ls")
    pixels = np.array(image)
    feet = pixels[38:, 20 + round(font.getlength("$35")) :]
    np.maximum(feet, 160, out=feet)
    page = Page(140, 60, (Line.evenly_spaced("$3511", (20, 5, 20 + font.getlength("$3511"), 55), "slim"),))

    assert mark_raised_cents(page, pixels) == page


def test_a_whole_number_in_a_column_of_raised_cents_is_doubted(reader):
    (page,) = reader.read(scanned(price_list([("$356", "99"), ("$8", "00"), ("$2644", "")]))).pages
    sure = {line.text: min(line.confidences) > 0.5 for line in page.lines if line.text != "Paper"}
    assert sure == {"$356.99": True, "$8.00": True, "$2644": False}


def test_a_closer_look_keeps_the_mark(reader):
    data = scanned(price_list(PRICES))
    text = reader.read(data)
    (page,) = reader.reread_lines(data, text, {0: list(range(len(text.pages[0].lines)))}).pages
    assert prices_of(page) == list(PRICES.values())
