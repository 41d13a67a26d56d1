"""What one page shows by itself. Each fact is worked out when it is first asked for, and the model's come last."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from pipeline.core.fields import FieldType
from pipeline.core.text import Code, DocumentText, Line, Page
from pipeline.extraction.invoices.required import TYPE
from pipeline.extraction.invoices.titles import find_titles
from pipeline.extraction.options import options_of
from pipeline.extraction.splitting.page_numbers import PageNumber, page_number
from pipeline.models.common.candidates import Proposals
from pipeline.values.conventions import Conventions
from pipeline.values.parsing import ascii_words, find, text_key

Propose = Callable[[DocumentText], Proposals]

FIELDS = {
    "invoice_number": FieldType.IDENTIFIER,
    "date": FieldType.DATE,
    "total": FieldType.AMOUNT,
    "vendor_name": FieldType.TEXT,
}
"""Those that a model must have for its files to be split."""

_AMOUNT = re.compile(r"\d[.,] ?(?:\d\d(?![.,/-]?\d)|\d{3}\b|-)|\$ ?\d|\d ?\$|total|summe|amount")
_CARRIED = re.compile(r"(?:carried|brought) (?:forward|over)|\bubertrag\b|a reporter|suma y sigue|riporto")
_GOES_ON = re.compile(r"continued? (?:on|overleaf)|continued\W*$|fortsetzung|next page|nachste[nr]? seite|suite page")
_TERMS = re.compile(
    r"(?:general|standard|our|allgemeine|algemene)?(?:terms(?:and)?conditions|termsof(?:sale|business|service|trade)"
    r"|conditionsofsale|[a-z]{0,24}bedingungen|agb|conditionsgenerales|condicionesgenerales|condizionigenerali"
    r"|condicoesgerais|[a-z]{0,16}voorwaarden|ogolnewarunki|(?:vseobecne)?obchodnipodminky|allmannavillkor)[a-z]{0,24}"
)
_LOOK_ALIKE = ("0o", "1il", "2z", "5s", "8b")
_TOP_LINES, _RUNNING_LINES, _RUNNING_WORDS = 6, 12, 6
_SHORTEST = 3
"""A page shows a shorter text by chance."""


class Read(NamedTuple):
    text: str
    chance: float


class PageFacts:
    def __init__(self, page: Page, propose: Propose) -> None:
        self._page, self._propose = page, propose
        self._read: dict[str, Read] = {}

    @cached_property
    def number(self) -> PageNumber | None:
        return page_number(self._page)

    @cached_property
    def titles(self) -> set[str]:
        """The kinds of document that it calls itself. One with a number may only be referred to, and counts less."""
        found = list(find_titles(DocumentText((self._page,))))
        return {title.kind for title in found if title.is_bare} or {title.kind for title in found}

    @cached_property
    def is_delivery_note(self) -> bool:
        """An invoice may name its delivery note in a line that reads as a title, so with prices the model decides."""
        if self.titles != {"delivery note"}:
            return False
        return not self.has_amount or self.type_chance("invoice", "receipt", "credit note") < 0.5

    @cached_property
    def is_terms(self) -> bool:
        """By its heading, or because it is nearly all running text."""
        top = (text_key(line) for line in self._lines[:_TOP_LINES])
        running = sum(len(line.split()) >= _RUNNING_WORDS for line in self._lines)
        is_prose = running >= max(_RUNNING_LINES, 0.7 * len(self._lines)) and not self._has_prices
        return not self.titles and (is_prose or any(map(_TERMS.fullmatch, top)))

    @cached_property
    def is_payment_slip(self) -> bool:
        """A payment code on a page with little else."""
        codes = self._page.codes
        beside = [line for line in self._page.lines if codes and self._is_level_with(line, codes[0])]
        return bool(codes) and not self.titles and len(self._page.lines) - len(beside) <= _TOP_LINES

    @cached_property
    def has_amount(self) -> bool:
        return any(map(_AMOUNT.search, self._lines))

    @cached_property
    def has_date(self) -> bool:
        return any(find(FieldType.DATE, line.text) for line in self._page.lines)

    @cached_property
    def is_carried_to(self) -> bool:
        return any(map(_CARRIED.search, self._lines[: len(self._lines) // 2]))

    @cached_property
    def goes_on(self) -> bool:
        return any(_CARRIED.search(line) or _GOES_ON.search(line) for line in self._lines[len(self._lines) // 2 :])

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(word for line in self._lines for word in re.findall(r"[a-z0-9]{4,}", line))

    def shows(self, text: str) -> bool:
        """But for spacing, punctuation and the slips of OCR, and not as a part of a longer number."""
        key = ascii_words(text_key(text))
        characters = (next((f"[{alike}]" for alike in _LOOK_ALIKE if each in alike), re.escape(each)) for each in key)
        pattern = r"(?<!\d)" + r"[\W_]{0,3}".join(characters) + r"(?!\d)"
        return len(key) >= _SHORTEST and bool(re.search(pattern, "\n".join(self._lines)))

    def read(self, name: str) -> Read:
        """The model's likeliest value of one of `FIELDS`, were this page a document."""
        if name not in self._read:
            *options, _ = options_of(FIELDS[name], self._proposals.candidates[name], Conventions())
            best = max(options, key=lambda option: option.probability, default=None)
            found = best and best.candidate
            self._read[name] = Read(found.text, best.probability) if best and found else Read("", 0.0)
        return self._read[name]

    def type_chance(self, *types: str) -> float:
        return sum(self._proposals.choices.get(TYPE, {}).get(each, 0.0) for each in types)

    def _is_level_with(self, line: Line, code: Code) -> bool:
        _, top, _, bottom = code.box
        return 2 * top - bottom <= self._page.displayed(line.box)[1] <= 2 * bottom - top

    @cached_property
    def _has_prices(self) -> bool:
        return sum(bool(_AMOUNT.search(line)) for line in self._lines) > len(self._lines) / 4

    @cached_property
    def _proposals(self) -> Proposals:
        return self._propose(DocumentText((self._page,)))

    @cached_property
    def _lines(self) -> list[str]:
        return [ascii_words(line.text.replace("€", "$").replace("£", "$")) for line in self._page.lines]
