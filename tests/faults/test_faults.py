"""Real runs meet real faults. Throughout, the results are whole and hold no row twice; at the end they hold all."""

import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil
import pytest

from pipeline.cluster.session import usable_cores
from tests.faults.scene import HERE, Scene, invoice, wait_for
from tests.support.proxy import s3_proxy
from tests.support.s3 import s3  # noqa: F401

pytestmark = pytest.mark.servers
on_both = pytest.mark.parametrize("scene", ["folder", "s3"], indirect=True)


@pytest.fixture
def scene(request, tmp_path, ray_session):
    import ray

    root = request.getfixturevalue("s3") if getattr(request, "param", None) == "s3" else tmp_path
    with Scene(root, tmp_path, ray.get_runtime_context().gcs_address) as scene:
        yield scene


def actors():
    import ray

    return int(ray.cluster_resources()["CPU"])


@on_both
def test_killed_drivers_and_then_two_runs_at_once(scene):
    moments = random.Random(scene.dest.uri.startswith("s3"))
    for add in (scene.add_invoices, scene.add_mail):
        add(16 * actors())
        run = scene.start()
        scene.wait_for_rows(run, len(scene.rows()) + 1)
        time.sleep(moments.uniform(0, 0.6))
        run.kill()
        scene.finish(run, -signal.SIGKILL)
    scene.add_invoices(8)
    outputs = [scene.finish(run) for run in [scene.start(), scene.start()]]
    assert sorted("Nothing new" in output for output in outputs) == [False, True]
    assert any("Waiting for the run" in output for output in outputs)
    scene.check()
    assert len(scene.reads()) <= len(scene.good) + 2 * actors()  # Only what was being read at a kill is read again.


@on_both
def test_a_killed_actor_bad_documents_and_a_changing_source(scene):
    scene.add_invoices(12 * actors())
    scene.source.write("crash.pdf", invoice(0) + b"crash")
    scene.source.write("hang.pdf", invoice(0) + b"hang")
    for name in ("z deleted.pdf", "z replaced.pdf"):
        scene.source.write(name, invoice(1000))
    run = scene.start(SECONDS_PER_PAGE="10")
    wait_for(lambda: scene.reads() or run.poll() is not None)
    scene.source.delete("z deleted.pdf")
    scene.add("z replaced.pdf", invoice(1001))
    scene.wait_for_rows(run, 1)
    os.kill(scene.reads()[-1][0], signal.SIGKILL)
    assert "1 deleted during the run" in scene.finish(run, 1)
    assert "Nothing new" in scene.finish(scene.start())
    scene.check(crash="crashed", hang="timeout")


@pytest.mark.parametrize("scene", ["s3"], indirect=True)
def test_a_long_outage_stops_the_run_and_a_short_one_or_throttling_does_not(scene):
    scene.add_invoices(24 * actors())
    with s3_proxy() as proxy:
        run = scene.start(AWS_ENDPOINT_URL=proxy.url, AWS_MAX_ATTEMPTS="2")
        scene.wait_for_rows(run, 1)
        proxy.fault = lambda *_: "down"
        assert "Error: Cannot" in scene.finish(run, 2)
        done = len(scene.rows())
        assert done < len(scene.good)

        turns = count(1)
        proxy.fault = throttle = lambda *_: None if next(turns) % 12 else "throttle"
        run = scene.start(AWS_ENDPOINT_URL=proxy.url)
        scene.wait_for_rows(run, done + 1)
        proxy.requests.clear()
        proxy.fault = lambda *_: "down"
        wait_for(lambda: len(proxy.requests) >= 5)
        proxy.fault = throttle
        scene.finish(run)
        assert {fault for *_, fault in proxy.requests} == {None, "down", "throttle"}
    scene.check()


@pytest.mark.parametrize(("fault", "message"), [("actor_dies", "keep dying"), ("worker_dies", "do not start")])
def test_workers_that_die_at_every_start_end_the_run(scene, fault, message):
    scene.add_invoices(1)
    assert message in scene.finish(scene.start(FAULT=fault), 2)
    assert scene.rows() == scene.rows("failures", "reason") == []


def test_nothing_of_a_private_ray_outlives_a_killed_driver(tmp_path):
    def is_running(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    with Scene(tmp_path, tmp_path) as scene:
        scene.source.write("hang.pdf", invoice(0) + b"hang")
        run = scene.start(own_ray=True)
        wait_for(lambda: scene.reads() or run.poll() is not None)
        driver = psutil.Process(run.pid)
        wait_for(lambda: any(each.name().startswith("ray::Dash") for each in driver.children(recursive=True)))
        processes = driver.children(recursive=True)
        [folder] = [process.cmdline()[-1] for process in processes if "pipeline.cluster.janitor" in process.cmdline()]
        assert list(Path(folder).glob("r/session_*"))
        for process in processes:  # Stopped, none can notice by itself that its node is gone.
            with suppress(psutil.NoSuchProcess):
                if process.ppid() != run.pid:
                    process.suspend()
        run.kill()
        with suppress(AssertionError):
            wait_for(lambda: not any(map(is_running, processes)) and not Path(folder).exists(), seconds=60)
        assert [process.cmdline() for process in processes if is_running(process)] == []
        assert not Path(folder).exists()


def test_a_full_disk_is_not_a_documents_fault(tmp_path):
    """The disk is a small tmpfs in a private mount namespace, which needs no privileges."""
    command = ["unshare", "--map-root-user", "--mount", sys.executable, "-m", "tests.faults.full_disk", tmp_path]
    done = subprocess.run(command, cwd=HERE.parents[1], capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr


def test_a_run_without_ray_outlasts_bad_documents_a_kill_and_sigterm(tmp_path):
    with Scene(tmp_path, tmp_path) as scene:
        small = {"own_ray": True, "MOST_WITHOUT_RAY": "500", "SECONDS_PER_PAGE": "10"}
        for stop, status in ((signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 143)):
            scene.add_invoices(16 * usable_cores())
            run = scene.start(**small)
            scene.wait_for_rows(run, len(scene.rows()) + 1)
            assert not any("raylet" in child.name() for child in psutil.Process(run.pid).children(recursive=True))
            run.send_signal(stop)
            scene.finish(run, status)
        scene.source.write("crash.pdf", invoice(0) + b"crash")
        scene.source.write("hang.pdf", invoice(0) + b"hang")
        scene.finish(scene.start(**small), 1)
        scene.check(crash="crashed", hang="timeout")
        assert not list(scene.dest.list("_state/parcels/"))
