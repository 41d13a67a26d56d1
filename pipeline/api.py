"""Extraction from Python."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from threading import Lock
from typing import Any, NamedTuple, TypeVar

from pipeline.batch.job import run_extraction
from pipeline.batch.members import members_of, refuse_read, refuse_unread
from pipeline.batch.settings import ExtractionSettings, company_of, date_order_of, ocr_of, required_of
from pipeline.batch.summary import Summary
from pipeline.core.errors import DocumentError
from pipeline.core.fields import DateOrder, Extraction
from pipeline.core.progress import Progress
from pipeline.documents import skips
from pipeline.documents.containers.members import Member
from pipeline.documents.limits import MAX_BYTES, refuse_above
from pipeline.extraction.document import Extracted, ExtractedFile, extract_document, extract_parts
from pipeline.extraction.extractor import Extractor
from pipeline.extraction.parties.company import Company
from pipeline.files.base import NotFoundError
from pipeline.models.folder import find_manifest
from pipeline.ocr.settings import Ocr, OcrSettings
from pipeline.ocr.stored_reader import StoredReader
from pipeline.storage.models import load_model, model_store
from pipeline.storage.originals import find_file

Location = str | os.PathLike[str]
Found = TypeVar("Found", Extracted, ExtractedFile)

_open_reader = cache(StoredReader)  # One loads its networks at the first document, and keeps them for the next.
_READING = Lock()


class Document(NamedTuple):
    """One row's worth of a file."""

    name: str
    """The file's name, and the path through it for a document inside: `mail.eml/Belege.zip/4711.pdf`."""
    first_page: int
    last_page: int
    extraction: Extraction


def extract(
    source: Location,
    out: Location,
    *,
    address: str | None = None,
    progress: Progress | None = None,
    on_wait: Callable[[str], None] | None = None,
    **options: Any,
) -> Summary:
    """Extracts every document under `source` that `out` does not hold yet, as `tcpn extract` does.

    `options` are that command's, as `ExtractionSettings` lists them: `model`, `text`, `date_order` and the rest.
    A bad document is counted in the summary. TcpnError means that the run could not go on; what it had done is kept.
    `progress` is told how many documents are finished and to do, and `on_wait` why the run is waiting for another.
    """
    settings = ExtractionSettings.model_validate({"source": source, "out": out, **options})
    return run_extraction(settings, address, progress, on_wait)


def extract_file(
    path: Location,
    model: Location | None = None,
    date_order: DateOrder | str | None = None,
    ocr: Ocr | str = Ocr.FAST,
    *,
    company: str | Sequence[str] | None = None,
    require: str | Sequence[str] | None = None,
) -> Extraction:
    """One document's values, worked out in this process. Stores nothing; a bad document raises DocumentError.

    All its pages are taken as one document. A mail or an archive must hold just one, or `path` must lead to it.
    """
    with _READING:
        file = _File(path, model, date_order, ocr, company, require)
        found = file.documents(extract_document)
        first = next(found)
        if first[0].path and (second := next(found, None)):  # A PDF's own pages go before its attachments.
            raise DocumentError(
                "several_documents",
                f"The file holds several documents, such as {first[0].path} and {second[0].path}: "
                "add one to the path, or call extract_documents.",
            )
        return first[1].extraction


def extract_documents(
    path: Location,
    model: Location | None = None,
    date_order: DateOrder | str | None = None,
    ocr: Ocr | str = Ocr.FAST,
    *,
    company: str | Sequence[str] | None = None,
    require: str | Sequence[str] | None = None,
) -> list[Document]:
    """As `extract_file`, but with every row that a run would give for a mail, an archive or a scanner's batch.

    Raises DocumentError if there is none, or if any document in the file is bad.
    """
    with _READING:
        file = _File(path, model, date_order, ocr, company, require)
        return [
            Document(member.under(file.name), part.first_page, part.last_page, part.extraction)
            for member, extracted in file.documents(extract_parts)
            for part in extracted.parts
        ]


@lru_cache(maxsize=2)
def _open_extractor(location: str, manifest: bytes, require: tuple[str, ...] | None) -> Extractor:
    """The manifest is part of the key, so that a model that has been replaced is loaded again."""
    return Extractor(load_model(location).for_serving(), require=require)


class _File:
    def __init__(
        self,
        path: Location,
        model: Location | None,
        date_order: str | None,
        ocr: str,
        company: str | Sequence[str] | None,
        require: str | Sequence[str] | None,
    ) -> None:
        self._order, self._reader = date_order_of(date_order), _open_reader(OcrSettings(ocr_of(ocr)))
        store, file, inner = find_file(os.fspath(path))
        refuse_above(MAX_BYTES, file.size, "bytes")
        self.name, self._members = file.key, members_of(file.key, store.read(file.key))
        self._wanted = [each for each in self._members.values() if not inner or f"{each.path}/".startswith(f"{inner}/")]
        if not self._wanted:
            raise NotFoundError(f"{os.fspath(path)} does not exist.")
        folder, manifest = find_manifest(model_store(None if model is None else os.fspath(model)))
        required = required_of(require)
        self._extractor = _open_extractor(folder.uri, manifest, tuple(required) if required else None)
        self._company = Company(company_of(company) or ())

    def documents(self, extract: Callable[..., Found]) -> Iterator[tuple[Member, Found]]:
        """At least one."""
        skipped = []
        for member in self._wanted:
            try:
                if len(self._wanted) > 1 or not member.is_read:
                    refuse_unread(member, self._members, lambda other: self._reader.read(other.data).decode())
                found = extract(member.data, self._reader, self._extractor, self._order, company=self._company)
                if len(self._wanted) > 1:
                    refuse_read(member, found.text)
            except DocumentError as error:
                named = (
                    DocumentError(error.reason, f"{member.path}: {error}", error.traceback) if member.path else error
                )
                if error.reason not in skips.REASONS:
                    raise named from error.__cause__
                skipped.append(named)
            else:
                yield member, found
        if len(skipped) == len(self._wanted):
            raise min(skipped, key=lambda error: error.reason in skips.ROUTINE)
