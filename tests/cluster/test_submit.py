"""A head and a worker from `ray start`, with token authentication."""

import secrets
import signal
import socket
import sys
from contextlib import ExitStack, suppress
from itertools import count

import psutil
import pytest

from pipeline.stack.ray_cluster import ray_cluster
from pipeline.stack.service import HOST, Service, clean_environment, free_ports
from pipeline.storage.lease import Lease
from pipeline.storage.models import load_model
from pipeline.storage.store import open_store
from tests.support.cluster import add_receipts, documents, family, finish, hosts, ray_jobs, tables, tcpn, wait_for
from tests.support.s3 import ENVIRONMENT, s3  # noqa: F401
from tests.support.slips import STEPS, add_slip, add_slips, write_ledger

pytestmark = pytest.mark.servers

NAMED_TRY = """
import os, sys
from pipeline.cluster.jobs import submit
from pipeline.batch.settings import ExtractionSettings
request = ExtractionSettings(source=sys.argv[1], out=sys.argv[2])
print("done", submit(request, os.environ["RAY_API_SERVER_ADDRESS"], print, name="one-run").done)
"""

RETRAINING = """
import os, sys
from pipeline.cluster.jobs import submit
from pipeline.training.request import RetrainRequest
request = RetrainRequest(dest=sys.argv[1], registry=sys.argv[2], labels=[sys.argv[3]], steps=sys.argv[4])
print(submit(request, os.environ["RAY_API_SERVER_ADDRESS"], print).outcome, "torch" in sys.modules)
"""


class Cluster:
    def __init__(self, folder, running):
        (port,) = free_ports(1)
        token = {"RAY_AUTH_TOKEN": secrets.token_hex(20)}
        self.folder, self._running, self._numbers = folder, running, count()
        # The client has no S3 keys.
        self.client = clean_environment() | token | {"RAY_API_SERVER_ADDRESS": f"http://{HOST}:{port}"}
        (folder / "nodes").mkdir()
        self.ray = running.enter_context(ray_cluster(folder / "nodes", clean_environment() | token | ENVIRONMENT))
        self.head = running.enter_context(self.ray.head(port))
        self.add_worker()

    def add_worker(self):
        self.worker = self._running.enter_context(self.ray.worker(1, f"worker-{next(self._numbers)}"))

    def submit(self, source, out, *options, **environment):
        return tcpn(self.log(), self.client | environment, "submit", source, "--out", out, *options)

    def log(self):
        return self.folder / f"client-{next(self._numbers)}.log"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as running:
        yield Cluster(tmp_path_factory.mktemp("cluster"), running)


def test_a_job_returns_its_summary_and_status_and_shows_no_credentials(cluster, s3):  # noqa: F811
    source, out = f'{s3}/Mai\'s "Belege" $HOME `a` & é; b', f"{s3}/out"
    names = add_receipts(source, 3)
    open_store(source).write("torn.pdf", b"%PDF-1.4 torn")

    status, output = finish(cluster.submit(source, out))
    assert status == 1, output
    assert "Extracting: 0 of 4" in output and "Extracted 3 documents" in output and "torn.pdf: " in output
    assert documents(out) == names
    assert tables(out, "documents/")[0]["source"][0].as_py().startswith(source)

    status, again = finish(cluster.submit(source, out))
    assert status == 0 and "Submitted" in again and "Nothing new" in again

    logs = [
        path for folder in (cluster.ray.home / "r/session_latest/logs", cluster.folder) for path in folder.rglob("*")
    ]
    assert any(path.name.startswith("job-driver") for path in logs)
    seen = [path.read_text(errors="replace") for path in logs if path.is_file()]
    seen += [str(ray_jobs(cluster.client)), *(f"{table.schema.metadata}{table.to_pylist()}" for table in tables(out))]
    keys = (cluster.client["RAY_AUTH_TOKEN"], ENVIRONMENT["AWS_ACCESS_KEY_ID"], ENVIRONMENT["AWS_SECRET_ACCESS_KEY"])
    assert not [key for key in keys for text in seen if key in text]
    assert hosts(family(cluster.head) + family(cluster.worker)) == {HOST}


def test_status_2_names_the_cause(cluster):
    status, output = finish(cluster.submit("missing", "out"))
    assert (status, output.splitlines()[-1]) == (2, f"Error: {cluster.folder}/missing does not exist.")

    status, output = finish(cluster.submit("in", "out", RAY_AUTH_TOKEN="stale"))
    assert status == 2 and output.endswith("set RAY_AUTH_TOKEN.\n")

    with socket.socket() as closed:
        closed.bind((HOST, 0))
        address = f"{HOST}:{closed.getsockname()[1]}"
        status, output = finish(cluster.submit("in", "out", "--address", address))
    assert (status, output) == (2, f"Error: No Ray dashboard answers at http://{address}.\n")


def test_a_second_try_attaches_and_sigterm_stops_the_job(cluster, tmp_path):
    add_receipts(tmp_path / "in", 2)
    before = len(ray_jobs(cluster.client))
    with Lease(open_store(str(tmp_path / "out"))):  # Keeps the job waiting.
        with cluster.submit(tmp_path / "in", tmp_path / "out") as first:
            first.wait_for_line("Waiting for the run")
            first.process.kill()
        second = cluster.submit(tmp_path / "in", tmp_path / "out")
        second.wait_for_line("Waiting for the run")
        second.process.terminate()
        status, output = finish(second)
    assert status == 128 + signal.SIGTERM and "Attached to job" in output and "Stopped job" in output
    assert [job["status"] for job in ray_jobs(cluster.client)[before:]] == ["STOPPED"]


def test_tries_of_one_run_redo_a_failed_job_but_not_a_finished_one(cluster, tmp_path):
    def named_try():
        command = [sys.executable, "-c", NAMED_TRY, tmp_path / "in", tmp_path / "out"]
        return finish(Service(cluster.log(), command, cluster.client))[1]

    assert "does not exist" in named_try()
    add_receipts(tmp_path / "in", 1)
    for start in ("Submitted job tcpn-one-run-2.", "Attached to job tcpn-one-run-2."):
        output = named_try()
        assert start in output and output.endswith("done 1\n")


@pytest.mark.parametrize("kind", ["folder", "s3"])
def test_a_killed_worker_node_loses_and_repeats_nothing(cluster, kind, tmp_path, s3):  # noqa: F811
    root = s3 if kind == "s3" else tmp_path
    names, out = add_receipts(f"{root}/in", 60), open_store(f"{root}/out")
    with cluster.submit(f"{root}/in", out.uri) as job:
        wait_for(lambda: job.check() or len(list(out.list("text/"))) >= (3 if kind == "s3" else 1), pause=0.05)
        for process in family(cluster.worker):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        assert len(list(out.list("text/"))) < len(names), "The run ended before the node did."
        cluster.add_worker()
        status, output = finish(job)
    assert status == 0 and "Extracted 60 documents" in output, output
    assert documents(out.uri) == names
    assert not tables(out.uri, "failures/")


def test_extract_joins_the_cluster(cluster, s3):  # noqa: F811
    names = add_receipts(f"{s3}/in", 2)
    arguments = ("extract", f"{s3}/in", "--out", f"{s3}/out", "--address", cluster.ray.address)
    status, output = finish(tcpn(cluster.log(), cluster.ray.environment, *arguments))
    assert status == 0, output
    assert documents(f"{s3}/out") == names


def test_train_joins_the_cluster(cluster, tmp_path):
    write_ledger(tmp_path / "ledger.jsonl", {f"{seed}.pdf": add_slip(tmp_path / "in", seed) for seed in range(4)})
    logs = cluster.ray.home
    before = set(logs.rglob("*train-app-worker*"))
    arguments = ("train", tmp_path / "in", "--labels", tmp_path / "ledger.jsonl", "--out", tmp_path / "model")
    options = ("--start-from", "nothing", "--steps", 2, "--address", cluster.ray.address)
    status, output = finish(tcpn(cluster.log(), cluster.ray.environment, *arguments, *options))
    assert status == 0 and (tmp_path / "model/manifest.json").exists(), output
    assert set(logs.rglob("*train-app-worker*")) > before, "It trained on a Ray of its own."


def test_retraining_is_a_job_whose_caller_needs_no_torch_and_sees_no_label(cluster, tmp_path, s3):  # noqa: F811
    ledger = add_slips(tmp_path / "in")
    ledger[min(ledger)]["parcel_no"] = "77-MISTYPED"
    write_ledger(tmp_path / "ledger.jsonl", ledger)
    assert finish(cluster.submit(tmp_path / "in", tmp_path / "out"))[0] == 0
    command = [sys.executable, "-c", RETRAINING, tmp_path / "out", s3, tmp_path / "ledger.jsonl", STEPS]
    output = finish(Service(cluster.log(), command, cluster.client))[1]
    assert output.endswith("promoted False\n"), output
    assert "parcel_no" in [field.path for field in load_model(s3).fields]
    logs = [path.read_text() for path in (cluster.ray.home / "r/session_latest/logs").glob("job-driver*")]
    assert any('"unused":1' in log for log in logs) and not any("MISTYPED" in log for log in logs)
