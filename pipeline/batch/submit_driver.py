"""The program that a job runs: `python -m pipeline.batch.submit_driver REQUEST [RAY]`, with REQUEST as JSON."""

import signal
import sys
import time
from functools import partial

from pipeline import api
from pipeline.batch.sources import EmptySourceError
from pipeline.batch.submit_request import Answer, Request
from pipeline.batch.summary import Progress
from pipeline.errors import TcpnError

_SECONDS_BETWEEN_LINES = 30

_say = partial(print, flush=True)


def main(request: str, address: str | None = None) -> int:
    signal.signal(signal.SIGTERM, _stop)
    options = Request.model_validate_json(request).model_dump(exclude_defaults=True)
    try:
        answer = Answer(summary=api.extract(**options, address=address, progress=_progress_lines(), on_wait=_say))
    except TcpnError as error:
        answer = Answer(error=str(error), source_is_empty=isinstance(error, EmptySourceError))
    _say(answer.line())
    return 2 if answer.summary is None else int(answer.summary.failed > 0)


def _stop(number: int, _: object) -> None:
    """Unwinds, so that finished work is committed. Both a process group and its parent may send the signal."""
    signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + number)


def _progress_lines() -> Progress:
    due = 0.0

    def log(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            _say(f"Extracting: {done:,} of {total:,}")

    return log


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
