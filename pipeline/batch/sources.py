"""What a SOURCE names: one file, or everything under a folder or prefix."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from pipeline.core.errors import EmptySourceError, TcpnError
from pipeline.documents.formats import classify
from pipeline.documents.skips import by_name
from pipeline.files.base import FileInfo, Store
from pipeline.files.folder import FolderStore
from pipeline.storage.store import open_parent, open_store

_NAMED = 10
_OF_A_DEST = re.compile(
    r"(?:^|/)(?:_state/(?:index|lease|parcels/|review/|snapshot/)|parties/\d{8}T\d{12}\.json$"
    r"|erasures/\d{8}T\d{12}-|exports/[^/]+/sent$"
    r"|(?:documents|revisions|failures|skipped)/\d{6}/\d{9}.*\.parquet$"
    r"|(?:text|labels)/[0-9a-f]{3}/[0-9a-f]{64}\..*\.json(?:l|\.gz)$)"
)


class Source:
    def __init__(self, location: str, dest: Store | None = None, may_be_empty: bool = False) -> None:
        """The files of any DEST inside are left out, and `dest` is not even listed."""
        parent, name = open_parent(location)
        self.location = location
        self.file = parent.stat(name) if name else None
        self.store = parent if self.file else open_store(location)
        self.others = 0
        """How many of the files listed so far are not documents."""
        self.is_empty, self._may_be_empty = False, may_be_empty
        self._skip: tuple[str, ...] = ()
        if isinstance(self.store, FolderStore) and not Path(self.store.uri).exists():
            raise TcpnError(f"{location} does not exist.")
        if dest and not self.file:
            if dest.uri == self.store.uri:
                raise TcpnError(f"Results cannot go among the documents: try --out {dest.locate('results')}.")
            if dest.uri.startswith(self.store.locate("")):
                self._skip = (dest.uri.removeprefix(self.store.locate("")) + "/",)

    def documents(self, on_skip: Callable[[FileInfo, str, str], None] = lambda *_: None) -> Iterator[FileInfo]:
        """A file that is named outright is tried whatever its name ends in. `on_skip` gets a reason and a message."""
        if self.file:
            yield self.file
            return
        found, first = False, list[str]()
        self.others = 0
        for entry in self.store.list(skip=self._skip):
            if _OF_A_DEST.search(entry.key):
                continue
            if (kind := classify(entry.key)) == "document":
                found = True
                yield entry
                continue
            on_skip(entry, *by_name(kind, entry.key))
            self.others += kind == "other"
            if kind == "other" and len(first) < _NAMED:
                first.append(printable(entry.key))
        self.is_empty = not found
        if not (found or self._may_be_empty):
            names = ", ".join(first) + (" and more" if self.others > len(first) else "")
            others = f", only {self.others:,} file(s) of other kinds: {names}" if self.others else ""
            raise EmptySourceError(f"{self.location} holds no PDFs, images, e-invoices, mail or zip archives{others}.")


def printable(name: str) -> str:
    """A file's name as valid Unicode: bytes that are not UTF-8 are spelled as `\\xe9`."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
