"""One file from bytes to values: the steps that the Python call and the job both take."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from pipeline.core.fields import DateOrder, Extraction, FieldValue, Pair
from pipeline.core.text import DocumentText, LinePlaces
from pipeline.extraction.exact.codes import apply_codes, favour_coded
from pipeline.extraction.exact.e_invoices import apply_e_invoice, is_bare, needs_model, pages_with_xml
from pipeline.extraction.extractor import Extractor
from pipeline.extraction.notes import with_notes
from pipeline.extraction.parties.clues import Clues, find_clues
from pipeline.extraction.parties.company import NO_COMPANY, Company
from pipeline.extraction.splitting.cuts import SEVERAL_DOCUMENTS, Range, can_split, find_ranges
from pipeline.extraction.value_lines import value_lines
from pipeline.models.common.candidates import Proposals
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
    pages: Sequence[tuple[int, int]] | None = None,
) -> ExtractedFile:
    """Read, cut into invoices, propose, read the values' lines again, and settle.

    `given_text` spares the OCR. `keep` is given the text even if the model fails, so that OCR is paid once. `pages`
    are the ranges to cut the file into, in place of those that would be found.
    """
    steps = Steps(extractor, date_order, company)
    text, ranges = steps.read(data, reader, given_text, keep, lambda text: steps.cut(text, pages))
    parts = []
    for each in ranges:
        own, extraction = text.part(each.read_from, each.last), steps.settle(text, each)
        clues = find_clues(own, extraction, date_order or extractor.manifest.date_order)
        captioned = [replace(found, page=found.page + each.read_from - 1) for found in clues.captioned]
        parts.append(
            Part(
                each.first, each.last, text.part(each.first, each.last), extraction, replace(clues, captioned=captioned)
            )
        )
    return ExtractedFile(text, parts)


def extract_document(
    data: bytes,
    reader: TextReader,
    extractor: Extractor,
    date_order: DateOrder | None = None,
    given_text: StoredText | None = None,
    keep: Callable[[StoredText], None] = lambda _: None,
    company: Company = NO_COMPANY,
) -> Extracted:
    """As `extract_parts`, but the whole file gives one row, which is flagged if it holds several invoices."""
    steps = Steps(extractor, date_order, company)
    text, (whole,) = steps.read(data, reader, given_text, keep, lambda text: steps.cut(text, [(1, len(text.pages))]))
    return Extracted(text, steps.settle(text, whole))


class Steps:
    """For one file, whose pages the model is given no more than once in each combination."""

    def __init__(
        self, extractor: Extractor, date_order: DateOrder | None = None, company: Company = NO_COMPANY
    ) -> None:
        self._extractor, self._date_order, self._company = extractor, date_order, company
        self._schema = extractor.manifest.schema_fields
        self._proposals = cache(lambda pages: extractor.propose(DocumentText(pages)))

    def read(
        self,
        data: bytes,
        reader: TextReader,
        given_text: StoredText | None,
        keep: Callable[[StoredText], None],
        cut: Callable[[DocumentText], list[Range]],
    ) -> tuple[DocumentText, list[Range]]:
        """The ranges are those of the text as it is stored, so that a later run on that text finds the same."""
        stored = complete_text(data, given_text, reader, self._extractor.manifest.needs_images)
        text = stored.decode()
        is_fresh = given_text is None or given_text.is_outdated
        try:
            ranges = cut(text)
            lines = self._value_lines(text, ranges) if is_fresh and not is_bare(text) else {}
        except Exception:
            keep(stored)
            raise
        if lines:
            stored = reader.read(data, stored, reread=lines)
        keep(stored)
        if lines and (reread := stored.decode()) != text:
            return reread, cut(reread)
        return text, ranges

    def cut(self, text: DocumentText, pages: Sequence[tuple[int, int]] | None = None) -> list[Range]:
        """An e-invoice is never cut: a bill that is appended to it backs it up, and is not to be booked again."""
        whole = [(1, len(text.pages))]
        is_searched = len(text.pages) > 1 and can_split(self._schema) and not is_bare(text)
        found = find_ranges(text, self._propose) if is_searched else [Range(1, len(text.pages), 1)]
        if text.e_invoice:
            found = [replace(each, notes={}) for each in found]
        elif pages is None:
            return found
        return [_as_given(first, last, found) for first, last in pages or whole]

    def settle(self, file: DocumentText, pages: Range) -> Extraction:
        """The model's values, with those of an XML or a payment code laid over them."""
        text = pages_with_xml(file, pages.read_from, pages.last)
        read = None
        if needs_model(text, self._extractor):
            proposals = self._propose(text)
            favoured = favour_coded(self._company.as_customer(proposals), text)
            read = self._company.flag_own_invoice(proposals, self._extractor.settle(text, favoured, self._date_order))
        if text.e_invoice:
            read = self._company.flag_own_e_invoice(apply_e_invoice(text.e_invoice, text, read, self._extractor))
        assert read is not None
        return with_notes(_moved(apply_codes(read, text, self._schema), pages.read_from - 1), pages.notes)

    def _propose(self, text: DocumentText) -> Proposals:
        return self._proposals(text.pages)

    def _value_lines(self, file: DocumentText, ranges: list[Range]) -> LinePlaces:
        places: LinePlaces = {}
        for each in ranges:
            text = file.part(each.read_from, each.last)
            lines = value_lines(self._extractor.manifest, self._company.as_customer(self._propose(text)), text)
            places |= {page + each.read_from - 1: numbers for page, numbers in lines.items()}
        return places


def _as_given(first: int, last: int, found: list[Range]) -> Range:
    """A range that is not among those found is flagged if it runs over a cut."""
    if same := [each for each in found if (each.first, each.last) == (first, last)]:
        return same[0]
    starts = [str(each.first) for each in found if first < each.first <= last]
    note = f"It may hold several invoices: another seems to start on page {', '.join(starts)}."
    return Range(first, last, first, {SEVERAL_DOCUMENTS: note} if starts else {})


def _moved(extraction: Extraction, pages: int) -> Extraction:
    """With its pages counted from the start of the file."""

    def moved(found: FieldValue) -> FieldValue:
        return replace(found, page=found.page and found.page + pages)

    def row(cells: dict[str, FieldValue | None]) -> dict[str, FieldValue | None]:
        return {name: found and moved(found) for name, found in cells.items()}

    if not pages:
        return extraction
    return replace(
        extraction,
        fields=row(extraction.fields),
        groups={group: list(map(row, rows)) for group, rows in extraction.groups.items()},
        pairs=extraction.pairs and [Pair(moved(pair.key), moved(pair.value)) for pair in extraction.pairs],
        rivals={name: tuple(map(moved, others)) for name, others in extraction.rivals.items()},
    )
