"""Currency marks: ISO 4217 codes, symbols and the commonest names."""

import re
from functools import cache

from babel import Locale
from babel.core import get_global

_DOLLARS = "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP BRL MYR"
_LOCAL_MARKS = {
    # CLDR's English symbols leave out what is printed at home, and give shared symbols to one currency.
    "$": _DOLLARS,
    "dollar": _DOLLARS,
    "dollars": _DOLLARS,
    "us$": "USD",
    "$us": "USD",
    "$ca": "CAD",
    "£gb": "GBP",
    "c$": "CAD",
    "au$": "AUD",
    "s$": "SGD",
    "¥": "JPY CNY",
    "￥": "JPY CNY",
    "円": "JPY",
    "元": "CNY TWD HKD",
    "rmb": "CNY",
    "원": "KRW",
    "euro": "EUR",
    "euros": "EUR",
    "rm": "MYR",
    "ringgit": "MYR",
    "rp": "IDR",
    "rs": "INR PKR LKR NPR",
    "fr": "CHF",
    "sfr": "CHF",
    "kr": "SEK NOK DKK ISK",
    "kronor": "SEK",
    "zł": "PLN",
    "zl": "PLN",
    "złotych": "PLN",
    "reais": "BRL",
    "kč": "CZK",
    "kc": "CZK",
    "kn": "HRK",
    "ksh": "KES",
    "dhs": "AED",
    "ft": "HUF",
    "lei": "RON",
    "tl": "TRY",
    "₺": "TRY",
    "₽": "RUB",
    "руб": "RUB",
    "₴": "UAH",
    "฿": "THB",
    "₦": "NGN",
    "r": "ZAR",
}
_MARK = re.compile(r"\$(?:US|CA)\b|£GB\b|(?:(?<![A-Za-z])[A-Za-z]{1,2})?[$¥]|[£￥฿₠-₿円元원]|[A-Za-złŁčČА-я]+")
_OLDEST_YEAR = 2015


@cache
def home_territories() -> dict[str, frozenset[str]]:
    """For each currency of recent years, the countries in which it is legal tender."""
    homes: dict[str, frozenset[str]] = {}
    for territory, currencies in get_global("territory_currencies").items():
        for code, _, until, is_tender in currencies:
            if is_tender and (until is None or until[0] >= _OLDEST_YEAR):
                homes[code] = homes.get(code, frozenset()) | {territory}
    return homes


@cache
def _marks() -> dict[str, frozenset[str]]:
    """Symbols and names in lower case."""
    english = Locale("en")
    marks = {
        mark.lower(): frozenset({code})
        for code in home_territories()
        for mark in (english.currency_symbols.get(code, code), english.currencies.get(code, code))
        if mark != code
    }
    return marks | {mark: frozenset(codes.split()) for mark, codes in _LOCAL_MARKS.items()}


def currency_readings(text: str) -> frozenset[str]:
    """The codes that a mark can stand for. `EUR (€)` stands for what its parts share."""
    mark = text.strip(" .:()[]")
    if mark.upper() in home_territories():
        return frozenset({mark.upper()})
    if mark.lower() in _marks():
        return _marks()[mark.lower()]
    parts = re.split(r"[\s()/]+", mark)
    return frozenset.intersection(*map(currency_readings, parts)) if len(parts) == 2 else frozenset()


def find_currencies(text: str) -> list[tuple[int, int]]:
    """Codes count in capitals only: `all`, `top` and `cup` are words."""
    codes, marks = home_territories(), _marks()
    return [match.span() for match in _MARK.finditer(text) if match[0] in codes or match[0].lower() in marks]
