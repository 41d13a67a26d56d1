from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import iban

from pipeline.core.fields import Extraction, FieldType, FieldValue
from pipeline.extraction.invoices.currency import derive_currency
from pipeline.values.conventions import infer_conventions
from pipeline.values.identifiers import issuing_countries
from pipeline.values.parsing import parse

GERMAN_IBAN = "DE89 3704 0044 0532 0130 00"


def currency(*others, day=date(2025, 1, 2), **texts):
    values = texts | {"date": day, "total": Decimal(9)}
    fields = {name: FieldValue(str(value), value, "read", 1, 1, None) for name, value in values.items()}
    lines = [*texts.values(), *others]
    found = derive_currency(Extraction({"currency": None} | fields), lines, infer_conventions(lines)).fields["currency"]
    assert found is None or found.origin == "derived"
    return found and found.value


@pytest.mark.parametrize(
    ("evidence", "code"),
    [
        ({"iban": GERMAN_IBAN}, "EUR"),
        ({"vendor_tax_id": "CHE-107.787.577 MWST"}, "CHF"),
        ({"vendor_tax_id": "PL 856-734-62-15"}, "PLN"),
        ({"vendor_tax_id": "27AAPFU0939F1ZV"}, "INR"),
        ({"vendor_address": "1 Mill Lane, Leeds LS1 4AB"}, "GBP"),
        ({"vendor_address": "Jalan Dua, 40170 Shah Alam, Selangor"}, "MYR"),
        ({"vendor_address": "12 MG Road, Pune, Maharashtra - 411001"}, "INR"),
        ({"vendor_address": "Dorpsstraat 4, 3512 AB Utrecht"}, "EUR"),
        ({"vendor_address": "5 rue Roy, Laval (Québec) H7N 4Y2"}, "CAD"),
        ({"iban": "DE88 3704 0044 0532 0130 00"}, None),
        ({"vendor_tax_id": "PL8567346216"}, None),
        ({"vendor_name": "Rechnung GmbH"}, None),
    ],
)
def test_only_firm_evidence_of_the_vendors_country_gives_a_currency(evidence, code):
    assert currency(**evidence) == code


@pytest.mark.parametrize("other", ["Austin, TX 78701", "Total $ 9.00", "All prices in USD", "8001 Zurich, Switzerland"])
def test_any_sign_of_another_currency_leaves_it_empty(other):
    assert currency(other, iban=GERMAN_IBAN) is None


def test_a_customers_country_alone_tells_nothing_and_one_with_the_same_currency_does_no_harm():
    assert currency("Austin, TX 78701") is None
    assert currency("75001 Paris, France", iban=GERMAN_IBAN) == "EUR"


def test_the_only_currency_beside_a_price_is_the_documents():
    assert currency("Total RM 9.00") == "MYR"
    assert currency("Total RM 9.00", "Paid EUR 2.00") is None


def test_it_is_the_currency_of_the_invoices_day():
    zagreb = {"iban": "HR12 1001 0051 8630 0016 0"}
    assert [currency(day=date(year, 6, 1), **zagreb) for year in (2021, 2024)] == ["HRK", "EUR"]


@pytest.mark.parametrize(
    ("line", "mark", "code"),
    [
        ("Salem, Oregon 97301", "$", "USD"),
        ("Norfolk, Va. 23510", "$", "USD"),
        ("Albany, N. Y. 12207", "$", "USD"),
        ("DAYTON OH 45402-1234 Tel. 555", "$", "USD"),
        ("Tijuana, Baja California 22000", "$", None),
        ("Washington Street 12345 items", "$", None),
        ("Momsreg.nr SE123456789701", "kr", "SEK"),
    ],
)
def test_a_shared_symbol_follows_the_country(line, mark, code):
    assert parse(FieldType.CURRENCY, mark, infer_conventions([line])) == code


@pytest.mark.parametrize(
    ("lines", "text", "value"),
    [
        (["Total Rp 126.500"], "126.500", 126500),
        (["Total Rp.126,500"], "126,500", 126500),
        (["Total 7.398 Ft"], "7.398", 7398),
        (["Total JPY 1.200"], "-1.200", -1200),
        (["Total Rp 126.500,00"], "1,500", Decimal("1.5")),
        (["Total KWD 126.500"], "126,50", Decimal("126.5")),
    ],
)
def test_a_currency_without_decimals_has_whole_amounts_unless_the_page_shows_some(lines, text, value):
    assert parse(FieldType.AMOUNT, text, infer_conventions(lines)) == value


@given(
    st.sampled_from(["DE", "RS", "ME"]), st.integers(10**17, 10**18 - 1), st.sampled_from(["", " BIC ABCDDEFF", "."])
)
def test_an_iban_is_found_whatever_follows_it(country, account, after):
    number = iban.format(f"{country}{iban.calc_check_digits(f'{country}00{account}')}{account}")
    assert issuing_countries(f"IBAN {number}{after}") == {country}
