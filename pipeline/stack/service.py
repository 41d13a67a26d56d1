"""A server in a process group of its own."""

import os
import random
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Self

from pipeline.core.errors import TcpnError

HOST = "127.0.0.1"

_ACCOUNTS = ("AWS_", "RAY_", "PREFECT_", "WEED_", "TCPN_TRITON_")
_START_SECONDS = 600
_STOP_SECONDS = 45
_PORTS = range(20_000, 32_000)
_untried_ports = iter(random.SystemRandom().sample(_PORTS, len(_PORTS)))


class Service:
    """Starts at once. Leaving its block stops it, with all that it started."""

    def __init__(
        self, log: Path, command: Sequence[object], environment: Mapping[str, str], private: bool = False
    ) -> None:
        """`private` keeps other users from the files and sockets that it makes in shared places."""
        self.log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                env=environment,
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                umask=0o077 if private else -1,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_STOP_SECONDS)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def wait_until(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not ready():
            self.check()
            if time.monotonic() > deadline:
                raise TcpnError(f"{self.log.stem} did not start in {_START_SECONDS} s: see {self.log}.")
            time.sleep(0.3)

    def wait_for_line(self, text: str) -> None:
        self.wait_until(lambda: text.encode() in self.log.read_bytes())

    def check(self) -> None:
        if self.process.poll() is not None:
            raise TcpnError(f"{self.log.stem} ended with status {self.process.returncode}: see {self.log}.")


def clean_environment() -> dict[str, str]:
    """This Python first on the path, and none of the caller's accounts or clusters."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_ACCOUNTS)}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    return kept | {"PATH": path, "no_proxy": HOST, "NO_PROXY": HOST}


def python(module: str, *arguments: object) -> list[object]:
    return [sys.executable, "-P", "-m", module, *arguments]


def free_ports(count: int) -> list[int]:
    """From below the range that the system hands out, where any process might get one before its server has started."""
    ports = list(islice(filter(_is_free, _untried_ports), count))
    if len(ports) < count:
        raise TcpnError(f"No port from {_PORTS.start} to {_PORTS.stop} is free.")
    return ports


def port_or_free(usual: int) -> int:
    return usual if _is_free(usual) else free_ports(1)[0]


def _is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
