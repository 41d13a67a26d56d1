import pytest
import torch
from safetensors.torch import load

from pipeline.core.fields import DateOrder, Mode
from pipeline.extraction.confidence import Evidence, confidence
from pipeline.labels.targets import LabelReader
from pipeline.models.common.lattice import build_lattices
from pipeline.training import loop
from pipeline.training.calibration import Outcome, calibrate
from pipeline.training.examples import ExampleBuilder, erase
from pipeline.training.finalize import Trial, finalize
from pipeline.training.initial_manifest import initial_manifest
from pipeline.training.tcpn.architecture import TcpnArchitecture
from pipeline.training.tcpn.config import TcpnConfig
from pipeline.training.tcpn.initial_weights import initial_weights
from tests.support.shop import FIELDS, labelled
from tests.support.texts import document

DOCUMENTS = [labelled(seed) for seed in range(80)]


@pytest.fixture(scope="module")
def builder():
    builder = ExampleBuilder(initial_manifest(FIELDS, DOCUMENTS, None), TcpnArchitecture())
    for each in DOCUMENTS:
        builder.add(each, LabelReader([], FIELDS))
    return builder


def config_of(steps):
    manifest = initial_manifest(FIELDS, DOCUMENTS, None)
    return TcpnConfig(manifest, initial_weights(manifest, None, []), steps)


def test_one_training_from_nothing_gives_both_modes(builder):
    config = config_of(120)

    model = finalize(config, loop.fit(config, builder.examples), [])

    unseen = [labelled(seed) for seed in range(1000, 1020)]
    trial = Trial(model, unseen, None)
    assert trial.report(model.manifest).overall.value.f1 > 0.9
    model.manifest.fields[0].mode = Mode.COPY
    assert trial.report(model.manifest).fields["carrier"].value.f1 > 0.9


class InMemory:
    seconds, step, state = 0, 0, ()

    def save(self, state, step):
        self.state, self.step = [tensor.detach().clone() for tensor in state], step

    def restore(self, state):
        for tensor, saved in zip(state, self.state, strict=False):
            tensor.data.copy_(saved)
        return self.step


def test_a_resumed_run_ends_where_an_unbroken_one_does(builder):
    checkpoints, steps = InMemory(), []

    def interrupt(step, loss):
        if step == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        loop.fit(config_of(5), builder.examples, checkpoints, interrupt)
    resumed = loop.fit(config_of(5), builder.examples, checkpoints, lambda step, loss: steps.append(step))

    assert steps == [4, 5]
    torch.testing.assert_close(load(resumed), load(loop.fit(config_of(5), builder.examples)), atol=2e-3, rtol=0)


def test_held_out_documents_teach_nothing():
    builder = ExampleBuilder(initial_manifest(FIELDS, DOCUMENTS, None), TcpnArchitecture())

    for each in (each for each in DOCUMENTS if each.held_out):
        builder.add(each, LabelReader([], FIELDS))

    assert builder.found["postage"] > 0
    assert builder.examples == []


def test_the_date_order_is_learnt_from_iso_labels(builder):
    assert builder.date_order() is DateOrder.DMY


def test_erasing_leaves_the_caption():
    erased = erase(document("Total 9.00\nCash      9.50"), [(0, (60, 0, 100, 20))])

    assert build_lattices(erased)[0].text == "Total Cash 9.50 "


def test_calibration_follows_how_often_values_were_right():
    manifest = initial_manifest(FIELDS, DOCUMENTS, None)
    clear, blurred = Evidence(5, 0, 0, 0), Evidence(5, 0.8, 0, 0)

    calibrate(manifest, [Outcome(0, e, i < right) for e, right in ((clear, 380), (blurred, 200)) for i in range(400)])

    chances = [confidence(each, manifest.calibration, manifest.fields[0].confidence_bias) for each in (clear, blurred)]
    assert chances == pytest.approx([0.95, 0.5], abs=0.03)
