"""What the pipeline asks of a place that holds files."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.core.errors import TcpnError


class StoreError(TcpnError):
    """The store did not do what was asked. This is never a document's fault."""


class NotFoundError(StoreError):
    """There is no such file."""


class DeniedError(StoreError):
    """The store works, but will not give access to this file."""


@dataclass(frozen=True, slots=True)
class FileInfo:
    key: str
    """The path under the store's root, with forward slashes."""
    size: int
    version: str
    """Changes when the content may have: an ETag, or size and modification time."""


class Store(ABC):
    """Files under one root. A write appears whole or not at all. A store can be sent to another process."""

    uri: str
    """The root, spelled the same way however it was given."""

    @abstractmethod
    def __init__(self, uri: str) -> None: ...

    def locate(self, key: str) -> str:
        """A file's full path or URI."""
        return f"{self.uri.rstrip('/')}/{key}"

    def child(self, folder: str) -> "Store":
        """The store that is rooted at a folder of this one."""
        return type(self)(self.locate(folder))

    def read(self, key: str) -> bytes:
        return self.read_versioned(key)[0]

    @abstractmethod
    def read_versioned(self, key: str) -> tuple[bytes, str]:
        """The content with its version, which may be newer than a listing's."""

    @abstractmethod
    def list(self, prefix: str = "", skip: tuple[str, ...] = ()) -> Iterator[FileInfo]:
        """Every file whose key starts with `prefix` and with none of `skip`, streamed in a repeatable order."""

    @abstractmethod
    def stat(self, key: str) -> FileInfo | None:
        """None if the key names no file."""

    @abstractmethod
    def write(self, key: str, data: bytes) -> None:
        """Creates or replaces a file."""

    @abstractmethod
    def create(self, key: str, data: bytes) -> bool:
        """Writes only if the key is free, and says whether it was."""

    @abstractmethod
    def swap(self, key: str, expected: bytes, data: bytes) -> bool:
        """Writes only if the file still holds `expected`, and says whether it did."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """Removes a file if it is there."""
