"""Values as text for other programs: exact JSON, and CSV cells that a spreadsheet leaves alone."""

import json
import math
import re
from datetime import date
from decimal import Decimal

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
# Where lists are separated by semicolons, a spreadsheet starts a new cell after one, and a new row after a line break.
_FORMULA = re.compile(r'(^|[;\n])(?=[^\S\n]*"*[=+\-@＝＋－＠])')


def amount_text(amount: Decimal) -> str:
    """Without the zeros that storage pads it with, but with two decimals if it has any."""
    whole, point, fraction = f"{amount:f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}" if point else whole


def exact_json(value: object) -> str:
    """One line of ASCII. Amounts are numbers with every digit, which `json` cannot write."""
    match value:
        case dict():
            return "{" + ", ".join(f"{json.dumps(str(key))}: {exact_json(item)}" for key, item in value.items()) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(exact_json, value)) + "]"
        case Decimal():
            return amount_text(value)
        case date():
            return f'"{value.isoformat()}"'
        case float() if not math.isfinite(value):
            return "null"
    return json.dumps(value, default=str)


def cell_text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool() | Decimal() | dict() | list():
            return exact_json(value)
    return str(value)


def without_controls(text: str) -> str:
    """Line breaks stay. Other control characters, which XML forbids and terminals obey, become spaces."""
    return _CONTROL.sub(" ", text)


def csv_cell(value: object) -> str:
    """Text that could start a formula gets an apostrophe. A negative number is no text, and stays as it is."""
    text = cell_text(value)
    return text if isinstance(value, int | float | Decimal) else _FORMULA.sub(r"\1'", without_controls(text))
