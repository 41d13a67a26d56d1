"""What the flows share: each hands its work to a job, and tries again if that could not go on."""

import hashlib
import re

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run

from pipeline.cluster.jobs import run_here, submit
from pipeline.cluster.requests import Job, S

retried = task(retries=3, retry_delay_seconds=[10, 60, 300], cache_policy=NO_CACHE, persist_result=False)


def run_job(request: Job[S], address: str | None) -> S:
    """On the Ray cluster at `address`, or else on this machine. Raises only where the command gives status 2."""
    log = get_run_logger().info
    return submit(request, address, log, name=flow_run.id) if address else run_here(request, log)


def pair_name(origin: str, target: str) -> str:
    """Readable, fit for an artifact's key, and different for each pair of locations."""
    origin, target = origin.rstrip("/"), target.rstrip("/")
    words = re.findall("[a-z0-9]+", target.rpartition("/")[2].lower())
    return "-".join([*words, hashlib.sha256(repr((origin, target)).encode()).hexdigest()[:8]])
