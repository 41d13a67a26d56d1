"""What a field is, and what extraction returns for it."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from enum import StrEnum
from typing import Literal

from pipeline.core.text import Box

Value = date | Decimal | str
Origin = Literal["read", "predicted", "known", "derived", "xml", "code"]


class FieldType(StrEnum):
    TEXT = "text"
    IDENTIFIER = "identifier"
    DATE = "date"
    AMOUNT = "amount"
    CURRENCY = "currency"


class Mode(StrEnum):
    TAG = "tag"
    COPY = "copy"


class DateOrder(StrEnum):
    DMY = "DMY"
    MDY = "MDY"
    YMD = "YMD"


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    type: FieldType
    mode: Mode = Mode.TAG
    group: str | None = None
    """The repeated group, such as `items`, that the field is a member of."""

    @property
    def path(self) -> str:
        """`total`, or `items.amount`."""
        return f"{self.group}.{self.name}" if self.group else self.name


@dataclass(frozen=True, slots=True)
class FieldValue:
    text: str
    value: Value | None
    """None where the text does not parse, or can be read in two ways."""
    origin: Origin
    confidence: float
    page: int | None
    """From 1. None, like the box, for a value that no place on a page shows."""
    box: Box | None
    """From 0 to 1 on the page as displayed."""


@dataclass(frozen=True, slots=True)
class Pair:
    """A caption on a page and what it captions. Both are text."""

    key: FieldValue
    value: FieldValue


@dataclass(frozen=True, slots=True)
class Extraction:
    """One document's values. A field that the document lacks is None."""

    fields: dict[str, FieldValue | None]
    groups: dict[str, list[dict[str, FieldValue | None]]] = field(default_factory=dict)
    review_reasons: tuple[str, ...] = ()
    pairs: list[Pair] | None = None
    """In reading order. None from a model that does not link keys to values."""
    rivals: dict[str, tuple[FieldValue, ...]] = field(default_factory=dict, compare=False)
    """By single field, the other values that it may have, likeliest first."""
    review_notes: dict[str, str] = field(default_factory=dict, compare=False)
    """By reason, a sentence that says what is wrong."""
