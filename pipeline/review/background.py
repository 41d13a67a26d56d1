"""Repeats slow work when it is asked for, without keeping anyone waiting."""

import logging
import time
from collections.abc import Callable
from threading import Event, Thread

_LEAST_PAUSE_SECONDS = 2.0
_PAUSE_PER_SECOND = 4
"""So the work takes a fifth of one core at most."""

_log = logging.getLogger(__name__)


class Background:
    def __init__(self, work: Callable[[], None]) -> None:
        self._work = work
        self._asked, self._stopped = Event(), Event()
        Thread(target=self._repeat, daemon=True).start()

    def ask(self) -> None:
        """The work will start after this call. Many calls in a row start it once."""
        self._asked.set()

    def stop(self) -> None:
        self._stopped.set()
        self._asked.set()

    def _repeat(self) -> None:
        due = 0.0
        while self._asked.wait() and not self._stopped.wait(max(_LEAST_PAUSE_SECONDS, due - time.monotonic())):
            self._asked.clear()
            started = time.monotonic()
            try:
                self._work()
            except Exception:
                if not self._stopped.is_set():
                    _log.exception("Work in the background failed, and is tried again when it is next asked for.")
            due = time.monotonic() + _PAUSE_PER_SECOND * (time.monotonic() - started)
