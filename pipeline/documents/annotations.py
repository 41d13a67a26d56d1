"""Makes a PDF page's form fields, typed notes and stamps part of its content, and so of its text layer."""

from contextlib import closing

import pypdfium2 as pdfium
from pypdfium2 import raw

_WITHOUT_CONTENT = {raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP}


def flatten_annotations(document: pdfium.PdfDocument, index: int, page: pdfium.PdfPage) -> None:
    """Adds them to `page`, which is the loaded page `index`, as its last object.

    PDFium's flattening shows only on the next load, and that load has lost the fonts, images and size that the page
    inherited. So the first load is kept, and takes nothing from the second but the annotations.
    """
    shown = [_is_shown(page, number) for number in range(raw.FPDFPage_GetAnnotCount(page))]
    if not any(shown):
        return
    for number in reversed(range(len(shown))):
        if not shown[number]:
            raw.FPDFPage_RemoveAnnot(page, number)
    visible = page.get_bbox()
    page.set_mediabox(*visible)
    page.set_cropbox(*visible)
    if raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) != raw.FLATTEN_SUCCESS:
        return
    with closing(document[index]) as flat:
        last = raw.FPDFPage_GetObject(flat, raw.FPDFPage_CountObjects(flat) - 1)
        if raw.FPDFPageObj_GetType(last) == raw.FPDF_PAGEOBJ_FORM and raw.FPDFPage_RemoveObject(flat, last):
            raw.FPDFPage_InsertObject(page, last)


def _is_shown(page: pdfium.PdfPage, number: int) -> bool:
    annotation = raw.FPDFPage_GetAnnot(page, number)
    kind, flags = raw.FPDFAnnot_GetSubtype(annotation), raw.FPDFAnnot_GetFlags(annotation)
    raw.FPDFPage_CloseAnnot(annotation)
    return kind not in _WITHOUT_CONTENT and not flags & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW)
