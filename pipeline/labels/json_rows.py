"""Label rows from JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from pipeline.core.errors import TcpnError
from pipeline.labels.rows import (
    PAIR_KEY,
    PAIR_VALUE,
    PAIRS,
    Cells,
    Namer,
    PlainNumber,
    Row,
    column_name,
    is_blank,
    plain_number,
    tidy,
)

_NOT_FIELDS = {"fields", "sha256", "reviewer", "decided_at"}


def json_rows(text: str, location: str, name: Namer) -> Iterator[Row]:
    """Also takes objects that span lines, and an array of them."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(members := dict(pairs)) < len(pairs):
            raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
        return members

    decoder = json.JSONDecoder(
        object_pairs_hook=unique,
        parse_float=lambda digits: plain_number(Decimal(digits)),
        parse_int=PlainNumber,
        parse_constant=lambda _: "",
    )
    start = end = 0
    line = 1
    between = re.compile(r"[^\s\[\],\ufeff\x1a]")
    while found := between.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            record, end = decoder.raw_decode(text, start)
            yield _json_row(record, line, name)
        except (ValueError, ArithmeticError, RecursionError) as error:
            cause = f"it is not JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else error
            raise TcpnError(f"Row {line} of {location} cannot be read: {cause}.") from error


def _json_row(record: Any, number: int, name: Namer) -> Row:
    if not isinstance(record, dict):
        raise ValueError("it is not a JSON object")
    fields: object = next((value for key, value in record.items() if column_name(key) == "fields"), {})
    if not isinstance(fields, dict):
        raise ValueError("its fields are not a JSON object")
    outer = {key: value for key, value in record.items() if column_name(key) not in _NOT_FIELDS}
    row = Row(number, {}, whole_groups=True)
    for key, value in outer.items():
        if name(key) in ("document", "pages", "format_version"):
            _put(row.about, name(key), ",".join(map(str, value)) if isinstance(value, list) else value)
    # Beside `fields`, other keys than `pairs` are the user's own notes.
    given = [*outer.items(), *fields.items()]
    if "fields" not in map(column_name, record):
        fields = {key: value for key, value in outer.items() if name(key) not in row.about}
    for key, value in given:
        if name(key) == PAIRS and value != "":
            if PAIRS in row.groups:
                raise ValueError(f"two of its keys are both {PAIRS!r}")
            row.groups[PAIRS] = _json_pairs(key, value, name)
    for key, value in _flat({key: value for key, value in fields.items() if name(key) != PAIRS}):
        if not (column := name(key)):
            continue
        if not isinstance(value, list):
            _put(row.cells, column, value)
        else:
            row.groups[column] = [cells for item in value if (cells := _json_item(key, item, name))]
    return row


def _json_pairs(group: str, items: Any, name: Namer) -> list[Cells]:
    """Other members than the key and the value, such as boxes, are the user's own notes."""
    example = '{"key": "Date:", "value": "3 May"}'
    if not isinstance(items, list | None):
        raise ValueError(f"{group!r} must be a list of objects such as {example}")
    pairs: list[Cells] = []
    for number, item in enumerate(items or (), 1):
        members = {name(f"{group:_<4}.{key}"): text for key, text in item.items()} if isinstance(item, dict) else {}
        if not all(isinstance(members.get(column, []), str | bool | None) for column in (PAIR_KEY, PAIR_VALUE)):
            raise ValueError(f"pair {number} needs one key and one value, as in {example}")
        cells: Cells = {}
        for column in (PAIR_KEY, PAIR_VALUE):
            _put(cells, column, members[column])
        pairs.append({column.partition(".")[2]: text for column, text in cells.items()})
    return pairs


def _json_item(group: str, item: Any, name: Namer) -> Cells:
    if not isinstance(item, dict) or any(isinstance(value, list) for _, value in _flat(item)):
        raise ValueError(f"{group!r} must be one value, or a list of objects that hold single values")
    cells: Cells = {}
    for key, value in _flat(item):
        if column := name(f"{group:_<4}.{key}"):
            _put(cells, column.rpartition(".")[2], value)
    return cells


def _flat(members: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """`{"seller": {"name": ...}}` gives `seller_name`."""
    for key, value in members.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}_")
        else:
            yield prefix + key, value


def _put(cells: Cells, column: str, value: str | bool | None) -> None:
    if column in cells:
        raise ValueError(f"two of its keys are both {column!r}")
    if value is None or isinstance(value, PlainNumber):
        cells[column] = value
    elif not is_blank(column, text := tidy(str(value))):
        cells[column] = text
