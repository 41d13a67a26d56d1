"""What a document calls itself. A title is a line that names a kind of document and says little else."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.core.text import DocumentText
from pipeline.ocr.order import in_rows
from pipeline.values.parsing import text_key

# All are matched in text without spaces or accents, which titles are often printed with and OCR often loses.
_CREDIT_NOTE = (
    "credit(?:note|memo(?:randum)?|invoice|nota|factuur)|kredietnota|(?:adjustment|refund)note"
    "|cancellation(?:invoice|note)|invoicecancellation|gutschrift(?:s?anzeige)?|(?:rechnungs?)?(?:korrektur|storno)"
    "(?:rechnung|beleg)?|(?:(?:facture|note|ticket|bon)d)?avoir|not[ae]decredito?|(?:(?:factura|nota)de)?abono"
    "|(?:factura)?rectificativa"
)
_INVOICE = "invoice|rechnung|facture|factuur|factura"
_QUALIFIER = "tax|vat|gst|sales|commercial|customer|client|original|copy|kopie|duplicat[ea]|kaufmannische|electronica"
_CAPTION = "(?:s?n(?:umm?b?ero?|[or])?|folio)"
_REFERENCE = "for|to|against|dated|zur?|vom|sur|du|voor|van|del?"


def _title(name: str) -> re.Pattern[str]:
    """The name, perhaps in two languages, perhaps followed by a number and by what the document refers to."""
    named = rf"(?:{_QUALIFIER}){{0,2}}(?:{name})(?:{name}|{_QUALIFIER}){{0,2}}"
    number = r"[a-z]{0,4}\d+(?:[a-z]{1,3}\d+){0,4}[a-z]?"
    reference = rf"(?:{_REFERENCE})(?:la)?(?:(?:{_INVOICE}){_CAPTION}?(?:{number})?|\d+(?:[a-z]{{3,9}}\d+)?)"
    return re.compile(rf"{named}(?P<more>{_CAPTION}?(?:{number})?(?:{reference}){{0,3}})")


_TITLES = {True: _title(_CREDIT_NOTE), False: _title(_INVOICE)}
_LONGEST = 80
_PRICE = re.compile(r"\d[.,]\d\d(?![.,/-]?\d)")
_SELF_BILLED = re.compile(
    "selfbill|recipientcreated|buyercreated|gutschrifts?verfahren|abrechnungsgutschrift|selbstausgestellt"
    "|selbstfaktur|14abs(?:atz)?2|provisionsgutschrift|provisionsabrechnung|autofactura|facturacionporeldestinatario"
    "|uitgereiktdoorafnemer"
)


class Title(NamedTuple):
    is_credit: bool
    """Or else it names an invoice."""
    is_bare: bool
    """Without a number, so that it cannot be a reference to another document."""
    height: float
    """As a share of its page's width."""
    key: str


def find_titles(text: DocumentText) -> Iterator[Title]:
    """Beside a price such a line is an entry in a table, as a credit note that is deducted from an invoice is."""
    for page in text.pages:
        for row in in_rows(page.lines):
            if any(_PRICE.search(line.text) for line in row):
                continue
            for line in row:
                key = _key(re.sub(r"\(.*?\)", "", line.text)) if len(line.text) <= 2 * _LONGEST else ""
                for is_credit, pattern in _TITLES.items():
                    if len(key) <= _LONGEST and (found := pattern.fullmatch(key)):
                        yield Title(is_credit, not found["more"], (line.box[3] - line.box[1]) / page.width, key)
                        break


def is_self_billed(text: DocumentText) -> bool:
    """Whether the buyer wrote it for the seller. German law calls such an invoice a Gutschrift."""
    return any(_SELF_BILLED.search(_key(line.text)) for page in text.pages for line in page.lines)


def _key(text: str) -> str:
    return text_key(unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode())
