from dataclasses import replace

import pytest

from pipeline.labels.label import Label
from pipeline.models.folder import Model
from pipeline.storage.models import load_model
from pipeline.training.gate import FieldChange, Verdict, judge, objections, sign_test, unseen, with_generated
from pipeline.training.generated import generated_documents
from tests.support.shop import labelled

PLUNGED = "it scores 40 points lower, though on too few documents to be certain"


def verdict_of(documents, overall, objections=(), **fields):
    return Verdict(
        current="a", candidate="b", documents=documents, overall=overall, fields=fields, objections=objections
    )


def change(current, candidate, better=0, worse=0):
    return FieldChange(current=current, candidate=candidate, better=better, worse=worse)


@pytest.mark.parametrize(
    ("documents", "overall", "total", "expected"),
    [
        (50, change(0.9, 0.9), change(0.9, 0.88, 1, 2), []),
        (13, change(0.9, 0.87, 2, 4), change(0.9, 0.75, 0, 3), []),
        (50, change(0.9, 0.89, 1, 9), change(0.9, 0.9), ["it is worse overall"]),
        (6, change(0.9, 0.5, 0, 4), change(0.9, 0.5, 0, 4), [PLUNGED]),
        (50, change(0.9, 0.95), change(0.9, 0.8, 1, 7), ["total fell by more than noise"]),
        (50, change(0, 0), change(0, 0), ["it has no value right"]),
        (4, change(1, 0, 0, 4), change(1, 0, 0, 4), []),
    ],
)
def test_objections(documents, overall, total, expected):
    assert objections(documents, overall, {"total": total}) == expected


def test_the_sign_test_is_the_binomial_tail():
    assert [sign_test(*split) for split in [(0, 0), (5, 0), (7, 1), (0, 3)]] == [1, 1 / 32, 9 / 256, 1]
    assert sign_test(5000, 5000) == pytest.approx(0.504, abs=0.001)


@pytest.mark.parametrize(
    ("documents", "overall", "objected", "said"),
    [
        (1, change(1, 1), [], "With 1 held-out document, there are too few to tell"),
        (13, change(0.9, 0.87, 2, 4), [], "too few to tell"),
        (13, change(0.5, 0.9, 9, 0), [], "is better than a on 13"),
        (80, change(0.9, 0.89, 5, 7), [], "no more than noise"),
        (80, change(0.9, 0.7, 1, 20), ["it is worse overall"], "is worse than a"),
    ],
)
def test_the_summary_claims_no_more_than_the_documents_show(documents, overall, objected, said):
    assert said in verdict_of(documents, overall, objected, total=overall).summary


def test_forgetting_on_generated_documents_counts_if_it_is_large():
    own, slight = verdict_of(1, change(1, 1)), change(0.95, 0.94, 2, 12)

    assert with_generated(own, verdict_of(60, slight, total=slight)).passed
    wrecked = with_generated(own, verdict_of(60, slight, vendor_name=change(0.9, 0.5, 0, 24)))
    assert wrecked.objections == ["vendor_name fell on generated documents"]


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
