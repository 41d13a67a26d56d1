"""One document from bytes to values: the steps that the Python call and the job both take."""

from collections.abc import Callable
from typing import NamedTuple

from pipeline.core.fields import DateOrder, Extraction
from pipeline.core.text import DocumentText
from pipeline.extraction.extractor import Extractor
from pipeline.extraction.parties.clues import Clues, find_clues
from pipeline.extraction.parties.company import NO_COMPANY, Company
from pipeline.extraction.value_lines import value_lines
from pipeline.ocr.stored import StoredText
from pipeline.ocr.stored_reader import TextReader, complete_text


class Extracted(NamedTuple):
    text: DocumentText
    extraction: Extraction


class Part(NamedTuple):
    """The pages of a file that make one row. In its values and clues, pages count from the start of the file."""

    first_page: int
    last_page: int
    text: DocumentText
    """Of its own pages."""
    extraction: Extraction
    clues: Clues


class ExtractedFile(NamedTuple):
    text: DocumentText
    parts: list[Part]
    """In order. Each page is in exactly one."""


def extract_parts(
    data: bytes,
    reader: TextReader,
    extractor: Extractor,
    date_order: DateOrder | None = None,
    given_text: StoredText | None = None,
    keep: Callable[[StoredText], None] = lambda _: None,
    company: Company = NO_COMPANY,
) -> ExtractedFile:
    """As `extract_document`, but as the rows that a job stores."""
    text, extraction = extract_document(data, reader, extractor, date_order, given_text, keep, company)
    clues = find_clues(text, extraction, date_order or extractor.manifest.date_order)
    return ExtractedFile(text, [Part(1, len(text.pages), text, extraction, clues)])


def extract_document(
    data: bytes,
    reader: TextReader,
    extractor: Extractor,
    date_order: DateOrder | None = None,
    given_text: StoredText | None = None,
    keep: Callable[[StoredText], None] = lambda _: None,
    company: Company = NO_COMPANY,
) -> Extracted:
    """Read, propose, read the values' lines again, and settle.

    `given_text` spares the OCR. `keep` is given the text even if the model fails, so that OCR is paid once.
    """
    stored = complete_text(data, given_text, reader, extractor.manifest.needs_images)
    text = stored.decode()
    try:
        proposals = extractor.propose(text)
    except Exception:
        keep(stored)
        raise
    is_fresh = given_text is None or given_text.is_outdated
    if is_fresh and (lines := value_lines(extractor.manifest, company.as_customer(proposals), text)):
        stored = reader.read(data, stored, reread=lines)
    keep(stored)
    if is_fresh and (reread := stored.decode()) != text:
        text, proposals = reread, extractor.propose(reread)
    extraction = extractor.settle(text, company.as_customer(proposals), date_order)
    return Extracted(text, company.flag_own_invoice(proposals, extraction))
