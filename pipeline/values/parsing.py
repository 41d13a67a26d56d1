"""From text to typed values, for pages and labels alike."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from pipeline.core.fields import Field, FieldType, Value
from pipeline.values.amounts import amount_readings, find_amounts
from pipeline.values.conventions import Conventions
from pipeline.values.currencies import currency_readings, find_currencies
from pipeline.values.dates import date_readings, find_dates, likely_dates
from pipeline.values.identifiers import IBAN_FIELDS, TAX_NUMBER_FIELDS, compact

_MOST = 0.8
_IDENTIFIER_NAME = re.compile(
    r"\b(?:id|no|nr|num|number|code|ref|reference|iban|bic|sku|ean|zip|postcode|phone|po|account)\b|nummer|numero|号"
)
_AMOUNT_NAME = re.compile(
    r"total|amount|price|sum|cost|qty|quantity|count\b|\b(?:tax|vat|net|gross|rate|fee|tip|due|paid|balance|hours)\b"
    r"|betrag|preis|menge|netto|brutto|montant|prix|importe|precio|bedrag|金额"
)
_DATE_NAME = re.compile(r"dat[eu]|fecha|day|日期")
_SHORT_COUNT = 2
_LONG_CODE = 9


@lru_cache(maxsize=1 << 12)  # Several steps search the same lines, and a vendor's documents repeat theirs.
def find(type: FieldType, text: str) -> Sequence[tuple[int, int]]:
    """The [start, end) places in one line that can be a date, an amount or a currency. They may overlap."""
    match type:
        case FieldType.DATE:
            return sorted({(start, end) for start, end, _ in find_dates(text)})
        case FieldType.AMOUNT:
            return find_amounts(text)
        case FieldType.CURRENCY:
            return find_currencies(text)
    raise ValueError(f"Any place in a line can be {type}.")


def text_key(text: str) -> str:
    """Letters, with their accents, and digits, in lower case."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(char for char in folded if unicodedata.category(char)[0] in "LNM")


def ascii_words(text: str) -> str:
    """In lower case and without accents, which OCR often loses."""
    return unicodedata.normalize("NFKD", text.casefold().replace("ł", "l")).encode("ascii", "ignore").decode()


@lru_cache(maxsize=1 << 16)
def readings(type: FieldType, text: str) -> frozenset[Value]:
    """Every value that the text has under some convention. For text and identifiers, the key they are compared by."""
    match type:
        case FieldType.DATE:
            return frozenset(date_readings(text).values())
        case FieldType.AMOUNT:
            return frozenset(amount_readings(text).values())
        case FieldType.CURRENCY:
            return currency_readings(text)
    return frozenset({text_key(text)} - {""})


def likely_values(type: FieldType, text: str, conventions: Conventions) -> frozenset[Value]:
    """The readings that the conventions leave."""
    values = readings(type, text)
    if len(values) < 2:
        return values
    if type is FieldType.DATE:
        return frozenset(likely_dates(date_readings(text), conventions.date_order))
    if type is FieldType.AMOUNT and conventions.decimal_mark in (amounts := amount_readings(text)):
        return frozenset({amounts[conventions.decimal_mark]})
    if type is FieldType.AMOUNT and conventions.whole_amounts:
        return frozenset({max(amount_readings(text).values(), key=abs)})
    return values & conventions.currencies or values & conventions.local_currencies or values


def parse(type: FieldType, text: str, conventions: Conventions) -> Value | None:
    """A Decimal, a date, an ISO 4217 code or the tidied string. None unless exactly one value fits."""
    if type in (FieldType.TEXT, FieldType.IDENTIFIER):
        return " ".join(unicodedata.normalize("NFC", text).split()) or None
    values = likely_values(type, text, conventions)
    return next(iter(values)) if len(values) == 1 else None


def parse_field(field: Field, text: str, conventions: Conventions) -> Value | None:
    """As `parse`, but an IBAN or a tax number is compact, so that it joins however it was spaced."""
    is_number = field.type is FieldType.IDENTIFIER and field.path in IBAN_FIELDS | TAX_NUMBER_FIELDS
    return parse(field.type, compact(text) if is_number else text, conventions)


def infer_type(name: str, values: Sequence[str]) -> FieldType:
    """The type of a label column. Its cells decide; its name only where bare digits could be several things."""
    cells = [cell for value in values if text_key(cell := value.strip()) or currency_readings(cell)]
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower()
    named_identifier = bool(_IDENTIFIER_NAME.search(words)) and not re.search(r"\b(?:of|name)\b", words)
    if not cells:
        return FieldType.IDENTIFIER if named_identifier else FieldType.TEXT

    def most(hits: Sequence[object]) -> bool:
        misses = len(cells) - sum(map(bool, hits))
        return misses <= max((1 - _MOST) * len(cells), len(cells) >= 3)

    bare_digits = most([cell.isdigit() for cell in cells])
    could_be_date = _DATE_NAME.search(words) or not (bare_digits or named_identifier)
    if could_be_date and most([readings(FieldType.DATE, cell) for cell in cells]):
        return FieldType.DATE
    if most([currency_readings(cell) for cell in cells]):
        return FieldType.CURRENCY
    if most([readings(FieldType.AMOUNT, cell) for cell in cells]):
        return FieldType.AMOUNT if _are_amounts(cells, words, named_identifier) else FieldType.IDENTIFIER
    is_code = [
        re.search(r"\d\D*\d|\d$", cell) and (" " not in cell or not re.search(r"[^\W\d_]{4}", cell)) for cell in cells
    ]
    is_short = most([len(cell) <= 42 for cell in cells])
    return FieldType.IDENTIFIER if is_short and (named_identifier or most(is_code)) else FieldType.TEXT


def _are_amounts(cells: list[str], words: str, named_identifier: bool) -> bool:
    """Tells sums and counts from numbers that name something."""
    if sum(bool(re.match(r"0\d", cell)) for cell in cells) > len(cells) / 20:
        return False
    if all(cell.isdigit() and len(cell) == len(cells[0]) >= _LONG_CODE for cell in cells):
        return False
    with_decimals = sum(bool(re.search(r"[.,]\d\d?(?!\d)", cell)) for cell in cells) / len(cells)
    if named_identifier:
        return with_decimals > _MOST and bool(_AMOUNT_NAME.search(words))
    is_count = min(map(len, cells)) <= _SHORT_COUNT
    is_formatted = any(re.search(r"[.,'%$€£¥]", cell) for cell in cells)
    return is_formatted or is_count or bool(_AMOUNT_NAME.search(words))
