"""The bundled model's recipe, at the smallest size."""

from itertools import islice

import pytest
import torch
from safetensors.torch import load, save

from pipeline.storage.models import load_model
from pipeline.storage.store import open_store
from pipeline.training.bundled import recipe
from pipeline.training.bundled.sources import Generated
from pipeline.training.bundled.stream import Stream
from pipeline.training.generated import generated_documents

MODEL = load_model()


def test_a_stream_fills_each_batch_and_repeats_itself():
    stream = Stream(MODEL.manifest, Generated(MODEL.manifest), 4, 2, 0, "cpu")

    first, again = ([batch.inputs["tokens"] for batch in islice(stream.batches_from(0), 2)] for _ in range(2))

    assert [len(tokens) for tokens in first] == [4, 4]
    assert all(map(torch.equal, first, again))


def test_a_fold_never_sees_its_own_documents_and_is_not_trained_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(recipe, "FOLD_TILES", 2)
    documents = [each for each, _ in generated_documents(12, 12)]
    own = [each for each in documents if recipe.fold_of(each) == 1]
    for each in own:
        object.__setattr__(each, "text", None)  # Training on it would fail.
    steps, start = [], MODEL.files["weights.safetensors"]
    run = recipe.Recipe(MODEL.manifest, 16, 16, 0, open_store(str(tmp_path)), lambda *told: steps.append(told), "cpu")

    weights = run.fold(start, 1, [(documents, 100)])

    assert own and weights != start
    assert run.fold(start, 1, [(documents, 100)]) == weights
    assert steps == [("Training, fold-1", 1, 1)]
    with pytest.raises(AttributeError, match="pages"):
        run.fold(start, 2, [(own, 100)])


def test_weights_are_averaged():
    folds = [save({"w": torch.tensor([value, 1.0]).half()}) for value in (1.0, 2.0, 6.0)]

    assert load(recipe.averaged(folds))["w"].tolist() == [3.0, 1.0]
