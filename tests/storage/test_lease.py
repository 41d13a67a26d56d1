import subprocess
import sys
import threading

import pytest

from pipeline.files.base import StoreError
from pipeline.storage.lease import KEY, Lease, LeaseLostError
from pipeline.storage.store import open_store


def test_a_second_run_waits_for_as_long_as_the_first_lives(tmp_path):
    dest, events, waiting = open_store(str(tmp_path)), [], threading.Event()

    def second():
        with Lease(dest, on_wait=lambda _: waiting.set(), seconds=1):
            events.append("second")

    thread = threading.Thread(target=second)
    with Lease(dest, seconds=1.5):
        thread.start()
        assert waiting.wait(30)
        thread.join(2)
        events.append("first")
    thread.join()
    assert events == ["first", "second"]


def test_a_stalled_holder_is_replaced_and_cannot_renew_or_release(tmp_path):
    dest = open_store(str(tmp_path))
    stalled = Lease(dest, seconds=0.2)
    stalled._heartbeat = threading.Thread()  # One that never beats.
    stalled.__enter__()
    with Lease(dest) as successor:
        with pytest.raises(LeaseLostError):
            stalled.renew()
        stalled.__exit__()
        successor.renew()


def test_a_lease_that_can_be_neither_read_nor_made_ends_the_wait(tmp_path):
    (tmp_path / KEY).parent.mkdir()
    (tmp_path / KEY).symlink_to("nowhere")
    with pytest.raises(StoreError, match="no run holds it"), Lease(open_store(str(tmp_path)), seconds=0.01):
        pass


def test_a_killed_holder_on_this_machine_is_replaced_without_waiting(tmp_path):
    script = (
        "import os, sys; from pipeline.storage.lease import Lease; from pipeline.storage.store import open_store;"
        "Lease(open_store(sys.argv[1]), seconds=1).__enter__(); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -9
    waits = []
    with Lease(open_store(str(tmp_path)), on_wait=waits.append):
        assert bool(waits) == (sys.platform != "linux")
