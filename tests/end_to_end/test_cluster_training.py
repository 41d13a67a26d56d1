"""Training on a cluster that is joined by its address, with a worker on each of two nodes."""

import secrets
import sys
from contextlib import ExitStack

import pytest

from pipeline.stack.ray_cluster import ray_cluster
from pipeline.stack.service import Service, clean_environment, free_ports
from pipeline.storage.store import open_store
from tests.support.cluster import family, finish, hosts
from tests.support.s3 import ENVIRONMENT, s3  # noqa: F401

pytestmark = pytest.mark.servers

TRAIN = """
import sys
from pipeline.cluster.session import ray_session
from pipeline.storage.store import open_store
from pipeline.training import job
from tests.training.toy import Toy, weight

job.CHECKPOINT_SECONDS = 0
store, examples = open_store(sys.argv[2]), [[1.0, 0.0], [0.0, 2.0]]
with ray_session(sys.argv[1]), job.train_weights(Toy(4), examples, store, 2, print) as weights:
    print("result", weight(weights), sum(file.key.endswith("step-4.state.safetensors") for file in store.list()))
"""


def test_two_nodes_train_one_model_and_keep_its_checkpoint_on_s3(tmp_path, s3, request):  # noqa: F811
    own = {"RAY_AUTH_TOKEN": secrets.token_hex(20), "PYTHONPATH": str(request.config.rootpath)}
    with ExitStack() as running:
        ray = running.enter_context(ray_cluster(tmp_path, clean_environment() | ENVIRONMENT | own))
        running.enter_context(ray.head(free_ports(1)[0]))
        nodes = [running.enter_context(ray.worker(1, f"worker-{number}")) for number in range(2)]
        command = [sys.executable, "-u", "-c", TRAIN, ray.address, s3]
        training = running.enter_context(Service(tmp_path / "train.log", command, ray.environment))

        training.wait_for_line("Training 1 ")
        assert [hosts(family(node)) for node in nodes] == [{"127.0.0.1"}] * 2
        status, output = finish(training)

    assert status == 0 and "result [-2.0, -4.0] 1" in output, output
    assert not list(open_store(s3).list())
