"""What trained models still hold of documents that are erased from a DEST."""

from collections.abc import Set
from dataclasses import dataclass

from pydantic import ValidationError

from pipeline.core.errors import TcpnError
from pipeline.files.base import Store
from pipeline.models.file_names import MANIFEST
from pipeline.models.manifest import Manifest
from pipeline.storage.store import open_store
from pipeline.training.registry import Registry
from pipeline.values.parsing import text_key


@dataclass(frozen=True, slots=True)
class Trace:
    location: str
    is_current: bool
    labelled: int
    """How many of the documents it has labels of. The registry keeps their text too."""
    known_values: list[str]
    inherits_from: str | None
    """A version that was trained on some of them, and whose weights this one began with."""


def find_traces(location: str, contents: Set[str], values: Set[str]) -> list[Trace]:
    """In a model or in each version of a registry, oldest first. Those with none are left out."""
    keys, store = set(map(text_key, values)), open_store(location)
    if store.stat(MANIFEST):
        known = _known_values(_manifest(store), keys)
        return [Trace(store.uri, False, 0, known, None)] if known else []
    registry = Registry(location)
    if not (entries := registry.entries()):
        raise TcpnError(f"{location} is neither a model nor a registry that has one.")
    traces, trained, current = [], set(), registry.current()
    for version in (entry.version for entry in entries):
        manifest = _manifest(open_store(registry.location(version)))
        labelled = len({record.sha256 for record in registry.records(version)} & contents)
        parent = manifest.trained_on.started_from if manifest.trained_on.started_from in trained else None
        if labelled or parent:
            trained.add(version)
        if (known := _known_values(manifest, keys)) or version in trained:
            traces.append(Trace(registry.location(version), version == current, labelled, known, parent))
    return traces


def _manifest(model: Store) -> Manifest:
    try:
        return Manifest.model_validate_json(model.read(MANIFEST))
    except ValidationError:
        raise TcpnError(f"{model.locate(MANIFEST)} is damaged or from a later release.") from None


def _known_values(manifest: Manifest, keys: Set[str]) -> list[str]:
    return sorted({value for entry in manifest.fields for value in entry.known_values if text_key(value) in keys})
