"""The Ray Train job, on a training that takes no time."""

import json
import signal
import sys
from contextlib import suppress

import psutil
import pytest
import ray

from pipeline.core.errors import TcpnError
from pipeline.stack.service import Service, clean_environment
from pipeline.storage.store import open_store
from pipeline.training import job
from tests.support.cluster import family, hosts, living, wait_for
from tests.training.toy import Toy, weight

ENDLESS = """
import signal
from pipeline.cluster.session import ray_session
from pipeline.storage.store import open_store
from pipeline.training.job import train_weights
from tests.training.toy import Toy

signal.signal(signal.SIGINT, signal.default_int_handler)  # Tests that run in the background inherit it ignored.
with ray_session(), train_weights(Toy(10**6, pause=0.1), [[1.0, 0.0]], open_store("out"), 1, print):
    pass
"""


def train(config, examples, folder, workers=1, progress=lambda *_: None):
    with job.train_weights(config, examples, open_store(str(folder)), workers, progress) as weights:
        return weight(weights)


def booked():
    return [name for name, group in ray.util.placement_group_table().items() if group["state"] != "REMOVED"]


def stop_after_a_checkpoint(folder):
    def progress(stage, step, steps):
        if list(folder.glob("*.json")):
            raise KeyboardInterrupt

    return progress


def test_two_workers_average_their_gradients_and_listen_on_loopback_alone(ray_session, tmp_path):
    addresses, listeners = set(), []

    def look(stage, step, steps):
        if 0 < step < steps:
            processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
            addresses.update(hosts(processes))
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    if "RayTrainWorker" in " ".join(process.cmdline()):
                        listeners.append(sum(each.status == "LISTEN" for each in process.net_connections()))

    # Alone, the workers would reach (-4, 0) and (0, -8). Their sum would be (-4, -8).
    assert train(Toy(4, pause=0.5), [[1.0, 0.0], [0.0, 2.0]], tmp_path, 2, look) == [-2, -4]
    assert max(listeners) >= 3  # Ray's, the rendezvous and Gloo's.
    assert addresses == {"127.0.0.1"}
    assert not list(tmp_path.iterdir())


@pytest.mark.servers
def test_a_stopped_run_frees_its_cores_and_only_the_same_data_resumes_it(ray_session, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train(Toy(1000), [[1.0, 0.0]], tmp_path, progress=stop_after_a_checkpoint(tmp_path))
    assert not booked()
    wait_for(lambda: ray.available_resources().get("CPU") == ray.cluster_resources()["CPU"])
    files = {file: file.read_bytes() for file in tmp_path.iterdir()}
    (listing,) = tmp_path.glob("*.json")
    saved = json.loads(files[listing])["latest_checkpoint_result"]["metrics"]["step"]
    assert {file.suffix for file, content in files.items() if content} == {".json", ".safetensors"}

    monkeypatch.setattr(job, "CHECKPOINT_SECONDS", 30)
    assert train(Toy(1000, data="b"), [[0.0, 1.0]], tmp_path) == [0, -1000]
    assert not list(tmp_path.iterdir())

    for file, content in files.items():
        file.write_bytes(content)
    assert train(Toy(1000), [[0.0, 1.0]], tmp_path) == [-saved, saved - 1000]

    listing.write_bytes(files[listing])
    with pytest.raises(TcpnError, match=r"Delete .*checkpoint-\w+\.\* to train from the start"):
        train(Toy(1000), [[0.0, 1.0]], tmp_path)


@pytest.mark.servers
def test_a_run_stopped_before_its_first_step_frees_its_cores_and_no_others(ray_session, tmp_path, monkeypatch):
    def wait(*arguments, **options):
        if len(booked()) > 1:
            raise KeyboardInterrupt
        return real(*arguments, **options)

    real, other = ray.wait, ray.util.placement_group([{"memory": 1}])
    monkeypatch.setattr(ray, "wait", wait)
    with pytest.raises(KeyboardInterrupt):
        train(Toy(1000), [[1.0, 0.0]], tmp_path)
    assert booked() == [other.id.hex()]
    ray.util.remove_placement_group(other)


@pytest.mark.servers
def test_a_worker_that_dies_is_replaced_and_one_checkpoint_is_kept(ray_session, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "CHECKPOINT_SECONDS", 0)
    config, out, steps = Toy(5, dies_once=tmp_path / "died"), tmp_path / "out", []
    examples, store = [[1.0, 0.0], [0.0, 2.0]], open_store(str(out))

    with job.train_weights(config, examples, store, 2, lambda stage, step, _: steps.append(step)) as weights:
        assert weight(weights) == [-2.5, -5]
        assert len(list(out.glob("*.safetensors"))) == 1

    assert config.dies_once.exists() and steps.count(1) == 1


@pytest.mark.servers
def test_a_failure_names_its_cause_and_keeps_the_workers_traceback(ray_session, tmp_path):
    with pytest.raises(TcpnError, match=r"^Training failed: RuntimeError: The size of tensor") as raised:
        train(Toy(1), [[1.0, 2.0, 3.0]], tmp_path)

    assert 'toy.py", line' in str(raised.value.__cause__)


@pytest.mark.servers
def test_ctrl_c_stops_a_job_on_a_ray_that_was_there_before(tmp_path, request):
    environment = clean_environment() | {"PYTHONPATH": str(request.config.rootpath)}
    with Service(tmp_path / "log", [sys.executable, "-u", "-c", ENDLESS], environment) as running:
        running.wait_for_line("Training 1 ")
        processes = family(running)
        running.process.send_signal(signal.SIGINT)

        assert running.process.wait(120) == -signal.SIGINT
        wait_for(lambda: not living(processes))
