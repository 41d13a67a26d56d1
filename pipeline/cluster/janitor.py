"""Clears up after a private Ray, also when its owner dies by `kill -9` and can do nothing itself."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

WORKER_MARK = "TCPN_RAY_FOLDER"
"""A variable that holds the folder in Ray's workers, and so in whatever they start."""
_PATIENCE = 10


@contextmanager
def janitor(folder: str) -> Iterator[None]:
    """When the block or this process ends, kills what is left of the Ray whose home is `folder`, and removes that.

    Ray's agents would outlive their node, and a worker that is still starting would wait long for it.
    """
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, folder],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Out of reach of a signal to the whole job.
    ) as process:
        pipe = process.stdin
        assert pipe
        try:
            yield
        finally:
            with suppress(OSError):  # Said outright, because a fork of this process may hold the pipe open.
                pipe.write(b"\n")
                pipe.close()


def _ray_processes(folder: str) -> Iterator[psutil.Process]:
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if _is_rays(process, folder):
                yield process


def _is_rays(process: psutil.Process, folder: str) -> bool:
    """The home alone is no proof: the owner's other threads may have started a program while it was set."""
    variables, command = process.environ(), " ".join(process.cmdline())
    if variables.get(WORKER_MARK) == folder or (variables.get("HOME") == folder and f"{folder}/" in command):
        return True
    # An agent writes its title over its arguments and variables, but still has its log open.
    inside = f"{os.path.realpath(folder)}/"
    return command.startswith("ray::") and any(file.path.startswith(inside) for file in process.open_files())


def _clear_up(folder: str) -> None:
    """It looks until it twice finds none, since one may start another, or show no variables while it starts."""
    deadline, empty = time.monotonic() + _PATIENCE, 0
    while empty < 2 and time.monotonic() < deadline:
        found = list(_ray_processes(folder))
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        empty = 0 if found else empty + 1
        time.sleep(0.02)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.readline()
    _clear_up(sys.argv[1])
