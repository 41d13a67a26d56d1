"""How one document writes its numbers and dates, worked out from its own text."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import TypeVar

from babel.numbers import get_currency_precision

from pipeline.core.fields import DateOrder
from pipeline.values import places
from pipeline.values.amounts import amount_readings, find_numbers
from pipeline.values.dates import TIME, DateReadings, find_dates

T = TypeVar("T")

_MAJORITY = 0.75
_EARLIEST_YEAR = 1995
_YEARS_AHEAD = 5
_PRICE = re.compile(r".*[.,]\d\d|.*[.,]\d{3}[.,].*")
_DATE_WORD = re.compile(r"dat[eua]|fecha|tarikh|due|period|from|vom|fällig|échéance", re.IGNORECASE)
_CODE_WORD = re.compile(
    r"(?:\b(?:tel|telephone|phone|fax|mobile|item|sku|art|artikel|part|code|ref|lot|batch|model|account|version|no|nr"
    r"|number)|#)[\s.:#]*$|[^\W_][/.-]$",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Conventions:
    """None, or empty, where the document leaves it open."""

    decimal_mark: str | None = None
    date_order: DateOrder | None = None
    currencies: frozenset[str] = frozenset()
    """Those that it names. They settle a shared symbol such as `$`."""
    local_currencies: frozenset[str] = frozenset()
    """Those of its countries and languages, which settle a symbol that is none of `currencies`."""
    countries: frozenset[str] = frozenset()
    """Those that it shows firmly."""
    whole_amounts: bool = False
    """Whether its currency has no decimals, so that `126.500` is a whole number."""


def infer_conventions(lines: Sequence[str], date_order: DateOrder | None = None) -> Conventions:
    """The document's own dates come first, then its language, currency and addresses, then `date_order`."""
    return _infer(tuple(lines), date_order)


@lru_cache(maxsize=4)  # Several steps ask about the same document.
def _infer(lines: tuple[str, ...], date_order: DateOrder | None) -> Conventions:
    currencies = places.named_currencies(lines)
    countries = places.firm_countries(lines)
    territories = countries | places.language_territories(lines)
    habits = [places.habits(territory) for territory in territories | places.currency_territories(currencies)]
    numbers = (line[start:end] for line in lines for start, end in find_numbers(line))
    whole_amounts = bool(currencies) and not any(map(get_currency_precision, currencies))
    local_mark = None if whole_amounts else _agreed(mark for _, mark in habits)
    return Conventions(
        decimal_mark_of(filter(_PRICE.fullmatch, numbers)) or local_mark,
        _date_order(_sure_dates(lines), _agreed(order for order, _ in habits), date_order),
        frozenset(currencies),
        places.local_currencies(territories),
        frozenset(countries),
        whole_amounts,
    )


def decimal_mark_of(amounts: Iterable[str]) -> str | None:
    """The mark of most amounts that can be read in one way only. OCR mistakes a few."""
    votes = Counter(mark for found in map(amount_readings, amounts) if len(found) == 1 for mark in found)
    return next((mark for mark, count in votes.items() if count >= _MAJORITY * votes.total()), None)


def choose_order(possible: set[DateOrder], *preferences: DateOrder | None) -> DateOrder | None:
    """The first preference that the dates allow, or else the order that they force."""
    preferred = next((order for order in preferences if order in possible), None)
    return preferred or _agreed(possible - {DateOrder.YMD} or possible)


def _agreed(opinions: Iterable[T | None]) -> T | None:
    distinct = set(opinions)
    return distinct.pop() if len(distinct) == 1 else None


def _date_order(dates: list[DateReadings], local: DateOrder | None, given: DateOrder | None) -> DateOrder | None:
    spelled_out = {found[None] for found in dates if None in found}
    numeric = [found for found in dates if None not in found]
    possible = set(DateOrder).intersection(*numeric)
    if not possible:  # It uses two orders, so its country says nothing about any one date.
        return given
    # 7/10/14 beside 7 Oct 2014. It is a hint and no proof: 3 April is also 30 days after 4 March.
    twins = [{order for order, day in found.items() if order and day in spelled_out} for found in numeric]
    hints = [local, *(_agreed(orders) for orders in twins)]
    return choose_order(possible, _agreed(filter(None, hints)), given)


def _sure_dates(lines: Sequence[str]) -> list[DateReadings]:
    """The dates that cannot be a phone number or an item code."""
    years = range(_EARLIEST_YEAR, date.today().year + _YEARS_AHEAD + 1)
    dates = []
    for line in lines:
        for start, end, found in find_dates(line):
            text, before = line[start:end], line[max(start - 24, 0) : start]
            is_range_end = re.search(r"/\d+-$", before)
            if (_CODE_WORD.search(before) and not is_range_end) or re.fullmatch(r"[\d ]+", text):
                continue
            has_date_shape = None in found or text.count("/") == 2 or text[-4:].isdigit()
            is_announced = _DATE_WORD.search(before) or TIME.match(line[end : end + 12].lstrip())
            if (has_date_shape or is_announced) and any(day.year in years for day in found.values()):
                dates.append(found)
    return dates
