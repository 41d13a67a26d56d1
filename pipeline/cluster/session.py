"""A quiet Ray for the length of a block: a private one on loopback, or a connection to a cluster."""

import logging
import os
import secrets
import signal
import site
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

from pipeline.cluster.janitor import janitor
from pipeline.core.errors import TcpnError, first_line

_QUIET = {
    "RAY_BACKEND_LOG_LEVEL": "fatal",
    "RAY_DATA_LOG_LEVEL": "CRITICAL",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
}
# The autoscaler, the usage reporter and the log forwarder cost a second each, and `ray.init` has no switch for them.
_UNUSED_SERVICES = ("start_monitor", "start_api_server", "start_log_monitor")
_LONGEST_TEMP_PATH = 20  # Ray's sockets lie below it, and a socket's whole path has about 104 bytes.


@contextmanager
def ray_session(address: str | None = None) -> Iterator[None]:
    """Uses the Ray that this process already has, or else joins `address`, or else starts one and stops it after."""
    import ray

    if ray.is_initialized():
        yield
        return
    with ExitStack() as stack:
        stack.enter_context(_environment(_QUIET))
        stack.enter_context(_own_signal_handler())
        if address is None:
            _start(stack)
        else:
            stack.callback(ray.shutdown)
            _join(address)
        yield


def is_private() -> bool:
    """Whether the Ray in use is one that `ray_session` started."""
    return os.environ.get("RAY_AUTH_TOKEN") == _token()


def usable_cores() -> int:
    """What this process may use, under both a container's quota and an affinity mask."""
    from ray._private.utils import get_num_cpus

    quota = int(get_num_cpus(override_docker_cpu_warning=True))
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else quota
    return max(1, min(quota, allowed))


def _start(stack: ExitStack) -> None:
    import ray
    from ray._private import ray_constants
    from ray._private.node import Node
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    parent = tempfile.gettempdir() if len(tempfile.gettempdir()) <= _LONGEST_TEMP_PATH else "/tmp"
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="tcpn", dir=parent, ignore_cleanup_errors=True))
    note_ray = stack.enter_context(janitor(folder))
    # Ray asks cloud metadata addresses where it runs unless this file is in its home.
    Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
    tokens = AuthenticationTokenLoader.instance()
    stack.callback(tokens.reset_cache)
    stack.enter_context(_environment({"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_TOKEN": _token()}))
    tokens.reset_cache()
    # Ray read the loopback switch when it was imported, which the caller may have done long ago.
    stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
    stack.callback(ray.shutdown, wait_for_processes=True)
    home = str(Path.home())
    unused: dict[str, Any] = dict.fromkeys(_UNUSED_SERVICES, _do_nothing)
    # Packages from `pip install --user` would move with the home.
    with _environment({"HOME": folder, "PYTHONUSERBASE": site.getuserbase()}), patch.multiple(Node, **unused):
        try:
            _init(
                "local",
                num_cpus=usable_cores(),
                include_dashboard=False,
                runtime_env={"env_vars": {"HOME": home}},
                _temp_dir=f"{folder}/r",  # Ray opens its folder to all users, so it lies inside a private one.
                _skip_env_hook=True,  # Under `uv run`, the hook would upload the whole working folder.
                # Workers started ahead lack the real home, so they would only cost time.
                _system_config={
                    "enable_worker_prestart": False,
                    "prestart_worker_first_driver": False,
                    "enable_metrics_collection": False,
                },
            )
        except Exception as error:
            raise TcpnError(f"Ray did not start: {first_line(error)}") from error
    note_ray()


def _join(address: str) -> None:
    try:
        _init(address)
    except Exception as error:
        raise TcpnError(f"Cannot join the Ray cluster at {address}: {first_line(error)}") from error


def _init(address: str, **options: Any) -> None:
    import ray
    from ray._private import ray_constants, worker
    from ray.job_config import JobConfig

    class OwnImportPath(JobConfig):
        """Ray puts the working folder first on its workers' path, where anyone's `pipeline.py` would replace us."""

        def _serialize(self) -> Any:
            own = {Path(folder).resolve() for folder in sys.path}
            paths: list[str] = self._py_driver_sys_path
            paths[:] = [folder for folder in paths if Path(folder).resolve() in own]
            return super()._serialize()

    # Ray's C++ core announces its log level on standard error before it obeys it.
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        with (
            patch.object(worker, "listen_error_messages", _do_nothing),  # Prints each death of a worker.
            patch.object(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),  # Prints a C++ stack on SIGTERM.
        ):
            ray.init(
                address, job_config=OwnImportPath(), logging_level=logging.CRITICAL, log_to_driver=False, **options
            )
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def _do_nothing(*_: object, **__: object) -> None:
    pass


@cache
def _token() -> str:
    """One secret per process, since Ray's clients may remember the first that they saw."""
    return secrets.token_hex(32)


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _own_signal_handler() -> Iterator[None]:
    """Ray sets its own handler of SIGTERM and leaves it in place."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
