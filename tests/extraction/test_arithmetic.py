"""Amounts are settled together, and only what is really amiss fails a check."""

from datetime import date, timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.extraction.flags import LIKELY
from pipeline.extraction.invoices.adjustments import Adjustments
from pipeline.extraction.invoices.arithmetic import Arithmetic
from tests.support.proposals import at, resolve, sure

IBANS = "GB82 WEST 1234 5698 7654 32", "DE89 3704 0044 0532 0130 00"
CENTS = st.integers(1, 10**7).map(lambda cents: Decimal(cents) / 100)


def lines(*amounts, score=9):
    return {"items.amount": [at(text, score, row=row) for row, text in enumerate(amounts)]}


@pytest.mark.parametrize(
    ("printed", "total"),
    [
        ("Shipping    7.50", "127.50"),
        ("Rabatt 5%    -5.00", "115.00"),
        ("Service charge 10%    10.00\nRounding    -0.40", "129.60"),
        ("Tip    18.00", "138.00"),
    ],
)
def test_a_printed_charge_or_discount_fails_no_check(printed, total):
    candidates = sure(subtotal="100.00", tax="20.00", total=total) | lines("60.00", "40.00")

    assert resolve(candidates, title=printed).review_reasons == ()
    assert resolve(candidates).review_notes == {
        "sum_mismatch": f"Subtotal and tax make 120.00, and the total is {total}: {abs(Decimal(total) - 120)} apart."
    }


def test_a_second_tax_does_not_excuse_a_tax_that_lacks_it():
    extraction = resolve(sure(subtotal="100.00", tax="9.00", total="118.00"), title="SGST 9%    9.00")

    assert extraction.review_reasons == ("sum_mismatch",)


def test_a_tax_that_the_sum_shows_and_that_was_not_found_fails_it():
    assert resolve(sure(subtotal="100.00", tax=None, total="120.00")).review_reasons == ("sum_mismatch",)


def test_a_small_tax_that_would_also_fit_as_included_adds_up():
    assert resolve(sure(subtotal="2.00", tax="0.12", total="2.12") | {"taxes.rate": [at("6%")]}).review_reasons == ()


def test_prices_may_include_the_tax():
    candidates = sure(subtotal="120.00", tax="20.00", total="120.00")

    assert resolve(candidates | {"taxes.rate": [at("20%")]}).review_reasons == ()
    assert resolve(candidates | {"taxes.rate": [at("7%")]}).review_reasons == ("sum_mismatch",)


@pytest.mark.parametrize(
    ("currency", "total", "passes"),
    [("SEK", "126.00", True), ("INR", "125.00", True), ("EUR", "126.00", False), ("CHF", "125.50", True)],
)
def test_rounding_follows_the_currency(currency, total, passes):
    extraction = resolve(sure(currency=currency, subtotal="100.38", tax="25.10", total=total))

    assert (extraction.review_reasons == ()) is passes


@pytest.mark.parametrize("printed", ["Retención IRPF 15%    -150.00", "Less deposit    150.00"])
def test_what_is_left_to_pay_is_not_the_total(printed):
    extraction = resolve(sure(subtotal="1000.00", tax="210.00", total="1060.00", amount_due=None), title=printed)

    total, due = extraction.fields["total"], extraction.fields["amount_due"]
    assert (total.value, total.origin, due.value, extraction.review_reasons) == (1210, "derived", 1060, ())


def test_the_items_choose_between_two_totals():
    candidates = {"total": [at("50.00", 5), at("45.50", 4.5)]} | lines("40.00", "5.50")

    assert resolve(candidates).fields["total"].value == Decimal("45.50")


def test_the_bases_of_two_rates_make_the_subtotal():
    bases = {"taxes.base": [at("100.00"), at("50.00", row=1)], "taxes.amount": [at("19.00"), at("3.50", row=1)]}

    subtotal = resolve(sure(subtotal=None, tax="22.50", total="172.50") | bases).fields["subtotal"]

    assert (subtotal.value, subtotal.origin) == (150, "derived")


def test_a_carried_sum_among_the_items_is_dropped():
    items = resolve(sure(total="35.00") | lines("10.00", "20.00", "30.00", "5.00")).groups["items"]

    assert [row["amount"].value for row in items] == [10, 20, 5]


def test_unsure_items_that_miss_the_sum_are_marked_and_hold_up_only_those_who_require_them():
    candidates = sure(total="99.00") | lines("10.00", "20.00", score=3.5)

    extraction = resolve(candidates)

    assert extraction.review_reasons == ()
    assert all(row["amount"].confidence < LIKELY for row in extraction.groups["items"])
    assert resolve(candidates, require=["items"]).review_reasons == ("low_confidence:items.amount",)


def test_an_unsure_subtotal_that_misses_the_sum_is_marked_instead():
    extraction = resolve(sure(tax="2.00", total="12.00") | {"subtotal": [at("7.00", 1)]})

    assert (extraction.review_reasons, extraction.fields["subtotal"].confidence < LIKELY) == ((), True)


def test_a_passed_check_raises_confidence():
    alone, proven = (resolve({"total": [at("12.00", 2)]} | more) for more in ({}, sure(subtotal="10.00", tax="2.00")))

    assert proven.fields["total"].confidence > alone.fields["total"].confidence + 0.1


@pytest.mark.parametrize(
    ("values", "reasons"),
    [
        ({"date": "2024-03-20", "due_date": "2024-03-19"}, ("due_before_date",)),
        ({"date": "2024-03-20", "due_date": "2024-03-20"}, ()),
        ({"date": str(date.today() + timedelta(400))}, ("future_date",)),
        ({"date": str(date.today() + timedelta(20))}, ()),
        ({"vendor_tax_id": "DE 136 695 977"}, ("tax_id_mismatch",)),
        ({"vendor_tax_id": "DE 136 695 976"}, ()),
        ({"vendor_tax_id": "CHE-107.787.577 TVA"}, ()),
        ({"vendor_tax_id": "201/113/40209"}, ()),
        ({"vendor_tax_id": "DEA010203AB1"}, ()),
    ],
)
def test_the_checks_that_people_make(values, reasons):
    assert resolve(sure(**values)).review_reasons == reasons


def test_an_iban_and_a_tax_number_are_compact():
    fields = resolve(sure(iban=IBANS[0].lower(), vendor_tax_id="BE 0403.019.261", invoice_number="A 1/2")).fields

    assert [found.value for found in fields.values()] == ["GB82WEST12345698765432", "BE0403019261", "A 1/2"]
    assert fields["iban"].text == IBANS[0].lower()


@pytest.mark.parametrize(
    ("layout", "is_flagged"),
    [
        ("Pay to {0}" + "\nx" * 20 + "\nIBAN {1}", True),
        ("Our bank details have changed: {0}\nIBAN {1}", True),
        ("Westbank {0}\nCommerzbank {1}", False),
        ("Pay to {0}" + "\nx" * 20 + "\n{0}    {1}", False),
        ("We will debit your account {0}" + "\nx" * 20 + "\nIBAN {1}", False),
    ],
)
def test_two_accounts_to_pay(layout, is_flagged):
    reasons = resolve(sure(total="9.00"), title=layout.format(*IBANS)).review_reasons

    assert reasons == ("several_accounts",) * is_flagged


@given(CENTS, st.lists(st.tuples(CENTS, st.sampled_from([-1, 0, 1])), max_size=3))
def test_any_few_charges_lead_to_the_total_and_no_further(net, terms):
    arithmetic = Arithmetic("EUR", Adjustments(tuple(amount for amount, _ in terms)))
    total = net + sum(amount * sign for amount, sign in terms)

    assert not total or arithmetic.leads_to(net, total)
    assert not arithmetic.leads_to(net, net + sum(amount for amount, _ in terms) + 1)


@pytest.mark.parametrize("printed", ["5.00", "-5.00", "- 5,00", "-$5.00", "(5.00)", "5.00-"])
def test_a_discount_is_positive_however_it_is_printed(printed):
    assert resolve(sure(discount=printed, total="95.00")).fields["discount"].value == 5
