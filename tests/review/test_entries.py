from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.fields import DateOrder, Field, FieldType
from pipeline.review.entries import choices_meant, from_page, meanings, to_page
from pipeline.values.conventions import Conventions

TOTAL, DATE = Field("total", FieldType.AMOUNT), Field("date", FieldType.DATE)
GERMAN = Conventions(",", DateOrder.DMY)


@pytest.mark.parametrize(
    ("field", "text", "options", "expected"),
    [
        (DATE, "03/04/2024", {}, [date(2024, 4, 3), date(2024, 3, 4)]),
        (DATE, " 25.12.18 ", {}, [date(2018, 12, 25)]),
        (DATE, "Date:25/12/2018", {"clicked": True}, [date(2018, 12, 25)]),
        (TOTAL, "1.234", {}, [1234, Decimal("1.234")]),
        (TOTAL, "1,234.50 €", {}, [Decimal("1234.5")]),
        (TOTAL, "12,5o", {}, []),
        (TOTAL, "Tax 4.50 Total 19.80", {"clicked": True}, [Decimal("19.8"), Decimal("4.5")]),
        (TOTAL, "9.00", {"negative": True}, [-9, 9]),
        (Field("number", FieldType.IDENTIFIER), " 007\n1 ", {}, ["007 1"]),
    ],
)
def test_no_reading_is_ruled_out_and_the_documents_own_comes_first(field, text, options, expected):
    found = meanings(field, text, GERMAN, **options)
    assert sorted(found) == sorted(expected)
    assert options.get("clicked") or found == expected


@given(st.decimals(-(10**12), 10**12, places=6) | st.dates(date(1970, 1, 1), date(2069, 12, 31)))
def test_a_value_as_shown_can_be_typed_back(value):
    field = DATE if isinstance(value, date) else TOTAL
    sent = to_page(value, "")
    assert from_page(field, sent["value"]) == value
    assert value in meanings(field, sent["shown"], Conventions())


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("document_type", "Credit Note", ["credit note"]),
        ("document_type", "invoce", ["invoice"]),
        ("document_type", "re", ["receipt", "reminder"]),
        ("document_type", "Aldi", []),
        ("cost_centre", "invoce", ["invoice", "invoce"]),
    ],
)
def test_only_a_type_must_be_one_of_its_choices(name, text, expected):
    choices = ["credit note", "invoice", "receipt", "reminder"]
    assert choices_meant(Field(name, FieldType.TEXT), text, choices) == expected
