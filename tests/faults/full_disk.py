"""Extracts onto a disk with one more free block each time, so that every write in turn is the one that fails."""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pipeline
from pipeline.batch import job
from pipeline.files.base import StoreError
from tests.faults.scene import Scene


def main(root):
    job.Lease = partial(job.Lease, seconds=1)  # A full disk keeps a run from giving its lease back.
    disk = root / "out"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], check=True)
    block, messages = os.statvfs(disk).f_bsize, []
    with Scene(root, root) as scene:
        scene.add_invoices(1)
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free))
        while True:
            try:
                pipeline.extract(scene.source.uri, disk)
                break
            except StoreError as error:
                messages.append(str(error))
            os.truncate(disk / "filler", (disk / "filler").stat().st_size - block)
        scene.check()
    assert all(message.endswith("No space left on device.") for message in messages), messages
    assert all(any(f"/{part}/" in message for message in messages) for part in ("_state", "documents")), messages
    assert not list(disk.rglob("*.tcpn-partial"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
