"""From given proposals to values, with no network involved."""

from datetime import date
from decimal import Decimal

import pytest

from pipeline.core.fields import DateOrder, Mode
from pipeline.values.identifiers import is_iban
from tests.support.proposals import at, resolve


def test_places_that_show_one_value_count_together():
    total = resolve({"total": [at("20.00", 3), at("9.00", 2.8), at("RM9.00", 2.8)]}).fields["total"]

    assert (total.text, total.value, total.origin, total.page) == ("9.00", Decimal("9.00"), "read", 1)


def test_a_field_that_is_likelier_absent_stays_empty_and_is_flagged_if_expected():
    extraction = resolve({"total": [at("9.00", -1.5)]}, expected=True)

    assert extraction.fields == {"total": None}
    assert extraction.review_reasons == ("missing:total",)


@pytest.mark.parametrize(("optional", "reasons"), [(False, ("missing:tax",)), (True, ())])
def test_a_value_that_may_be_there_is_missed_unless_its_field_is_optional(optional, reasons):
    assert resolve({"tax": [at("9.00", -0.5)]}, expected=False, optional=optional).review_reasons == reasons


def test_the_readers_doubt_lowers_confidence_and_flags_the_row():
    sure, blurred = (resolve({"total": [at("9.00", 4, doubt=doubt)]}) for doubt in (0, 0.8))

    assert blurred.fields["total"].confidence < sure.fields["total"].confidence
    assert (sure.review_reasons, blurred.review_reasons) == ((), ("low_confidence:total",))


def test_an_open_date_keeps_its_text_and_is_flagged_until_an_order_is_given():
    unsettled = resolve({"date": [at("7/10/14")]})

    assert (unsettled.fields["date"].text, unsettled.fields["date"].value) == ("7/10/14", None)
    assert unsettled.review_reasons == ("ambiguous:date",)
    assert resolve({"date": [at("7/10/14")]}, date_order=DateOrder.MDY).fields["date"].value == date(2014, 7, 10)


def test_the_total_that_adds_up_is_preferred():
    extraction = resolve({"subtotal": [at("10.00")], "tax": [at("1.90")], "total": [at("20.00", 5), at("11.90", 4.5)]})

    assert extraction.fields["total"].value == Decimal("11.90")


def test_the_sum_is_found_among_the_amounts_of_a_very_long_file():
    others = [at(f"{number}.01", -2) for number in range(100, 3000)]
    best = {"subtotal": [at("10.00", 9)], "tax": [at("1.90", 9)], "total": [at("20.00", 9), at("11.90", 8.5)]}

    extraction = resolve({name: found + others for name, found in best.items()})

    assert extraction.fields["total"].value == Decimal("11.90")


@pytest.mark.parametrize(
    ("candidates", "reason"),
    [
        ({"subtotal": [at("10.00")], "tax": [at("1.90")], "total": [at("20.00")]}, "sum_mismatch"),
        ({"total": [at("20.00")], "items.amount": [at("5.00"), at("6.00", row=1)]}, "items_mismatch"),
        ({"iban": [at("GB82 WEST 1234 5698 7654 33")]}, "iban_mismatch"),
        ({"number": [at("A1"), at("A2", page=1)], "total": [at("5.00"), at("6.00", page=1)]}, "several_documents"),
    ],
)
def test_a_failed_check_is_a_reason_for_review(candidates, reason):
    assert reason in resolve(candidates).review_reasons


def test_a_carried_sum_does_not_make_two_invoices():
    candidates = {"number": [at("A1"), at("A1", page=1)], "total": [at("6.00", 9, page=1), at("5.00", 2)]}

    assert resolve(candidates).review_reasons == ()


def test_iban_check_digits():
    assert is_iban("gb82 west 1234 5698 7654 32")
    assert not is_iban("GB82 WEST 1234 5698 7654 23")


@pytest.mark.parametrize("sign", ["", "-"])
def test_a_credit_notes_amounts_are_negative_however_it_prints_them(sign):
    candidates = {"total": [at(f"{sign}9.00")], "items.amount": [at(f"{sign}9.00")], "items.quantity": [at("2")]}

    extraction = resolve(candidates, kind="credit note", title="G U T S C H R I F T 17")

    (item,) = extraction.groups["items"]
    assert (extraction.fields["total"].value, item["amount"].value, item["quantity"].value) == (-9, -9, 2)
    assert extraction.fields["total"].origin == ("read" if sign else "predicted")


def test_a_document_that_shows_no_sign_of_a_credit_keeps_its_sign_and_is_flagged():
    extraction = resolve({"total": [at("9.00")]}, kind="credit note", title="Paid by credit card")

    assert (extraction.fields["document_type"].value, extraction.fields["total"].value) == ("receipt", 9)
    assert extraction.review_reasons == ("low_confidence:document_type",)


def test_line_items_are_assembled_by_row_across_pages():
    names = [at("Tea"), at("Tea", row=1), at("Cake", row=2), at("Jam", page=1)]
    amounts = [at("1.00"), at("1.00", row=1), at("3.00", row=3), at("4.00", page=1), at("7", 0.5, row=9, page=1)]

    items = resolve({"items.name": names, "items.amount": amounts}).groups["items"]

    assert [(i["name"].text, i["amount"].value) for i in items] == [("Tea", 1), ("Tea", 1), ("Cake", 3), ("Jam", 4)]


@pytest.mark.parametrize(
    ("read", "doubt", "other", "replaced"),
    [
        ("Acme Tradlng Ltd", 0.4, "Acme Trading Ltd", True),
        ("12,High Street Leeds", 0, "12, High Street, Leeds", True),
        ("14 High Street, Leeds", 0.4, "12 High Street, Leeds", False),
        ("Becon Enterprise Holdings Ltd", 0.4, "SWC Enterprise Holdings Ltd", False),
        ("AB Enterprise Holdings Ltd", 0.4, "AC Enterprise Holdings Ltd", False),
        ("Mayer Trading Ltd", 0, "Meyer Trading Ltd", False),
    ],
)
@pytest.mark.parametrize("origin", ["known", "predicted"])
def test_only_a_misreading_is_replaced_and_the_row_says_so(read, doubt, other, replaced, origin):
    settings = {"known_values": [other]} if origin == "known" else {"mode": Mode.COPY}

    name = resolve({"name": [at(read, doubt=doubt, respelled=other)]}, **settings).fields["name"]

    assert (name.text, name.origin) == ((other, origin) if replaced else (read, "read"))


def test_the_decoder_never_changes_an_amount():
    total = resolve({"total": [at("19.80", doubt=0.5, respelled="198.0")]}, mode=Mode.COPY).fields["total"]

    assert (total.text, total.origin) == ("19.80", "read")


def in_parts(parts, total, *, subtotal="100.00", tax=None, rates=(), **options):
    candidates = {"subtotal": subtotal, "tax": tax, "total": total}
    candidates = {name: [at(text)] if text else [] for name, text in candidates.items()}
    for path, column in (("taxes.amount", parts), ("taxes.rate", rates)):
        candidates[path] = [at(text, row=row) for row, text in enumerate(column)]
    return resolve(candidates, **options)


@pytest.mark.parametrize("read", [None, "9.00"])
def test_a_tax_printed_in_parts_is_their_sum(read):
    extraction = in_parts(["9.00", "9.00"], "118.00", tax=read)

    tax = extraction.fields["tax"]
    assert (tax.text, tax.value, tax.origin, tax.page) == ("18.00", 18, "derived", 1)
    assert tax.box[3] == extraction.groups["taxes"][1]["amount"].box[3]
    assert extraction.review_reasons == ()


@pytest.mark.parametrize(("subtotal", "total"), [("100.00", "119.00"), ("100.00", "118.04"), (None, "118.00")])
def test_parts_that_do_not_lead_to_the_total_give_no_tax(subtotal, total):
    assert in_parts(["9.00", "9.00"], total, subtotal=subtotal).fields["tax"] is None


def test_a_total_that_is_rounded_off_needs_parts_that_fit_their_rates():
    def tax(rate):
        return in_parts(["9.04", "9.04"], "118.00", subtotal="100.40", rates=[rate] * 2).fields["tax"]

    assert (tax("9%").value, tax("6%")) == (Decimal("18.08"), None)


def test_a_printed_tax_stands():
    assert in_parts(["9.00", "9.00"], "118.00", tax="18.00").fields["tax"].origin == "read"


def test_a_credit_notes_summed_tax_is_negative():
    tax = in_parts(["9.00", "9.00"], "118.00", kind="credit note", title="Credit note").fields["tax"]

    assert (tax.value, tax.origin) == (-18, "derived")
