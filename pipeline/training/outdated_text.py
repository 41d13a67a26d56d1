"""Brings text that a faulty reader stored up to date before a model is trained on it."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial

from pipeline.core.errors import DocumentError, TcpnError
from pipeline.core.progress import Progress
from pipeline.extraction.document import extract_document
from pipeline.extraction.extractor import Extractor
from pipeline.files.base import StoreError
from pipeline.models.folder import Model
from pipeline.ocr.isolated import IsolatedReader
from pipeline.ocr.stored import StoredText
from pipeline.storage.originals import read_original
from pipeline.storage.texts import TextStore

_log = logging.getLogger(__name__)


def update_texts(
    sources: Mapping[str, Sequence[str]], registry: TextStore, dest: TextStore, model: Model, progress: Progress
) -> int:
    """Stores new text in both places, and returns how many documents still have only outdated text.

    `sources` gives, by sha256, where each document was extracted from. The text is what extraction with `model` would
    store, which includes the second reading of the values' lines.
    """
    outdated = {sha256: text for sha256 in sources if (text := registry.find("", sha256)) and text.is_outdated}
    if not outdated:
        return 0
    extractor, updated = Extractor(model), 0
    with closing(IsolatedReader()) as reader:
        for done, (sha256, text) in enumerate(outdated.items(), 1):
            if (data := _original(sha256, sources[sha256])) is not None:
                try:
                    extract_document(data, reader, extractor, None, text, partial(_store, registry, dest, sha256))
                    updated += 1
                except DocumentError as error:
                    _log.info("%s cannot be read again: %s", sources[sha256][0], error)
            progress(done, len(outdated))
    return len(outdated) - updated


def _original(sha256: str, sources: Sequence[str]) -> bytes | None:
    try:
        return read_original(sha256, sources) if sources else None
    except TcpnError as error:
        _log.info("Outdated text is used as it is: %s", error)
        return None


def _store(registry: TextStore, dest: TextStore, sha256: str, text: StoredText) -> None:
    registry.put(sha256, text)
    try:
        dest.put(sha256, text)
    except StoreError as error:  # Retraining otherwise only reads a DEST, so it may have no right to write there.
        _log.info("The new text is stored in the registry alone: %s", error)
