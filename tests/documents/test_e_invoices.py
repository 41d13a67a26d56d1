"""Reading UBL and CII."""

import socket
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.errors import DocumentError
from pipeline.documents.einvoice import is_e_invoice, read_e_invoice
from pipeline.documents.einvoice.sheet import lay_out
from pipeline.documents.typesetter import set_rows
from tests.support.e_invoices import IBAN, cii, ubl

FIELDS = {
    "document_type": "invoice",
    "invoice_number": "INV-00417",
    "date": "2025-03-14",
    "due_date": "2025-04-13",
    "currency": "EUR",
    "vendor_name": "Harbour Timber Ltd",
    "vendor_address": "4 Quay Street, 50667 Köln, DE",
    "vendor_tax_id": "DE 811907980",
    "customer_name": "Helix Werke GmbH",
    "iban": IBAN,
    "payment_reference": "RF18539007547034",
    "subtotal": "120.00",
    "discount": "5.00",
    "shipping": "5.00",
    "tax": "24.00",
    "total": "144.00",
    "amount_due": "144.00",
}
ZUGFERD_1 = {
    b"CrossIndustryInvoice xmlns:r": b"CrossIndustryDocument xmlns:r",
    b"r:CrossIndustryInvoice>": b"r:CrossIndustryDocument>",
    b"urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:100": b"urn:ferd:CrossIndustryDocument:invoice:1p0",
    b"r:ExchangedDocument": b"r:HeaderExchangedDocument",
    b"r:SupplyChain": b"r:SpecifiedSupplyChain",
    b"ApplicableHeader": b"ApplicableSupplyChain",
    b"SpecifiedLine": b"SpecifiedSupplyChain",
    b"RateApplicable": b"Applicable",
    b"HeaderMonetary": b"Monetary",
    b"LineMonetary": b"Monetary",
}


def test_each_syntax_gives_the_same_values():
    older = cii()
    for new, old in ZUGFERD_1.items():
        older = older.replace(new, old)
    invoice = read_e_invoice(ubl())
    assert invoice.fields == FIELDS
    assert invoice.groups["taxes"] == [{"rate": "20", "base": "120.00", "amount": "24.00"}]
    assert [(row["description"], row["unit_price"], row["amount"]) for row in invoice.groups["items"]] == [
        ("Oak planks", "25.00", "100.00"),
        ("Brass screws", "10.00", "20.00"),
    ]
    assert is_e_invoice(older)
    assert invoice == read_e_invoice(cii()) == read_e_invoice(older)


@pytest.mark.parametrize(
    ("data", "kind", "total", "is_doubted"),
    [
        (ubl("CreditNote", code="381"), "credit note", "-144.00", False),
        (ubl(code="381"), "credit note", "-144.00", False),
        (cii(code="261"), "credit note", "-144.00", False),
        (cii(code="384", total="-144.00"), "credit note", "-144.00", False),
        (cii(code="381", total="-144.00"), "credit note", "-144.00", True),
        (cii(code="389"), "invoice", "144.00", False),
        (cii(code="325"), "pro forma", "144.00", False),
        (cii(code="999"), "invoice", "144.00", True),
    ],
    ids=range(8),
)
def test_the_type_code_decides_the_sign(data, kind, total, is_doubted):
    invoice = read_e_invoice(data)
    assert (invoice.fields["document_type"], invoice.fields["total"]) == (kind, total)
    assert bool(invoice.type_doubt) == is_doubted


def test_a_credit_note_keeps_its_quantities_prices_and_discount_positive():
    invoice = read_e_invoice(ubl("CreditNote", code="381"))
    assert [invoice.groups["items"][0][name] for name in ("quantity", "unit_price", "amount")] == [
        "4",
        "25.00",
        "-100.00",
    ]
    assert [invoice.fields[name] for name in ("discount", "shipping", "tax")] == ["5.00", "-5.00", "-24.00"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda xml: xml.encode("utf-8-sig"),
        lambda xml: xml.encode("utf-16"),
        lambda xml: xml.replace("UTF-8", "UTF-16").encode("utf-16-be"),
        lambda xml: xml.replace("UTF-8", "windows-1252").encode("cp1252"),
        lambda xml: f"\r\n{xml}\r\n".encode(),
        lambda xml: f"<StandardBusinessDocument><Header/>{xml.partition('?>')[2]}</StandardBusinessDocument>".encode(),
    ],
)
def test_encodings_and_envelopes_change_nothing(saved):
    data = saved(ubl().decode())
    assert is_e_invoice(data)
    assert read_e_invoice(data).fields == FIELDS


@pytest.mark.parametrize("data", [b"", b"<Invoice><Total>1</Total></Invoice>", b"%PDF-1.7 " + ubl()], ids=range(3))
def test_other_files_are_no_e_invoices(data):
    assert not is_e_invoice(data)


def test_no_entity_is_expanded_and_nothing_is_fetched(tmp_path):
    (tmp_path / "secret").write_text("secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/"

        def declared(declaration, note):
            return ubl(note=note).replace(b"?>", f"?><!DOCTYPE Invoice {declaration}>".encode(), 1)

        for entity in ('"ha"', f'SYSTEM "{(tmp_path / "secret").as_uri()}"', f'SYSTEM "{address}"'):
            with pytest.raises(DocumentError, match="declares entities"):
                read_e_invoice(declared(f"[<!ENTITY e {entity}>]", "&e;"))
        assert read_e_invoice(declared(f'SYSTEM "{address}"', "")).fields == FIELDS
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_damaged_file_and_one_of_two_invoices_are_refused_with_the_cause():
    with pytest.raises(DocumentError, match=r"cut short.*line \d+"):
        read_e_invoice(ubl()[:-200])
    with pytest.raises(DocumentError, match="holds 2 UBL or CII invoices"):
        read_e_invoice(b"<Batch>%s</Batch>" % (2 * ubl().partition(b"?>")[2]))


@given(st.sampled_from([ubl(), cii()]), st.data())
def test_any_text_in_any_element_is_read_and_laid_out(xml, data):
    pieces = xml.decode().split("</")
    at = data.draw(st.integers(0, len(pieces) - 2))
    text = data.draw(st.text("-+.,019eENa é", max_size=60) | st.sampled_from(["", "NaN", "0", "1e999999"]))
    pieces[at] = f"{pieces[at].rpartition('>')[0]}>{text}" if ">" in pieces[at] else pieces[at]
    invoice = read_e_invoice("</".join(pieces).encode())
    assert invoice.fields["document_type"] in ("invoice", "credit note", "pro forma")
    assert lay_out(invoice).pages[0].lines


def test_a_long_invoice_runs_over_several_sheets_and_loses_no_line():
    invoice = read_e_invoice(ubl())
    items = [{"description": f"Plank {number} " + "of oak " * 6, "amount": "1.00"} for number in range(100)]
    sheet = lay_out(replace(invoice, groups={"items": items}))
    lines = [line for page in sheet.pages for line in page.lines]
    assert sum(line.text.startswith("Plank ") for line in lines) == 100
    assert sheet.places["total"][0] == len(sheet.pages) - 1 > 2


@given(st.lists(st.lists(st.text("ab ", min_size=1, max_size=120).map("x{}x".format), max_size=9), max_size=6))
def test_rows_are_set_whole_and_within_the_page(rows):
    pages = set_rows(rows, "mail")
    assert all(0 < line.box[0] < line.box[2] < page.width for page in pages for line in page.lines)
    letters = "".join(line.text for page in pages for line in page.lines).replace(" ", "")
    assert sorted(letters) == sorted("".join(map("".join, rows)).replace(" ", ""))
