"""What the tests of clusters, flows and the stack share: commands in real processes, and documents in stores."""

import io
import time
from contextlib import suppress

import httpx
import psutil
import pyarrow.parquet as pq

from pipeline.stack.service import Service, python
from pipeline.storage.store import open_store
from tests.support.documents import RECEIPT, receipt_pdf

PATIENCE = 600
WITH_RAY = "from pipeline.batch import steps; from pipeline.cli.main import main; steps.MOST_WITHOUT_RAY = 0; main()"
"""For `python -c`: the command, with Ray however few the documents are."""


def wait_for(condition, pause=0.3):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "The wait timed out."
        time.sleep(pause)
    return found


def tcpn(log, environment, *arguments):
    """A running command, whose working folder is that of its log."""
    return Service(log, python("pipeline", *arguments), environment)


def finish(command):
    """Its exit status and output."""
    with command:
        return command.process.wait(PATIENCE), command.log.read_text()


def add_receipts(source, count):
    store, names = open_store(str(source)), [f"{number:03d}.pdf" for number in range(count)]
    for name in names:
        store.write(name, receipt_pdf((*RECEIPT, ("Receipt", name))))
    return names


def tables(dest, prefix=""):
    store = open_store(str(dest))
    keys = [entry.key for entry in store.list(prefix) if entry.key.endswith(".parquet")]
    return [pq.read_table(io.BytesIO(store.read(key))) for key in keys]


def documents(dest):
    """The name in each row that a plain glob finds."""
    return sorted(name for table in tables(dest, "documents/") for name in table["document"].to_pylist())


def family(service):
    parent = psutil.Process(service.process.pid)
    return [parent, *parent.children(recursive=True)]


def living(processes):
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def hosts(processes):
    """Every address that they listen on or talk to."""
    found = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            for connection in process.net_connections():
                found |= {end.ip.removeprefix("::ffff:") for end in (connection.laddr, connection.raddr) if end}
    return found


def ray_jobs(environment):
    """The submitted jobs as the dashboard shows them, oldest first."""
    headers = {"Authorization": f"Bearer {environment['RAY_AUTH_TOKEN']}"}
    url = f"{environment['RAY_API_SERVER_ADDRESS']}/api/jobs/"
    jobs = httpx.get(url, headers=headers, timeout=PATIENCE, trust_env=False).raise_for_status().json()
    return sorted((job for job in jobs if job["submission_id"]), key=lambda job: job["start_time"])
