"""The labels that a registry keeps with a version: by content, and in a form that needs no conventions to read."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal

from pydantic import BaseModel, ValidationError

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field
from pipeline.core.text import DocumentText
from pipeline.core.versions import FORMAT_VERSION, check_version
from pipeline.labels.label import Label, with_pairs
from pipeline.labels.rows import PAIRS, PlainNumber
from pipeline.labels.targets import LabelReader
from pipeline.storage.texts import Texts
from pipeline.training.corpus import Labelled


class Number(BaseModel):
    number: str
    """With a decimal point."""


Cell = str | Number | None
Values = dict[str, Cell | list[dict[str, Cell]]]


class LabelRecord(BaseModel):
    format_version: int = FORMAT_VERSION
    sha256: str
    pages: tuple[int, int] | None = None
    """None is the whole file."""
    document: str
    imported: Values = {}
    reviewed: Values = {}
    """Kept apart, since review beats an imported label and can be undone."""
    stated: Values = {}
    """By the file's embedded XML, which both of the others beat."""

    @property
    def values(self) -> Values:
        return self.stated | self.imported | self.reviewed

    @property
    def key(self) -> tuple[str, tuple[int, int] | None]:
        return self.sha256, self.pages

    @property
    def label(self) -> Label:
        values = self.values
        label = Label(
            self.document,
            {name: _text(cell) for name, cell in values.items() if not isinstance(cell, list)},
            {
                name: [{member: _text(cell) for member, cell in row.items()} for row in rows]
                for name, rows in values.items()
                if isinstance(rows, list)
            },
        )
        return with_pairs(label)


def settled(label: Label, fields: Sequence[Field], reader: LabelReader) -> Values:
    """A label's values, with the dates and amounts that its file's conventions settle. Pairs are kept as a group."""
    by_name = {(field.group, field.name): field for field in fields}

    def cells(group: str | None, row: Mapping[str, str | None]) -> dict[str, Cell]:
        return {name: text and _cell(by_name[group, name], text, reader) for name, text in row.items()}

    groups = {group: [cells(group, row) for row in rows] for group, rows in label.groups.items()}
    if label.pairs is not None:
        groups[PAIRS] = [{"key": key, "value": value} for key, value in label.pairs]
    return {**cells(None, label.fields), **groups}


def labelled(records: Iterable[LabelRecord], texts: Texts, location: str) -> list[Labelled]:
    documents = []
    for record in records:
        stored = texts.find(record.document, record.sha256)
        if stored is None:
            raise TcpnError(f"{location} has lost the text of {record.document}: restore its text folder.")
        first, last = record.pages or (1, None)
        text = DocumentText(stored.decode().pages[first - 1 : last])
        documents.append(Labelled(record.sha256, text, record.label, reviewed=frozenset(record.reviewed)))
    return documents


def dump_records(records: Iterable[LabelRecord]) -> bytes:
    return "".join(record.model_dump_json() + "\n" for record in records).encode()


def parse_records(data: bytes, location: str) -> list[LabelRecord]:
    try:
        records = [LabelRecord.model_validate_json(line) for line in data.splitlines()]
    except ValidationError:
        raise TcpnError(f"{location} is damaged or from a later release.") from None
    for record in records:
        check_version(record.format_version, location)
    return records


def _cell(field: Field, text: str, reader: LabelReader) -> Cell:
    match list(reader.values(field, text)):
        case [Decimal() as amount]:
            return Number(number=f"{amount.normalize():f}")
        case [date() as day]:
            return day.isoformat()
    return str(text)


def _text(cell: Cell) -> str | None:
    return PlainNumber(cell.number) if isinstance(cell, Number) else cell
