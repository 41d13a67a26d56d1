"""The e-invoice that a Factur-X or ZUGFeRD PDF carries."""

import logging
from collections.abc import Iterator
from contextlib import closing, suppress

import pypdfium2 as pdfium

from pipeline.core.e_invoice import EInvoice
from pipeline.core.errors import DocumentError
from pipeline.documents.einvoice.detection import is_e_invoice
from pipeline.documents.einvoice.reading import read_e_invoice

_log = logging.getLogger(__name__)


def embedded_e_invoice(pdf: bytes) -> EInvoice | None:
    """None if it has none, a damaged one, or several, which are documents of their own. The pages then stand alone."""
    with closing(pdfium.PdfDocument(pdf)) as document:
        found = list(filter(is_e_invoice, _xml_attachments(document)))
    try:
        return read_e_invoice(found[0]) if len(found) == 1 else None
    except DocumentError as error:
        _log.warning("The embedded e-invoice is left unread: %s", error)
        return None


def _xml_attachments(document: pdfium.PdfDocument) -> Iterator[bytes]:
    for index in range(document.count_attachments()):
        with suppress(pdfium.PdfiumError):
            attachment = document.get_attachment(index)
            if attachment.get_name().lower().endswith(".xml"):
                yield bytes(attachment.get_data())
