"""Which tab has which rows, so that no two reviewers are handed the same one.

Each server keeps its tabs' claims in one file under `DEST/_state/review/`, and reads those of the other servers. A
claim only spares double work: any row can still be opened, and `Desk` keeps the decisions safe.
"""

import secrets
import time
from collections.abc import Iterator
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from pipeline.core.versions import FORMAT_VERSION
from pipeline.files.base import Store, StoreError

CLAIMS = "_state/review/"

_SECONDS = 150
"""A browser lets a hidden tab renew its claim only once a minute."""
_DECISIONS_TOLD = 50


class Claim(BaseModel):
    reviewer: str
    row: str | None
    """The one in view."""
    ahead: list[str]
    until: float


class _Board(BaseModel):
    """What one server tells the others."""

    format_version: int = FORMAT_VERSION
    until: float
    claims: dict[str, Claim]
    decided: dict[str, str]
    """The contents of its latest decisions, by their ids."""


class Claims:
    def __init__(self, dest: Store) -> None:
        self._dest = dest
        self._key = f"{CLAIMS}{secrets.token_hex(8)}.json"
        self._own: dict[str, Claim] = {}
        self._decided: dict[str, str] = {}
        self._boards: list[_Board] = []

    def others(self, tab: str) -> list[Claim]:
        """As last read."""
        everyone = [self._own.copy(), *(board.claims for board in self._boards)]
        return [claim for claims in everyone for key, claim in claims.items() if key != tab and _holds(claim)]

    def read(self) -> set[str]:
        """Takes in the other servers' claims, and returns the contents that they have decided about since."""
        known = {id_ for board in self._boards for id_ in board.decided}
        self._boards = list(self._read_boards())
        return {sha256 for board in self._boards for id_, sha256 in board.decided.items() if id_ not in known}

    def claim(self, tab: str, reviewer: str, row: str | None, ahead: list[str]) -> None:
        claim, old = Claim(reviewer=reviewer, row=row, ahead=ahead, until=time.time() + _SECONDS), self._own.get(tab)
        is_recent = old and claim.until - old.until < _SECONDS / 5
        if not (old and is_recent and old == claim.model_copy(update={"until": old.until})):
            self._own = {key: other for key, other in self._own.items() if _holds(other)} | {tab: claim}
            self._write()

    def release(self, tab: str) -> None:
        if self._own.pop(tab, None):
            self._write()

    def tell(self, decision: str, sha256: str) -> None:
        """The other servers learn of it with the next claim."""
        self._decided = dict([*self._decided.items(), (decision, sha256)][-_DECISIONS_TOLD:])

    def _read_boards(self) -> Iterator[_Board]:
        for key in {file.key for file in self._dest.list(CLAIMS)} - {self._key}:
            with suppress(StoreError, ValidationError):
                board = _Board.model_validate_json(self._dest.read(key))
                if _holds(board):
                    yield board
                else:
                    self._dest.delete(key)

    def _write(self) -> None:
        board = _Board(until=time.time() + _SECONDS, claims=self._own, decided=self._decided)
        with suppress(StoreError):  # A DEST that cannot be written can still be looked at.
            self._dest.write(self._key, board.model_dump_json().encode())


def _holds(timed: Claim | _Board) -> bool:
    return timed.until > time.time()
