"""The bundled model on whole files, from bytes to values."""

import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter

import pipeline
from pipeline.labels.scoring import score
from pipeline.storage.label_files import read_labels
from pipeline.storage.models import load_model
from tests.support.documents import encoded, pdf

EXAMPLES = Path(__file__).parents[2] / "examples"
COLUMNS = (330, 420, 540)


def sheet(*rows):
    """An A4 page. A row's first cell is on the left, and the others fill the columns on the right."""

    def draw(canvas):
        canvas.setFont("Helvetica", 10)
        for number, (first, *others) in enumerate(rows):
            canvas.drawString(50, 790 - 16 * number, first)
            for x, cell in zip(reversed(COLUMNS), reversed(others), strict=False):
                canvas.drawRightString(x, 790 - 16 * number, cell)

    return draw


def heading(number="INV-00417", title="Invoice", day="14 March 2025"):
    return [
        ("Harbour Timber Ltd",),
        ("4 Quay Street",),
        ("Bristol BS1 4DJ",),
        ("",),
        (title,),
        (f"{title} number: {number}",),
        (f"Date: {day}",),
        ("",),
        ("Description", "Quantity", "Unit price", "Amount"),
    ]


PLANKS, SCREWS = ("Oak planks", "4", "25.00", "100.00"), ("Brass screws", "2", "10.00", "20.00")


def totals(net, tax, gross):
    return [("",), ("", "Subtotal", net), ("", "VAT 20%", tax), ("", "Total GBP", gross)]


@pytest.fixture
def extract(tmp_path):
    def extract(*pages):
        (tmp_path / "file").write_bytes(pages[0] if isinstance(pages[0], bytes) else pdf(*pages, size=(595, 842)))
        return pipeline.extract_file(tmp_path / "file")

    return extract


def values(found):
    return {name: each.value for name, each in found.items() if each}


def test_the_examples_are_read_right():
    labels = read_labels(str(EXAMPLES / "labels.jsonl"))

    report = score(
        {each.document: pipeline.extract_file(EXAMPLES / each.document) for each in labels}, labels, load_model().fields
    )

    assert len(labels) == len([file for file in EXAMPLES.iterdir() if file.suffix != ".jsonl"])
    assert [report.fields[name].value.f1 for name in ("total", "date", "invoice_number")] == [1, 1, 1]
    assert report.overall.value.f1 > 0.9, json.dumps(report.misses, default=str)


def test_a_quantity_close_to_a_wrapped_description_is_not_a_part_of_it():
    items = pipeline.extract_file(Path(__file__).with_name("wrapped-description.tiff")).groups["items"]

    assert items[2]["description"].text.endswith("ampliada de 4 años")
    assert items[2]["quantity"].value == 6


def test_a_two_page_invoice_gives_its_final_total_and_every_item(extract):
    first = sheet(*heading(), PLANKS, PLANKS, ("",), ("", "Carried forward", "200.00"))
    second = sheet(heading()[-1], ("", "Brought forward", "200.00"), SCREWS, *totals("220.00", "44.00", "264.00"))

    extraction = extract(first, second)

    assert (
        values(extraction.fields).items()
        >= {
            "invoice_number": "INV-00417",
            "date": date(2025, 3, 14),
            "currency": "GBP",
            "total": Decimal("264.00"),
        }.items()
    )
    assert extraction.fields["total"].page == 2
    assert [list(values(row).values()) for row in extraction.groups["items"]] == [
        ["Oak planks", 4, 25, 100],
        ["Oak planks", 4, 25, 100],
        ["Brass screws", 2, 10, 20],
    ]
    assert "several_documents" not in extraction.review_reasons


def test_the_total_is_found_after_many_pages_of_terms(extract):
    terms = sheet(*[("Goods remain our property until they have been paid for in full.",)] * 12)

    total = extract(sheet(*heading(), PLANKS), *[terms] * 30, sheet(*totals("100.00", "20.00", "120.00"))).fields[
        "total"
    ]

    assert (total.value, total.page) == (120, 32)


def test_a_file_of_several_invoices_is_flagged(extract):
    one = sheet(*heading(), PLANKS, *totals("100.00", "20.00", "120.00"))
    other = sheet(*heading("INV-00502"), SCREWS, *totals("20.00", "4.00", "24.00"))

    assert "several_documents" in extract(one, other).review_reasons


def test_a_credit_note_is_negative(extract):
    extraction = extract(sheet(*heading("CN-0031", "Credit note"), PLANKS, *totals("100.00", "20.00", "120.00")))

    assert values(extraction.fields).items() >= {"document_type": "credit note", "tax": -20, "total": -120}.items()


def test_a_blank_page_gives_no_values(extract):
    extraction = extract(sheet())

    assert values(extraction.fields) == {}
    assert extraction.review_reasons == ("no_text",)


def test_a_photo_of_something_else_gives_no_values(extract):
    noise = np.random.default_rng(0).integers(0, 255, (40, 60, 3), np.uint8)
    photo = Image.fromarray(noise).resize((900, 600)).filter(ImageFilter.GaussianBlur(4))

    assert values(extract(encoded(photo, "JPEG")).fields) == {}


@pytest.mark.parametrize("rows", [[("EXIT 12",), ("Leeds 40",)], [("Dear Ann,",), ("We met on 3 May 2021 at 10.30.",)]])
def test_text_that_is_no_invoice_gives_no_amounts_and_is_flagged(extract, rows):
    extraction = extract(sheet(*rows))

    assert values(extraction.fields).keys() <= {"document_type"}
    assert extraction.review_reasons
