"""An extraction job's program: `python -m pipeline.batch.driver REQUEST [RAY]`, with REQUEST as JSON."""

import signal
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from pipeline import api
from pipeline.batch.summary import Summary
from pipeline.cluster.requests import Answer, Request, S
from pipeline.core.errors import EmptySourceError, TcpnError

_SECONDS_BETWEEN_LINES = 30

_say = partial(print, flush=True)


def main(request: str, address: str | None = None) -> int:
    options = Request.model_validate_json(request).model_dump(exclude_defaults=True)

    def extract() -> Summary:
        progress = partial(progress_lines(), "Extracting")
        return replace(api.extract(**options, address=address, progress=progress, on_wait=_say), first_results=[])

    summary = answer_with(extract)
    return 2 if summary is None else int(summary.failed > 0)


def answer_with(work: Callable[[], S]) -> S | None:
    """Does any job's work, and prints its answer. None means that it could not go on."""
    signal.signal(signal.SIGTERM, _stop)
    answer: Answer[S]
    try:
        answer = Answer(summary=work())
    except TcpnError as error:
        answer = Answer(error=str(error), source_is_empty=isinstance(error, EmptySourceError))
    _say(answer.line())
    return answer.summary


def progress_lines() -> Callable[[str, int, int], None]:
    """Prints a line when a stage begins, and now and then while it lasts."""
    due: dict[str, float] = {}

    def log(stage: str, done: int, total: int) -> None:
        if time.monotonic() >= due.get(stage, 0):
            due[stage] = time.monotonic() + _SECONDS_BETWEEN_LINES
            _say(f"{stage}: {done:,} of {total:,}")

    return log


def _stop(number: int, _: object) -> None:
    """Unwinds, so that finished work is committed. Both a process group and its parent may send the signal."""
    signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + number)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
