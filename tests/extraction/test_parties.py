"""The user's own company, and the clues that a page gives to its vendor's habits."""

from datetime import date
from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.fields import DateOrder, Extraction
from pipeline.extraction.parties.clues import find_clues
from pipeline.extraction.parties.company import Company
from pipeline.models.common.candidates import Candidate, Proposals
from tests.support.texts import document

HELIX = Company(["Helix Werke GmbH", "DE 284 519 637"])


def proposals(**fields):
    """Each text has a line of its own."""
    rows = {text: at for at, text in enumerate(dict.fromkeys(text for found in fields.values() for text in found))}
    return Proposals(
        {
            name: [
                Candidate(text=text, score=score, page=0, box=(0, rows[text], 9, rows[text] + 1), doubt=0, rows=(0, 0))
                for text, score in found.items()
            ]
            for name, found in fields.items()
        },
        {},
    )


def texts(found):
    return {name: [each.text for each in candidates] for name, candidates in found.candidates.items()}


def test_swapped_parties_are_put_right():
    swapped = proposals(vendor_name={"HELIX WERKE": 1.5}, customer_name={"Acme AB": 3}, vendor_tax_id={"284519637": 4})
    found = HELIX.as_customer(swapped)
    assert texts(found) == {"vendor_name": ["Acme AB"], "customer_name": ["HELIX WERKE"], "vendor_tax_id": []}
    assert not HELIX.flag_own_invoice(swapped, Extraction({})).review_reasons


def test_a_namesake_is_not_the_company():
    given = proposals(vendor_name={"Helix Werke AG": 3, "Helix Werkzeug GmbH": 1}, customer_name={"Helix Werke": 3})
    assert HELIX.as_customer(given) == given


def test_an_invoice_that_the_company_wrote_is_flagged():
    own = proposals(vendor_name={"Helix Werke GmbH": 5}, customer_name={"Acme AB": 5})
    notes = HELIX.flag_own_invoice(own, Extraction({})).review_notes
    assert notes == {"company_as_vendor": "It reads as written by your own company, Helix Werke GmbH, to Acme AB."}


def test_values_are_known_by_the_caption_beside_or_above_them():
    page = "Invoice no.   Date\nR-17          25/12/2024\nTotal  $9.00\nTotal  $10.80\n"
    clues = find_clues(document(page), Extraction({}))
    assert {each.caption: each.value for each in clues.captioned} == {
        "identifier under invoice": "R-17",
        "date under date": date(2024, 12, 25),
        "amount total 1": Decimal(9),
        "amount total": Decimal("10.80"),
    }
    assert clues.date_orders == [DateOrder.DMY]
    assert {"USD", "CAD"} <= set(clues.currencies) and "EUR" not in clues.currencies


@given(st.lists(st.sampled_from(["Total", "1.50", "3/4/24", "R-1", ":", " ", "  ", "\n", "€", "-", "9" * 45, "٣"])))
def test_captions_are_unique_and_boxes_lie_on_the_page(parts):
    found = find_clues(document("".join(parts)), Extraction({})).captioned
    assert len({each.caption for each in found}) == len(found)
    assert all(0 <= corner <= 1 for each in found for corner in each.box)
