"""The e-invoice that a Factur-X or ZUGFeRD PDF carries."""

import logging
from contextlib import suppress

import pypdfium2 as pdfium

from pipeline.core.e_invoice import EInvoice
from pipeline.core.errors import DocumentError
from pipeline.documents.containers.pdf_attachments import may_have_attachments, pdf_entries
from pipeline.documents.einvoice.detection import is_e_invoice
from pipeline.documents.einvoice.reading import read_e_invoice

_log = logging.getLogger(__name__)


def embedded_e_invoice(pdf: bytes) -> EInvoice | None:
    """None if it has none, a damaged one, or several, which are documents of their own. The pages then stand alone."""
    found = set()
    for entry in pdf_entries(pdf) if may_have_attachments(pdf) else ():
        with suppress(pdfium.PdfiumError):
            if isinstance(data := entry.read(), bytes) and is_e_invoice(data):
                found.add(data)
    try:
        return read_e_invoice(found.pop()) if len(found) == 1 else None
    except DocumentError as error:
        _log.warning("The embedded e-invoice is left unread: %s", error)
        return None
