"""Pairs in retraining's records and in the gate."""

from types import SimpleNamespace

import pytest

from pipeline.core.fields import Field, FieldType
from pipeline.core.text import DocumentText
from pipeline.labels.field_settings import NO_SETTINGS
from pipeline.labels.label import Label
from pipeline.training import gate
from pipeline.training.corpus import Labelled
from pipeline.training.merge_labels import LabelMerger
from pipeline.training.records import dump_records, parse_records
from tests.support.results import add_results, result

PAIRS = [("Date:", "03/04/2024"), ("Fee", "9,50")]
SHOP = Field("shop", FieldType.TEXT)


def test_records_keep_pairs_as_given_until_a_later_file_gives_others(tmp_path):
    add_results(tmp_path, [result(name, {}, pairs=[]) for name in "abc"], [])
    first = LabelMerger(str(tmp_path), [], [])
    first.add_file([Label("a", {}, pairs=PAIRS), Label("b", {}, pairs=PAIRS)], NO_SETTINGS, [], None)
    assert first.fields == {}
    later = LabelMerger(str(tmp_path), parse_records(dump_records(first.records), "labels"), [])
    later.add_file(
        [Label("a", {"shop": "X"}), Label("b", {}, pairs=[]), Label("c", {"shop": "Y"})], NO_SETTINGS, [], None
    )
    later.add_reviews()
    labels = {record.document: record.label for record in parse_records(dump_records(later.records), "labels")}
    assert labels == {
        "a": Label("a", {"shop": "X"}, pairs=PAIRS),
        "b": Label("b", {}, pairs=[]),
        "c": Label("c", {"shop": "Y"}),
    }


def model(pairs, fields=(SHOP,)):
    """Stands for a model and its extractor, and gives every document the same answer."""
    extraction = result("", {field.name: "Acme" for field in fields}, pairs=pairs).extraction
    manifest = SimpleNamespace(links=pairs is not None)
    return SimpleNamespace(version="v", fields=list(fields), manifest=manifest, extract=lambda *_: extraction)


FELL = ["pairs fell by more than noise", "it is worse overall"]
LOST = ["it no longer links keys to values"]


@pytest.mark.parametrize(
    ("current", "candidate", "labelled", "objections"),
    [
        (model(PAIRS), model(None), PAIRS, LOST + FELL),
        (model(PAIRS), model(None), None, LOST),
        (model(PAIRS, []), model(PAIRS[:1], []), PAIRS, FELL),
        (model(PAIRS[:1], []), model(PAIRS, []), PAIRS, []),
        (model(None), model(PAIRS[:1]), PAIRS, []),
        (model(None), model([*PAIRS, ("Page", "1")]), [], FELL[:1]),
        (model(None), model(None), PAIRS, []),
    ],
)
def test_the_gate(monkeypatch, current, candidate, labelled, objections):
    monkeypatch.setattr(gate, "Extractor", lambda model: model)
    document = Labelled("0" * 64, DocumentText(()), Label("", {"shop": "Acme"}, pairs=labelled))
    assert gate.judge(current, candidate, [document] * 8, None).objections == objections
