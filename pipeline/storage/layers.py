"""The tables of the current view as the snapshot keeps them: in layers, each of which replaces some contents' rows.

The first layer has the rows of all contents. An update adds one with the rows of those that it has worked out again,
and with new versions of the small tables that belong to no content. A layer is never changed.
"""

import secrets
import zipfile
import zlib
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from pipeline.files.base import StoreError
from pipeline.storage.local_files import LocalFiles, upload
from pipeline.storage.snapshot import LAYERS, Snapshot
from pipeline.storage.view_sql import read_parquet

SCOPE = "scope"
"""The table of the contents that a layer replaces. A `content` is a hash of a `sha256`."""

_INDEX = f"{LAYERS}s.json"
_BUNDLE = "bundle"
_BUNDLED_BYTES = 1_000_000
"""A layer's smaller tables are stored as one file."""
_FEW_ROWS, _GROWTH = 512, 4
_FILES_AT_ONCE = 16


class State(BaseModel):
    """What tables were made from."""

    recipe: str
    """Tables of one recipe can be updated to any other state."""
    packs: dict[str, int]
    """The number of each pack of results."""
    decisions: str
    parties: str


class Layer(BaseModel):
    state: State
    serial: int
    """Each row has that of the update that made it."""
    rows: int
    columns: list[str]
    """Those of `_merged`."""
    can_be_updated: bool
    key: str = ""
    """How the keys of its files begin, once it is stored."""
    versions: dict[str, str] = {}


class _Index(BaseModel):
    layers: list[Layer]


@dataclass(frozen=True, slots=True)
class Held:
    layer: Layer
    paths: dict[str, Path]
    """By table."""


@dataclass(frozen=True, slots=True)
class Layers:
    held: tuple[Held, ...] = ()
    """Oldest first."""

    @property
    def top(self) -> Layer:
        return self.held[-1].layer

    def paths(self, table: str) -> list[Path]:
        return [each.paths[table] for each in self.held]

    def rows(self, table: str) -> str:
        """Those that no later layer replaces, each with its `content` and `serial`."""
        if len(self.held) == 1:
            return read_parquet(self.paths(table))
        return f"""FROM ({read_parquet(self.paths(table))}) AS own ANTI JOIN ({read_parquet(self.paths(SCOPE)[1:])})
            AS later ON later.content = own.content AND later.serial > own.serial"""

    def table(self, table: str) -> str:
        return f"SELECT * EXCLUDE (content, serial) FROM ({self.rows(table)})"

    def updated(self, table: str) -> str:
        """The rows that the last update made."""
        return f"SELECT * EXCLUDE (content, serial) {self.whole(table)} WHERE serial = {self.top.serial}"

    def whole(self, table: str) -> str:
        """A table that belongs to no content."""
        return read_parquet(self.paths(table)[-1:])

    def split(self, rows: int) -> tuple["Layers", "Layers"]:
        """Those that stay under a new layer of this size, and those that it takes in, which are not much larger."""
        staying = len(self.held)
        while staying and (size := self.held[staying - 1].layer.rows) <= max(_FEW_ROWS, _GROWTH * rows):
            staying, rows = staying - 1, rows + size
        return Layers(self.held[:staying]), Layers(self.held[staying:])


def load_layers(snapshot: Snapshot, state: State, wanted: Collection[str] | None) -> Layers:
    """The stored layers, up to any that is damaged. They have all tables, or those `wanted` if they are up to date."""
    stored: list[Layer] = []
    with suppress(StoreError, ValueError):
        stored = _Index.model_validate_json(snapshot.local.dest.read(_INDEX)).layers
    held: list[Held] = []
    if stored and stored[-1].state != state:
        wanted = None
    for layer in stored:
        if layer.state.recipe != state.recipe or not (layer.can_be_updated or layer.state == state):
            break
        try:
            held.append(Held(layer, _fetch(layer, wanted, snapshot.local)))
        except (StoreError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError):
            return Layers(tuple(held)) if wanted is None else load_layers(snapshot, state, None)
    return Layers(tuple(held))


def save_layers(snapshot: Snapshot, layers: Layers) -> None:
    """Stores the top one, and deletes those that it has taken in."""
    dest, top = snapshot.local.dest, layers.held[-1]

    def write() -> None:
        key, files = f"{LAYERS}-{secrets.token_hex(12)}-", _bundled(top.paths, snapshot.local.new_path())
        for name, path in files.items():
            upload(path, dest, key + name)
        files[_BUNDLE].unlink()
        listed = snapshot.files()
        top.layer.key = key
        top.layer.versions = {name: file.version if (file := listed.get(key + name)) else "lost" for name in files}
        dest.write(_INDEX, _Index(layers=[each.layer for each in layers.held]).model_dump_json().encode())
        used = (_INDEX, *(each.layer.key for each in layers.held))
        snapshot.discard(lambda old: old.startswith(LAYERS) and not old.startswith(used))

    snapshot.write(write)


def _bundled(paths: dict[str, Path], bundle: Path) -> dict[str, Path]:
    large = {name: path for name, path in paths.items() if path.stat().st_size > _BUNDLED_BYTES}
    with zipfile.ZipFile(bundle, "w") as archive:
        for name in sorted(paths.keys() - large):
            archive.write(paths[name], name)
    return large | {_BUNDLE: bundle}


def _fetch(layer: Layer, wanted: Collection[str] | None, local: LocalFiles) -> dict[str, Path]:
    def among(names: Iterable[str]) -> list[str]:
        return [name for name in names if wanted is None or name in (_BUNDLE, SCOPE, *wanted)]

    with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
        names = among(layer.versions)
        fetched = threads.map(lambda name: local.fetch(layer.key + name, layer.versions[name]), names)
        paths = dict(zip(names, fetched, strict=True))
    with zipfile.ZipFile(paths.pop(_BUNDLE)) as archive:
        for name in among(archive.namelist()):
            paths[name] = local.new_path()
            paths[name].write_bytes(archive.read(name))
    return paths
