"""Files of a DEST in a private folder, where DuckDB can read them.

So DuckDB needs no extension for S3, takes no character of a path for a pattern, and sees the same bytes from the first
statement to the last, though a file may be replaced or deleted meanwhile.
"""

import mmap
import os
import secrets
from pathlib import Path
from typing import cast

from pipeline.files.base import NotFoundError, Store
from pipeline.files.folder import FolderStore

_MOST_HELD = 150
"""Files that are held open. macOS allows a process 256."""


class ChangedError(NotFoundError):
    """The file is not the one that was listed."""


class LocalFiles:
    def __init__(self, dest: Store, root: Path) -> None:
        self.dest, self.root = dest, root
        self._held: list[int] = []

    def close(self) -> None:
        while self._held:
            os.close(self._held.pop())

    def new_path(self) -> Path:
        return self.root / secrets.token_hex(8)

    def fetch(self, key: str, version: str) -> Path:
        """A file in a folder is held open, and any other is downloaded."""
        path = self.new_path()
        if self._hold(key, path):
            found = (file := self.dest.stat(key)) and file.version
        else:
            data, found = self.dest.read_versioned(key)
            path.write_bytes(data)
        if found != version:
            raise ChangedError(f"{self.dest.locate(key)} keeps changing.")
        return path

    def _hold(self, key: str, link: Path) -> bool:
        if not isinstance(self.dest, FolderStore) or len(self._held) >= _MOST_HELD:
            return False
        try:
            self._held.append(descriptor := os.open(self.dest.locate(key), os.O_RDONLY))
            if is_held := (name := Path(f"/dev/fd/{descriptor}")).exists():
                link.symlink_to(name)
        except OSError:  # Reading it in the usual way names the cause.
            return False
        return is_held


def upload(path: Path, store: Store, key: str) -> None:
    """The store makes the file appear whole. It is mapped, and so never held in memory."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        store.write(key, cast(bytes, content))
