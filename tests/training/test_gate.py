from dataclasses import replace

import pytest

from pipeline.fields.labels import Label
from pipeline.models.folder import Model, load_model
from pipeline.training.gate import FieldChange, judge, objections, unseen
from pipeline.training.synthetic.corpus import generated_documents
from tests.support.shop import labelled


def change(current, candidate, better=0, worse=0):
    return FieldChange(current=current, candidate=candidate, better=better, worse=worse)


@pytest.mark.parametrize(
    ("documents", "overall", "total", "expected"),
    [
        (50, change(0.9, 0.9), change(0.9, 0.88, 1, 2), []),
        (50, change(0.9, 0.89), change(0.9, 0.9), ["it is worse overall"]),
        (50, change(0.9, 0.95), change(0.9, 0.8, 1, 7), ["total fell by more than noise"]),
        (50, change(0, 0), change(0, 0), ["it has no value right"]),
        (4, change(0.5, 1), change(0.5, 1), ["4 held-out documents are too few to judge by"]),
    ],
)
def test_objections(documents, overall, total, expected):
    assert objections(documents, overall, {"total": total}) == expected


def test_a_model_that_confuses_two_fields_is_refused_and_the_report_shows_where():
    good = load_model()
    manifest = good.manifest.model_copy(deep=True)
    total, tax = (next(e for e in manifest.fields if e.field.path == path) for path in ("total", "tax"))
    total.name, tax.name = tax.name, total.name
    documents = [
        replace(each, label=Label("", {name: each.label.fields[name] for name in ("total", "invoice_number")}))
        for each, _ in generated_documents(12, 0)
    ]

    verdict = judge(good, Model.build(manifest, good.files), documents, None)

    assert verdict.objections == ["total fell by more than noise", "it is worse overall"]
    assert verdict.fields["invoice_number"].worse == 0
    assert judge(good, good, documents, None).passed


def test_a_resaved_copy_of_a_training_document_is_not_tested_on():
    documents = [labelled(seed) for seed in range(40)]
    trained = next(each for each in documents if not each.held_out)

    assert unseen([*documents, replace(trained, sha256="0" * 64)]) == [each for each in documents if each.held_out]
