import json
from pathlib import Path

import pytest

from pipeline.core.errors import TcpnError
from pipeline.models.file_names import ENCODER, MANIFEST
from pipeline.models.folder import BUNDLED, Model
from pipeline.storage.models import load_model, save_model


@pytest.fixture
def folder(tmp_path):
    save_model(load_model(), str(tmp_path))
    return tmp_path


def test_the_bundled_model_is_small_and_holds_nobodys_values():
    manifest = load_model().manifest

    assert sum(file.stat().st_size for file in Path(BUNDLED).iterdir()) <= 30_000_000
    assert manifest.date_order is None
    assert not any(entry.known_values for entry in manifest.fields)


def test_the_version_follows_the_content_but_not_line_endings(folder):
    model = load_model()
    (folder / MANIFEST).write_bytes(model.files[MANIFEST].replace(b"\n", b"\r\n"))

    assert load_model(str(folder)).version == model.version
    assert Model.build(model.manifest, {**model.files, ENCODER: b"other"}).version != model.version


def test_a_damaged_graph_is_named(folder):
    (folder / ENCODER).write_bytes((folder / ENCODER).read_bytes()[:-1])

    with pytest.raises(TcpnError, match=r"encoder\.onnx is damaged"):
        load_model(str(folder))


@pytest.mark.parametrize(
    ("change", "message"), [({"format_version": 99}, "format 99"), ({"fields": [{"name": "a"}]}, "fields.0.type")]
)
def test_a_manifest_that_cannot_be_used_says_why(folder, change, message):
    (folder / MANIFEST).write_text(json.dumps(json.loads((folder / MANIFEST).read_text()) | change))

    with pytest.raises(TcpnError, match=message):
        load_model(str(folder))


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(TcpnError, match="is not a model or a registry"):
        load_model(str(tmp_path))
