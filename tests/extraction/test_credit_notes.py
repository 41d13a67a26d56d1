from decimal import Decimal

import pytest

from pipeline.core.fields import FieldValue
from pipeline.extraction.flags import LIKELY
from pipeline.extraction.invoices.credit_notes import demand_evidence
from pipeline.extraction.invoices.titles import find_titles
from tests.support.texts import document


def verdict(layout, credit=0.95, total="9.00"):
    """The type, and whether it is flagged."""
    found = FieldValue(total, Decimal(total), "read", 1, 1, None)
    chances = {"credit note": credit, "invoice": (1 - credit) * 0.9, "other": (1 - credit) * 0.1}
    text = document(layout)
    chances = demand_evidence(chances, list(find_titles(text)), text, found)
    kind = max(chances, key=chances.get)
    return kind, chances[kind] < LIKELY


@pytest.mark.parametrize(
    "layout",
    [
        "TAX CREDIT NOTE",
        "Credit Note / Note de crédit",
        "Credit Memo # CM-0031\nInvoice No: 4711",
        "Credit note (copy)\nInvoice",
        "Rechnungskorrektur Nr. RK2101 vom 16.09.2018",
        "Gutschrift Nr. 17 zur Rechnung 4711 vom 3. Mai 2024",
        "G U T S C H R I F T\nWir erstatten Ihnen den Betrag.",
        "Facture d'avoir n° AV-2017-0005",
        "Avoir sur facture",
        "NOTA DE CRÉDITO",
        "Factura rectificativa",
        "Creditnota nr. 12",
    ],
)
def test_a_title_makes_a_credit_note(layout):
    assert verdict(layout) == ("credit note", layout.endswith("\nInvoice"))


@pytest.mark.parametrize(
    "layout",
    [
        "Gutschrift folgt separat für die Retoure.",
        "A credit note will follow.",
        "Credit note 12 was applied",
        "Cancellation fee",
        "Merci d'avoir choisi notre maison",
        "Credit note CN-12     -20.00",
        "Abono     20,00",
        "INVOICE\nCredit note: CN-12",
        "Gutschrift\nAbrechnung im Gutschriftsverfahren",
        "Gutschrift\ngemäß § 14 Abs. 2 UStG",
        "Gutschrift (Selbst ausgestellte Rechnung) Nr. 4711",
        "Gutschrift\nSelf-billing invoice",
    ],
)
def test_a_mention_or_self_billing_leaves_an_invoice(layout):
    assert verdict(layout) == ("invoice", True)


def test_a_mention_that_the_model_ignores_flags_nothing():
    assert verdict("Invoice\nA credit note will follow.", credit=0.02) == ("invoice", False)


def test_a_gutschrift_that_corrects_nothing_is_flagged():
    assert verdict("Gutschrift\nMilchlieferung Mai") == ("credit note", True)


def test_a_title_that_the_model_missed_is_flagged():
    assert verdict("Credit note", credit=0.02) == ("invoice", True)


def test_a_negative_total_needs_no_title():
    assert verdict("Invoice", total="-9.00") == ("credit note", False)
