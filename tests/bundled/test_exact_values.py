"""E-invoices and payment codes, from bytes to rows."""

import io
from datetime import date
from decimal import Decimal

import pytest
import segno
from PIL import Image
from reportlab.lib.utils import ImageReader

from pipeline.extraction.document import extract_document
from pipeline.extraction.extractor import Extractor
from pipeline.extraction.parties.company import Company
from pipeline.models.folder import Model
from pipeline.ocr.stored_reader import StoredReader
from pipeline.storage.models import load_model
from pipeline.values.payment_codes import parse_payment_code
from tests.support.documents import encoded, scanned
from tests.support.e_invoices import (
    IBAN,
    OTHER_IBAN,
    QR_IBAN,
    a4,
    attached,
    cii,
    epc_code,
    printed,
    swiss_code,
    ubl,
)


def values(row, *names):
    return [row.fields[name].value for name in names]


def test_a_bare_xml_is_cleared_with_exact_values_that_point_at_its_sheet(parts_of):
    (part,) = parts_of(ubl())
    row, (page,) = part.extraction, part.text.pages
    assert values(row, "date", "total", "vendor_tax_id") == [date(2025, 3, 14), Decimal(144), "DE811907980"]
    assert {(found.origin, found.confidence) for found in row.fields.values() if found} == {("xml", 1.0)}
    assert not row.review_reasons
    assert not part.clues.is_scanned
    for found in (row.fields["total"], row.groups["items"][1]["description"]):
        assert [line.text for line in page.lines if page.displayed(line.box) == pytest.approx(found.box, abs=1e-4)] == [
            found.text
        ]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"total": "150.00"}, "sum_mismatch"),
        ({"total": "144,00"}, "ambiguous:total"),
        ({"number": ""}, "missing:invoice_number"),
        ({"iban": IBAN[:-1] + "1"}, "iban_mismatch"),
        ({"code": "999"}, "low_confidence:document_type"),
    ],
)
def test_a_faulty_xml_is_flagged(row_of, changes, reason):
    assert row_of(cii(**changes)).review_reasons == (reason,)


def test_an_xml_that_the_company_wrote_is_flagged(row_of):
    assert row_of(ubl(), company=Company(["Harbour Timber"])).review_reasons == ("company_as_vendor",)
    assert not row_of(ubl(), company=Company(["Helix Werke GmbH"])).review_reasons


def test_an_embedded_xml_gives_the_values_and_the_page_their_places(row_of):
    data = attached(a4(printed()), invoice=cii(), other=b"<Order/>")
    row = row_of(data)
    assert values(row, "customer_name", "total") == ["Helix Werke GmbH", Decimal(144)]
    assert (row.fields["total"].origin, row.fields["total"].page, row.fields["customer_name"].page) == ("xml", 1, None)
    assert not row.review_reasons
    assert row_of(b"", given_text=StoredReader().read(data)) == row


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ({"net": "1200.00", "tax": "240.00", "total": "1440.00"}, "a total of 144.00, and its XML 1440.00"),
        ({"net": "100.00", "tax": "20.00", "total": "120.00"}, "a total of 144.00, and its XML 120.00"),
        ({"code": "381"}, "a total of 144.00, and its XML -144.00"),
        ({"iban": OTHER_IBAN}, f"the account {IBAN}, and its XML {OTHER_IBAN}"),
    ],
)
def test_a_page_that_contradicts_its_xml_is_flagged(row_of, changes, note):
    row = row_of(attached(a4(printed()), invoice=cii(**changes)))
    assert row.review_reasons == ("xml_mismatch",)
    assert note in row.review_notes["xml_mismatch"]


def test_the_page_stands_alone_beside_a_damaged_xml_or_several(row_of):
    for files in ({"invoice": cii()[:-50]}, {"one": cii(number="1"), "other": cii(number="2")}):
        number = row_of(attached(a4(printed()), **files)).fields["invoice_number"]
        assert (number.value, number.origin) == ("INV-00417", "read")


def test_a_bill_that_is_appended_to_an_e_invoice_is_flagged_and_not_cut_off(row_of):
    row = row_of(attached(a4(printed(), printed("H-88213", "Hotel Adler GmbH", iban=None)), invoice=cii()))
    assert (row.fields["invoice_number"].value, row.review_reasons) == ("INV-00417", ("several_documents",))


def test_a_field_of_another_name_is_read_from_the_sheet_by_the_model():
    model = load_model()
    manifest = model.manifest.model_copy(deep=True)
    next(entry for entry in manifest.fields if entry.name == "invoice_number").name = "reference"
    row = extract_document(ubl(), StoredReader(), Extractor(Model.build(manifest, model.files))).extraction
    assert (row.fields["reference"].value, row.fields["reference"].origin) == ("INV-00417", "read")
    assert row.fields["total"].origin == "xml"


def test_a_sheet_has_a_picture_for_a_model_that_takes_one():
    text = StoredReader().read(ubl(), pictures=True).decode()
    assert text.e_invoice.fields["total"] == "144.00"
    assert Image.open(io.BytesIO(text.pages[0].picture.jpeg)).getextrema()[0] < 128


def with_codes(page, *texts, way="boxes"):
    def draw(canvas):
        page(canvas)
        for number, text in enumerate(texts):
            code, left = segno.make(text, error="m", encoding="utf-8"), 50 + 170 * number
            step = 120 / len(code.matrix)
            dark = [
                (left + x * step, 300 - y * step) for y, row in enumerate(code.matrix) for x, on in enumerate(row) if on
            ]
            path = canvas.beginPath()
            for x, y in dark:
                if way == "boxes":
                    canvas.rect(x, y, step, step, stroke=0, fill=1)
                elif way == "outline":
                    path.rect(x, y, step, step)
                elif way == "stroke":
                    path.moveTo(x, y)
                    path.lineTo(x + step, y)
            canvas.setLineWidth(step)
            if way == "image":
                code.save(file := io.BytesIO(), "png", scale=4, border=0)
                canvas.drawImage(ImageReader(file), left, 180, 120, 120)
            elif way != "boxes":
                canvas.drawPath(path, stroke=way == "stroke", fill=way == "outline")

    return a4(draw)


@pytest.mark.parametrize("way", ["boxes", "outline", "stroke", "image"])
def test_a_qr_bill_gives_its_account_amount_and_reference(row_of, way):
    row = row_of(with_codes(printed(iban=None, currency="CHF"), swiss_code(), way=way))
    names = ("iban", "amount_due", "payment_reference")
    assert values(row, *names) == [QR_IBAN, Decimal(144), "210000000003139471430009017"]
    assert {row.fields[name].origin for name in names} == {"code"}
    assert row.fields["iban"].box == pytest.approx((50 / 595, 542 / 842, 170 / 595, 662 / 842), abs=0.01)
    assert "code_mismatch" not in row.review_reasons


def test_a_code_is_read_on_a_turned_scan(row_of):
    image = Image.open(io.BytesIO(scanned(with_codes(printed(), epc_code()), 150)))
    row = row_of(encoded(image.rotate(92, Image.Resampling.BILINEAR, expand=True, fillcolor=255), "JPEG"))
    assert (row.fields["iban"].value, row.fields["iban"].origin) == (IBAN, "code")
    assert "code_mismatch" not in row.review_reasons


@pytest.mark.parametrize(
    ("code", "name", "rival"),
    [(epc_code(OTHER_IBAN), "iban", OTHER_IBAN), (epc_code(amount="EUR1440.00"), "amount_due", Decimal(1440))],
    ids=["account", "amount"],
)
def test_a_code_that_contradicts_the_print_is_flagged_and_only_a_rival(row_of, code, name, rival):
    row = row_of(with_codes(printed(), code))
    assert "code_mismatch" in row.review_reasons
    assert row.rivals[name][0].value == rival
    assert not row.fields[name] or row.fields[name].value != rival


def test_a_code_that_contradicts_the_xml_is_flagged(row_of):
    row = row_of(attached(with_codes(printed(iban=None), epc_code(OTHER_IBAN)), invoice=cii()))
    assert (row.review_reasons, row.fields["iban"].value) == (("code_mismatch",), IBAN)


def test_instalments_an_open_amount_and_a_link_contradict_nothing(row_of):
    halves = (epc_code(amount="EUR72.00", message=f"Instalment {number}") for number in (1, 2))
    for codes in (halves, [epc_code(amount="")], ["https://example.com/pay"]):
        row = row_of(with_codes(printed(), *codes))
        assert "code_mismatch" not in row.review_reasons
        assert not row.fields["amount_due"] or row.fields["amount_due"].value == 144


def test_a_code_that_agrees_settles_the_currency_and_raises_confidence(row_of):
    page = printed(iban=None, currency="")
    alone, coded = row_of(a4(page)), row_of(with_codes(page, epc_code()))
    assert (coded.fields["currency"].value, coded.fields["currency"].origin) == ("EUR", "code")
    assert not [reason for reason in coded.review_reasons if reason.endswith("currency")]
    assert all(coded.fields[name].confidence >= alone.fields[name].confidence for name in ("total", "vendor_name"))


def test_a_code_with_wrong_check_digits_or_a_notice_asks_for_nothing():
    assert parse_payment_code(epc_code(IBAN[:-1] + "1")) is None
    assert parse_payment_code("BCD") is None
    assert parse_payment_code(swiss_code("0.00")).amount is None
    assert parse_payment_code(swiss_code() + "\r\n//S1/10/24\\/117/11/250314").invoice_number == "24/117"
