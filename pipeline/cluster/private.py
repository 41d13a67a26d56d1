"""A Ray that nobody else can reach, and that reaches nobody: loopback, a token, and no metadata probe.

Ray has no setting for some of this, so this file, and no other, patches it. Run as a program, it is Ray's own command
line for a node that stays on loopback.
"""

import os
import secrets
import site
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from pipeline.cluster.environment import environment
from pipeline.cluster.janitor import WORKER_MARK, janitor

NO_USAGE_REPORTS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": ""}
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
"""It binds Ray to loopback on Linux too."""

_LONGEST_TEMP_PATH = 20  # Ray's sockets lie below it, and a socket's whole path has about 104 bytes.


def private_home(folder: str) -> dict[str, str]:
    """Ray asks cloud metadata addresses where it runs, unless its home holds this file. Returns the variables."""
    Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
    # Packages from `pip install --user` would move with the home.
    return {"HOME": folder, "PYTHONUSERBASE": site.getuserbase()}


_DYING_SECONDS = 60


def start_private(stack: ExitStack, **options: Any) -> None:
    """It runs until `stack` closes. `options` go to `ray.init`."""
    from unittest.mock import patch

    import ray
    from ray._private import ray_constants
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    parent = tempfile.gettempdir() if len(tempfile.gettempdir()) <= _LONGEST_TEMP_PATH else "/tmp"
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="tcpn", dir=parent, ignore_cleanup_errors=True))
    stack.enter_context(janitor(folder))
    tokens = AuthenticationTokenLoader.instance()
    stack.callback(tokens.reset_cache)
    stack.enter_context(environment(LOOPBACK_ONLY | {"RAY_AUTH_TOKEN": _token()}))
    tokens.reset_cache()
    # Ray read the loopback switch when it was imported, which the caller may have done long ago.
    stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
    stack.callback(ray.shutdown, wait_for_processes=True)
    for_workers = {"HOME": str(Path.home()), WORKER_MARK: folder}
    with environment(private_home(folder)):
        ray.init(
            "local",
            include_dashboard=False,
            runtime_env={"env_vars": for_workers},
            _temp_dir=f"{folder}/r",  # Ray opens its folder to all users, so it lies inside a private one.
            _skip_env_hook=True,  # Under `uv run`, the hook would upload the whole working folder.
            # Workers started ahead lack the real home, so they would only cost time.
            _system_config={
                "enable_worker_prestart": False,
                "prestart_worker_first_driver": False,
                "enable_metrics_collection": False,
                # Or the worker that commits results is started anew each time, which takes seconds.
                "idle_worker_killing_time_threshold_ms": 120_000,
            },
            **options,
        )


def kill_and_free(owner: Any) -> None:
    """Kills an actor, and removes the placement groups of the actors that it started. They all run on this machine.

    Those actors die a moment after their owner, and can book another group until they have. Ray's public calls say
    neither who started an actor nor who booked a group.
    """
    import ray
    from ray._private.state import state
    from ray.core.generated.gcs_pb2 import ActorTableData, PlacementGroupTableData  # type: ignore[attr-defined]
    from ray.util.placement_group import PlacementGroup

    tables, deadline = state._connect_and_get_accessor(), time.monotonic() + _DYING_SECONDS

    def family() -> list[Any]:
        actors = list(map(ActorTableData.FromString, tables.get_actor_table(owner._actor_id.job_id, None)))
        first = [actor for actor in actors if actor.actor_id == owner._actor_id.binary()]
        worker = [actor.address.worker_id for actor in first]
        return first + [actor for actor in actors if actor.owner_address.worker_id in worker and not actor.is_detached]

    ray.kill(owner)
    while time.monotonic() < deadline and any(each.state != each.DEAD or _is_running(each.pid) for each in family()):
        time.sleep(0.05)
    dead = {actor.actor_id for actor in family()}
    for group in map(PlacementGroupTableData.FromString, tables.get_placement_group_table()):
        if group.creator_actor_id in dead and group.state != group.REMOVED:
            ray.util.remove_placement_group(PlacementGroup(ray.PlacementGroupID(group.placement_group_id)))


def _is_running(pid: int) -> bool:
    """Ray notes an actor's death before its process has ended."""
    with suppress(psutil.Error):
        return bool(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def is_private() -> bool:
    """Whether the Ray in use is one that `start_private` started."""
    return os.environ.get("RAY_AUTH_TOKEN") == _token()


def own_import_path() -> Any:
    """Ray puts the working folder first on its workers' path, where anyone's `pipeline.py` would replace us."""
    from ray.job_config import JobConfig

    class OwnImportPath(JobConfig):
        def _serialize(self) -> Any:
            own = {Path(folder).resolve() for folder in sys.path}
            paths: list[str] = self._py_driver_sys_path
            paths[:] = [folder for folder in paths if Path(folder).resolve() in own]
            return super()._serialize()

    return OwnImportPath()


@cache
def _token() -> str:
    """One secret per process, since Ray's clients may remember the first that they saw."""
    return secrets.token_hex(32)


def _run_command_line() -> None:
    """Ray has one switch for two things. Off, every process binds to loopback. On, `ray start` may add a worker, and
    swaps 127.0.0.1 for the machine's network address. So it is on in this process alone, which is told its address.
    """
    from unittest.mock import patch

    from ray._private import ray_constants, services
    from ray.scripts.scripts import main

    with (
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", True),
        patch.object(services, "node_ip_address_from_perspective", return_value="127.0.0.1"),
    ):
        main()


if __name__ == "__main__":
    _run_command_line()
