"""Brings reviewers' decisions from an earlier DEST into a new one, so that a new model loses none of their work."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from functools import cache
from itertools import groupby
from threading import Lock
from typing import Any

import pyarrow as pa

from pipeline.core.fields import Field, FieldType
from pipeline.files.base import Store
from pipeline.storage.decisions import Cell, Cells, Decision, Pages, append_decision, decision_ids, read_decisions
from pipeline.storage.results import DOCUMENTS, read_table, table_files

_CONTENTS_AT_ONCE = 8
_PARSERS: dict[FieldType, Callable[[str], object]] = {FieldType.DATE: date.fromisoformat, FieldType.AMOUNT: Decimal}


class Carrier:
    """Copies only the decisions about contents that the new DEST holds, each once and under its own id."""

    def __init__(self, old: Store, new: Store, fields: Sequence[Field]) -> None:
        self._old, self._new, self._fields = old, new, fields
        self._waiting: dict[str, set[str]] = defaultdict(set)
        for sha256, id_ in decision_ids(old) - decision_ids(new):
            self._waiting[sha256].add(id_)
        self._confirmed_rows = cache(self._read_confirmed_rows)
        self._lock = Lock()
        self.carried = 0

    @property
    def left(self) -> int:
        """How many decisions are about contents that the new DEST lacks."""
        return sum(map(len, self._waiting.values()))

    def cuts(self) -> dict[str, list[Pages]]:
        """Decisions name their rows by pages, so a file of several that has any must be cut as it was."""
        if not self._waiting:
            return {}
        ranges: dict[str, list[Pages]] = defaultdict(list)
        for sha256, first, last in _rows(self._old, "SELECT sha256, first_page, last_page FROM _ranges ORDER BY ALL"):
            if sha256 in self._waiting:
                ranges[sha256].append((first, last))
        return {sha256: pages for sha256, pages in ranges.items() if pages[-1][1] > 1 and are_whole(pages)}

    def catch_up(self) -> None:
        """For the rows that the new DEST has already."""
        for file in table_files(self._new, DOCUMENTS) if self._waiting else ():
            self.carry(read_table(self._new, file.key, ["sha256"])[0]["sha256"].to_pylist())

    def carry(self, contents: Iterable[str]) -> None:
        due = self._waiting.keys() & set(contents)
        with ThreadPoolExecutor(_CONTENTS_AT_ONCE) as threads:
            list(threads.map(self._carry, due))
        self.carried += sum(len(self._waiting.pop(sha256)) for sha256 in due)

    def _carry(self, sha256: str) -> None:
        """Newest first, so that no decision arrives before its undo."""
        decisions = read_decisions(self._old, sha256)
        for id_, lines in groupby(reversed(decisions), key=lambda line: line.id):
            if id_ in self._waiting[sha256]:
                append_decision(self._new, [self._fitted(self._pinned(line)) for line in lines][::-1])

    def _pinned(self, line: Decision) -> Decision:
        """A confirmation is of the values that the row had then, and not of what the new model reads."""
        unsaid = {field.group or field.name for field in self._fields} - line.cells.keys()
        if not (line.confirmed and unsaid and line.action == "correct"):
            return line
        with self._lock:
            row = self._confirmed_rows().get((line.sha256, line.pages))
        values = (row and row.as_py()) or {}
        seen = {name: _cells(values[name]) for name in unsaid & values.keys() if _is_as_read(values[name])}
        return line.model_copy(update={"cells": seen | line.cells})

    def _read_confirmed_rows(self) -> dict[tuple[str, Pages], pa.Scalar]:
        sql = "SELECT sha256, first_page, last_page, fields FROM _readings WHERE is_confirmed AND NOT is_split"
        return {(sha256, (first, last)): fields for sha256, first, last, fields in _rows(self._old, sql)}

    def _fitted(self, line: Decision) -> Decision:
        """A value that no longer suits its field's type is left out, and its row goes back to review."""
        cells: Cells = {name: cell for name, cell in line.cells.items() if self._fits(name, cell)}
        return line if cells == line.cells else line.model_copy(update={"cells": cells, "confirmed": False})

    def _fits(self, path: str, cell: Cell | list[dict[str, Cell | None]] | None) -> bool:
        if isinstance(cell, list):
            return all(self._fits(f"{path}.{name}", member) for row in cell for name, member in row.items())
        try:
            for field in self._fields:
                if cell and field.path == path:
                    _PARSERS.get(field.type, str)(str(cell.value))
        except (ValueError, ArithmeticError):
            return False
        return True


def are_whole(ranges: Sequence[Sequence[int]]) -> bool:
    """Whether they run from the first page on with no gap."""
    return [first for first, _ in ranges] == [1, *(last + 1 for _, last in ranges[:-1])]


def _rows(dest: Store, sql: str) -> Iterator[tuple[Any, ...]]:
    """Of the current view. The values stay in Arrow, where they take far less room."""
    from pipeline.storage.current import query  # DuckDB is slow to import.

    rows = query(dest.uri, sql)
    return zip(*(rows[name] if name == "fields" else rows[name].to_pylist() for name in rows.column_names), strict=True)


def _is_as_read(stored: Any) -> bool:
    """Another decision holds what a reviewer has set, and none can hold text that has no single reading."""
    if isinstance(stored, list):
        return all(_is_as_read(member) for row in stored for member in row.values())
    return stored is None or (stored["value"] is not None and stored["origin"] != "reviewed")


def _cells(stored: Any) -> Any:
    if isinstance(stored, list):
        return [{name: _cells(member) for name, member in row.items()} for row in stored]
    return stored and Cell(**{name: stored[name] for name in ("text", "value", "page", "box")})
