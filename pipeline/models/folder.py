"""A model as a folder: a manifest, ONNX graphs, and weights to train on from. Nothing in it is code."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field
from pipeline.files.base import NotFoundError, Store
from pipeline.models.architectures import ARCHITECTURES
from pipeline.models.file_names import MANIFEST, WEIGHTS
from pipeline.models.manifest import FORMAT_VERSION, Manifest
from pipeline.models.pointer import POINTER, read_pointer, version_folder
from pipeline.models.predictor import Predictor

BUNDLED = str(Path(__file__).with_name("bundled"))


@dataclass(frozen=True)
class Model:
    files: dict[str, bytes]

    @classmethod
    def build(cls, manifest: Manifest, files: dict[str, bytes]) -> "Model":
        sealed = manifest.model_copy(
            update={"files": {name: _digest(data) for name, data in sorted(files.items()) if name != MANIFEST}}
        )
        return cls({**files, MANIFEST: (sealed.model_dump_json(indent=1) + "\n").encode()})

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.model_validate_json(self.files[MANIFEST])

    @cached_property
    def version(self) -> str:
        """A hash of the manifest's content, which holds the hash of every other file."""
        return _digest(json.dumps(json.loads(self.files[MANIFEST]), sort_keys=True).encode())[:16]

    @property
    def fields(self) -> list[Field]:
        return self.manifest.schema_fields

    def predictor(self) -> Predictor:
        return ARCHITECTURES[self.manifest.architecture].predictor(self.manifest, self.files)

    def for_serving(self) -> "Model":
        """Without the weights to train on from, which every actor would otherwise hold."""
        return Model({name: data for name, data in self.files.items() if name != WEIGHTS})


def require_trained(model: Model) -> None:
    if not (model.fields or model.manifest.links):
        raise TcpnError(f"Model {model.version} is only pre-trained: give it to tcpn train as --start-from.")


def read_model(store: Store) -> Model:
    """The model in a store, or the current one of a registry."""
    store, manifest = find_manifest(store)
    checked = _check_manifest(manifest, store.locate(MANIFEST))
    files = {name: store.read(name) for name in ARCHITECTURES[checked.architecture].files}
    for name, data in files.items():
        if _digest(data) != checked.files.get(name):
            raise TcpnError(f"{store.locate(name)} is damaged or belongs to another model: copy the model again.")
    return Model({**files, MANIFEST: manifest})


def find_manifest(store: Store) -> tuple[Store, bytes]:
    """The model's own folder, and its manifest, which changes with any of its files."""
    if current := read_pointer(store):
        store = store.child(version_folder(current.version))
    try:
        return store, store.read(MANIFEST)
    except NotFoundError:
        raise TcpnError(f"{store.uri} is not a model or a registry: it has no {MANIFEST} or {POINTER}.") from None


def write_model(model: Model, store: Store) -> None:
    """Writes the manifest last, so a folder that has one is whole."""
    for name in sorted(model.files, key=lambda name: name == MANIFEST):
        store.write(name, model.files[name])


def _check_manifest(data: bytes, location: str) -> Manifest:
    try:
        version = json.loads(data)["format_version"]
        if version > FORMAT_VERSION:
            raise TcpnError(f"{location} has format {version} and this release reads up to {FORMAT_VERSION}: upgrade.")
        return Manifest.model_validate_json(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise TcpnError(f"{location} is not valid at {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    except (ValueError, KeyError, TypeError):
        raise TcpnError(f"{location} is not a tcpn model's manifest.") from None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
