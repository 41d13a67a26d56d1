"""Files of several invoices."""

import pytest

from pipeline.extraction.splitting import cuts
from pipeline.extraction.splitting.page_numbers import page_number
from tests.support.e_invoices import ITEMS, a4, heading, printed, rows, sums
from tests.support.texts import page

BLANK = rows()
TERMS = rows(
    ("General Terms and Conditions",),
    ("Valid from 1 January 2025",),
    ("1. A fee of EUR 15.00 is charged for each reminder that we send.",),
)
OTHER = printed("H-88213", "Hotel Adler GmbH", iban=None)


def delivery_note(seller, order):
    return rows(*heading("D-5521", seller, "Delivery note"), (order,), ("Description", "Quantity"), ("Planks", "4"))


def ranges(parts):
    return [(part.first_page, part.last_page) for part in parts]


def test_invoices_of_one_vendor_day_and_amount_get_a_row_each(parts_of):
    parts = parts_of(a4(*(printed(f"INV-0041{number}") for number in (7, 8, 9))))
    assert ranges(parts) == [(1, 1), (2, 2), (3, 3)]
    for number, part in enumerate(parts, 1):
        found = part.extraction.fields["invoice_number"]
        assert (found.value, found.page) == (f"INV-0041{6 + number}", number)
        assert {each.page for each in part.clues.captioned} == {number}
        assert part.extraction.groups["items"][0]["amount"].page == number
        assert "several_documents" not in part.extraction.review_reasons


def test_terms_delivery_notes_and_blank_backs_stay_with_their_invoice(parts_of):
    note = delivery_note("Harbour Timber Ltd", "Your order 4471")
    assert ranges(parts_of(a4(BLANK, printed(), BLANK, TERMS, note, OTHER, BLANK))) == [(1, 5), (6, 7)]


def test_a_delivery_note_in_front_stays_with_its_invoice_and_is_not_read(parts_of):
    notes = [delivery_note(seller, "") for seller in ("Harbour Timber Ltd", "Hotel Adler GmbH")]
    parts = parts_of(a4(notes[0], printed(), notes[1], OTHER))
    assert ranges(parts) == [(1, 2), (3, 4)]
    numbers = [part.extraction.fields["invoice_number"] for part in parts]
    assert [(found.value, found.page) for found in numbers] == [("INV-00417", 2), ("H-88213", 4)]


@pytest.mark.parametrize(
    "pages",
    [
        (rows(*heading(), *ITEMS, ("Page 1 of 2",)), rows(*heading(), *sums(), ("Page 2 of 2",))),
        (rows(*heading(), *ITEMS), rows(*heading(), *sums())),
        (rows(*heading(), *ITEMS), rows(*ITEMS, *sums())),
        (printed(), printed(more=[("Copy",)])),
    ],
    ids=["numbered", "heading repeated", "plain", "with its copy"],
)
def test_one_invoice_of_several_pages_is_left_whole(parts_of, pages):
    assert ranges(parts_of(a4(*pages))) == [(1, 2)]


@pytest.mark.parametrize(
    ("chance", "reasons"), [(0.1, [None]), (0.3, ["several_documents"]), (0.7, ["unsure_cut"] * 2), (0.95, [None] * 2)]
)
def test_doubt_about_a_cut_flags_the_rows_on_both_sides(parts_of, monkeypatch, chance, reasons):
    monkeypatch.setattr(cuts, "start_chance", lambda before, page: chance)
    notes = [part.extraction.review_notes for part in parts_of(a4(printed(), printed()))]
    assert [next(iter(each.keys() & {"several_documents", "unsure_cut"}), None) for each in notes] == reasons


def test_given_ranges_are_kept_and_flagged_where_they_run_over_a_cut(parts_of):
    first, second = parts_of(a4(printed(), OTHER, printed("INV-00502")), pages=[(1, 2), (3, 3)])
    assert "page 2" in first.extraction.review_notes["several_documents"]
    assert (second.first_page, second.extraction.fields["invoice_number"].value) == (3, "INV-00502")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Page 2 of 3", (2, 3)),
        ("Rechnung 4711   Seite:  2/3", (2, 3)),
        ("Página 1 de 2", (1, 2)),
        ("Sida 2 (4)", (2, 4)),
        ("- 2 -", (2, None)),
        ("2 / 2", (2, 2)),
        ("Continued on page 2", None),
        ("Übertrag von Seite 1\nSeite 2", (2, None)),
        ("Homepage 2", None),
        ("Page 12.50", None),
        ("12/03", None),
    ],
)
def test_page_numbers(text, expected):
    assert page_number(page(text)) == expected
