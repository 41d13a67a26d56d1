"""What a reviewer types or clicks, as typed values."""

from contextlib import suppress
from datetime import date
from decimal import Decimal, InvalidOperation

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field, FieldType, Value
from pipeline.extraction.invoices.checks import SUM
from pipeline.review.wording import label, spelled
from pipeline.storage.cells import amount_text
from pipeline.values.conventions import Conventions
from pipeline.values.parsing import find, likely_values, parse

_FREE_TEXT = (FieldType.TEXT, FieldType.IDENTIFIER)
_NEGATIVE_IN_CREDIT_NOTES = (*SUM, "items.amount", "taxes.base", "taxes.amount")
_COMMON_CURRENCIES = ("USD", "CAD", "AUD", "NZD", "SGD", "GBP", "JPY", "CNY", "INR")


def meanings(
    field: Field, text: str, conventions: Conventions, *, clicked: bool = False, credit_note: bool = False
) -> list[Value]:
    """Every value that an entry can have, the document's own way first.

    The document's conventions rule none out, since a reviewer types by their own. Clicked words may hold more than the
    value, as `Date:25/12/2018` does.
    """
    if field.type in _FREE_TEXT:
        return [value] if (value := parse(field.type, text, conventions)) else []
    text = text.strip()
    spans = find(field.type, text) if clicked and not likely_values(field.type, text, conventions) else []
    outermost = [(a, b) for a, b in spans if not any(c <= a and b <= d and (c, d) != (a, b) for c, d in spans)]
    parts = [text[start:end] for start, end in outermost] or [text]
    likely = {value for part in parts for value in likely_values(field.type, part, conventions)}
    possible = likely.union(*(likely_values(field.type, part, Conventions()) for part in parts))
    rank: dict[Value, int] = {code: at for at, code in enumerate(_COMMON_CURRENCIES)}
    values = sorted(possible, key=lambda value: (value not in likely, rank.get(value, len(rank)), value))
    if credit_note and field.path in _NEGATIVE_IN_CREDIT_NOTES:
        return [value.copy_negate() for value in values if isinstance(value, Decimal) and value > 0] + values
    return values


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
