"""From a listed file to its text. A document's own fault is an outcome; an outage is raised."""

import hashlib
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pipeline.batch.isolated import IsolatedReader
from pipeline.batch.sources import printable
from pipeline.documents.limits import MAX_BYTES, refuse_above
from pipeline.errors import DocumentError
from pipeline.ocr.reader import READER_VERSION
from pipeline.storage.index import ACCESS_DENIED
from pipeline.storage.results import Failure
from pipeline.storage.store import DeniedError, Entry, NotFoundError, Store
from pipeline.storage.texts import StoredText, Texts, TextStore


@dataclass(frozen=True, slots=True)
class Read:
    entry: Entry
    """With the version that was downloaded."""
    sha256: str
    text: StoredText


@dataclass(frozen=True, slots=True)
class Gone:
    """The file was listed, and then was not there."""

    entry: Entry


class TextStep:
    def __init__(self, source: Store, known: Texts | None = None, kept: TextStore | None = None) -> None:
        """Text is taken from `known`, else from `kept`, else read from the pages. It ends up in `kept`."""
        self._source = source
        self._known = known
        self._kept = kept
        self._reader = IsolatedReader()

    def __call__(self, entry: Entry) -> Read | Failure | Gone:
        try:
            refuse_above(MAX_BYTES, entry.size, "bytes")
            data, version = self._source.read_versioned(entry.key)
        except DocumentError as error:
            return self.failure(entry, error.reason, error.message)
        except NotFoundError:
            return Gone(entry)
        except DeniedError as error:
            return self.failure(entry, ACCESS_DENIED, str(error))
        entry = replace(entry, version=version)
        sha256 = hashlib.sha256(data).hexdigest()
        try:
            return Read(entry, sha256, self._text(entry.key, sha256, data))
        except DocumentError as error:
            return self.failure(entry, error.reason, error.message)

    def failure(self, entry: Entry, reason: str, message: str) -> Failure:
        source, document = printable(self._source.locate(entry.key)), printable(entry.key)
        return Failure(source, document, entry.version, reason, printable(message), datetime.now(UTC))

    def close(self) -> None:
        self._reader.close()

    def _text(self, document: str, sha256: str, data: bytes) -> StoredText:
        text = self._known.find(document, sha256) if self._known else None
        if text is None and self._kept and (stored := self._kept.get(sha256, READER_VERSION)):
            return stored
        text = text or self._reader.read(data)
        if self._kept:
            self._kept.put(sha256, text)
        return text
