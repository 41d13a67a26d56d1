"""A Ray for the length of a block: a private one on loopback, or a connection to a cluster."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from loky import cpu_count

from pipeline.cluster.environment import environment
from pipeline.cluster.private import NO_USAGE_REPORTS, own_import_path, start_private
from pipeline.core.errors import TcpnError, first_line
from pipeline.core.logs import is_verbose

_QUIET = {"RAY_BACKEND_LOG_LEVEL": "fatal", "RAY_DATA_LOG_LEVEL": "CRITICAL"}


@contextmanager
def ray_session(address: str | None = None, cores: int | None = None) -> Iterator[None]:
    """Uses the Ray that this process already has, or else joins `address`, or else starts one and stops it after."""
    import ray

    if ray.is_initialized():
        yield
        return
    verbose = is_verbose()
    options = {
        "job_config": own_import_path(),
        "logging_level": logging.INFO if verbose else logging.CRITICAL,
        "log_to_driver": verbose,
    }
    with ExitStack() as stack:
        stack.enter_context(environment(NO_USAGE_REPORTS | ({} if verbose else _QUIET)))
        stack.enter_context(_own_signal_handler())
        try:
            with nullcontext() if verbose else _no_stderr():
                if address is None:
                    start_private(stack, num_cpus=cores or usable_cores(), **options)
                else:
                    stack.callback(ray.shutdown)
                    ray.init(address, **options)
        except Exception as error:
            failed = "Ray did not start" if address is None else f"Cannot join the Ray cluster at {address}"
            raise TcpnError(f"{failed}: {first_line(error)}") from error
        yield


def has_ray() -> bool:
    """Whether this process is connected to one. Ray is slow to import, so it is not imported to ask."""
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


def usable_cores() -> int:
    """What this process may use, under both a container's quota and an affinity mask."""
    return int(cpu_count())


@contextmanager
def _no_stderr() -> Iterator[None]:
    """Ray's C++ core announces its log level on standard error before it obeys it."""
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


@contextmanager
def _own_signal_handler() -> Iterator[None]:
    """Ray sets its own handler of SIGTERM and leaves it in place."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
