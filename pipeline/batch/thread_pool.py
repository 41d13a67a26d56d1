"""Runs a step over a small backlog without Ray. Each thread's OCR has a process of its own, so all cores work."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from itertools import takewhile
from queue import SimpleQueue

import pyarrow as pa

from pipeline.batch.backlog import Backlog
from pipeline.batch.steps import Step, shared_out
from pipeline.cluster.session import usable_cores

_SECONDS_TO_STOP = 5


def run(make_step: Callable[[], Step], backlog: Backlog) -> Generator[pa.Table]:
    slots = usable_cores()  # One file may turn out to hold many.
    done: SimpleQueue[tuple[int, float, pa.Table] | BaseException | None] = SimpleQueue()
    steps: list[Step] = []
    stopped = threading.Event()

    def work() -> None:
        try:
            with ExitStack() as stack:
                step = None
                while block := backlog.take(slots, most_out=2 * slots):
                    if step is None:
                        steps.append(step := stack.enter_context(closing(make_step())))
                    started = time.monotonic()
                    outcomes = step(takewhile(lambda _: not stopped.is_set(), block.in_time()))
                    done.put((block.number, time.monotonic() - started, outcomes))
            done.put(None)
        except BaseException as error:
            done.put(error)

    threads = [threading.Thread(target=work, daemon=True) for _ in range(slots)]
    try:
        for thread in threads:
            thread.start()
        for _ in threads:
            for answer in iter(done.get, None):
                if isinstance(answer, BaseException):
                    raise answer
                number, seconds, outcomes = answer
                backlog.finish(number, len(outcomes), seconds, shared_out(outcomes))
                yield outcomes
    finally:
        stopped.set()
        backlog.halt()
        for step in steps:
            step.close()
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(0, deadline - time.monotonic()))
