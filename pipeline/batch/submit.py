"""Runs an extraction as a job: on a cluster through the Ray Jobs API, or in a child process."""

import hashlib
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from pipeline.batch.submit_client import Cluster, UnreachableError
from pipeline.batch.submit_request import ANSWER, Answer, Request, find_answer
from pipeline.batch.summary import Summary
from pipeline.errors import TcpnError

Log = Callable[[str], None]

# -P keeps a `pipeline.py` in the working folder from replacing this package.
_DRIVER = ("-P", "-m", "pipeline.batch.submit_driver")
_POLL_SECONDS = 1
_PATIENCE_SECONDS = 120
_STOP_SECONDS = 25  # Prefect and Kubernetes kill a process 30 s after asking it to stop.


def submit(request: Request, address: str, log: Log, name: str | None = None) -> Summary:
    """Follows the job to its end, and stops it if this process is told to stop. Raises as `pipeline.extract` does.

    A call attaches to the job of an earlier call with the same request, if that still runs. With a `name`, calls are
    tries of one run: they attach by name, and a job that finished while nobody followed it still gives its summary.
    """
    cluster = Cluster(address)
    # Ray hands the entry point to a shell, and shows it to all who may list jobs.
    entrypoint = shlex.join(["exec", "python", *_DRIVER, request.model_dump_json(exclude_defaults=True), "auto"])
    prefix = f"tcpn-{name or hashlib.sha256(entrypoint.encode()).hexdigest()[:16]}-"
    last = max((int(job.removeprefix(prefix)) for job in cluster.jobs() if job.startswith(prefix)), default=0)
    job = f"{prefix}{last}"
    attach = last and (cluster.ending(job) is None or (name and _answer(cluster, job).summary))
    try:
        if attach:
            log(f"Attached to job {job}.")
        else:
            job = f"{prefix}{last + 1}"
            cluster.start(job, entrypoint, _STOP_SECONDS)
            log(f"Submitted job {job}.")
        return _follow(cluster, job, log).result()
    except BaseException as error:
        if not isinstance(error, TcpnError):
            _stop(cluster, job, log)
        raise


def run_here(request: Request, log: Log) -> Summary:
    """Like `submit`, on this machine. In a child, because Ray takes over signal handlers that a flow needs."""
    command = [sys.executable, *_DRIVER, request.model_dump_json()]
    lines: list[str] = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
        assert child.stdout
        try:
            for line in child.stdout:
                lines.append(line.decode(errors="replace").rstrip("\n"))
                _show(lines[-1:], log)
        except BaseException:
            child.terminate()
            child.communicate()
            raise
    return find_answer(lines, f"The extraction ended with status {child.returncode} and no summary.").result()


def _follow(cluster: Cluster, job: str, log: Log) -> Answer:
    shown, heard = 0, time.monotonic()
    while True:
        try:
            ending = cluster.ending(job)  # First, so that the log of an ended job is whole.
            lines = cluster.log(job)
        except UnreachableError as error:
            if time.monotonic() - heard > _PATIENCE_SECONDS:
                raise TcpnError(f"{error} Job {job} may still run, and another try attaches to it.") from error
        else:
            _show(lines[shown:], log)
            shown, heard = max(shown, len(lines)), time.monotonic()
            if ending:
                return find_answer(lines, ending)
        time.sleep(_POLL_SECONDS)


def _answer(cluster: Cluster, job: str) -> Answer:
    return find_answer(cluster.log(job), "")


def _stop(cluster: Cluster, job: str, log: Log) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    with suppress(TcpnError):
        cluster.stop(job)
        while time.monotonic() < deadline:
            if cluster.ending(job):
                log(f"Stopped job {job}. Finished documents are stored.")
                return
            time.sleep(_POLL_SECONDS / 4)
    log(f"Job {job} may still run: check with `ray job status {job}`.")


def _show(lines: list[str], log: Log) -> None:
    for line in lines:
        if line and not line.startswith((ANSWER, "Running entrypoint for job")) and "Runtime env is" not in line:
            log(line)
