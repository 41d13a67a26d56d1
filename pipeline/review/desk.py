"""Stores what a page decides, unless the page is out of date or a colleague's work would be lost."""

from collections.abc import Callable
from threading import Lock

from pipeline.core.errors import TcpnError
from pipeline.core.fields import FieldValue
from pipeline.review.entries import TYPE, Values
from pipeline.review.history import overlap, told, unseen
from pipeline.review.lines import merge
from pipeline.review.queue import parse_id, row_id
from pipeline.review.requests import Correction, Rejection, Signed, Split, Undo, entered_values
from pipeline.review.rows import Content, Rows
from pipeline.review.sheets import CORNERS, Sheet, Sheets
from pipeline.review.signs import turned
from pipeline.review.wording import label, row_name
from pipeline.storage.decisions import Cell, Decision, Pages, read_decisions
from pipeline.storage.reviewing import Answers, Reviewer, Subject

_AGAIN = "Yours was not stored: have a look, then decide again."


class StaleError(Exception):
    """The row is not as the page showed it. Nothing of the page's stands."""


class Desk:
    def __init__(self, rows: Rows, sheets: Sheets) -> None:
        self._rows = rows
        self._sheets = sheets
        self._lock = Lock()

    def decide(self, sha256: str, pages: Pages, asked: Correction | Rejection | Split | Undo) -> str:
        """Stores one decision and returns its id."""
        with self._lock:
            content = self._rows.content(sha256, pages)
            try:
                match asked:
                    case Correction():
                        return self._correct(content, pages, asked)
                    case Rejection():
                        return self._reject(content, pages, asked)
                    case Split():
                        return self._split(content, pages, asked)
                    case Undo():
                        return self._undo(content, pages, asked)
            finally:
                self._rows.touch(sha256)

    def _correct(self, content: Content, pages: Pages, asked: Correction) -> str:
        """A confirmation holds every value shown, since retraining learns only from what a decision holds."""
        if not (asked.changes or asked.confirm):
            raise TcpnError("The correction changes nothing.")
        sheet = self._sheet(content, pages, asked)
        if asked.confirm:
            _refuse_unseen_values(sheet, asked)
        changes = self._changes(sheet, pages, asked)
        answers = _answers(sheet.values | changes if asked.confirm else changes)
        return self._store(content, pages, asked, lambda by, row: by.correct(row, answers, confirm=asked.confirm))

    def _reject(self, content: Content, pages: Pages, asked: Rejection) -> str:
        sheet = self._sheet(content, pages, asked)
        _refuse_unseen_values(sheet, asked)

        def keep_a_copy() -> None:
            if asked.reason == "duplicate":
                self._require_copy(row_id(content.sha256, pages), sheet, asked)

        return self._store(content, pages, asked, lambda by, row: by.reject(row, asked.reason), keep_a_copy)

    def _split(self, content: Content, pages: Pages, asked: Split) -> str:
        _refuse_news(unseen(content.decisions, content.pages, asked.seen.decisions), pages)
        self._sheet(content, pages, asked)
        dropped = content.rows.keys() - {content.pages, *asked.parts}
        if lost := [line for line in content.standing if line.confirmed and line.pages in dropped]:
            raise TcpnError(f"{_latest(lost, content.pages)}, and this split would drop that part: undo that first.")
        parts: dict[Pages, Answers] = {part: {} for part in asked.parts}
        return self._store(content, content.pages, asked, lambda by, file: by.split(file, parts))

    def _undo(self, content: Content, pages: Pages, asked: Undo) -> str:
        """Only a decision that nothing later rests on can be undone, so an undo always does what it says."""
        meant = [line for line in content.standing if line.id == asked.decision]
        if not meant:
            raise StaleError("That decision has been undone already.")
        about = content.pages if meant[0].action == "split" else meant[0].pages
        since = content.standing[content.standing.index(meant[-1]) + 1 :]
        later = [line for line in since if line.action == "split" or overlap(line.pages, about)]
        if resting := [line for line in later if _rests_on(line, meant[0])]:
            raise StaleError(f"Nothing was undone, since {_latest(resting, pages)} afterwards. Undo that first.")
        if news := [line for line in later if line.id not in asked.seen.decisions]:
            raise StaleError(f"Nothing was undone, since {_latest(news, pages)} afterwards. Have a look first.")
        reviewer, subject = self._reviewer(asked), _subject(content, about)
        made = reviewer.undo(subject, asked.decision)
        if meant[0].action == "split" and (news := self._news(content, about, made)):
            reviewer.split(subject, {line.pages: {} for line in meant})  # An undo cannot be undone.
            raise StaleError(f"The split stays, since {_latest(news, pages)} at the same moment.")
        return made

    def _sheet(self, content: Content, pages: Pages, asked: Signed) -> Sheet:
        """The row's values, if the page knew of every decision about it."""
        _refuse_news(unseen(content.decisions, pages, asked.seen.decisions), pages)
        if pages not in content.rows:
            what = "replaced by a later version" if content.is_replaced else "split or rejected"
            raise StaleError(f"This document has been {what} meanwhile.")
        return self._sheets.sheet(content, pages)

    def _changes(self, sheet: Sheet, pages: Pages, asked: Correction) -> Values:
        fields = self._rows.fields
        changes = entered_values(asked.changes, fields, pages)
        for name, base in entered_values(asked.bases, fields, pages).items():
            mine, theirs = changes.get(name), sheet.values[name]
            if isinstance(base, list) and isinstance(mine, list) and isinstance(theirs, list):
                changes[name] = merge(base, mine, theirs)
        if isinstance(kind := changes.get(TYPE), FieldValue):
            kinds = self._sheets.choices(next(field for field in fields if field.path == TYPE))
            if kinds and kind.value not in kinds:
                raise TcpnError(f"{label(TYPE)} cannot be {kind.text!r}: choose from {', '.join(kinds)}.")
        return changes | turned(sheet.values, sheet.values | changes)

    def _require_copy(self, row: str, sheet: Sheet, asked: Rejection) -> None:
        """An invoice whose other copies were rejected as duplicates of it must stay."""
        for twin in self._rows.queue.twins(row, sheet.summary, sheet.suspects):
            self._rows.content(twin["sha256"])
        twins = self._rows.queue.twins(row, sheet.summary, sheet.suspects)
        if any(twin["state"] != "rejected" for twin in twins):
            return
        for twin in twins:
            if twin["rejected_as"] == "duplicate":
                sha256, pages = parse_id(twin["id"])
                who = next(line.reviewer for line in self._rows.content(sha256).standing[::-1] if line.reason)
                name = row_name(twin["document"], pages, twin["is_part"])
                raise StaleError(f"{who} has rejected {name} as a duplicate, so this is the last copy and must stay.")
        if asked.seen.twins:
            raise StaleError(f"The other copy has been changed or rejected meanwhile. {_AGAIN}")

    def _store(
        self,
        content: Content,
        pages: Pages,
        asked: Signed,
        store: Callable[[Reviewer, Subject], str],
        check: Callable[[], None] = lambda: None,
    ) -> str:
        """Another server may write after the checks. Both write and check again, so one at least sees the other."""
        reviewer, subject = self._reviewer(asked), _subject(content, pages)
        check()
        made = store(reviewer, subject)
        try:
            _refuse_news(self._news(content, pages, made), pages)
            check()
        except StaleError:
            reviewer.undo(subject, made)
            raise
        return made

    def _news(self, content: Content, pages: Pages, made: str) -> list[Decision]:
        """What others have stored since `content` was read."""
        known = {made, *(line.id for line in content.decisions)}
        return unseen(read_decisions(self._rows.dest, content.sha256), pages, known)

    def _reviewer(self, asked: Signed) -> Reviewer:
        return Reviewer(asked.reviewer, self._rows.dest, self._rows.fields)


def _refuse_news(news: list[Decision], pages: Pages) -> None:
    if news:
        raise StaleError(f"{_latest(news, pages)} meanwhile. {_AGAIN}")


def _refuse_unseen_values(sheet: Sheet, asked: Signed) -> None:
    if changed := [label(name) for name, stamp in sheet.stamps.items() if asked.seen.stamps.get(name) != stamp]:
        raise StaleError(f"A decision about another document has changed {', '.join(changed)}. {_AGAIN}")


def _latest(lines: list[Decision], pages: Pages) -> str:
    return told(lines, pages)[lines[-1].id]


def _rests_on(later: Decision, earlier: Decision) -> bool:
    """Only corrections of different fields have nothing to do with each other."""
    is_correction = later.action == earlier.action == "correct"
    return not is_correction or later.confirmed or bool(later.cells.keys() & earlier.cells.keys())


def _subject(content: Content, pages: Pages) -> Subject:
    if row := content.rows.get(pages):
        return Subject(row["document"], content.sha256, pages, row["read_at"])
    return Subject(content.document, content.sha256, pages)


def _answers(values: Values) -> Answers:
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
