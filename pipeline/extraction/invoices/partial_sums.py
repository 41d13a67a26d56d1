"""Notices a total that the page calls a subtotal or a tax, which a model takes when the true one is unreadable."""

import re

from pipeline.core.fields import FieldType, FieldValue
from pipeline.core.text import DocumentText
from pipeline.extraction.invoices.adjustments import captioned_numbers
from pipeline.values.parsing import ascii_words, readings

_TAX = r"(?:tax|vat|gst|sst|mwst|ust|tva|iva|btw|moms|dph)"
_PART = re.compile(
    rf"sub.?tota|sous.total|zwischensumme|mezisoucet|delsumma|imponib|\bht\b|hors tax|\bnetto(?:betrag|summe)"
    rf"|\b(?:ex[ck]l\w*|before|without|ohne|sin|sem|senza|bez)\W*(?:of )?{_TAX}"
    rf"|^\W*(?:total )?{_TAX}(?: amount)?[^a-z]*(?:[a-z]{{1,3}}\W*)?$"
)
_WHOLE = re.compile(
    r"tota|amount|\bdue\b|pay|paid|balance|gesamt|summ|betrag|zahl|brutto|montant|ttc|impor|pag|bedrag|betal|celkem"
    r"|uhrad|razem|zaplat|jumlah"
)


def is_partial_sum(total: FieldValue, text: DocumentText) -> bool:
    """Whether it ends a row with such a caption, and no row with that of a total."""
    values = readings(FieldType.AMOUNT, total.text)
    captions = [
        ascii_words(caption)
        for page in text.pages[(total.page or 1) - 1 :]
        for caption, number in captioned_numbers(page)
        if values & readings(FieldType.AMOUNT, number)
    ]
    others = [caption for caption in captions if not _PART.search(caption)]
    return len(others) < len(captions) and not any(map(_WHOLE.search, others))
