import pytest
import torch
from safetensors.torch import load

from pipeline.core.fields import DateOrder, Mode
from pipeline.extraction.confidence import Evidence, confidence
from pipeline.labels.targets import LabelReader
from pipeline.models.common.lattice import build_lattices
from pipeline.storage.store import open_store
from pipeline.training import loop
from pipeline.training.calibration import Outcome, calibrate
from pipeline.training.checkpoints import Checkpoints
from pipeline.training.examples import Lessons, erase
from pipeline.training.finalize import Trial, finish
from pipeline.training.initial_manifest import draft_manifest
from pipeline.training.plan import Plan
from pipeline.training.start import initial_weights
from tests.support.shop import FIELDS, labelled
from tests.support.texts import document

DOCUMENTS = [labelled(seed) for seed in range(80)]


@pytest.fixture(scope="module")
def lessons():
    lessons = Lessons(draft_manifest(FIELDS, DOCUMENTS, None))
    for each in DOCUMENTS:
        lessons.add(each, LabelReader([], FIELDS))
    return lessons


def plan_of(steps):
    manifest = draft_manifest(FIELDS, DOCUMENTS, None)
    return Plan(manifest, initial_weights(manifest, None, []), steps)


def test_one_training_from_nothing_gives_both_modes(lessons):
    plan = plan_of(120)

    model = finish(plan, loop.fit(plan, lessons.examples), [])

    unseen = [labelled(seed) for seed in range(1000, 1020)]
    trial = Trial(model, unseen, None)
    assert trial.report(model.manifest).overall.value.f1 > 0.9
    model.manifest.fields[0].mode = Mode.COPY
    assert trial.report(model.manifest).fields["carrier"].value.f1 > 0.9


def test_a_resumed_run_ends_where_an_unbroken_one_does(lessons, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    checkpoints, steps = Checkpoints(open_store(str(tmp_path)), "run"), []

    def interrupt(step, loss):
        if step == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        loop.fit(plan_of(5), lessons.examples, checkpoints, interrupt)
    resumed = loop.fit(plan_of(5), lessons.examples, checkpoints, lambda step, loss: steps.append(step))

    assert steps == [4, 5]
    torch.testing.assert_close(load(resumed), load(loop.fit(plan_of(5), lessons.examples)), atol=2e-3, rtol=0)


def test_held_out_documents_teach_nothing():
    lessons = Lessons(draft_manifest(FIELDS, DOCUMENTS, None))

    for each in (each for each in DOCUMENTS if each.held_out):
        lessons.add(each, LabelReader([], FIELDS))

    assert lessons.found["postage"] > 0
    assert lessons.examples == []


def test_the_date_order_is_learnt_from_iso_labels(lessons):
    assert lessons.date_order() is DateOrder.DMY


def test_erasing_leaves_the_caption():
    erased = erase(document("Total 9.00\nCash      9.50"), [(0, (60, 0, 100, 20))])

    assert build_lattices(erased)[0].text == "Total Cash 9.50 "


def test_calibration_follows_how_often_values_were_right():
    manifest = draft_manifest(FIELDS, DOCUMENTS, None)
    clear, blurred = Evidence(5, 0, 0, 0), Evidence(5, 0.8, 0, 0)

    calibrate(manifest, [Outcome(0, e, i < right) for e, right in ((clear, 380), (blurred, 200)) for i in range(400)])

    chances = [confidence(each, manifest.calibration, manifest.fields[0].confidence_bias) for each in (clear, blurred)]
    assert chances == pytest.approx([0.95, 0.5], abs=0.03)
