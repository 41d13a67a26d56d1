"""What a pool runs, and where a run's pool is: in Ray, or in threads of this process."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import pyarrow as pa

from pipeline.batch.backlog import Backlog, Listed
from pipeline.cluster.session import has_ray, ray_session, usable_cores

MOST_WITHOUT_RAY = max(500, 4000 // usable_cores())
"""A run of this many documents or fewer does not repay the seconds that Ray takes to start.

Threads share the interpreter's lock, which holds them up less the fewer they are.
"""


class Step(Protocol):
    def __call__(self, documents: Iterable[Listed]) -> pa.Table:
        """A row of outcome for each document, in order. Raises TcpnError when none can be done, as in an outage."""

    def close(self) -> None:
        """May be called from another thread, to cut a document short."""


@dataclass(frozen=True, slots=True)
class Pool:
    outcomes: Iterator[pa.Table]
    """Those of each block as soon as it is done, in any order."""
    call: Callable[..., Any]
    """Calls a function with arguments on a worker."""


def shared_out(outcomes: pa.Table) -> list[Listed]:
    """The members that a step has found in large containers, and left for any worker to read."""
    if "members" not in outcomes.column_names:
        return []
    files = outcomes.select(["key", "version", "members"]).filter(outcomes["members"].is_valid()).to_pylist()
    return [Listed(os.fsdecode(f["key"]), 0, f["version"], member=path) for f in files for path in f["members"]]


def call_here(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


@contextmanager
def open_pool(
    make_step: Callable[[], Step], backlog: Backlog, address: str | None = None, gpu_share: float = 0
) -> Iterator[Pool]:
    """`make_step` is called once in each slot."""
    outcomes: Generator[pa.Table]
    # Only Ray can share a GPU out, and one that is running already costs little.
    if backlog.exceeds(0 if address else 1 if gpu_share or has_ray() else MOST_WITHOUT_RAY):
        with ray_session(address):
            from pipeline.batch import ray_pool

            with closing(outcomes := ray_pool.run(make_step, backlog, gpu_share, may_grow=address is not None)):
                yield Pool(outcomes, ray_pool.call)
    else:
        from pipeline.batch import thread_pool

        with closing(outcomes := thread_pool.run(make_step, backlog)):
            yield Pool(outcomes, call_here)
    backlog.exceeds(0)  # Raises the error that cut the listing short.
