"""A file's bytes to its text. Decoders and networks are loaded when a document first needs them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from pipeline.core.errors import DocumentError
from pipeline.core.text import MAIL, DocumentText, LinePlaces, Page
from pipeline.documents.einvoice import is_e_invoice, read_e_invoice
from pipeline.documents.einvoice.sheet import lay_out
from pipeline.documents.formats import is_pdf
from pipeline.documents.limits import MAX_BYTES, refuse_above
from pipeline.documents.mail_body import body_rows, is_mail_body
from pipeline.documents.typesetter import set_rows
from pipeline.ocr.settings import DEFAULT_OCR, OcrSettings

if TYPE_CHECKING:
    from pipeline.documents.arrays import Grey
    from pipeline.ocr.pdf_page import PdfPageReader
    from pipeline.ocr.scan import Scanner


class Reader:
    """Reads one document at a time, on one core. Not to be shared between threads."""

    def __init__(self, settings: OcrSettings = DEFAULT_OCR) -> None:
        self._settings = settings
        self._latest: tuple[bytes, Grey] | None = None
        """The last image file and its first page, so that it is not decoded again for a closer look."""

    def read(
        self, data: bytes, on_page: Callable[[], None] | None = None, outdated: DocumentText | None = None
    ) -> DocumentText:
        """The text of every page. Raises `DocumentError`: `empty`, `too_large`, `password` or `unreadable`.

        `on_page` is called after each page. `outdated` is the file's text from a reader in `SUCCESSORS`: what its
        faults cannot have touched is kept, so scans need no OCR again.
        """
        if is_e_invoice(data):
            invoice = read_e_invoice(data)
            return DocumentText(lay_out(invoice).pages, invoice)
        if is_mail_body(data):
            return DocumentText(set_rows(body_rows(data), MAIL))
        pages = []
        earlier = (replace(page, picture=None) for page in (outdated.pages if outdated else ()))
        for page in self._pages(data, earlier):
            pages.append(page)
            if on_page:
                on_page()
        if not is_pdf(data):
            return DocumentText(tuple(pages))
        from pipeline.documents.einvoice.embedded import embedded_e_invoice

        return DocumentText(tuple(pages), embedded_e_invoice(data))

    def reread_lines(
        self, data: bytes, text: DocumentText, places: LinePlaces, on_page: Callable[[], None] = lambda: None
    ) -> DocumentText:
        """`text`, which was read from `data`, with the doubtful words of those lines read again."""
        from pipeline.documents.displayed import displayed_pages
        from pipeline.ocr.reread_lines import reread_lines

        pages = list(text.pages)
        images = displayed_pages(data, places, on_page)
        if self._latest and self._latest[0] == data and list(places) == [0]:
            images = iter([(0, self._latest[1])])
        for number, image in images:
            pages[number] = reread_lines(pages[number], image, places[number], self._scanner.accurate)
        return replace(text, pages=tuple(pages))

    def _pages(self, data: bytes, outdated: Iterator[Page]) -> Iterator[Page]:
        if not data:
            raise DocumentError("empty", "The file is empty.")
        refuse_above(MAX_BYTES, len(data), "bytes")
        import cv2

        cv2.setNumThreads(1)
        if is_pdf(data):
            from pipeline.documents.pdf import open_pdf

            with open_pdf(data) as pages:
                yield from (self._pdf_page_reader(page, next(outdated, None)) for page in pages)
        else:
            from pipeline.documents.images import image_pages
            from pipeline.ocr.codes import find_codes
            from pipeline.ocr.raised_cents import mark_raised_cents

            for number, image in enumerate(image_pages(data)):
                self._latest = self._latest if number else (data, image)
                earlier = next(outdated, None)
                page = mark_raised_cents(earlier, image) if earlier else self._scanner(image)
                yield replace(page, codes=find_codes(image))

    @cached_property
    def _pdf_page_reader(self) -> "PdfPageReader":
        from pipeline.ocr.pdf_page import PdfPageReader

        return PdfPageReader(lambda image: self._scanner(image), lambda lines: self._scanner.recognise(lines))

    @cached_property
    def _scanner(self) -> "Scanner":
        from pipeline.ocr.scan import Scanner

        return Scanner(self._settings)
