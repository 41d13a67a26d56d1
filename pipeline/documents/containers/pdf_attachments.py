"""Files that are attached to a PDF, as a whole or with a paper clip on a page. A portfolio is made of them."""

import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from pipeline.documents.containers.entries import Entry

_SIGNS = re.compile(rb"/(?:EF\b|EmbeddedFile|ObjStm)")
"""An object stream may hide the other two."""


def may_have_attachments(pdf: bytes) -> bool:
    return bool(_SIGNS.search(pdf))


def pdf_entries(data: bytes) -> Iterator[Entry]:
    """Each must be read before the next is asked for. A PDF that does not open has none: its reader will say why."""
    import pypdfium2 as pdfium

    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError:
        return
    with closing(document):
        for index in range(document.count_attachments()):
            yield _entry(document.get_attachment(index))
        if b"/FileAttachment" in data or b"/EmbeddedFile" in data:  # Loading every page takes long.
            yield from map(_entry, _clipped(document))


def _clipped(document: Any) -> Iterator[Any]:
    import pypdfium2 as pdfium
    from pypdfium2 import raw

    for number in range(len(document)):
        try:
            page = document[number]
        except pdfium.PdfiumError:
            return
        with closing(page):
            for index in range(raw.FPDFPage_GetAnnotCount(page)):
                annotation = raw.FPDFPage_GetAnnot(page, index)
                try:
                    if handle := raw.FPDFAnnot_GetFileAttachment(annotation):
                        yield pdfium.PdfAttachment(handle, document)
                finally:
                    raw.FPDFPage_CloseAnnot(annotation)


def _entry(attachment: Any) -> Entry:
    return Entry(attachment.get_name(), 0, lambda: bytes(attachment.get_data()))
