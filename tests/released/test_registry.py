"""The models and the registry that release 0.1.0 stored open whole.

That release wrote `registry/`: its bundled model, and a later version with the labels that reviewers gave in `dest/`.
The graphs and weights of both are the same, and are kept once in `model/`. The manifests hold their hashes.
"""

import json
import shutil
from pathlib import Path

import pytest

from pipeline.extraction.extractor import Extractor
from pipeline.models.file_names import WEIGHTS
from pipeline.models.folder import Model
from pipeline.models.manifest import FORMAT_VERSION
from pipeline.storage.models import load_model
from pipeline.training.records import dump_records
from pipeline.training.registry import Registry
from pipeline.training.tcpn.config import TcpnConfig
from pipeline.training.tcpn.initial_weights import initial_weights

FIRST, SECOND = "1657f770f02c9b31", "88510a8f02caa3e0"


@pytest.fixture
def folder(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("registry"), tmp_path / "registry")
    for version in (FIRST, SECOND):
        for name in ("encoder.onnx", "decoder.onnx", "weights.safetensors"):
            shutil.copy(Path(__file__).with_name("model") / name, folder / "versions" / version)
    return folder


def holds(read, written):
    """A later release may add members, but may not lose or change one."""
    if isinstance(written, dict):
        return all(key in read and holds(read[key], value) for key, value in written.items())
    if isinstance(written, list):
        return len(read) == len(written) and all(map(holds, read, written))
    return read == written


@pytest.mark.parametrize("version", [FIRST, SECOND])
def test_a_version_keeps_its_name_and_all_that_its_files_say(folder, version):
    files, registry = folder / "versions" / version, Registry(str(folder))
    model, entry = load_model(str(files)), {each.version: each for each in registry.entries()}[version]
    assert model.version == version
    assert holds(model.manifest.model_dump(mode="json"), json.loads((files / "manifest.json").read_bytes()))
    assert holds(entry.model_dump(mode="json"), json.loads((files / "entry.json").read_bytes()))
    read, written = dump_records(registry.records(version)), (files / "labels.jsonl").read_bytes()
    assert holds(*(list(map(json.loads, each.splitlines())) for each in (read, written)))


def test_its_current_model_reads_its_documents_as_the_release_did(folder):
    registry, extractor = Registry(str(folder)), Extractor(load_model(str(folder)))
    documents = registry.documents(registry.records(registry.current()))
    found = [extractor.extract(each.text).fields for each in documents]
    assert [(str(each["date"].value), str(each["total"].value)) for each in found] == [
        ("2024-08-13", "1561.00"),
        ("2024-05-30", "54.25"),
    ]


def test_training_starts_from_all_that_its_model_knew(folder):
    registry, old = Registry(str(folder)), load_model(str(folder))
    manifest = old.manifest.model_copy(update={"format_version": FORMAT_VERSION})
    weights = initial_weights(manifest, old, [])
    new = Model.build(manifest, TcpnConfig(manifest, weights, 0).files(weights))
    text = registry.documents(registry.records(registry.current()))[0].text
    before, after = (Extractor(model).propose(text).candidates["total"][0] for model in (old, new))
    assert new.files[WEIGHTS] != old.files[WEIGHTS]
    assert (after.text, after.score) == (before.text, pytest.approx(before.score, abs=1e-2))


def test_it_can_be_rolled_back(folder):
    assert Registry(str(folder)).roll_back() == FIRST == load_model(str(folder)).version
