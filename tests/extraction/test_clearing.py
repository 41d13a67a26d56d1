"""A row is cleared when its required fields are, together, very likely right."""

import pytest

from pipeline.core.errors import TcpnError
from pipeline.extraction.invoices.party_names import corroborated_names
from tests.support.proposals import at, resolve, sure

INVOICE = sure(
    vendor_name="Acme Ltd", invoice_number="A-1", date="2024-03-20", currency="EUR", tax=None, total="9.00"
) | {"customer_name": [at("Someone", 0.1)], "due_date": []}


def test_doubt_about_another_field_shows_and_holds_up_nothing():
    extraction = resolve(INVOICE, kind="invoice")

    assert extraction.review_reasons == ()
    assert extraction.fields["customer_name"].confidence < 0.6


@pytest.mark.parametrize("name", ["vendor_name", "invoice_number", "date", "currency", "total"])
def test_a_missing_required_field_flags_the_row(name):
    assert resolve(INVOICE | {name: []}, kind="invoice").review_reasons == (f"missing:{name}",)


def test_a_receipt_needs_no_number():
    assert resolve(INVOICE | {"invoice_number": []}, kind="receipt").review_reasons == ()


def test_small_doubts_add_up_and_the_weakest_field_is_named():
    number, total = {"invoice_number": [at("A-1", 3.1)]}, {"total": [at("9.00", 2.9)]}

    assert [resolve(INVOICE | doubt).review_reasons for doubt in (number, total)] == [(), ()]
    assert resolve(INVOICE | number | total).review_notes == {
        "low_confidence:total": "Its chance of being right is 88%, and the row's 77%."
    }


def test_a_field_of_the_users_own_is_required():
    assert resolve(INVOICE | {"name": [at("Site 4", 1)]}).review_reasons == ("low_confidence:name",)


def test_require_replaces_the_usual_fields():
    extraction = resolve(INVOICE | {"vendor_name": []}, require=["customer_name", "due_date", "tax"])

    assert set(extraction.review_reasons) == {"low_confidence:customer_name", "missing:due_date"}


def test_an_unknown_required_field_is_named():
    with pytest.raises(TcpnError, match=r"no field totl to require\. It has vendor_name, invoice_number"):
        resolve(INVOICE, require=["totl"])


def test_what_is_not_to_be_booked_needs_only_its_type():
    candidates = INVOICE | {"invoice_number": [], "total": []}

    assert resolve(candidates, kind="quote", title="Quotation").review_reasons == ()
    assert resolve(candidates, kind="quote").review_reasons == ("low_confidence:document_type",)


@pytest.mark.parametrize(
    ("name", "is_borne_out"),
    [("Acme Ltd", True), ("Zorvéx Timber", True), ("Timber", False), ("Quality since 1950", False), ("AG", False)],
)
def test_a_legal_form_or_a_domain_bears_a_name_out(name, is_borne_out):
    extraction = resolve(sure(vendor_name=name))

    assert bool(corroborated_names(extraction, ["sales@zorvex-timber.com"])) is is_borne_out


@pytest.mark.parametrize(
    ("printed", "is_flagged"),
    [
        ("Sub-total 9.00\nTotal", True),
        ("Paper 9.00\nTotal excl. VAT 9.00\nTotal", True),
        ("Total GST (6%): RM 9.00", True),
        ("Total HT 9,00", True),
        ("Subtotal 9.00\nTotal 9.00", False),
        ("Total HT 9,00\nNet à payer 9,00", False),
        ("Total incl. VAT 9.00", False),
        ("Subtotal 8.00\n9.00", False),
    ],
)
def test_a_total_that_the_page_calls_only_a_subtotal_or_a_tax_is_doubted(printed, is_flagged):
    assert ("low_confidence:total" in resolve(INVOICE, title=printed, kind="invoice").review_reasons) == is_flagged
