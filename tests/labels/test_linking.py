import json

import pytest

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Extraction
from pipeline.labels.field_settings import resolve_fields
from pipeline.labels.label import Label
from pipeline.labels.scoring import Counts, Score, score
from pipeline.storage.label_files import read_labels
from tests.support.results import linked

PAIRS = [("Fax:", "N/A"), ("Qty", "2"), ("Qty", "2"), ("Total", "9.50")]
OBJECTS = [{"key": key, "value": value} for key, value in PAIRS]
BLANKS = [{"key": "Phone", "value": None}, {"key": " ", "value": "x"}, {"key": "Mail", "value": "NULL"}]


@pytest.fixture
def read(tmp_path):
    def read(content, rename=()):
        (tmp_path / "labels").write_text(content if isinstance(content, str) else json.dumps(content))
        return read_labels(str(tmp_path / "labels"), dict(rename))

    return read


@pytest.mark.parametrize(
    ("content", "rename"),
    [
        ({"document": "a", "pairs": BLANKS + OBJECTS}, {}),
        ({"document": "a", "fields": {}, "Pairs": [each | {"box": [1, 2]} for each in OBJECTS]}, {}),
        ({"document": "a", "fields": {"pairs": OBJECTS}}, {}),
        (
            {"document": "a", "link": [{"key": k, "to": v} for k, v in PAIRS]},
            {"link": "pairs", "link.to": "pairs.value"},
        ),
        ("document,pairs.key,pairs.value\na,Fax:,N/A\na,Phone,\na,Qty,2\na,Qty,2\na,Total,'9.50\nb,,\n", {}),
        ("document;Q;A\na;Fax:;N/A\n;Qty;2\n;Qty;2\n;Total;9.50\n", {"Q": "pairs.key", "A": "pairs.value"}),
    ],
)
def test_pairs_alone_are_labels_with_no_fields(read, content, rename):
    (label,) = read(content, rename)
    assert (label.document, label.fields, label.groups, label.pairs) == ("a", {}, {}, PAIRS)
    assert resolve_fields([label]) == ([], set())


def test_pairs_beside_fields_are_given_absent_or_unknown(read):
    given = [{"pairs": [{"key": "No", "value": 7}]}, {"pairs": []}, {"pairs": None}, {}]
    labels = read([{"document": str(i), "fields": {"total": "1"}} | more for i, more in enumerate(given)])
    assert [label.pairs for label in labels] == [[("No", "7")], [], [], None]
    assert [field.path for field in resolve_fields(labels)[0]] == ["total"]


@pytest.mark.parametrize(
    "pairs",
    ["x", {"Name": "Ada"}, [["Name", "Ada"]], [{"key": "Name"}], [{"key": "Name", "value": ["Ada"]}], [None]],
)
def test_a_malformed_pair_is_refused_with_its_row(read, pairs):
    with pytest.raises(TcpnError, match=r'Row 2 of .*"key": "Date:"'):
        read('{"document": "a", "pairs": []}\n' + json.dumps({"document": "b", "pairs": pairs}))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("document,pairs.key,pairs.answer\na,Name,Ada\n", "Row 1 .* no column pairs.value"),
        ("document,pairs\na,2\n", "Row 2 .* --rename pairs=NAME"),
        ([{"document": "a", "pairs": OBJECTS}, {"document": "a", "pairs": []}], "disagree about pairs"),
    ],
)
def test_other_refusals(read, content, message):
    with pytest.raises(TcpnError, match=message):
        read(content)


def test_pairs_are_scored_as_multisets():
    found = linked([("total", "9.50"), ("Qty:", "2"), ("Fax:", "12"), ("Page", "1")])
    results = {"a": Extraction({}, pairs=found), "unknown": Extraction({}, pairs=found)}
    labels = [Label("a", {}, pairs=PAIRS), Label("unknown", {}), Label("lost", {}, pairs=PAIRS[:1])]
    report = score(results, labels, [])
    assert report.fields == {"pairs": Score(Counts(1, 4, 5), Counts(2, 4, 5))}
    assert [(miss.field, miss.expected, miss.found and miss.found.text) for miss in report.misses] == [
        ("pairs", "Fax: -> N/A", "Fax: -> 12"),
        ("pairs", None, "Page -> 1"),
        ("pairs", "Qty -> 2", None),
    ]
    assert report.unscored == []


def test_finding_none_is_scored_and_not_linking_is_not():
    labels = [Label("a", {}, pairs=PAIRS)]
    assert score({"a": Extraction({}, pairs=[])}, labels, []).overall.value == Counts(0, 0, 4)
    report = score({"a": Extraction({})}, labels, [])
    assert (report.fields, report.misses, report.unscored) == ({}, [], ["pairs"])
