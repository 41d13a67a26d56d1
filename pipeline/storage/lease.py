"""One writer at a time in a DEST."""

import json
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pipeline.core.errors import TcpnError
from pipeline.core.versions import FORMAT_VERSION, check_version
from pipeline.files.base import NotFoundError, Store, StoreError

KEY = "_state/lease.json"
_REFUSALS = 60
"""Of a free lease that does not change. They take a minute, for which a network folder may show what is out of date."""


class LeaseLostError(TcpnError):
    """Another run has taken the DEST over."""


class Lease:
    """A file that its holder keeps changing.

    A waiting run takes it over once it has seen no change for `seconds` by its own clock, so machines need not agree
    on the time. It does so at once if the holder was a process of this machine that is gone.
    """

    def __init__(self, dest: Store, on_wait: Callable[[str], None] | None = None, seconds: float = 30) -> None:
        self._dest = dest
        self._on_wait = on_wait
        self._seconds = seconds
        self._holder = secrets.token_hex(16)
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self._heartbeat = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Self:
        self._acquire()
        if self._dest.create(KEY, self._record()):
            raise TcpnError(f"The server of {self._dest.uri} ignores conditional writes, so results could be lost.")
        self._heartbeat.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._heartbeat.join()
        with suppress(StoreError, LeaseLostError):  # A lease that cannot be given back expires.
            self._replace(self._record(released=True))

    def renew(self) -> None:
        """Proves that the lease is still held, and will be for a while. Called before every commit."""
        self._replace(self._record())

    def _acquire(self) -> None:
        seen, since, refusals = None, 0.0, 0
        while True:
            try:
                current = self._dest.read(KEY)
            except NotFoundError:
                current = None
            record = self._parse(current or b"")
            if current != seen:
                seen, since, refusals = current, time.monotonic(), 0
            if _is_over(record) or time.monotonic() - since > record["seconds"]:
                mine = self._record()
                if self._dest.create(KEY, mine) if current is None else self._dest.swap(KEY, current, mine):
                    return
                if (refusals := refusals + 1) > _REFUSALS:
                    raise StoreError(f"Cannot write {self._dest.locate(KEY)}: no run holds it, yet the store refuses.")
            elif self._on_wait:
                self._on_wait(f"Waiting for the run on {record['host']} (process {record['pid']}) to end.")
                self._on_wait = None
            time.sleep(min(1, self._seconds / 10))

    def _keep(self) -> None:
        with suppress(LeaseLostError):
            while not self._ended.wait(self._seconds / 6):
                with suppress(StoreError):
                    self.renew()

    def _replace(self, record: bytes) -> None:
        with self._lock:
            # Read afresh, because a renewal that seemed to fail may have gone through.
            current = self._dest.read(KEY)
            if self._parse(current).get("holder") != self._holder or not self._dest.swap(KEY, current, record):
                raise LeaseLostError(f"Another run has taken over {self._dest.uri}, so this one has stopped.")

    def _record(self, released: bool = False) -> bytes:
        record = {
            "format_version": FORMAT_VERSION,
            "holder": self._holder,
            "beat": secrets.token_hex(8),
            "seconds": self._seconds,
            "released": released,
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "process_table": _process_table(),
        }
        return json.dumps(record).encode()

    def _parse(self, data: bytes) -> dict[str, Any]:
        try:
            record: dict[str, Any] = json.loads(data)
        except ValueError:
            return {"released": True}
        check_version(record["format_version"], self._dest.locate(KEY))
        return record


def _is_over(record: dict[str, Any]) -> bool:
    if record["released"]:
        return True
    if record["process_table"] is None or record["process_table"] != _process_table():
        return False
    try:
        os.kill(record["pid"], 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _process_table() -> str | None:
    """Equal for two processes exactly when a process id means the same to both. Only Linux tells."""
    try:
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return None
