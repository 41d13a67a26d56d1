import pytest

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field, FieldType
from pipeline.core.text import DocumentText, Line, Page
from pipeline.labels.label import Label
from pipeline.labels.matching import Unmatched, match_labels

FIELDS = [Field("number", FieldType.IDENTIFIER), Field("total", FieldType.AMOUNT)]
LINES = {
    "a.pdf": ["No:INV 0017", "1.234,50 €"],
    "copy of a.pdf": ["No:INV 0017", "1.234,50 €"],
    "b.pdf": ["INV-00170", "1,234.50"],
    "c.pdf": ["INV-9", "5.00"],
    "d.pdf": ["Reminder for INV-9", "5.00"],
}
TEXTS = {
    name: DocumentText((Page(9, 9, tuple(Line.evenly_spaced(line, (0, 0, 9, 1), "given") for line in lines)),))
    for name, lines in LINES.items()
}


def match(*rows, columns=("Number,total",)):
    labels = [Label(None, {"number": number, "total": total}, row=i) for i, (number, total) in enumerate(rows, 1)]
    matched, unmatched = match_labels(labels, TEXTS, columns, FIELDS)
    return [label.document for label in matched], unmatched


def test_rows_find_documents_by_value():
    assert match(("inv-0017", "1234.5"), ("INV-00170", "1234.50")) == (["a.pdf", "b.pdf"], [])


def test_rows_that_match_none_or_several_are_listed():
    matched, unmatched = match(("INV-9", "5"), ("INV-0017", "5"), ("INV-001", "1234.5"), (None, "1234.5"))
    assert matched == []
    assert unmatched == [Unmatched(1, ("c.pdf", "d.pdf")), Unmatched(2, ()), Unmatched(3, ()), Unmatched(4, ())]


def test_two_rows_cannot_share_a_document():
    assert match(("INV-0017", "1234.5"), ("0017", "1234.5")) == ([], [Unmatched(row, ("a.pdf",)) for row in (1, 2)])


def test_unknown_column_is_refused():
    with pytest.raises(TcpnError, match="number, total"):
        match(("1", "1"), columns=["date"])
