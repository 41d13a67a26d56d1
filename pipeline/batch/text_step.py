"""From a listed file to its text. A document's own fault is an outcome; an outage is raised."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pipeline.batch.sources import printable
from pipeline.core.errors import DocumentError
from pipeline.core.text import DocumentText, LinePlaces
from pipeline.documents.limits import MAX_BYTES, refuse_above
from pipeline.files.base import DeniedError, FileInfo, NotFoundError, Store
from pipeline.ocr.isolated import IsolatedReader
from pipeline.ocr.settings import DEFAULT_OCR, OcrSettings
from pipeline.ocr.stored import StoredText
from pipeline.storage.index import ACCESS_DENIED
from pipeline.storage.results import Failure
from pipeline.storage.texts import Texts, TextStore


@dataclass(frozen=True, slots=True)
class Read:
    entry: FileInfo
    """With the version that was downloaded."""
    sha256: str
    text: StoredText


@dataclass(frozen=True, slots=True)
class Gone:
    """The file was listed, and then was not there."""

    entry: FileInfo


class TextStep:
    def __init__(
        self,
        source: Store,
        known: Texts | None = None,
        kept: TextStore | None = None,
        ocr: OcrSettings = DEFAULT_OCR,
        pictures: bool = False,
        value_lines: Callable[[DocumentText], LinePlaces] | None = None,
    ) -> None:
        """Text is taken from `known`, else from `kept`, else read from the pages. It ends up in `kept`.

        Outdated text is first brought up to date. Of text that is newly read, the `value_lines` get a closer look.
        """
        self._source = source
        self._known = known
        self._kept = kept
        self._pictures, self._value_lines = pictures, value_lines
        self._as_good = ocr.as_good
        self._reader = IsolatedReader(ocr)

    def __call__(self, entry: FileInfo) -> Read | Failure | Gone:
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

    def failure(self, entry: FileInfo, reason: str, message: str) -> Failure:
        source, document = printable(self._source.locate(entry.key)), printable(entry.key)
        return Failure(source, document, entry.version, reason, printable(message), datetime.now(UTC))

    def close(self) -> None:
        self._reader.close()

    def _text(self, document: str, sha256: str, data: bytes) -> StoredText:
        known = self._known.find(document, sha256) if self._known else None
        stored = self._kept.first(sha256, self._as_good) if self._kept and (not known or known.is_outdated) else None
        text = stored or known
        if text is None or text.is_outdated:
            text = self._reader.read(data, text, pictures=self._pictures)
            if self._value_lines and (places := self._value_lines(text.decode())):
                text = self._reader.read(data, text, again=places)
        elif self._pictures and text.decode().lacks_pictures:
            text = self._reader.read(data, text, pictures=True)
        if self._kept and text is not stored:
            self._kept.put(sha256, text)
        return text
