"""Runs a step over documents: in a pool of Ray Data actors, or here when there is only one."""

import logging
import math
import os
import pickle
import random
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, nullcontext
from itertools import chain
from typing import Any, NamedTuple, Protocol, TypeVar

import pyarrow as pa

from pipeline.batch.lean_data import lean_data
from pipeline.cluster.session import is_private, ray_session
from pipeline.core.errors import TcpnError, first_line
from pipeline.files.base import FileInfo

Output = TypeVar("Output", covariant=True)

_LARGEST_BLOCK = 32
_BLOCKS_PER_ACTOR = 6
_MOST_ACTORS = 2000
_DOCUMENTS_PER_EXTRA_ACTOR = 50
_RESTARTS = 2
_SECONDS_PER_PARCEL = 1.0
_SECONDS_TO_START = 180.0


class Step(Protocol[Output]):
    def __call__(self, entry: FileInfo) -> Output:
        """Raises TcpnError when no document can be done, as in an outage."""

    def close(self) -> None: ...


class _Needs(NamedTuple):
    gpu_share: float
    may_grow: bool


def run_step(
    make_step: Callable[[], Step[Output]], entries: Sequence[FileInfo], address: str | None = None, gpu_share: float = 0
) -> Generator[Output]:
    """Each entry's output as soon as it is ready, in any order. `make_step` is sent to every actor."""
    if len(entries) <= 1 and address is None:
        for entry in entries:
            with closing(make_step()) as step:
                yield step(entry)
    elif entries:
        with ray_session(address):
            if not is_private():
                _check_workers()
            with lean_data() if is_private() else nullcontext():
                yield from _run_in_rounds(make_step, entries, _Needs(gpu_share, may_grow=address is not None))


def block_sizes(documents: int, actors: int) -> Iterator[int]:
    """Blocks shrink towards the end, so that there are few of them and yet all actors finish together."""
    while documents:
        size = min(max(documents // (actors * _BLOCKS_PER_ACTOR), 1), _LARGEST_BLOCK)
        yield size
        documents -= size


class _Actor:
    """Only names go in and only values come out: an actor fetches its own documents from the store."""

    def __init__(self, make_step: Callable[[], Step[Any]]) -> None:
        self._make_step = make_step
        self._step: Step[Any] | None = None
        self._sent = -math.inf

    def __call__(self, block: pa.Table) -> Iterator[pa.Table]:
        """Outputs leave about once a second: each parcel costs Ray as much time as a document with stored text."""
        ready = []
        for item in block["item"].to_pylist():
            entry = pickle.loads(item)
            try:
                self._step = self._step or self._make_step()
                output = self._step(entry)
            except TcpnError as error:
                output = TcpnError(str(error))  # Sent as a value, because Ray would bury the message in a traceback.
            ready.append((entry.key, output))
            if isinstance(output, TcpnError) or time.monotonic() - self._sent > _SECONDS_PER_PARCEL:
                yield _block([ready])
                ready, self._sent = [], time.monotonic()
        if ready:
            yield _block([ready])


def _block(items: Sequence[object]) -> pa.Table:
    return pa.table({"item": pa.array([pickle.dumps(item) for item in items], pa.large_binary())})


def _check_workers() -> None:
    """Ray waits without end for workers that die before they can say so. A shared cluster may have no core free."""
    import ray
    from ray.exceptions import RayError

    probe = ray.remote(num_cpus=0, max_retries=_RESTARTS)(lambda: os.getpid())
    try:
        ray.get(probe.remote(), timeout=_SECONDS_TO_START)
    except RayError as error:
        raise TcpnError(f"Ray's workers do not start: {first_line(error)}") from error


def _run_in_rounds(
    make_step: Callable[[], Step[Output]], entries: Sequence[FileInfo], needs: _Needs
) -> Iterator[Output]:
    """Ray restarts an actor a few times. Then a new pool takes the rest, until two in a row get nothing done.

    One is no proof: a node may be lost before its first output.
    """
    from ray.exceptions import GetTimeoutError, RayError, RayTaskError

    left = {entry.key: entry for entry in entries}
    fruitless = 0
    while left:
        try:
            for key, output in _run_in_actors(make_step, entries, needs):
                if left.pop(key, None):
                    yield output
        except RayTaskError as error:
            raise TcpnError(f"The Ray job stopped: {first_line(error.cause)}") from error
        except GetTimeoutError as error:
            raise TcpnError(f"Ray's workers do not start within {_SECONDS_TO_START:.0f} s.") from error
        except RayError as error:
            cause = first_line(error)
        else:
            cause = "Ray returned nothing."
        fruitless = fruitless + 1 if len(left) == len(entries) else 0
        if fruitless == 2:
            raise TcpnError(
                f"Ray's workers keep dying, perhaps for lack of memory, with {len(left):,} document(s) to do "
                f"and {entries[0].key} next: {cause}"
            )
        # In a new order, so that a document that kills its actor cannot keep the others waiting behind it.
        entries = random.sample(list(left.values()), len(left))


def _run_in_actors(
    make_step: Callable[[], Step[Output]], entries: Sequence[FileInfo], needs: _Needs
) -> Iterator[tuple[str, Output]]:
    import ray.data

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    cores = max(1, min(int(ray.cluster_resources().get("CPU", 0)), len(entries)))
    if needs.gpu_share:
        room = int(ray.cluster_resources().get("GPU", 0)) * int(1 / needs.gpu_share)
        if not room and not needs.may_grow:
            raise TcpnError("Ray finds no GPU on this machine: leave out --gpu-share.")
        cores = max(1, min(cores, room))
    if needs.may_grow:  # Asking for more than a cluster has is what makes its autoscaler add nodes.
        most = max(cores, min(len(entries) // _DOCUMENTS_PER_EXTRA_ACTOR, _MOST_ACTORS))
        pool = ray.data.ActorPoolStrategy(min_size=1, initial_size=cores, max_size=most)
    else:
        most = cores
        pool = ray.data.ActorPoolStrategy(size=cores)
    blocks, start = [], 0
    for size in block_sizes(len(entries), most):
        blocks.append(_block(entries[start : start + size]))
        start += size
    # The blocks are made here, so no read task needs a core and the actors can have them all.
    dataset: Any = ray.data.from_blocks(blocks)
    _configure(dataset.context)
    with warnings.catch_warnings(action="ignore"):  # The limits on restarts are deprecated, and have no successor.
        dataset = dataset.map_batches(
            _Actor,
            fn_constructor_args=(make_step,),
            batch_size=None,
            batch_format="pyarrow",
            compute=pool,
            num_cpus=1,
            num_gpus=needs.gpu_share or None,
            max_restarts=_RESTARTS,
            max_task_retries=_RESTARTS,
        )
    for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        for key, output in chain.from_iterable(map(pickle.loads, block["item"].to_pylist())):
            if isinstance(output, TcpnError):
                raise output
            yield key, output


def _configure(context: Any) -> None:
    context.enable_progress_bars = False
    if is_private():  # Its cores are all free, so its actors can show that workers start, with no probe before them.
        context.wait_for_min_actors_s = _SECONDS_TO_START
    context.print_on_execution_start = False
    context.target_max_block_size = 1  # Each parcel leaves its actor at once.
    context.execution_no_progress_timeout_s = 6 * 3600  # One long PDF may take hours; readers have their own deadline.
