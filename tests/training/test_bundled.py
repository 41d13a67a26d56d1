"""The bundled model's recipe, at the smallest size."""

from dataclasses import replace
from itertools import islice

import torch
from safetensors.torch import load, save

from pipeline.storage.models import load_model
from pipeline.storage.store import open_store
from pipeline.training.bundled import recipe
from pipeline.training.bundled.sources import Generated
from pipeline.training.bundled.stream import Stream
from pipeline.training.generated import generated_documents

MODEL = load_model()


def test_a_stream_fills_each_batch():
    stream = Stream(MODEL.manifest, Generated(MODEL.manifest), 4, 2, 0, "cpu")

    assert [len(batch.inputs["tokens"]) for batch in islice(stream.batches_from(0), 3)] == [4, 4, 4]


def test_a_fold_never_sees_its_own_documents_and_is_not_trained_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(recipe, "FOLD_TILES", 3)
    [(document, _)] = generated_documents(1, 0)
    own, other = replace(document, sha256="00000001", text=None), replace(document, sha256="00000002")
    steps, start = [], MODEL.files["weights.safetensors"]
    run = recipe.Recipe(MODEL.manifest, 16, 16, 0, open_store(str(tmp_path)), lambda *told: steps.append(told), "cpu")
    real = [([own] * 99 + [other], 100)]  # Training on one that has no text would fail.

    weights = run.fold(start, 1, real)

    assert weights != start
    assert run.fold(start, 1, real) == weights
    assert steps == [("Training, fold-1", 1, 1)]


def test_weights_are_averaged():
    folds = [save({"w": torch.tensor([value, 1.0]).half()}) for value in (1.0, 2.0, 6.0)]

    assert load(recipe.averaged(folds))["w"].tolist() == [3.0, 1.0]
