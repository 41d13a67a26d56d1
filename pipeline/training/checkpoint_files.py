"""A store as the file system in which Ray Train keeps a run's checkpoints and its JSON list of them.

Arrow's own file systems would not do. Ray rewrites the list in place, so a kill could leave half of one, from which no
run starts. It also deletes whatever folder the list names, even through `..`. Here every write is whole, and a path
becomes one file name that begins with `checkpoint-`. S3 is reached with the same settings as everywhere else.
"""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import pyarrow as pa
from pyarrow import fs

from pipeline.files.base import Store

PREFIX = "checkpoint-"


def delete_checkpoints(store: Store) -> None:
    """With those of runs that were killed and then given other data."""
    keys = [key for key in _keys(store, PREFIX) if re.match(PREFIX + r"[0-9a-f]{16}\.", key)]
    # The lists go first, so that none is left that names a missing checkpoint.
    for key in sorted(keys, key=lambda key: not key.endswith(".json")):
        store.delete(key)


@dataclass
class CheckpointFiles(fs.FileSystemHandler):  # type: ignore[misc]
    store: Store
    call: Callable[..., Any]
    """Calls a function with arguments on a machine that reaches the store."""

    def get_type_name(self) -> str:
        return "tcpn"

    def normalize_path(self, path: str) -> str:
        return path

    def get_file_info(self, paths: list[str]) -> list[fs.FileInfo]:
        return [fs.FileInfo(path, self._type(_key(path))) for path in paths]

    def open_input_stream(self, path: str) -> pa.NativeFile:
        return pa.BufferReader(self.call(self.store.read, _key(path)))

    def open_output_stream(self, path: str, metadata: object) -> pa.NativeFile:
        return pa.PythonFile(_WrittenOnClose(partial(self.call, self.store.write, _key(path))), "w")

    def create_dir(self, path: str, recursive: bool) -> None:
        """A folder is only the start of its files' names."""

    def delete_dir(self, path: str) -> None:
        for key in self.call(_keys, self.store, f"{_key(path)}."):
            self.call(self.store.delete, key)

    def _type(self, key: str) -> fs.FileType:
        keys = self.call(_keys, self.store, key)
        if key in keys:
            return fs.FileType.File
        return fs.FileType.Directory if any(each.startswith(f"{key}.") for each in keys) else fs.FileType.NotFound

    def _unsupported(self, *arguments: object, **options: object) -> NoReturn:
        raise NotImplementedError("Saving and restoring a checkpoint do not need this.")

    get_file_info_selector = open_input_file = open_append_stream = move = copy_file = _unsupported
    delete_file = delete_dir_contents = delete_root_dir_contents = _unsupported


class _WrittenOnClose(io.BytesIO):
    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._write = write

    def close(self) -> None:
        if not self.closed:
            data = self.getvalue()
            super().close()
            self._write(data)

    def __del__(self) -> None:
        """A file that was given up before its end is not written."""


def _key(path: str) -> str:
    return PREFIX + path.replace("/", ".")


def _keys(store: Store, prefix: str) -> list[str]:
    return [file.key for file in store.list(prefix)]
