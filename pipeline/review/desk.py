"""Stores what a page decides, unless the page is out of date."""

from collections.abc import Callable
from dataclasses import replace
from threading import Lock
from typing import Annotated

from pydantic import BaseModel, ConfigDict, PositiveInt, StringConstraints
from pydantic import Field as Bounds

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field, FieldValue
from pipeline.review.entries import from_page
from pipeline.review.rows import Content, Rows
from pipeline.review.sheets import CORNERS, Entry, Sheet, Sheets, blocks
from pipeline.review.wording import label
from pipeline.storage.decisions import Cell, Pages, Reason, read_decisions
from pipeline.storage.reviewing import Answers, Reviewer, Subject

Text = Annotated[str, StringConstraints(max_length=2000)]
Share = Annotated[float, Bounds(ge=0, le=1)]


class StaleError(Exception):
    """Someone else has decided about the row since the page showed it. Nothing of the page's stands."""


class Entered(BaseModel):
    text: Text
    value: Text
    page: PositiveInt | None = None
    box: tuple[Share, Share, Share, Share] | None = None


class Signed(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reviewer: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class Informed(Signed):
    stamps: dict[str, str]
    """Those of the sheet that the page shows."""


class Correction(Informed):
    changes: dict[str, Entered | list[dict[str, Entered | None]] | None] = {}
    confirm: bool = False


class Rejection(Informed):
    reason: Reason


class Split(Informed):
    parts: list[tuple[PositiveInt, PositiveInt]]


class Undo(Signed):
    decision: str


class Desk:
    """Each method stores one decision and returns its id."""

    def __init__(self, rows: Rows, sheets: Sheets) -> None:
        self._rows = rows
        self._sheets = sheets
        self._lock = Lock()

    def correct(self, sha256: str, pages: Pages, asked: Correction) -> str:
        """A confirmation holds every value shown, since retraining learns only from what a decision holds."""
        if not (asked.changes or asked.confirm):
            raise TcpnError("The correction changes nothing.")

        def store(reviewer: Reviewer, content: Content, sheet: Sheet) -> str:
            changes = {name: self._entry(name, entered, pages) for name, entered in asked.changes.items()}
            answers = _answers(sheet.values | changes if asked.confirm else changes)
            return reviewer.correct(_subject(content, pages), answers, confirm=asked.confirm)

        return self._decide(sha256, pages, asked, store, None if asked.confirm else set(asked.changes))

    def reject(self, sha256: str, pages: Pages, asked: Rejection) -> str:
        return self._decide(sha256, pages, asked, lambda by, c, _: by.reject(_subject(c, pages), asked.reason))

    def split(self, sha256: str, pages: Pages, asked: Split) -> str:
        parts: dict[Pages, Answers] = {part: {} for part in asked.parts}
        return self._decide(sha256, pages, asked, lambda by, c, _: by.split(_subject(c, c.pages), parts))

    def undo(self, sha256: str, pages: Pages, asked: Undo) -> str:
        with self._lock:
            content = self._rows.content(sha256)
            lines = content.standing
            for at, line in enumerate(lines):
                is_meant = line.id == asked.decision and line.action == "correct"
                if is_meant and any(later.confirmed and later.pages == line.pages for later in lines[at + 1 :]):
                    raise TcpnError("These values were confirmed afterwards: undo that first, or correct them again.")
            return self._reviewer(asked).undo(_subject(content, pages), asked.decision)

    def _decide(
        self,
        sha256: str,
        pages: Pages,
        asked: Informed,
        store: Callable[[Reviewer, Content, Sheet], str],
        about: set[str] | None = None,
    ) -> str:
        """`about` names the fields that must still be as the page showed them. None stands for all."""
        with self._lock:
            content = self._rows.content(sha256)
            if pages not in content.rows:
                what = "replaced by a later version" if content.is_replaced else "split or rejected"
                raise StaleError(f"This document has been {what} meanwhile.")
            sheet = self._sheets.sheet(content, pages)
            changed = [name for name, stamp in sheet.stamps.items() if asked.stamps.get(name) != stamp]
            if names := [label(name) for name in changed if about is None or name in about]:
                who = content.decisions[-1].reviewer if content.decisions else "Someone"
                raise StaleError(f"{who} has changed {', '.join(names)} meanwhile. Have a look, then try again.")
            reviewer = self._reviewer(asked)
            made = store(reviewer, content, sheet)
            # Another server may have written since the check. Both write and then read, so one at least sees the other.
            expected = {made, *(line.id for line in content.decisions)}
            if others := [line for line in read_decisions(self._rows.dest, sha256) if line.id not in expected]:
                reviewer.undo(_subject(content, pages), made)
                raise StaleError(f"{others[0].reviewer} decided at the same moment. Have a look, then try again.")
            return made

    def _reviewer(self, asked: Signed) -> Reviewer:
        return Reviewer(asked.reviewer, self._rows.dest, self._rows.fields)

    def _entry(self, name: str, entered: Entered | list[dict[str, Entered | None]] | None, pages: Pages) -> Entry:
        members = {field.name: field for field in blocks(self._rows.fields).get(name, ())}
        is_group = any(field.group for field in members.values())
        if not members or isinstance(entered, Entered if is_group else list):
            raise TcpnError(f"The results have no field {name} of that kind.")
        if not isinstance(entered, list):
            return _found(members[name], entered, pages)
        if unknown := {member for line in entered for member in line} - members.keys():
            raise TcpnError(f"The results have no field {name}.{min(unknown)}.")
        return [{key: _found(members[key], cell, pages) for key, cell in line.items()} for line in entered]


def _subject(content: Content, pages: Pages) -> Subject:
    return Subject(
        content.rows[pages]["document"] if pages in content.rows else content.document, content.sha256, pages
    )


def _found(field: Field, entered: Entered | None, pages: Pages) -> FieldValue | None:
    if entered is None:
        return None
    found = FieldValue(entered.text, from_page(field, entered.value), "read", 1.0, None, None)
    if entered.page is None:
        return found
    if not pages[0] <= entered.page <= pages[1]:
        raise TcpnError(f"Page {entered.page} is not one of this document's.")
    return replace(found, page=entered.page, box=entered.box)


def _answers(values: dict[str, Entry]) -> Answers:
    return {
        name: [{key: _cell(f"{name}.{key}", found) for key, found in line.items()} for line in entry]
        if isinstance(entry, list)
        else _cell(name, entry)
        for name, entry in values.items()
    }


def _cell(path: str, found: FieldValue | None) -> Cell | None:
    if found is None:
        return None
    if found.value is None:
        raise TcpnError(f"{label(path)} has no single reading: correct {found.text!r}, or mark it absent.")
    box = found.box and dict(zip(CORNERS, found.box, strict=True))
    return Cell.model_validate({"text": found.text, "value": found.value, "page": found.page, "box": box})
