"""Clears up after a private Ray, also when its owner dies by `kill -9` and can do nothing itself."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def janitor(folder: str) -> Iterator[Callable[[], None]]:
    """Removes `folder` when the block or this process ends.

    The function that it gives takes note of Ray's processes, once they have started. Those that are still there at
    the end are killed: Ray's agents would outlive their node, and go on writing logs.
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

        def note_ray() -> None:
            pipe.write(json.dumps([(found.pid, found.create_time()) for found in _ray_processes(folder)]).encode())
            pipe.flush()

        try:
            yield note_ray
        finally:
            with suppress(OSError):  # Said outright, because a fork of this process may hold the pipe open.
                pipe.write(b"\n")
                pipe.close()


def _ray_processes(folder: str) -> Iterator[psutil.Process]:
    """Children that Ray's own subfolder was given to, and their children. Other threads may have started others."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(f"{folder}/" in argument for argument in child.cmdline()):
                yield from (child, *child.children(recursive=True))


def _clear_up(folder: str) -> None:
    for pid, started in json.loads(sys.stdin.readline().strip() or "[]"):
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process.create_time() == started:  # The id may have gone to another process since.
                process.kill()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _clear_up(sys.argv[1])
