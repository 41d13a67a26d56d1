from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

from pipeline.core.errors import TcpnError
from pipeline.core.text import DocumentText
from pipeline.extraction.extractor import Extractor
from pipeline.labels.label import Label
from pipeline.models.common.lattice import build_lattices
from pipeline.models.common.sessions import open_session
from pipeline.models.file_names import WEIGHTS
from pipeline.models.folder import Model
from pipeline.models.structext.batching import inputs_of, run
from pipeline.models.structext.network import Network
from pipeline.models.structext.pictures import pixels
from pipeline.models.structext.predictor import run_windows
from pipeline.models.structext.pretrained import load_encoders
from pipeline.models.structext.vision import Vision, fold, pool
from pipeline.models.structext.windows import pad
from pipeline.serving.embedded import EmbeddedBackend
from pipeline.storage.models import load_model, save_model
from pipeline.training.finalize import Trial
from pipeline.training.loop import fit
from pipeline.training.pseudo_labels import with_pseudo_labels
from pipeline.training.structext.architecture import StructextArchitecture
from pipeline.training.structext.pretraining import pretraining_config
from pipeline.training.structext.student import StudentArchitecture
from tests.support.encoders import resnet
from tests.support.linking import form, trained
from tests.support.shop import labelled
from tests.support.texts import document

UNSEEN = [form(seed) for seed in range(1000, 1020)]


def scores(model, documents=UNSEEN):
    return {path: found.value.f1 for path, found in Trial(model, documents, None).report(model.manifest).fields.items()}


def tile_of(architecture, text):
    return architecture.tiles(build_lattices(text), text, [0])[0]


def test_fields_and_pairs_are_learnt_from_values_alone(structext, tmp_path):
    save_model(structext, str(tmp_path))
    found = scores(load_model(str(tmp_path)))
    assert found.keys() == {"carrier", "parcel_no", "shipped", "postage", "pairs"}
    assert min(found.values()) > 0.85


def test_it_does_without_a_picture_and_gives_nothing_for_a_blank_page(structext):
    assert scores(structext, [labelled(seed) for seed in range(1000, 1020)])["postage"] > 0.85
    assert Extractor(structext).extract(DocumentText(())).pairs == []


def test_a_value_on_the_last_of_many_pages_is_found(structext):
    last = UNSEEN[0]
    filler = document("Route           123456").pages * 30
    found = Extractor(structext).extract(DocumentText(filler + last.text.pages)).fields["postage"]
    assert (str(found.value), found.page) == (last.label.fields["postage"], 31)


def test_the_graph_agrees_with_torch_whatever_the_padding(structext):
    text = UNSEEN[0].text
    tile, picture = tile_of(StructextArchitecture(structext), text), pixels(text.pages[0], 64)
    (window,) = tile.cover.windows
    (tight,) = run_windows(EmbeddedBackend(structext), [window], picture)
    batch = pad([window, window], 256, 128) | {"picture": np.stack([picture, 0 * picture])}
    padded = open_session(structext.files["encoder.onnx"]).run(["scores"], batch)[0][:, : len(window.sequence)]
    with torch.no_grad():
        expected = run(Network.restore(structext.manifest, structext.files[WEIGHTS]).eval(), tile).scores
    assert padded[0] == pytest.approx(tight["scores"], abs=1e-3)
    assert padded[1] != pytest.approx(tight["scores"], abs=1e-3)
    assert tight["scores"][tile.cover.slots] == pytest.approx(expected.numpy(), abs=0.05)


def test_the_folded_resnet_computes_what_the_published_one_does():
    weights, grey = resnet(), torch.rand(1, 96, 96) * 255

    def layer(x, convolution, norm, stride):
        kernel = weights[f"{convolution}.weight"]
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        return functional.batch_norm(
            x, *(weights[f"{norm}.{n}"] for n in ("running_mean", "running_var", "weight", "bias"))
        )

    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    x = functional.max_pool2d(layer((grey[:, None] / 255 - mean) / spread, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block, stride in (("layer1.0", 1), ("layer2.0", 2)):
        y = layer(layer(x, f"{block}.conv1", f"{block}.bn1", stride).relu(), f"{block}.conv2", f"{block}.bn2", 1)
        x = (y + (layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if stride == 2 else x)).relu()
    inside = np.s_[..., 4:-4, 4:-4]  # The border is padded with black, not with the mean.
    torch.testing.assert_close(Vision(fold(weights)).levels(grey)[1][inside], x[inside], atol=1e-4, rtol=1e-4)


def test_a_segment_pools_what_lies_in_its_box():
    level = torch.zeros(1, 2, 20, 20)
    level[0, 0, :10, 10:], level[0, 1, 10:, :10] = 1, 1
    pooled = pool([level], torch.tensor([[[0.6, 0.1, 0.9, 0.4], [0.1, 0.6, 0.4, 0.9]]]))
    assert (pooled[0] > 0).tolist() == [[True, False], [False, True]]


def test_pre_training_learns_all_four_tasks_and_gives_no_model_to_extract_with(encoders):
    architecture = StructextArchitecture(encoders)
    tiles = [tile_of(architecture, form(seed).text) for seed in range(40)]
    config = replace(pretraining_config(architecture, tiles, 80), rate=1e-3)
    network = config.network()

    def losses():
        random = np.random.default_rng(0)
        found = [network(inputs_of(s.cover.windows[0], s.pooled[0], torch.device("cpu")), random) for s in tiles]
        return {task: sum(each[task].item() for each in found) for task in found[0]}

    before = losses()
    object.__setattr__(config, "network", lambda: network)
    model = Model.build(config.manifest, config.files(fit(config, tiles)))
    assert {task for task, loss in losses().items() if loss < 0.8 * before[task]} == {
        "tokens",
        "segments",
        "length",
        "direction",
    }
    with pytest.raises(TcpnError, match="only pre-trained"):
        Extractor(model)


def test_a_slim_student_learns_from_its_teacher_without_labels(structext):
    unlabelled = [replace(form(seed), label=Label("", {})) for seed in range(100, 160)]
    student = trained(StudentArchitecture(structext, int8=True), unlabelled, 150)
    assert (student.manifest.shape.layers, student.manifest.shape.picture) == (2, 32)
    assert b"MatMulInteger" in student.files["encoder.onnx"]
    assert min(scores(student).values()) > 0.8


def test_a_teacher_labels_only_what_it_is_sure_of(structext):
    extraction = Extractor(structext).extract(UNSEEN[0].text)
    sure = {name: replace(found, confidence=0.99) for name, found in extraction.fields.items()}
    fields = sure | {"carrier": replace(sure["carrier"], confidence=0.6), "parcel_no": None}
    answer = replace(extraction, fields=fields, review_reasons=("missing:parcel_no",))
    unlabelled = replace(UNSEEN[0], sha256=f"{1:08x}", label=Label("", {}), guessed=True)
    label = with_pseudo_labels(unlabelled, answer, structext.fields).label
    assert label.fields == {name: UNSEEN[0].label.fields[name] for name in ("shipped", "postage")}


def test_an_encoder_of_another_kind_is_refused_by_name(encoders, tmp_path):
    with pytest.raises(TcpnError, match=r"no config\.json"):
        load_encoders(replace(encoders, text=str(tmp_path)))
    with pytest.raises(TcpnError, match="must be a ResNet"):
        load_encoders(replace(encoders, image=encoders.text))
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(TcpnError, match="is gpt2"):
        load_encoders(replace(encoders, text=str(tmp_path)))
