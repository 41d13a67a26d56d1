"""The extraction flow."""

import hashlib
import re
from typing import Any

from prefect import State, flow, get_run_logger, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run
from prefect.states import Completed

from flows.report import summary_markdown
from pipeline.batch.sources import EmptySourceError
from pipeline.batch.submit import run_here, submit
from pipeline.batch.submit_request import Request
from pipeline.batch.summary import Summary


@task(name="extract", retries=3, retry_delay_seconds=[10, 60, 300], cache_policy=NO_CACHE, persist_result=False)
def run_job(request: Request, address: str | None) -> Summary | None:
    """Raises, and so is tried again, only where `tcpn extract` gives status 2. None means an empty SOURCE."""
    log = get_run_logger().info
    try:
        return submit(request, address, log, name=flow_run.id) if address else run_here(request, log)
    except EmptySourceError:
        return None


@flow(name="tcpn-extract", persist_result=False)
def extraction(request: Request, address: str | None = None) -> State[Any]:
    """Extracts the documents that DEST does not hold yet, on the Ray cluster at `address` or else on this machine."""
    summary = run_job(request, address)
    if summary is None:
        return Completed(name="NoDocuments", message=f"There are no documents under {request.source}.")
    create_markdown_artifact(summary_markdown(summary), key=run_name(request), description="Extraction summary")
    message = f"{summary.done:,} extracted, {summary.failed:,} failed."
    return Completed(name="SomeFailed" if summary.failed else "Completed", message=message, data=summary)


def run_name(request: Request) -> str:
    """Readable, fit for an artifact's key, and different for each pair of SOURCE and DEST."""
    source, out = request.source.rstrip("/"), request.out.rstrip("/")
    words = re.findall("[a-z0-9]+", out.rpartition("/")[2].lower())
    return "-".join([*words, hashlib.sha256(repr((source, out)).encode()).hexdigest()[:8]])
