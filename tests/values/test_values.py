from datetime import date
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_currency
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.core.fields import DateOrder, FieldType
from pipeline.values.conventions import Conventions, infer_conventions
from pipeline.values.parsing import find, infer_type, parse, readings

AMOUNT, DATE, CURRENCY = FieldType.AMOUNT, FieldType.DATE, FieldType.CURRENCY
OPEN = Conventions()
seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def found(type, line):
    return {line[start:end] for start, end in find(type, line)}


@pytest.mark.parametrize(
    ("value", "texts"),
    [
        ("27.8", ["27,80", "27.8", "RM27.80", "27,80 €", "EUR 27,80", "27. 80", "Fr. 27.80", "+27.80", "27.80 DR"]),
        ("1234.56", ["1.234,56", "1,234.56", "1 234,56", "1\u202f234,56", "1’234.56", "US$ 1,234.56", "1.234.56"]),
        ("123456", ["1,23,456.00", "Rs.1,23,456/-", "123.456,-", "１２３４５６"]),
        ("-108.43", ["-108.43", "108.43-", "(108.43)", "108.43 CR", "−108,43 €", "-$108.43", "$-108.43", "($108.43)"]),
        ("0.123", ["0,123", ".123", "0.123%"]),
        ("0.3", ["0.30000000000000004"]),
    ],
)
def test_amount_forms(value, texts):
    for text in texts:
        assert parse(AMOUNT, text, OPEN) == Decimal(value), text
        assert text in found(AMOUNT, f"Total: {text}") or text.startswith("+") or text.endswith("DR")


@pytest.mark.parametrize("text", ["", "total", "25.12.2018", "12,34,5", "9" * 33, "(9.00", "INV-17", "1 2", "8:13"])
def test_not_amounts(text):
    assert parse(AMOUNT, text, OPEN) is None


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("TOTAL RM9.00", {"9.00", "RM9.00"}),
        ("9.00SR", {"9.00"}),
        ("2 345,00", {"2", "345,00", "2 345,00"}),
        ("120 000,00", {"120", "120 000,00"}),
        ("Total -$5.00", {"-$5.00"}),
        ("Total-9.00", {"9.00", "-9.00"}),
        ("Total ----9.00", {"9.00"}),
        ("$5.00-$10.00", {"5.00", "$5.00", "5.00-", "$5.00-", "5.00-$", "10.00", "$10.00"}),
        ("5 CR2032", {"5", "2032"}),
        ("VAT (6%)", {"6%"}),
        ("25/12/2018 8:13", set()),
    ],
)
def test_amount_candidates(line, expected):
    assert found(AMOUNT, line) == expected


@pytest.mark.parametrize(
    ("lines", "value"),
    [
        (["Net 27,80", "25.12.2018"], Decimal(1234)),
        (["Net 27.80", "Rechnung"], Decimal("1.234")),
        (["Rechnung"], Decimal(1234)),
        (["27,80", "27.80"], None),
        ([], None),
    ],
)
def test_decimal_mark_is_the_documents(lines, value):
    assert parse(AMOUNT, "1.234", infer_conventions(lines)) == value


@pytest.mark.parametrize(
    "text",
    [
        *("2018-12-25", "25/12/18", "12/25/2018", "25.12.2018", "25-Dec-18", "Dec 25th, 2018", "25. Dezember 2018"),
        *("25 DECEMBRE 2018", "25 de diciembre de 2018", "2018年12月25日", "２０１８年１２月２５日", "20181225"),
        *("25\u00a0dec.\u00a02018", "25DEC2018", "25 / 12 / 2018"),
    ],
)
def test_date_forms(text):
    assert parse(DATE, text, OPEN) == date(2018, 12, 25)
    assert parse(DATE, f"Tue, {text} 10:30 PM", OPEN) == date(2018, 12, 25)
    assert found(DATE, f"Date:{text} till 4") == {text}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("25/12/20188:13", {"25/12/2018"}),
        ("25/12/2012:13", {"25/12/20"}),
        ("8:1325/12/2018", {"25/12/2018"}),
        ("01/02/20-03/04/20", {"01/02/20", "03/04/20"}),
        ("03/27/20 - 03/31/20", {"03/27/20", "03/31/20"}),
        ("01.02.03.04.05", set()),
        ("31/02/2018", set()),
        ("Dec 25 18:30", set()),
    ],
)
def test_date_candidates(line, expected):
    assert found(DATE, line) == expected


@pytest.mark.parametrize(
    ("line", "month"),
    [
        *((line, 10) for line in ["Due 25/10/14", "Rechnung", "Total £9.00", "9,00 €", "London SW1A 1AA"]),
        *((line, 10) for line in ["Shipped 7 Oct 2014", "12 Main St, Ireland", "TOTAL RM9.00"]),
        *((line, 7) for line in ["Due 10/25/2014", "Austin, TX 78701", "Austin, TX 78701\nDate: 10-25-14"]),
        ("Rechnung\nDue 10/25/2014", 7),
        *((line, None) for line in ["Invoice total $9.00", "9.00 USD", "Tel 25-10-14", "Item 25/10/14", "25-10-14"]),
        *((line, None) for line in ["A-25/10/14", "1 CUP 9.00", "Austin, TX 78701\n£9.00", "Toronto, ON M5V 2T6"]),
        *((line, None) for line in ["Due 25/10/14\nPaid 10/25/14", "2014-10-25", "Turkey", "x€q£z", "RM 12"]),
    ],
)
def test_date_order_needs_sound_evidence(line, month):
    day = parse(DATE, "7/10/14", infer_conventions(["Date 7/10/14", *line.splitlines()]))
    assert (day and day.month) == month


def test_given_order_only_settles_what_is_open():
    assert parse(DATE, "7/10/14", infer_conventions(["7/10/14"], DateOrder.MDY)) == date(2014, 7, 10)
    assert parse(DATE, "7/10/14", infer_conventions(["25/10/2014"], DateOrder.MDY)) == date(2014, 10, 7)
    assert parse(DATE, "18/12/25", infer_conventions(["18/12/25"], DateOrder.YMD)) == date(2018, 12, 25)


@pytest.mark.parametrize(
    ("text", "lines", "code"),
    [
        ("€", [], "EUR"),
        ("eur", [], "EUR"),
        ("RM", [], "MYR"),
        ("US Dollar", [], "USD"),
        ("$", [], None),
        ("$", ["Austin, TX 78701"], "USD"),
        ("$", ["Total 9.00 CAD", "Austin, TX 78701"], "CAD"),
        ("$", ["Total 9.00 CAD", "7.00 USD"], None),
        ("XYZ", [], None),
    ],
)
def test_currencies(text, lines, code):
    assert parse(CURRENCY, text, infer_conventions(lines)) == code


def test_text_keeps_case_accents_and_zeros():
    assert parse(FieldType.IDENTIFIER, " 007-a ", OPEN) == "007-a"
    assert parse(FieldType.TEXT, "Cafe\u0301  Ωμέγα", OPEN) == "Café Ωμέγα"
    assert readings(FieldType.TEXT, "CAFÉ, S.A.") == readings(FieldType.TEXT, "café sa") == {"cafésa"}


@pytest.mark.parametrize(
    ("name", "cells", "type"),
    [
        ("x", ["00123", "00456"], "identifier"),
        ("x", ["471102", "471113"], "identifier"),
        ("invoice_no", ["1", "2"], "identifier"),
        ("invoice_no", ["20181225", "20181226"], "identifier"),
        ("invoice_no", ["2018.01", "2018.02"], "identifier"),
        ("tax_id", ["958-74-3511"], "identifier"),
        ("x", ["GB77 WRBQ 3196", "INV-7", "A/17"], "identifier"),
        ("x", ["9.00", "1.234,50 €", "see note"], "amount"),
        ("x", ["3", "12"], "amount"),
        ("total", ["12000", "35000"], "amount"),
        ("x", ["25/12/18", "2019-01-01", "tbd"], "date"),
        ("posting_date", ["20181225"], "date"),
        ("x", ["EUR", "$"], "currency"),
        ("x", ["27 Jalan Dedap 13", "4 Main Street"], "text"),
        ("x", [], "text"),
        ("vat", ["123456789", "987654321"], "identifier"),
        ("account_name", ["7-Eleven", "3M"], "text"),
    ],
)
def test_infer_type(name, cells, type):
    assert infer_type(name, cells) == type


@seeded
@given(
    st.decimals(-999_999, 999_999, places=2),
    st.sampled_from(["en_US", "de_DE", "de_CH", "fr_FR", "nl_NL", "en_IN", "es_ES", "pt_BR", "sv_SE"]),
    st.sampled_from(["EUR", "GBP", "CHF"]),
    st.sampled_from(["standard", "accounting"]),
)
def test_any_printed_amount_is_found_with_its_sign(amount, locale, currency, style):
    line = "Total " + format_currency(amount, currency, locale=locale, format_type=style)
    assert amount in {parse(AMOUNT, text, OPEN) for text in found(AMOUNT, line)}


@seeded
@given(
    st.dates(date(1990, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["en_US", "en_GB", "de", "fr", "nl", "es", "it", "pt", "pl", "zh", "ja"]),
    st.sampled_from(["short", "medium", "long"]),
)
def test_any_printed_date_is_found(day, locale, style):
    line = f"No 17 {format_date(day, style, locale)} 9.00"
    assert any(day in readings(DATE, text) for text in found(DATE, line))


@seeded
@given(st.lists(st.sampled_from([*"0129.,-/:() '%$€", "12", "2018", "345", "RM", "CR", "Dec", "x"])).map("".join))
def test_every_candidate_has_a_reading_and_splits_no_digits(line):
    infer_conventions([line])
    for type in (AMOUNT, DATE, CURRENCY):
        assert all(readings(type, text) for text in found(type, line))
    for edge in (edge for span in find(AMOUNT, line) for edge in span if 0 < edge < len(line)):
        assert not line[edge - 1 : edge + 1].isdigit()
