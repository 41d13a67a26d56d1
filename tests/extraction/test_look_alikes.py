from dataclasses import replace

import pytest

from pipeline.core.text import DocumentText
from pipeline.extraction.flags import LIKELY
from pipeline.extraction.invoices.document_type import settle_type
from pipeline.extraction.invoices.titles import LOOK_ALIKES
from tests.support.texts import page


def verdict(title, model_says, body=""):
    """The type, and whether it is flagged. The title is twice as high as the rest."""
    first, *rest = (sheet := page(f"{title}\n\n{body}\nAcme Ltd\n4 Quay Street\nBristol")).lines
    large = replace(first, box=(*first.box[:3], 2 * first.box[3]))
    chances = dict.fromkeys(["invoice", "receipt", "credit note", *LOOK_ALIKES], 0.001) | {model_says: 0.99}
    found = settle_type(chances, DocumentText((replace(sheet, lines=(large, *rest)),)), None)
    return found.value, found.confidence < LIKELY


@pytest.mark.parametrize(
    ("title", "kind"),
    [
        ("QUOTATION", "quote"),
        ("Angebot Nr. 2024-17", "quote"),
        ("Pro-forma Invoice", "pro forma"),
        ("Faktura pro forma", "pro forma"),
        ("Purchase Order # 4500012", "order"),
        ("Följesedel", "delivery note"),
        ("Statement of Account", "statement"),
        ("2. Mahnung", "reminder"),
    ],
)
def test_the_title_and_the_model_together_are_firm(title, kind):
    assert verdict(title, kind, "Invoice 4711") == (kind, False)


@pytest.mark.parametrize(("title", "kind"), [("Devis", "quote"), ("Payment reminder", "reminder")])
def test_a_title_that_no_invoice_has_overrules_the_model(title, kind):
    assert verdict(title, "invoice") == (kind, False)


@pytest.mark.parametrize(("title", "kind"), [("Delivery Note", "delivery note"), ("Kontoauszug", "statement")])
def test_the_title_of_no_bill_is_firm_unless_the_document_also_calls_itself_an_invoice(title, kind):
    assert verdict(title, "invoice") == (kind, False)
    assert verdict(title, "invoice", "Invoice no. 4711") == ("invoice", True)


def test_a_bill_that_calls_itself_a_statement_stays_and_is_flagged():
    assert verdict("Statement", "invoice") == ("invoice", True)


def test_an_invoice_that_mentions_a_quote_or_a_delivery_note_is_an_invoice():
    assert verdict("INVOICE", "invoice", "Quote no. 17\nDelivery note") == ("invoice", False)


def test_an_invoices_title_keeps_it_in_the_books_against_the_model():
    assert verdict("INVOICE", "order", "Order") == ("invoice", True)


def test_a_title_in_ordinary_type_casts_doubt_where_no_other_stands():
    assert verdict("Acme", "invoice", "Purchase Order") == ("invoice", True)


def test_a_statement_without_a_title_needs_dated_entries():
    assert verdict("Acme", "statement", "Date 14 May 2024") == ("invoice", True)
    assert verdict("Acme", "statement", "Date 14 May 2024\n2 April 2024 80.00") == ("statement", True)


def test_the_model_alone_is_not_firm():
    assert verdict("Acme", "order") == ("order", True)


@pytest.mark.parametrize("title", ["Nota di credito", "Faktura korygująca", "Dobropis č. 12", "Kreditfaktura"])
def test_credit_notes_of_the_further_languages(title):
    assert verdict(title, "credit note") == ("credit note", False)
