"""The documents that a run has listed and not finished, handed out in blocks."""

import random
import threading
from collections import deque
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple, Self

MOST_WAITING = 200_000
"""The listing pauses when it is this far ahead of the work."""

_LARGEST_BLOCK = 256
_BLOCKS_LEFT_PER_SLOT = 4
_BLOCKS_A_SECOND = 4
"""What the driver should get from all slots together, since each block costs it a few milliseconds."""
_SHORTEST_SECONDS, _LONGEST_SECONDS = 1.0, 30.0
_MEMORY = 0.9
"""How much of the time per document is that of earlier blocks."""


class Listed(NamedTuple):
    key: str
    size: int
    version: str
    done: bytes = b""
    """The index's digests of what DEST already holds from this file."""


class Block(NamedTuple):
    number: int
    documents: list[Listed]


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
        self._seconds = self._timed = 0.0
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
        """The next block, once fewer than `most_out` are unfinished. None when there are no more, or after `halt`."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._halted or (len(self._out) < most_out if self._waiting else self.is_listed)
            )
            if self._halted or not self._waiting:
                return None
            block = Block(next(self._numbers), [self._waiting.popleft() for _ in range(self._block_size(slots))])
            self._out[block.number] = block.documents
            self._changed.notify_all()
            return block

    def finish(self, number: int, seconds: float) -> None:
        with self._changed:
            documents = len(self._out.pop(number))
            self.finished += documents
            self._seconds = self._seconds * _MEMORY + seconds
            self._timed = self._timed * _MEMORY + documents
            self._changed.notify_all()

    def halt(self) -> None:
        with self._changed:
            self._halted = True
            self._changed.notify_all()

    def take_back(self) -> str:
        """After a pool has failed, its blocks wait again. Returns the key of one document that it had.

        They come in a new order and one at a time, so a document that kills its actor holds up no others.
        """
        with self._changed:
            lost = [document for documents in self._out.values() for document in documents]
            self._waiting.extend(random.sample(lost, len(lost)))
            self._out.clear()
            self._halted, self._seconds, self._timed = self._error is not None, 0.0, 0.0
            return next((document.key for document in lost or self._waiting), "")

    def _block_size(self, slots: int) -> int:
        """One document until its time is known. Blocks shrink towards the end, so that all slots finish together."""
        seconds = min(max(slots / _BLOCKS_A_SECOND, _SHORTEST_SECONDS), _LONGEST_SECONDS)
        in_time = seconds * self._timed / self._seconds if self._seconds else 1
        share = len(self._waiting) / (slots * _BLOCKS_LEFT_PER_SLOT)
        return max(1, int(min(in_time, share, 1 + self.finished / slots, _LARGEST_BLOCK)))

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
