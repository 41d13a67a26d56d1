"""Whether and where a document prints a value that is known from elsewhere."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from rapidfuzz.fuzz import partial_ratio

from pipeline.core.fields import FieldType, FieldValue, Value
from pipeline.core.text import Box, DocumentText, Line
from pipeline.extraction.invoices.accounts import payee_accounts
from pipeline.values.parsing import find, readings, text_key

Place = tuple[int, Box]
"""The page, from 1, and the box on it as displayed."""

_SHORTEST = 4
"""A shorter text is inside too many words."""
_MISREAD = 90
"""How alike, in percent, an IBAN and OCR's reading of it are at least."""


class Printed:
    def __init__(self, text: DocumentText) -> None:
        self._text = text
        self._by_value: dict[FieldType, dict[Value, Place]] = {}

    def placed(self, found: FieldValue, type_: FieldType, read: FieldValue | None = None) -> FieldValue:
        """With the place of the model's `read` value if that is the same, or else with any place that shows it."""
        if read and read.box and is_same(found, read, type_):
            return replace(found, page=read.page, box=read.box)
        page, box = (found.value is not None and self.find(type_, found.value)) or (found.page, found.box)
        return replace(found, page=page, box=box)

    def find(self, type_: FieldType, value: Value) -> Place | None:
        """Amounts are found whatever their sign, at their last place, which is where sums stand."""
        if type_ in (FieldType.TEXT, FieldType.IDENTIFIER):
            return self._find_text(text_key(str(value)))
        if type_ not in self._by_value:
            places = list(self._values(type_))
            self._by_value[type_] = dict(places if type_ is FieldType.AMOUNT else reversed(places))
        return self._by_value[type_].get(_unsigned(value))

    def other_accounts(self, stated: list[str]) -> list[str]:
        """The IBANs that the pages name to pay to, if they show none of those `stated`."""
        if not stated or any(self.shows_account(iban) for iban in stated):
            return []
        return payee_accounts(self._text)

    def shows_account(self, iban: str) -> bool:
        key = text_key(iban)
        return any(
            key in line_key
            or (line.origin != "pdf" and len(line_key) >= len(key) - 2 and partial_ratio(key, line_key) >= _MISREAD)
            for _, line, line_key in self._keys
        ) or key in "".join(line_key for _, _, line_key in self._keys)

    @cached_property
    def _keys(self) -> list[tuple[int, Line, str]]:
        return [(at, line, text_key(line.text)) for at, page in enumerate(self._text.pages) for line in page.lines]

    def _find_text(self, key: str) -> Place | None:
        for number, line, line_key in self._keys:
            if key and (key == line_key or (len(key) >= _SHORTEST and key in line_key)):
                owners = [at for at, character in enumerate(line.text) for _ in text_key(character)]
                if len(owners) != len(line_key):  # An accent that is a character of its own.
                    return self._place(number, line, 0, len(line.text))
                start = line_key.index(key)
                return self._place(number, line, owners[start], owners[start + len(key) - 1] + 1)
        return None

    def _values(self, type_: FieldType) -> Iterator[tuple[Value, Place]]:
        for number, line, _ in self._keys:
            for start, end in find(type_, line.text):
                place = self._place(number, line, start, end)
                yield from ((_unsigned(value), place) for value in readings(type_, line.text[start:end]))

    def _place(self, number: int, line: Line, start: int, end: int) -> Place:
        box = line.edges[start], line.box[1], line.edges[end], line.box[3]
        return number + 1, self._text.pages[number].displayed(box)


def is_same(one: FieldValue, other: FieldValue, type_: FieldType) -> bool:
    """But for a sign, or the spacing and case of a text."""
    if type_ in (FieldType.TEXT, FieldType.IDENTIFIER):
        return text_key(one.text) == text_key(other.text)
    return one.value is not None and other.value is not None and _unsigned(one.value) == _unsigned(other.value)


def _unsigned(value: Value) -> Value:
    return abs(value) if isinstance(value, Decimal) else value
