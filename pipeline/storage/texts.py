"""Text that is already known: a DEST's text store, or a `text.jsonl`."""

import gzip
import json
import unicodedata
import zlib
from collections.abc import Iterable
from typing import Any, Protocol

from pipeline.core.errors import TcpnError
from pipeline.core.text import DocumentText, Line, Page
from pipeline.core.versions import check_version
from pipeline.files.base import NotFoundError, Store
from pipeline.ocr.settings import FORMER_READERS, READER_VERSIONS, SUCCESSORS
from pipeline.ocr.stored import StoredText
from pipeline.storage.store import open_parent, open_store

GIVEN = "given"
_SUFFIX = ".json.gz"


class Texts(Protocol):
    def find(self, document: str, sha256: str) -> StoredText | None:
        """The text of the document with this name and content, if it is known."""


class TextStore:
    """`DEST/text/`: one small file per content and reader, which any worker can find or add without an index."""

    def __init__(self, dest: Store) -> None:
        self.dest = dest

    def get(self, sha256: str, reader: str) -> StoredText | None:
        """A damaged file counts as missing, since the document can be read again."""
        key = f"{_stem(sha256)}{reader}{_SUFFIX}"
        try:
            data = self.dest.read(key)
            version = json.loads(gzip.decompress(data))["format_version"]
        except (NotFoundError, gzip.BadGzipFile, EOFError, zlib.error, ValueError, KeyError):
            return None
        check_version(version, self.dest.locate(key))
        return StoredText(reader, data)

    def first(self, sha256: str, readers: Iterable[str]) -> StoredText | None:
        """One listing tells which there are, where asking for each would take a request of its own."""
        stored = self._readers(sha256)
        return self._first_whole(sha256, (reader for reader in readers if reader in stored))

    def put(self, sha256: str, text: StoredText) -> None:
        self.dest.write(f"{_stem(sha256)}{text.reader}{_SUFFIX}", text.data)

    def delete(self, sha256: str) -> int:
        """Removes every reader's text of a content, and says how many files that were."""
        keys = [entry.key for entry in self.dest.list(_stem(sha256))]
        for key in keys:
            self.dest.delete(key)
        return len(keys)

    def find(self, document: str, sha256: str) -> StoredText | None:
        """By content alone. Today's readers are preferred, then given text, then any other reader's."""
        stored, known = self._readers(sha256), [*READER_VERSIONS.values(), *FORMER_READERS, GIVEN, *SUCCESSORS]
        others = sorted(stored.difference(known), reverse=True)
        return self._first_whole(sha256, [reader for reader in known if reader in stored] + others)

    def _readers(self, sha256: str) -> set[str]:
        stem = _stem(sha256)
        return {entry.key.removeprefix(stem).removesuffix(_SUFFIX) for entry in self.dest.list(stem)}

    def _first_whole(self, sha256: str, readers: Iterable[str]) -> StoredText | None:
        return next(filter(None, (self.get(sha256, reader) for reader in readers)), None)


class GivenTexts:
    """A `text.jsonl`, by document name. Each row is a page; further rows of one document are its further pages."""

    def __init__(self, data: bytes, location: str) -> None:
        pages: dict[str, list[Page]] = {}
        for number, row in enumerate(data.splitlines(), 1):
            if not row.strip():
                continue
            try:
                content = json.loads(row)
                pages.setdefault(normal_name(content["document"]), []).append(_given_page(content))
            except (ValueError, TypeError, KeyError) as error:
                raise TcpnError(
                    f"Line {number} of {location} is not JSON with a document, a width, a height, "
                    "and lines that each have a text and a box of four numbers."
                ) from error
        if not pages:
            raise TcpnError(f"{location} holds no text.")
        try:
            self._texts = {name: StoredText.encode(DocumentText(tuple(p)), GIVEN) for name, p in pages.items()}
        except (ValueError, OverflowError) as error:
            raise TcpnError(f"{location} holds a box that is not made of finite numbers.") from error

    def find(self, document: str, sha256: str) -> StoredText | None:
        return self._texts.get(normal_name(document))


def open_texts(location: str) -> Texts:
    """What `--text` names: a `text.jsonl`, or an earlier DEST."""
    parent, name = open_parent(location)
    if name and parent.stat(name):
        return GivenTexts(parent.read(name), location)
    dest = open_store(location)
    if not any(entry.key.endswith(_SUFFIX) for entry in dest.list("text/")):
        raise TcpnError(f"{location} is neither a text.jsonl nor the output of an earlier run with stored text.")
    return TextStore(dest)


def normal_name(document: str) -> str:
    """The form in which names are compared: macOS stores an accent apart from its letter, and others do not."""
    return unicodedata.normalize("NFC", document)


def _stem(sha256: str) -> str:
    return f"text/{sha256[:3]}/{sha256}."


def _given_page(row: dict[str, Any]) -> Page:
    width, height = float(row["width"]), float(row["height"])
    if not (0 < width < float("inf") and 0 < height < float("inf")):
        raise ValueError("a page has a size")
    # Coordinates are stored in hundredths, which is too coarse for a page measured in inches or from 0 to 1.
    scale = 1000 / max(width, height) if max(width, height) < 100 else 1.0
    lines = []
    for line in row["lines"]:
        x0, y0, x1, y1 = (float(number) * scale for number in line["box"])
        if text := str.strip(line["text"]):
            lines.append(Line.evenly_spaced(text, (min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)), GIVEN))
    return Page(width * scale, height * scale, tuple(lines))
