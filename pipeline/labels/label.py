"""Labels: the values that each document is known to hold."""

import json
import posixpath
import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from types import MappingProxyType

from bs4.dammit import UnicodeDammit

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field, FieldType
from pipeline.core.versions import check_version
from pipeline.labels.json_rows import json_rows
from pipeline.labels.rows import PAIRS, Namer, Row, column_name
from pipeline.labels.table_rows import csv_rows, workbook_rows
from pipeline.values.parsing import readings


@dataclass(frozen=True, slots=True)
class Label:
    document: str | None
    """The path under SOURCE, as `document_name` spells it."""
    fields: dict[str, str | None]
    """A missing key is unknown. None says that the document has no such field."""
    groups: dict[str, list[dict[str, str | None]]] = field(default_factory=dict)
    pages: tuple[int, int] | None = None
    """First and last, from 1."""
    row: int = 0
    """Its first row in the label file, from 1."""
    pairs: list[tuple[str, str]] | None = None
    """Every key on the pages, with its value. None is unknown."""

    def texts(self, of: Field) -> list[str]:
        """What it gives for a field: one text at most, or one for each line item."""
        rows = self.groups.get(of.group, []) if of.group else [self.fields]
        return [text for row in rows if (text := row.get(of.name)) is not None]


def document_name(path: str) -> str:
    """The spelling in which paths are compared: forward slashes, no `./`, accents composed."""
    return posixpath.normpath(unicodedata.normalize("NFC", path).replace("\\", "/"))


def label_columns(labels: Iterable[Label]) -> list[tuple[str | None, str]]:
    """Group and name of every field that the labels speak of: single fields first, each in order of appearance."""
    columns: dict[tuple[str | None, str], None] = {}
    for label in labels:
        columns.update({(None, name): None for name in label.fields})
        columns.update({(group, name): None for group, rows in label.groups.items() for row in rows for name in row})
    return sorted(columns, key=lambda column: column[0] is not None)


def label_paths(labels: Sequence[Label]) -> list[str]:
    """The path of each of `label_columns`, and then `pairs` if a label gives them."""
    paths = [".".join(filter(None, column)) for column in label_columns(labels)]
    return paths + [PAIRS] * any(label.pairs is not None for label in labels)


def with_pairs(label: Label) -> Label:
    """Makes the rows of the group `pairs` the label's pairs, less those with a blank key or value."""
    groups = dict(label.groups)
    if (rows := groups.pop(PAIRS, None)) is None:
        return label
    pairs = [(str(key), str(value)) for row in rows if (key := row.get("key")) and (value := row.get("value"))]
    return replace(label, groups=groups, pairs=pairs)


def parse_renames(options: Sequence[str]) -> dict[str, str]:
    """From `--rename OLD=NEW` options. An empty NEW drops the column."""
    renames: dict[str, str] = {}
    for option in options:
        old, _, new = option.rpartition("=")
        if not column_name(old):
            raise TcpnError(f"--rename takes OLD=NEW, such as 'Invoice Total=total', not {option!r}.")
        if renames.setdefault(column_name(old), column_name(new)) != column_name(new):
            raise TcpnError(f"--rename gives {old!r} two new names.")
    return renames


def parse_labels(data: bytes, location: str, rename: Mapping[str, str] = MappingProxyType({})) -> list[Label]:
    """One label for each document, or page range of one, in a JSON Lines, CSV or xlsx file."""
    renames = {column_name(old): column_name(new) for old, new in rename.items()}
    seen: set[str] = set()

    @cache
    def name(header: str) -> str:
        column = column_name(header)
        group, dot, member = column.partition(".")
        seen.update((column, group))
        if column in renames or group not in renames:
            return renames.get(column, column)
        return renames[group] and renames[group] + dot + member

    labels = list(map(with_pairs, _merge(file_rows(data, location, name), location)))
    columns = label_paths(labels)
    if not columns:
        raise TcpnError(f"{location} holds no labels: it needs a row of values for each document.")
    if unused := sorted(renames.keys() - seen):
        known = ", ".join(columns)
        raise TcpnError(f"--rename names {', '.join(unused)}, which {location} lacks: it has {known}.")
    groups = {group for label in labels for group in label.groups}
    return [_with_null_groups(label, groups, location) for label in labels]


def file_rows(data: bytes, location: str, name: Namer) -> Iterator[Row]:
    """The format is told by content, since extensions are often wrong."""
    if data.startswith(b"PK\x03\x04"):
        return workbook_rows(data, location, name)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise TcpnError(f"{location} is an old .xls file or has a password: save it as .xlsx with no password.")
    # In this order, and by no statistics, which take some short UTF-8 files for Windows-1252.
    text = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "windows-1252"]).unicode_markup or ""
    is_json = re.match(r"\s*(?:\[\s*)?\{", text) or location.lower().endswith((".jsonl", ".json"))
    return (json_rows if is_json else csv_rows)(text, location, name)


def _label(row: Row, location: str) -> Label:
    cells = dict(row.cells)
    about = row.about or cells
    if (version := about.pop("format_version", None)) is not None:
        if not re.fullmatch(r"\d{1,9}", version):
            raise TcpnError(f"Row {row.number} of {location} has format_version {version!r}: give 1, or leave it out.")
        check_version(int(version), location)
    if PAIRS in cells:
        raise TcpnError(
            f"Row {row.number} of {location} gives one value for pairs, which are a form's keys and values: "
            "use the columns pairs.key and pairs.value, or --rename pairs=NAME if it is a field."
        )
    document, pages = about.pop("document", None), about.pop("pages", None)
    label = Label(document and document_name(document), {}, row.groups, _pages(pages, row, location), row.number)
    for column, text in cells.items():
        group, _, name = column.rpartition(".")
        (label.groups.setdefault(group, [{}])[0] if group else label.fields)[name] = text
    return label


def _pages(text: str | None, row: Row, location: str) -> tuple[int, int] | None:
    if text is None:
        return None
    if re.fullmatch(r"\d{1,9}(?: ?[-–,] ?\d{1,9})*", text):
        numbers = [int(number) for number in re.findall(r"\d+", text)]
        if numbers[0] >= 1 and numbers == sorted(numbers):
            return numbers[0], numbers[-1]
    raise TcpnError(f"Row {row.number} of {location} has pages {text!r}: give a page or a range from 1, such as 2-3.")


def _merge(rows: Iterable[Row], location: str) -> list[Label]:
    """Joins the rows of each document. Without a document, rows are one document's when their single fields agree."""
    labels: dict[Hashable, Label] = {}
    origins: dict[tuple[Hashable, str], int] = {}
    key: Hashable = None
    for row in rows:
        label = _label(row, location)
        if label.document:
            key = label.document, label.pages
        elif label.fields or row.whole_groups or key is None:  # Otherwise a line item of the document above.
            key = (row.number, len(labels)) if row.whole_groups else frozenset(label.fields.items())
        merged = labels.setdefault(key, replace(label, fields={}, groups={}))
        for name in [*label.fields, *label.groups]:
            origins.setdefault((key, name), row.number)
        if conflict := _absorb(merged, label, row.whole_groups):
            name, detail = conflict
            raise TcpnError(
                f"Rows {origins[key, name]} and {row.number} of {location} disagree about {name} of "
                f"{merged.document}{detail}: correct one, or mark a line item's column as items.NAME."
            )
    return [label for label in labels.values() if label.fields or label.groups]


def _absorb(merged: Label, label: Label, whole_groups: bool) -> tuple[str, str] | None:
    """Adds a row to its document's label. Returns the name and values that conflict, if any do."""
    for name, text in label.fields.items():
        if not _agree(merged.fields.setdefault(name, text), text):
            return name, f" ({merged.fields[name]!r} and {text!r})"
    for group, items in label.groups.items():
        if not whole_groups:
            merged.groups.setdefault(group, []).extend(items)
        elif merged.groups.setdefault(group, items) != items:
            return group, ""
    return None


def _agree(one: str | None, other: str | None) -> bool:
    if one is None or other is None or one == other:
        return one == other
    types = [FieldType.DATE] if re.match(r"0\d", one) or re.match(r"0\d", other) else [FieldType.DATE, FieldType.AMOUNT]
    same_words = one.casefold().split() == other.casefold().split()
    return same_words or any(readings(type, one) & readings(type, other) for type in types)


def _with_null_groups(label: Label, groups: set[str], location: str) -> Label:
    """`"items": null` says that there are no line items."""
    for group in groups & label.fields.keys():
        if label.fields.pop(group) is not None:
            raise TcpnError(f"Row {label.row} of {location} gives one value for {group}, which is a list elsewhere.")
        label.groups.setdefault(group, [])
    return label
