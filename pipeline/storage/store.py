"""Opens a location, which is a local path or an `s3://` URI."""

import re
from pathlib import Path

from pipeline.core.errors import TcpnError
from pipeline.files.base import Store
from pipeline.files.folder import FolderStore


def open_store(location: str) -> Store:
    """The store rooted at a folder or prefix, which need not exist yet."""
    if not is_s3(location):
        return FolderStore(location)
    from pipeline.files.s3 import S3Store  # boto3 is slow to import.

    return S3Store(location)


def open_parent(location: str) -> tuple[Store, str]:
    """The store that holds a file, and the file's key in it. The key is empty for a whole bucket or disk."""
    if not is_s3(location):
        path = Path(location).expanduser()
        return FolderStore(str(path.parent)), path.name
    parent, _, name = location.rpartition("/")
    return (open_store(location), "") if parent == "s3:/" else (open_store(parent), name)


def read_bytes(location: str) -> bytes:
    """One file's content."""
    store, key = open_parent(location)
    return store.read(key)


def is_s3(location: str) -> bool:
    """Refuses an empty location and an unknown scheme."""
    if not location:
        raise TcpnError("A location is empty: give a path or an s3:// URI.")
    scheme = re.match(r"([A-Za-z][A-Za-z0-9+]*)://", location)
    if scheme and scheme[1] != "s3":
        raise TcpnError(f"{scheme[0]} locations are not supported: give a path or an s3:// URI.")
    return bool(scheme)
