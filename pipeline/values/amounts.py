"""Amounts, quantities and rates: where a line has them, and what they can mean."""

import re
from collections.abc import Iterator
from decimal import Context, Decimal
from functools import lru_cache

from pipeline.values.currencies import currency_readings, find_currencies

Span = tuple[int, int]

_MAX_WHOLE_DIGITS = 32
_MAX_DECIMALS = 6
_MAX_LENGTH = 80
_WIDE = Context(prec=_MAX_LENGTH + _MAX_DECIMALS)
# One character for one, so that positions hold.
_PLAIN = str.maketrans("\u00a0\u202f\u2009\t’‘´`−–—‐‑－，．（）％٫٬", "    ''''------,.()%.,")

# OCR may put a space beside the decimal mark.
_RUN = re.compile(r"(?:(?<![\w.,])[.,])?\d+(?:[.,']\d+)*(?:(?:\. | [.,] ?)\d\d(?![.,/:-]?\d))?")
_NEXT_GROUP = re.compile(r"[ ,]? \d{3}(?!\d)(?:[.,]\d+)*|, \d\d(?![.,/:-]?\d)")
_CHAINED_BEFORE = re.compile(r"(?<=\d[/:-])")
_CHAINED_AFTER = re.compile(r"[/:-]\d")
_SUFFIX = re.compile(r" ?%|[.,/]-{1,2}(?![\d-])")
_CREDIT = re.compile(r" ?CR\b|-(?![^\s)|*])", re.IGNORECASE)
_DASH_AFTER = re.compile(r" -(?!\S)|-(?![\d-])")
_LATER_GROUP = re.compile(r"(?<=\d )0\d\d(?!\d)")
_AMOUNT = re.compile(
    r"(?P<before>\D*?)(?P<number>(?:(?<![^\W\d_])[.,])?\d(?:[\d.,' ]*\d)?)"
    r"(?:(?P<no_cents>[.,])-{1,2}|/-{1,2}|\.| ?%)?(?P<after>\D*)"
)
_SIGN = re.compile(r"[-+()]|(?<![A-Z])[CD]R\b\.?", re.IGNORECASE)


def _grammar(decimal: str, group: str) -> re.Pattern[str]:
    """Western or Indian groups with one separator throughout, then decimals."""
    whole = rf"\d*|(?!0)\d{{1,3}}(?P<s>[{group}' ])(?:(?:\d\d(?P=s))*|(?:\d{{3}}(?P=s))*)\d{{3}}"
    misread = rf"(?!0)\d{{1,3}}(?:[{decimal}]\d{{3}})+(?=[{decimal}]\d\d$)"  # OCR's 1.234.56
    return re.compile(rf"(?P<whole>{whole}|{misread})(?:[{decimal}](?P<fraction>\d+))?")


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


@lru_cache(maxsize=1 << 14)
def _numbers(digits: str) -> dict[str, Decimal]:
    digits = re.sub(r" ?([.,]) ?", r"\1", digits)
    numbers = {}
    for mark, grammar in _GRAMMARS.items():
        if len(digits) <= _MAX_LENGTH and (match := grammar.fullmatch(digits)):
            fraction = match["fraction"] or ""
            number = Decimal(re.sub(r"\D", "", match["whole"]) + "." + fraction)
            if len(fraction) > _MAX_DECIMALS:
                number = number.quantize(Decimal(1).scaleb(-_MAX_DECIMALS), context=_WIDE)
            if number.adjusted() < _MAX_WHOLE_DIGITS:
                numbers[mark] = number
    return numbers


def amount_readings(text: str) -> dict[str, Decimal]:
    """The amount under each decimal mark that fits it. Values fit decimal(38, 6)."""
    text = " ".join(text.translate(_PLAIN).split())
    match = _AMOUNT.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    if not match:
        return {}
    sides = match["before"], match["after"]
    marks = [_SIGN.sub("", side).strip() for side in sides]
    signs = "".join(sign for side in sides for sign in _SIGN.findall(side)).upper()
    if any(mark and not currency_readings(mark) for mark in marks) or signs.count("(") != signs.count(")"):
        return {}
    negative = "-" in signs or "CR" in signs or ("(" in signs and "%" not in text)
    numbers = _numbers(match["number"])
    numbers = (match["no_cents"] and _numbers(f"{match['number']}{match['no_cents']}00")) or numbers  # 1.250,-
    return {mark: number.copy_negate() if negative and number else number for mark, number in numbers.items()}


def find_amounts(text: str) -> list[Span]:
    """Each number with its sign, both with and without a currency mark beside it."""
    text = text.translate(_PLAIN)
    numbers = list(find_numbers(text))
    if not numbers:
        return []
    marks = find_currencies(text)
    starts_by_end, ends_by_start = {end: start for start, end in marks}, dict(marks)
    spans: set[Span] = set()
    for start, end in numbers:
        if suffix := _SUFFIX.match(text, end):
            end = suffix.end()
        spans.update(_forms(text, (start, end), starts_by_end, ends_by_start))
    return sorted(spans)


def find_numbers(text: str) -> Iterator[Span]:
    """Bare numbers. A space may part two numbers or the groups of one, so both are given."""
    for run in _RUN.finditer(text):
        start, end = run.span()
        if run[0].isdigit() and (_CHAINED_BEFORE.match(text, start) or _CHAINED_AFTER.match(text, end)):
            continue  # Part of a date, a time or a code.
        if _LATER_GROUP.match(text, start) and not run[0].isdigit():
            continue  # The 000,00 of 120 000,00.
        while _numbers(text[start:end]):
            yield start, end
            if not (group := _NEXT_GROUP.match(text, end)):
                break
            end = group.end()


def _forms(text: str, number: Span, starts_by_end: dict[int, int], ends_by_start: dict[int, int]) -> list[Span]:
    """The sign may stand inside the currency mark, as in $-5.00, or outside, as in -$5.00."""
    bare, _ = _signed(text, *number)
    forms = list(bare)
    for span in bare if starts_by_end else ():
        for marked in _with_mark(text, span, starts_by_end, ends_by_start):
            signed, is_sure = _signed(text, *marked) if span == number else ([marked], False)
            if is_sure:
                return signed
            forms += signed
    return forms


def _with_mark(text: str, span: Span, starts_by_end: dict[int, int], ends_by_start: dict[int, int]) -> Iterator[Span]:
    start, end = span
    for gap in ("", " ", ".", ". "):
        if start - len(gap) in starts_by_end and text.endswith(gap, 0, start):
            yield starts_by_end[start - len(gap)], end
    for gap in ("", " "):
        if end + len(gap) in ends_by_start and text.startswith(gap, end):
            yield start, ends_by_start[end + len(gap)]


def _signed(text: str, start: int, end: int) -> tuple[list[Span], bool]:
    """The span with its sign, and without it too unless the sign is unmistakable, which the flag tells."""
    before = text[max(start - 4, 0) : start]
    if before.endswith("-") and not before[-2:-1].isdigit() and not before.endswith("--"):
        if before[-2:-1].isalpha() and not any(stop == len(before) - 1 for _, stop in find_currencies(before)):
            return [(start, end), (start - 1, end)], False  # Total-9.00
        return [(start - 1, end)], True
    if credit := _CREDIT.match(text, end):
        return [(start, credit.end())], True
    if before.rstrip().endswith("(") and text[end : end + 2].lstrip().startswith(")") and text[end - 1] != "%":
        bracketed = text.rindex("(", 0, start), text.index(")", end) + 1
        return ([(start, end), bracketed], False) if text[start:end].isdigit() else ([bracketed], True)
    if before.endswith("- ") and not before.endswith("-- "):
        return [(start, end), (start - 2, end)], False
    if dash := _DASH_AFTER.match(text, end):
        return [(start, end), (start, dash.end())], False
    return [(start, end)], False
