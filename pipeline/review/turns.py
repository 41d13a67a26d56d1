"""Hands out the open rows: each tab gets one to look at, and the next few to load ahead."""

from collections.abc import Iterator
from itertools import islice
from threading import Lock
from typing import Annotated

from pydantic import BaseModel, StringConstraints

from pipeline.review.claims import Claims
from pipeline.review.queue import Filter, parse_id
from pipeline.review.rows import Rows

_AHEAD = 2
_MOST_PASSED = 20
"""After this many rows that were finished elsewhere, it is quicker to read all decisions again."""

Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]


class Turn(BaseModel):
    tab: Name
    reviewer: Name
    row: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}/[0-9]{1,6}-[0-9]{1,6}$")] | None = None
    """The one in view. A tab without one is handed the first that is free."""
    advance: bool = False
    """Whether the tab wants the next row instead."""
    filter: Filter = Filter()


class Turns:
    def __init__(self, rows: Rows) -> None:
        self._rows, self._claims = rows, Claims(rows.dest)
        self._lock = Lock()

    def take(self, turn: Turn) -> tuple[str | None, list[str]]:
        """The row for the tab to show, if any is left, and those to follow it."""
        with self._lock:
            for sha256 in self._claims.read():
                self._rows.touch(sha256)
            self._rows.catch_up()
            others = self._claims.others(turn.tab)
            in_view = {claim.row for claim in others}
            held = in_view.union(*(claim.ahead for claim in others))
            row = turn.row
            if turn.advance or row is None:
                # Rather than leave a reviewer idle, take a row that a colleague has not come to yet.
                row = next(self._free(row, turn.filter, held), None) or next(
                    self._free(row, turn.filter, in_view), None
                )
            ahead = list(islice(self._free(row, turn.filter, held | {row}), _AHEAD))
            self._claims.claim(turn.tab, turn.reviewer, row, ahead)
            return row, ahead

    def taken(self, tab: str) -> dict[str, str]:
        """The rows that other tabs have in view, each with its reviewer."""
        return {claim.row: claim.reviewer for claim in self._claims.others(tab) if claim.row}

    def tell(self, decision: str, sha256: str) -> None:
        self._claims.tell(decision, sha256)

    def leave(self, tab: str) -> None:
        with self._lock:
            self._claims.release(tab)

    def _free(self, after: str | None, wanted: Filter, held: set[str | None]) -> Iterator[str]:
        """The rows that are still open, by the decisions as they are now."""
        passed = 0
        for row in self._rows.queue.following(after, wanted, len(held) + _AHEAD + _MOST_PASSED):
            if row in held:
                continue
            sha256, pages = parse_id(row)
            if self._rows.content(sha256).rows.get(pages, {}).get("state") == "open":
                held = held | {row}
                yield row
            elif (passed := passed + 1) == _MOST_PASSED:
                self._rows.reload()
                yield from self._free(after, wanted, held)
                return
