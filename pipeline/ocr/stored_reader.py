"""A reader that takes and gives text in its stored form."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Protocol

from pipeline.core.text import LinePlaces
from pipeline.ocr.reader import Reader
from pipeline.ocr.settings import DEFAULT_OCR, SUCCESSORS, OcrSettings
from pipeline.ocr.stored import StoredText


class TextReader(Protocol):
    def read(
        self,
        data: bytes,
        given_text: StoredText | None = None,
        pictures: bool = False,
        reread: LinePlaces | None = None,
    ) -> StoredText:
        """A file's text, unless `given_text` holds it. If asked, with pictures, or with some lines read again.

        Given text that is outdated is brought up to date, in the mode that it was read in.
        """
        ...


class StoredReader:
    """Reads in this process. `on_page` is called after each page."""

    def __init__(self, settings: OcrSettings = DEFAULT_OCR, on_page: Callable[[], None] = lambda: None) -> None:
        self._settings, self._on_page = settings, on_page
        self._reader = cache(Reader)

    def read(
        self,
        data: bytes,
        given_text: StoredText | None = None,
        pictures: bool = False,
        reread: LinePlaces | None = None,
    ) -> StoredText:
        settings = self._settings
        if given_text and not given_text.is_outdated:
            text, version = given_text.decode(), given_text.reader
        else:
            settings = replace(settings, mode=SUCCESSORS[given_text.reader]) if given_text else settings
            text = self._reader(settings).read(data, self._on_page, given_text.decode() if given_text else None)
            version = settings.version
        if reread:
            text = self._reader(settings).reread_lines(data, text, reread, self._on_page)
        if pictures:
            from pipeline.ocr.pictures import illustrate

            text = illustrate(data, text, self._on_page)
        return StoredText.encode(text, version)


def complete_text(data: bytes, given_text: StoredText | None, reader: TextReader, pictures: bool) -> StoredText:
    """`given_text` itself if it will do. Otherwise only what it lacks is read."""
    return given_text if given_text and suffices(given_text, pictures) else reader.read(data, given_text, pictures)


def suffices(text: StoredText, pictures: bool) -> bool:
    return not (text.is_outdated or (pictures and text.decode().lacks_pictures))
