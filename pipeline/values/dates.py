"""Dates: where a line has them, and what they can mean. Month and weekday names come from CLDR."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cache, lru_cache

from babel import Locale

from pipeline.core.fields import DateOrder

DateReadings = dict[DateOrder | None, date]
"""The date under each order that fits. The one key is None where the spelling itself shows the order."""

_LANGUAGES = "en de de_AT fr nl es it pt pl sv da nb cs ro hu tr ru id ms"
_CENTURY_PIVOT = 70
_MAX_LENGTH = 80

# One character for one, so that positions hold.
_PLAIN = str.maketrans("\u00a0\u202f\u2009\t–‐‑−－／．０１２３４５６７８９", "    -----/.0123456789")

# OCR glues a time to either end of a date.
_START = r"(?:(?<!\d)|(?<=\d:\d\d))"
_END = r"(?:(?!\d)|(?=[0-2]?\d:\d\d))"
_LONG_YEAR = r"(?:19|20)\d\d"
_YEAR = rf"(?P<year>{_LONG_YEAR}(?!:\d\d(?![:\d]))|\d\d(?![:,]\d))"
_SEP = r" ?[./\-] ?"
_GAP = r"[ ./,\-]{0,3}"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th|er|[º°])?"
_NAME = r"(?P<name>[^\W\d_]{3,12})"
_NUMERIC = (
    rf"{_START}(?P<first>\d\d?){_SEP}(?P<second>\d\d?){_SEP}{_YEAR}{_END}",
    rf"{_START}(?P<first>\d\d?) (?P<second>\d\d?) (?P<year>{_LONG_YEAR})(?![.,]?\d)",
    rf"{_START}(?P<year>{_LONG_YEAR}){_SEP}(?P<month>\d\d?){_SEP}(?P<day>\d\d?){_END}",
    rf"(?<!\d)(?P<year>{_LONG_YEAR}|\d\d) ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?)(?: ?[日일号]|(?!\d))",
    rf"(?<!\d)(?P<year>{_LONG_YEAR})(?P<month>\d\d)(?P<day>\d\d)(?![.,]?\d)",
    rf"(?<!\d)(?P<first>\d\d)(?P<second>\d\d)(?P<year>{_LONG_YEAR})(?![.,]?\d)",
)
_NAMED = (
    rf"{_START}{_DAY}(?: de\b| of\b)?{_GAP}{_NAME}(?:\.? del?)?{_GAP}(?:['’] ?)?{_YEAR}{_END}",
    rf"(?<![^\W\d_]){_NAME}{_GAP}{_DAY}(?!\d){_GAP}(?:['’] ?)?{_YEAR}{_END}",
    rf"(?<!\d)(?P<year>{_LONG_YEAR}){_GAP}{_NAME}{_GAP}{_DAY}(?![.,:]?\d)",
)
_WORD = re.compile(r"[^\W\d_]{3,}")
_COULD_BE_NUMERIC = re.compile(r"\d(?:\d{7}|[ ./\-年년]{1,3}\d\d?[ ./\-月월]{1,3}\d)")
TIME = re.compile(r"T?\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AP]\.?M\.?|Z|UTC|Uhr|[+-]\d\d:?\d\d)?", re.IGNORECASE)


@cache
def _patterns(sources: tuple[str, ...]) -> list[re.Pattern[str]]:
    """Each inside a lookahead, so that a false start does not swallow the date after it."""
    return [re.compile(f"(?=(?P<date>{source}))", re.IGNORECASE) for source in sources]


@lru_cache(maxsize=1 << 14)
def _fold(word: str) -> str:
    """Lower-case letters with no accents, which OCR often drops."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", word.casefold())))


@cache
def _names(kind: str) -> dict[str, int]:
    """The number of each of CLDR's `months` or `days`, by folded name."""
    return {
        _fold(name): number
        for language in reversed(_LANGUAGES.split())
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in getattr(Locale.parse(language), kind)[context][width].items()
    } | ({"mrz": 3, "maerz": 3, "fevr": 2, "setiembre": 9} if kind == "months" else {})


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < _CENTURY_PIVOT else 1900)


def _read(parts: dict[str, str]) -> DateReadings:
    year = parts["year"]
    options: dict[DateOrder | None, tuple[int, int, int]]
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["second"])
        options = {DateOrder.DMY: (_year(year), second, first), DateOrder.MDY: (_year(year), first, second)}
        if len(year) == len(parts["first"]):
            options[DateOrder.YMD] = (_year(parts["first"]), second, int(year))
    else:
        month = _names("months").get(_fold(parts["name"]), 0) if "name" in parts else int(parts["month"])
        options = {None: (_year(year), month, int(parts["day"]))}
    dates = {}
    for order, numbers in options.items():
        with suppress(ValueError):
            dates[order] = date(*numbers)
    return dates


def _is_fragment(text: str, start: int, end: int) -> bool:
    """Whether three numbers are part of a longer chain, as in 01.02.03.04.05 or the middle of 1/2/20-3/4/20."""
    match = re.fullmatch(r"(\d+) ?([./\-]) ?\d+ ?([./\-]) ?(\d+)", text[start:end])
    if not match:
        return False
    first, mark, other_mark, last = match.groups()
    if mark == other_mark and 4 in (len(first), len(last)):
        return False
    marks = re.escape(mark + other_mark)
    before, after = text[max(start - 2, 0) : start], text[end : end + 4]
    return bool(re.match(rf"\d[{marks}]", before) or re.match(rf"[{marks}]\d(?!\d?:)", after))


def find_dates(text: str) -> Iterator[tuple[int, int, DateReadings]]:
    """Start, end and readings of each date in a line. They may overlap."""
    if not re.search(r"\d\d", text):
        return
    text = text.translate(_PLAIN)
    patterns = _patterns(_NUMERIC) if _COULD_BE_NUMERIC.search(text) else []
    months = _names("months")
    # Without its ordinal's ending, which 25thDec glues to the name.
    if any(word in months or word[2:] in months for word in map(_fold, _WORD.findall(text))):
        patterns = patterns + _patterns(_NAMED)
    for pattern in patterns:
        for match in pattern.finditer(text):
            start, end = match.span("date")
            if (dates := _read(match.groupdict())) and not _is_fragment(text, start, end):
                yield start, end, dates


def date_readings(text: str) -> DateReadings:
    """The readings of a text that is one date, with at most a weekday, a time and punctuation around it."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    if len(text) > _MAX_LENGTH:
        return {}
    found: DateReadings = {}
    for start, end, dates in find_dates(text):
        rest = re.findall(r"\w+", TIME.sub("", f"{text[:start]} {text[end:]}"))
        if all(word.isalpha() and _fold(word) in _names("days") for word in rest):
            found |= dates
    return found


def likely_dates(dates: DateReadings, order: DateOrder | None) -> set[date]:
    """The readings left by an order. A two-digit year comes first only if the order says so or nothing else fits."""
    if order is not None and order in dates:
        return {dates[order]}
    return {day for key, day in dates.items() if key is not DateOrder.YMD} or set(dates.values())
