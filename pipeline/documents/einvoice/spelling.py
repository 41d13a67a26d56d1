"""Numbers and dates as the two syntaxes spell them. No other spelling is guessed at."""

import re
from contextlib import suppress
from datetime import date
from decimal import Decimal

_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,20}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})")
_DATE = re.compile(r"([0-9]{4})(-?)([0-9]{2})\2([0-9]{2})(?:[0-9]{4,6}|T.*|Z|[+-][0-9]{2}:[0-9]{2})?")


def number_of(text: str | None) -> Decimal | None:
    return Decimal(text) if text and _NUMBER.fullmatch(text) else None


def date_of(text: str) -> date | None:
    """A time or a time zone after it is left out."""
    if found := _DATE.fullmatch(text):
        with suppress(ValueError):
            return date(int(found[1]), int(found[3]), int(found[4]))
    return None
