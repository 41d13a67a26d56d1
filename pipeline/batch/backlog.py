"""The documents that a run has listed and not finished, handed out in blocks."""

import random
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple, Self

MOST_WAITING = 200_000
"""The listing pauses when it is this far ahead of the work."""

_LARGEST_BLOCK = 1000
_BLOCKS_A_SECOND = 2
"""What the driver should get from all slots together, since Ray Data spends some 10 ms of its time on each."""
_SHORTEST_SECONDS, _LONGEST_SECONDS = 1.0, 60.0
_BLOCKS_PER_SLOT, _UNHURRIED_SECONDS = 30, 4.0
"""A long run shows its progress with longer blocks too, and each costs a parcel that is written and read."""
_BLOCKS_LEFT_PER_SLOT = 2
_SHRINKS_TO = 1 / 20
_FIRST_GUESS = 0.25
"""Seconds a document, until some have been timed."""
_MEMORY = 0.9
"""How much of the time per document is that of earlier blocks."""


class Listed(NamedTuple):
    key: str
    size: int
    version: str
    done: bytes = b""
    """The index's digests of what DEST already holds from this file."""
    member: str | None = None
    """The path of the one document inside it that is meant, where a container is shared out."""
    redo: str | None = None
    """A `Redo` as JSON, for a finished document that is to be read again."""


class Block(NamedTuple):
    number: int
    documents: list[Listed]
    seconds: float
    """What it should take."""

    def in_time(self) -> Iterator[Listed]:
        """The documents, until they have taken twice too long. The rest go back, so that finished work is committed."""
        deadline = time.monotonic() + 2 * self.seconds
        for document in self.documents:
            yield document
            if time.monotonic() > deadline:
                return


class Backlog:
    """Lists in a thread of its own, so that the work need not wait for the last name."""

    def __init__(self, listing: Iterator[Listed]) -> None:
        self.total = 0
        """How many documents have been listed so far."""
        self.finished = 0
        self.is_listed = False
        self._waiting: deque[Listed] = deque()
        self._out: dict[int, list[Listed]] = {}
        self._numbers = count()
        self._seconds, self._timed = _FIRST_GUESS, 1.0
        self._suspects = 0
        self._error: BaseException | None = None
        self._halted = self._closed = False
        self._changed = threading.Condition()
        self._lister = threading.Thread(target=self._list, args=(listing,), daemon=True)

    def __enter__(self) -> Self:
        self._lister.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closed = self._halted = True
            self._changed.notify_all()

    def exceeds(self, documents: int) -> bool:
        """Whether there are more to do than this. Waits until the listing tells, and raises its error."""
        with self._changed:
            self._changed.wait_for(lambda: self.total - self.finished > documents or self.is_listed)
            if self._error:
                raise self._error
            return self.total - self.finished > documents

    def take(self, slots: int, most_out: int) -> Block | None:
        """The next block, once fewer than `most_out` are unfinished. None when all are finished, or after `halt`."""

        def can_tell() -> bool:
            return len(self._out) < most_out if self._waiting else self.is_listed and not self._out

        with self._changed:
            self._changed.wait_for(lambda: self._halted or can_tell())
            if self._halted or not self._waiting:
                return None
            seconds = self._block_seconds(slots)
            size = 1 if len(self._waiting) <= self._suspects else self._block_size(slots, seconds)
            block = Block(next(self._numbers), [self._waiting.popleft() for _ in range(size)], seconds)
            self._out[block.number] = block.documents
            self._changed.notify_all()
            return block

    def finish(self, number: int, done: int, seconds: float, members: Sequence[Listed] = ()) -> None:
        """The block's first `done` documents took this long, and the others wait again.

        `members` were found inside them. They come next, while workers still have their container at hand.
        """
        with self._changed:
            self._waiting.extendleft(reversed([*members, *self._out.pop(number)[done:]]))
            self.total += len(members)
            self.finished += done
            self._seconds = self._seconds * _MEMORY + seconds
            self._timed = self._timed * _MEMORY + done
            self._changed.notify_all()

    def halt(self) -> None:
        with self._changed:
            self._halted = True
            self._changed.notify_all()

    def take_back(self) -> str:
        """After a pool has failed, its blocks wait again. Returns the key of one document that it had.

        They come last, in a new order and one at a time, so one that kills its actor holds up no others.
        """
        with self._changed:
            lost = [document for documents in self._out.values() for document in documents]
            self._waiting.extend(random.sample(lost, len(lost)))
            self._out.clear()
            self._halted, self._suspects = self._error is not None, self._suspects + len(lost)
            return next((document.key for document in lost or self._waiting), "")

    def _block_seconds(self, slots: int) -> float:
        whole_run = self.total * self._seconds / self._timed / slots
        unhurried = min(whole_run / _BLOCKS_PER_SLOT, _UNHURRIED_SECONDS)
        return min(max(slots / _BLOCKS_A_SECOND, unhurried, _SHORTEST_SECONDS), _LONGEST_SECONDS)

    def _block_size(self, slots: int, seconds: float) -> int:
        """Blocks shrink towards the end, so that all slots finish together."""
        usual = min(seconds * self._timed / max(self._seconds, 1e-6), _LARGEST_BLOCK)
        share = min(len(self._waiting) / (slots * _BLOCKS_LEFT_PER_SLOT), usual)
        least = min(usual * _SHRINKS_TO, self.total / (slots * _BLOCKS_LEFT_PER_SLOT))
        return min(max(1, int(share), int(least)), len(self._waiting) - self._suspects)

    def _list(self, listing: Iterator[Listed]) -> None:
        try:
            for document in listing:
                with self._changed:
                    self._changed.wait_for(lambda: len(self._waiting) < MOST_WAITING or self._closed)
                    if self._closed:
                        return
                    self._waiting.append(document)
                    self.total += 1
                    self._changed.notify_all()
        except BaseException as error:
            self._error = error
            self.halt()
        finally:
            with self._changed:
                self.is_listed = True
                self._changed.notify_all()
