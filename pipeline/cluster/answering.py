"""The job's end of a request: it does the work, and says in its log how far it is and how it ended."""

import signal
import sys
import time
from collections.abc import Callable
from functools import partial

from pipeline.cluster.requests import Answer, S
from pipeline.core.errors import EmptySourceError, TcpnError
from pipeline.core.progress import StageProgress

_SECONDS_BETWEEN_LINES = 30

say = partial(print, flush=True)


def answer_with(work: Callable[[], S]) -> S | None:
    """Does any job's work, and prints its answer. None means that it could not go on."""
    signal.signal(signal.SIGTERM, _stop)
    answer: Answer[S]
    try:
        answer = Answer(summary=work())
    except TcpnError as error:
        answer = Answer(error=str(error), source_is_empty=isinstance(error, EmptySourceError))
    say(answer.line())
    return answer.summary


def progress_lines() -> StageProgress:
    """Prints a line when a stage begins, and now and then while it lasts."""
    due: dict[str, float] = {}

    def log(stage: str, done: int, total: int) -> None:
        if time.monotonic() >= due.get(stage, 0):
            due[stage] = time.monotonic() + _SECONDS_BETWEEN_LINES
            say(f"{stage}: {done:,} of {total:,}")

    return log


def _stop(number: int, _: object) -> None:
    """Unwinds, so that finished work is committed. Both a process group and its parent may send the signal."""
    signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + number)
