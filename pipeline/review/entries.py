"""A row's entries, and what a reviewer types or clicks as typed values."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal, InvalidOperation
from difflib import get_close_matches

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Extraction, Field, FieldType, FieldValue, Value
from pipeline.review.wording import label, spelled
from pipeline.storage.cells import amount_text
from pipeline.values.conventions import Conventions
from pipeline.values.parsing import find, likely_values, parse_field, text_key

Line = dict[str, FieldValue | None]
Entry = FieldValue | list[Line] | None
Values = dict[str, Entry]
"""By single field or group."""

TYPE = "document_type"

_FREE_TEXT = (FieldType.TEXT, FieldType.IDENTIFIER)
_COMMON_CURRENCIES = ("USD", "CAD", "AUD", "NZD", "SGD", "GBP", "JPY", "CNY", "INR")


def as_extraction(values: Values) -> Extraction:
    single = {name: entry for name, entry in values.items() if not isinstance(entry, list)}
    return Extraction(single, {name: entry for name, entry in values.items() if isinstance(entry, list)})


def bare(entry: Entry) -> object:
    """Equal for entries with the same values, however they were come by."""
    if isinstance(entry, list):
        return tuple(tuple(map(bare, line.values())) for line in entry)
    return entry and ((entry.text,) if entry.value is None else spelled(entry.value))


def meanings(
    field: Field, text: str, conventions: Conventions, *, clicked: bool = False, negative: bool = False
) -> list[Value]:
    """Every value that an entry can have, the document's own way first.

    The document's conventions rule none out, since a reviewer types by their own. Clicked words may hold more than the
    value, as `Date:25/12/2018` does. An amount that should be `negative` can have either sign.
    """
    if field.type in _FREE_TEXT:
        return [value] if (value := parse_field(field, text, conventions)) else []
    text = text.strip()
    spans = find(field.type, text) if clicked and not likely_values(field.type, text, conventions) else []
    outermost = [(a, b) for a, b in spans if not any(c <= a and b <= d and (c, d) != (a, b) for c, d in spans)]
    parts = [text[start:end] for start, end in outermost] or [text]
    likely = {value for part in parts for value in likely_values(field.type, part, conventions)}
    possible = likely.union(*(likely_values(field.type, part, Conventions()) for part in parts))
    rank: dict[Value, int] = {code: at for at, code in enumerate(_COMMON_CURRENCIES)}
    values = sorted(possible, key=lambda value: (value not in likely, rank.get(value, len(rank)), value))
    if negative:
        return [value.copy_negate() for value in values if isinstance(value, Decimal) and value > 0] + values
    return values


def choices_meant(field: Field, text: str, choices: Sequence[str]) -> list[Value]:
    """The choices that a text names, begins or misspells. Only the type is always one of its choices."""
    typed, by_key = text_key(text), {text_key(choice): choice for choice in choices}
    if typed in by_key:
        return [by_key[typed]]
    near = [key for key in by_key if typed and key.startswith(typed)] or get_close_matches(typed, by_key, cutoff=0.8)
    return [*(by_key[key] for key in near), *([] if field.name == TYPE else meanings(field, text, Conventions()))]


def to_page(value: Value, text: str) -> dict[str, str]:
    """The exact `value`, which `from_page` reads back, and how it is `shown`."""
    return {"value": amount_text(value) if isinstance(value, Decimal) else str(value), "shown": spelled(value, text)}


def from_page(field: Field, value: str) -> Value:
    with suppress(ValueError, InvalidOperation):
        if field.type is FieldType.DATE:
            return date.fromisoformat(value)
        if field.type is not FieldType.AMOUNT:
            return value
        if (amount := Decimal(value)).is_finite():
            return amount
    raise TcpnError(f"{label(field.path)} cannot be {value!r}.")
