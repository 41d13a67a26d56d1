"""Runs a step over a backlog as one streaming Ray Data job, with one pool of actors.

Each row of the dataset is a block of documents. Only names go in and only outcomes come out: an actor fetches its own
documents, and writes its own results.
"""

import logging
import os
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import Any

import pyarrow as pa
import ray
import ray.data
from ray.data.block import BlockMetadata
from ray.exceptions import GetTimeoutError, RayError, RayTaskError
from ray.util.queue import Queue

from pipeline.batch.backlog import Backlog, Block, Listed
from pipeline.batch.steps import Step, shared_out
from pipeline.cluster.private import is_private
from pipeline.core.errors import TcpnError, first_line
from pipeline.core.logs import is_verbose, log_to_stderr

_log = logging.getLogger(__name__)

_MOST_ACTORS = 2000
_DOCUMENTS_PER_EXTRA_ACTOR = 50
_BLOCKS_OUT_PER_ACTOR = 3
"""Ray gives an actor two at a time, and one more shows its autoscaler that work is waiting."""
_RESTARTS = 2
_PAUSES = (5.0, 10.0, 20.0)
"""Seconds after each pool that got nothing done. Ray goes on placing actors on a lost node until it has noticed."""
_SECONDS_TO_START = 180.0
_SECONDS_PER_CALL = 60.0
_SECONDS_BETWEEN_COUNTS = 5.0
_LISTED = pa.struct(
    {"key": pa.binary(), "size": pa.int64(), "version": pa.string(), "done": pa.binary()}
    | {"member": pa.string(), "redo": pa.string()}
)


def run(make_step: Callable[[], Step], backlog: Backlog, gpu_share: float, may_grow: bool) -> Generator[pa.Table]:
    """When a pool fails, a new one takes the rest, until several in a row get nothing done.

    On a private Ray an actor is first restarted a few times. On a shared one its core may be taken or gone, and the
    blocks that are tied to it would wait for ever.
    """
    if not is_private():
        _check_workers()
    if gpu_share and not may_grow and not ray.cluster_resources().get("GPU"):
        raise TcpnError("Ray finds no GPU on this machine: leave out --gpu-share.")
    fruitless, pauses = 0, (0.0,) if is_private() else _PAUSES
    while True:
        before, cause = backlog.finished, "Ray returned nothing."
        try:
            with closing(_stream(make_step, backlog, gpu_share, may_grow)) as outcomes:
                yield from outcomes
        except RayTaskError as error:
            raise TcpnError(f"The Ray job stopped: {first_line(error.cause)}") from error
        except GetTimeoutError as error:
            raise TcpnError(f"Ray's workers do not start within {_SECONDS_TO_START:.0f} s.") from error
        except RayError as error:
            _log.warning("A pool of actors has failed.", exc_info=True)
            cause = first_line(error)
        next_key = backlog.take_back()
        if not backlog.exceeds(0):
            return
        fruitless = fruitless + 1 if backlog.finished == before else 0
        if fruitless > len(pauses):
            raise TcpnError(
                f"Ray's workers keep dying, perhaps for lack of memory, with {backlog.total - backlog.finished:,} "
                f"document(s) to do and {next_key} next: {cause}"
            )
        time.sleep(pauses[fruitless - 1] if fruitless else 0)


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """On a worker or, should that be lost, here. So the function must be safe to call twice."""
    try:
        return ray.get(_call.remote(function, *arguments), timeout=_SECONDS_PER_CALL)
    except RayError:
        _log.warning("A worker did not finish %s.", function.__name__, exc_info=True)
        return function(*arguments)


def _apply(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


_call: Any = ray.remote(num_cpus=0, max_retries=0)(_apply)


def _check_workers() -> None:
    """Ray waits without end for workers that die before they can say so. A shared cluster may have no core free."""
    try:
        ray.get(_call.options(max_retries=_RESTARTS).remote(os.getpid), timeout=_SECONDS_TO_START)
    except RayError as error:
        raise TcpnError(f"Ray's workers do not start: {first_line(error)}") from error


def _stream(make_step: Callable[[], Step], backlog: Backlog, gpu_share: float, may_grow: bool) -> Generator[pa.Table]:
    actors = _room(gpu_share)
    if not backlog.exceeds(actors):
        actors = max(1, backlog.total - backlog.finished)
    _log.info("Starting a pool of %d actor(s).", actors)
    # The queue and its reader need no core, and stay beside the driver, whose node is the one that cannot be lost.
    beside_driver = {"num_cpus": 0, "label_selector": {"ray.io/node-id": ray.get_runtime_context().get_node_id()}}
    queue = Queue(actor_options=beside_driver)
    strategy = ray.data.ActorPoolStrategy(
        min_size=1 if may_grow else actors, initial_size=actors, max_size=max(actors, _MOST_ACTORS * may_grow)
    )
    dataset = _dataset(make_step, queue, beside_driver, strategy, gpu_share)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(_feed, backlog, queue, actors, partial(_room, gpu_share) if may_grow else lambda: actors)
        try:
            for answers in (
                each for bundle in dataset.iter_internal_ref_bundles() for each in ray.get(bundle.block_refs)
            ):
                for number, seconds, error, outcomes in zip(*answers.columns, strict=True):
                    if error.is_valid:
                        raise TcpnError(error.as_py())
                    table = pa.Table.from_struct_array(outcomes.values)
                    backlog.finish(number.as_py(), len(table), seconds.as_py(), shared_out(table))
                    yield table
        finally:
            backlog.halt()
            queue.shutdown(force=True)


def _room(gpu_share: float) -> int:
    """How many actors the cluster has room for now."""
    resources = ray.cluster_resources()
    cores = int(resources.get("CPU", 0))
    return max(1, min(cores, int(resources.get("GPU", 0)) * int(1 / gpu_share)) if gpu_share else cores)


def _feed(backlog: Backlog, queue: Queue, least: int, room: Callable[[], int]) -> None:
    """The pool grows with the blocks that wait for it, so their number follows the work and the cluster's size."""
    slots, counted = least, time.monotonic()
    try:
        while block := backlog.take(slots, slots * _BLOCKS_OUT_PER_ACTOR):
            queue.put_nowait(block)
            if time.monotonic() - counted > _SECONDS_BETWEEN_COUNTS:
                slots = max(least, min(room(), backlog.total // _DOCUMENTS_PER_EXTRA_ACTOR))
                counted = time.monotonic()
    finally:
        queue.put_nowait(None)


def _dataset(
    make_step: Callable[[], Step], queue: Queue, placement: dict[str, Any], strategy: Any, gpu_share: float
) -> Any:
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.op_resource_reservation_enabled = False  # The backlog limits what is under way, at less cost.
    context.target_max_block_size = 1  # Each row moves on at once.
    context.execution_no_progress_timeout_s = 6 * 3600  # One long PDF may take hours; readers have their own deadline.
    if is_private():  # Its cores are all free, so its actors can show that workers start, with no probe before them.
        context.wait_for_min_actors_s = int(_SECONDS_TO_START)
    restarts = _RESTARTS if is_private() and strategy.min_size == strategy.max_size else 0
    logging.getLogger("ray.data").setLevel(logging.INFO if is_verbose() else logging.CRITICAL)
    # The limits on retries are deprecated, and have no successor.
    with ray.data.DataContext.current(context), warnings.catch_warnings(action="ignore"):
        blocks = ray.data.read_datasource(
            _QueueSource(queue), override_num_blocks=1, ray_remote_args=placement | {"max_retries": 0}
        )
        return blocks.map_batches(
            _Actor,
            fn_constructor_args=(make_step, is_verbose()),
            batch_size=None,
            batch_format="pyarrow",
            compute=strategy,
            num_cpus=1,
            num_gpus=gpu_share or None,
            max_restarts=restarts,
            max_task_retries=restarts,
        )


class _QueueSource(ray.data.Datasource):
    def __init__(self, queue: Queue) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._queue = queue

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, *_: Any, **__: Any) -> list[ray.data.ReadTask]:
        unknown = BlockMetadata(num_rows=None, size_bytes=None, input_files=None, exec_stats=None)
        return [ray.data.ReadTask(partial(_read, self._queue), unknown)]


def _read(queue: Queue) -> Iterator[pa.Table]:
    block: Block
    for block in iter(queue.get, None):
        documents = [(os.fsencode(key), *rest) for key, *rest in block.documents]  # A name need not be UTF-8.
        listed = pa.array([documents], pa.list_(_LISTED))
        yield pa.table({"number": [block.number], "documents": listed, "seconds": [block.seconds]})


class _Actor:
    def __init__(self, make_step: Callable[[], Step], verbose: bool) -> None:
        if verbose:
            log_to_stderr()
        self._make_step = make_step
        self._step: Step | None = None

    def __call__(self, blocks: pa.Table) -> Iterator[pa.Table]:
        """One answer to each block, so that Ray can try it again on another actor and neither lose nor repeat any."""
        for block in blocks.to_pylist():
            documents = [Listed(**each | {"key": os.fsdecode(each["key"])}) for each in block["documents"]]
            error, started = None, time.monotonic()
            try:
                self._step = self._step or self._make_step()
                outcomes = (
                    self._step(Block(**block | {"documents": documents}).in_time()).to_struct_array().combine_chunks()
                )
            except TcpnError as outage:  # Sent as a value, because Ray would bury the message in a traceback.
                _log.debug("No document can be done.", exc_info=True)
                error, outcomes = str(outage).encode(errors="backslashreplace").decode(), pa.nulls(0)
            yield pa.table(
                {
                    "number": [block["number"]],
                    "seconds": [time.monotonic() - started],
                    "error": pa.array([error], pa.string()),
                    "outcomes": pa.ListArray.from_arrays([0, len(outcomes)], outcomes),
                }
            )
