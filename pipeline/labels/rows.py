"""The rows of a label file, whatever its format, as text under normalised column names."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal

Cells = dict[str, str | None]
Namer = Callable[[str], str]
"""From a header as written to its column's name. Empty for a column that is not wanted."""

PLACEHOLDER = re.compile(r"|[-–—]+|null|NULL|None|nan|NaN|NaT|NA|(?i:#?n/a)|\\N|#[A-Z/0]+[!?]")
"""What exports and people write for a blank."""

PAIRS = "pairs"
"""The name of a form's keys and values, which no field or group can have. Rows carry them as they do a group."""
PAIR_KEY, PAIR_VALUE = "pairs.key", "pairs.value"

_ANSWER = re.compile(r"[-–—]+|None|NA|(?i:n/a)")


class PlainNumber(str):
    """The digits of a JSON or spreadsheet number, whose point is a decimal point whatever its column holds."""

    __slots__ = ()


@dataclass(slots=True)
class Row:
    number: int
    cells: Cells
    """Blank cells are left out."""
    groups: dict[str, list[Cells]] = field(default_factory=dict)
    about: Cells = field(default_factory=dict)
    """Document, pages and format version, where JSON keeps them apart from the fields. Otherwise they are cells."""
    whole_groups: bool = False
    """Whether it lists all of a document's line items, as JSON does, and not just one."""


def column_name(header: str) -> str:
    """`Invoice No.` is `invoice_no`. A dot names a group's member, except after an abbreviation, as in `Inv.No`."""
    header = unicodedata.normalize("NFC", header).strip().lower()
    member = re.fullmatch(r"([^.]{4,})\.([^\s.].*)", header)
    parts = member.groups() if member else (header,)
    return ".".join(filter(None, ("_".join("".join(map(_name_character, part)).split()) for part in parts)))


def _name_character(char: str) -> str:
    return char if unicodedata.category(char)[0] in "LNM" else {"%": " percent ", "#": " no "}.get(char, " ")


def is_blank(column: str, text: str) -> bool:
    """On a form, `N/A` or a dash is an answer like any other."""
    return bool(PLACEHOLDER.fullmatch(text)) and not (column == PAIR_VALUE and _ANSWER.fullmatch(text))


def plain_number(number: Decimal) -> PlainNumber:
    return PlainNumber(f"{number:f}" if abs(number.adjusted()) < 100 else number)


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\u200b", "").replace("\ufeff", "")).strip()
