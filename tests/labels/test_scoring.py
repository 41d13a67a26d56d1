from datetime import date
from decimal import Decimal

import pytest

from pipeline.core.fields import Extraction, Field, FieldType, FieldValue
from pipeline.labels.label import Label
from pipeline.labels.scoring import Counts, Score, score

FIELDS = [
    Field("shop", FieldType.TEXT),
    Field("date", FieldType.DATE),
    Field("total", FieldType.AMOUNT),
    Field("name", FieldType.TEXT, group="items"),
    Field("price", FieldType.AMOUNT, group="items"),
]


def read(text, value):
    return FieldValue(text, value, "read", 0.9, 1, None)


@pytest.mark.parametrize(
    ("name", "found", "label", "exact", "value"),
    [
        ("shop", read("Acme  Ltd", "Acme Ltd"), "ACME LTD", (1, 1, 1), (1, 1, 1)),
        ("shop", read("Acme, Ltd.", "Acme, Ltd."), "ACME LTD", (0, 1, 1), (1, 1, 1)),
        ("date", read("25/12/18", date(2018, 12, 25)), "2018-12-25", (0, 1, 1), (1, 1, 1)),
        ("date", read("7/10/14", None), "7/10/14", (1, 1, 1), (0, 1, 1)),
        ("total", read("9.00-", Decimal("-9.000000")), "9.00", (0, 1, 1), (0, 1, 1)),
        ("total", read("0,00", Decimal("0.000000")), "0", (0, 1, 1), (1, 1, 1)),
        ("total", read("9.00", Decimal(9)), None, (0, 1, 0), (0, 1, 0)),
        ("total", None, "9.00", (0, 0, 1), (0, 0, 1)),
        ("total", None, None, (0, 0, 0), (0, 0, 0)),
    ],
)
def test_one_prediction(name, found, label, exact, value):
    report = score({"a": Extraction({name: found})}, [Label("a", {name: label})], FIELDS)
    assert report.fields == {name: Score(Counts(*exact), Counts(*value))}
    assert len(report.misses) == (max(value) > value[0])


def test_unknown_fields_are_not_scored_and_missing_documents_are():
    results = {"e\u0301": Extraction({"total": read("9", Decimal(9)), "shop": read("x", "x")})}
    labels = [Label("é", {"total": "9", "iban": "1"}), Label("gone", {"total": "5"}, row=2)]
    report = score(results, labels, FIELDS)
    counts = report.overall.value
    assert (counts.precision, counts.recall, counts.f1) == (1, 0.5, 2 / 3)
    assert (report.missing, report.unscored) == (labels[1:], ["iban"])


def test_a_missed_line_item_does_not_spoil_the_rest():
    items = [{"name": read(name, name), "price": read(str(n), Decimal(n))} for name, n in [("jam", 2), ("egg", 8)]]
    rows = [{"name": "tea", "price": "1"}, {"name": "jam", "price": "2"}, {"name": "egg", "price": "3"}]
    results = {"a": Extraction({}, {"items": items})}
    report = score(results, [Label("a", {}, {"items": rows})], FIELDS)
    assert report.rows["items"].value == Counts(1, 2, 3)
    assert [report.fields[path].value for path in ("items.name", "items.price")] == [Counts(2, 2, 3), Counts(1, 2, 3)]
    assert score(results, [Label("a", {}, {"items": []})], FIELDS).rows["items"].value == Counts(0, 2, 0)
    assert score(results, [Label("a", {"total": None})], FIELDS).rows == {}
