"""Makes decisions: checks what a reviewer says against a DEST's fields, and stores it."""

import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Any

from pydantic import ValidationError

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field, FieldType, Value
from pipeline.files.base import Store
from pipeline.storage.cells import amount_text
from pipeline.storage.decisions import Cell, Cells, Decision, Pages, Reason, append_decision, read_decisions
from pipeline.storage.standing import standing
from pipeline.storage.texts import TextStore

Answer = Value | Cell | None
"""A bare value, a Cell that also says where it is printed, or None for a field that the document lacks."""
Answers = Mapping[str, Answer | Sequence[Mapping[str, Answer]]]

_PYTHON_TYPES = {FieldType.DATE: date, FieldType.AMOUNT: Decimal}


@dataclass(frozen=True, slots=True)
class Subject:
    """The row of the current view that a decision is about."""

    document: str
    sha256: str
    pages: Pages
    read_at: datetime | None = None
    """When the values on screen were extracted. A confirmation keeps the row to that reading."""


@dataclass(frozen=True, slots=True)
class Reviewer:
    """Each method stores one decision and returns its id, or raises TcpnError and stores nothing."""

    name: str
    dest: Store
    fields: Sequence[Field]
    """Those of the DEST, as `open_current` gives them."""

    def correct(self, row: Subject, answers: Answers, *, confirm: bool = False) -> str:
        """Fields left out keep their values. A confirmed row no longer needs review."""
        line = {"cells": self._cells(answers), "confirmed": confirm, "read_at": row.read_at if confirm else None}
        return self._decide(row, "correct", [line])

    def reject(self, row: Subject, reason: Reason, *, source: str | None = None) -> str:
        """Takes the row out of the view or, given a `source`, only that copy of the file."""
        return self._decide(row, "reject", [{"reason": reason, "source": source}])

    def split(self, file: Subject, parts: Mapping[Pages, Answers], *, confirm: bool = False) -> str:
        """Replaces all of a file's rows with one for each range. One range of all its pages removes every cut.

        A range that the model has read as one keeps its values. Other parts inherit none.
        """
        first, last = file.pages
        if self._is_part(file):
            raise TcpnError(f"Pages {first}-{last} are a part of {file.document}: split the whole file again instead.")
        ranges = sorted(parts)
        inside = all(first <= start <= end <= last for start, end in ranges)
        if (
            (len(ranges) < 2 and ranges != [file.pages])
            or not inside
            or any(one[1] >= other[0] for one, other in pairwise(ranges))
        ):
            raise TcpnError(f"A split needs two or more ranges within pages {first}-{last} that do not overlap.")
        shared = {"confirmed": confirm, "parts": len(ranges)}
        lines = [{"pages": pages, "cells": self._cells(parts[pages]), **shared} for pages in ranges]
        return self._decide(file, "split", lines)

    def undo(self, row: Subject, decision: str) -> str:
        if decision not in {line.id for line in self._standing(row)}:
            raise TcpnError(f"{row.document} has no decision {decision} that still stands.")
        return self._decide(row, "undo", [{"undoes": decision}])

    def _is_part(self, row: Subject) -> bool:
        """A split of a part would drop the file's other rows."""
        if row.pages[0] > 1:
            return True
        if stored := TextStore(self.dest).find(row.document, row.sha256):
            return row.pages[1] < len(stored.decode().pages)
        return any(line.pages[1] > row.pages[1] for line in self._standing(row))

    def _standing(self, row: Subject) -> list[Decision]:
        return standing(read_decisions(self.dest, row.sha256))

    def _decide(self, row: Subject, action: str, lines: Sequence[dict[str, Any]]) -> str:
        # Later than all before it, even if another reviewer's clock runs ahead.
        earlier = (line.decided_at + timedelta(microseconds=1) for line in read_decisions(self.dest, row.sha256))
        now = max([datetime.now(UTC), *earlier])
        id_ = f"{now:%Y%m%dT%H%M%S%f}-{secrets.token_hex(6)}"
        about = {"id": id_, "action": action, "document": row.document, "sha256": row.sha256, "pages": row.pages}
        try:
            made = [
                Decision.model_validate(about | line | {"reviewer": self.name, "decided_at": now}) for line in lines
            ]
        except ValidationError as error:
            fault = error.errors()[0]
            raise TcpnError(
                f"The decision is not valid: {'.'.join(map(str, fault['loc']))}: {fault['msg']}."
            ) from error
        append_decision(self.dest, made)
        return id_

    def _cells(self, answers: Answers) -> Cells:
        cells: Cells = {}
        for name, answer in answers.items():
            if not any(field.group == name for field in self.fields):
                cells[name] = self._cell(None, name, answer)
            elif answer is None or isinstance(answer, list | tuple):
                rows = [{member: self._cell(name, member, cell) for member, cell in r.items()} for r in answer or ()]
                cells[name] = rows or None
            else:
                raise TcpnError(f"{name} takes a list of rows, not one value.")
        return cells

    def _cell(self, group: str | None, name: str, answer: object) -> Cell | None:
        field = next((field for field in self.fields if (field.group, field.name) == (group, name)), None)
        if field is None:
            raise TcpnError(f"{self.dest.uri} has no field {'.'.join(filter(None, (group, name)))}.")
        if answer is None:
            return None
        value = _checked(field, answer.value if isinstance(answer, Cell) else answer)
        if isinstance(answer, Cell):
            return answer.model_copy(update={"value": value})
        return Cell(text=amount_text(value) if isinstance(value, Decimal) else str(value), value=value)


def _checked(field: Field, value: object) -> Value:
    """Only what the field's column can hold exactly: one bad value would be there for good."""
    kind = _PYTHON_TYPES.get(field.type, str)
    if not isinstance(value, date | Decimal | str) or type(value) is not kind:
        raise TcpnError(f"{field.path} takes a {kind.__name__}, not {value!r}.")
    if isinstance(value, Decimal):
        if not value.is_finite() or abs(value.adjusted()) >= 32 or len(amount_text(value).partition(".")[2]) > 6:
            raise TcpnError(f"{field.path} takes at most 32 digits before the point and 6 after it, not {value}.")
        return Decimal(amount_text(value))
    if isinstance(value, str) and (not value.strip() or value != value.encode(errors="replace").decode()):
        raise TcpnError(f"{field.path} takes text that is not blank or broken: mark the field absent instead.")
    if field.type is FieldType.CURRENCY and not re.fullmatch(r"[A-Z]{3}", str(value)):
        raise TcpnError(f"{field.path} takes an ISO 4217 code such as EUR, not {value!r}.")
    return value
