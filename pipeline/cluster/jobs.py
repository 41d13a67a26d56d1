"""Runs an extraction or a retraining as a job: on a cluster through the Ray Jobs API, or in a child process."""

import hashlib
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from pipeline.cluster.jobs_client import Cluster, UnreachableError
from pipeline.cluster.requests import ANSWER, Job, S
from pipeline.core.errors import TcpnError

Log = Callable[[str], None]

_POLL_SECONDS = 1
_PATIENCE_SECONDS = 120
_STOP_SECONDS = 25  # Prefect and Kubernetes kill a process 30 s after asking it to stop.


def submit(request: Job[S], address: str, log: Log, name: str | None = None) -> S:
    """Follows the job to its end, and stops it if this process is told to stop. Raises the job's TcpnError.

    A call attaches to the job of an earlier call with the same request, if that still runs. With a `name`, calls are
    tries of one run: they attach by name, and a job that finished while nobody followed it still gives its summary.
    """
    cluster = Cluster(address)
    # Ray hands the entry point to a shell, and shows it to all who may list jobs.
    entrypoint = shlex.join(["exec", "python", *_driver(request), "auto"])
    prefix = f"tcpn-{name or hashlib.sha256(entrypoint.encode()).hexdigest()[:16]}-"
    last = max((int(job.removeprefix(prefix)) for job in cluster.jobs() if job.startswith(prefix)), default=0)
    job = f"{prefix}{last}"
    attach = last and (cluster.ending(job) is None or (name and request.answer(cluster.log(job), "").summary))
    try:
        if attach:
            log(f"Attached to job {job}.")
        else:
            job = f"{prefix}{last + 1}"
            cluster.start(job, entrypoint, _STOP_SECONDS)
            log(f"Submitted job {job}.")
        return request.answer(*_follow(cluster, job, log)).result()
    except BaseException as error:
        if not isinstance(error, TcpnError):
            _stop(cluster, job, log)
        raise


def run_here(request: Job[S], log: Log) -> S:
    """Like `submit`, on this machine. In a child, because Ray takes over signal handlers that a flow needs."""
    command = [sys.executable, *_driver(request)]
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
    return request.answer(lines, f"The job ended with status {child.returncode} and no summary.").result()


def _driver(request: Job[S]) -> list[str]:
    """-P keeps a `pipeline.py` in the working folder from replacing this package."""
    return ["-P", "-m", request.driver, request.model_dump_json(exclude_defaults=True)]


def _follow(cluster: Cluster, job: str, log: Log) -> tuple[list[str], str]:
    """The whole log, and how the job ended."""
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
                return lines, ending
        time.sleep(_POLL_SECONDS)


def _stop(cluster: Cluster, job: str, log: Log) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    with suppress(TcpnError):
        cluster.stop(job)
        while time.monotonic() < deadline:
            if cluster.ending(job):
                log(f"Stopped job {job}. The next run goes on from what it stored.")
                return
            time.sleep(_POLL_SECONDS / 4)
    log(f"Job {job} may still run: check with `ray job status {job}`.")


def _show(lines: list[str], log: Log) -> None:
    for line in lines:
        if line and not line.startswith((ANSWER, "Running entrypoint for job")) and "Runtime env is" not in line:
            log(line)
