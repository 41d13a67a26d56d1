"""The extraction flow."""

from typing import Any

from prefect import State, flow
from prefect.artifacts import create_markdown_artifact
from prefect.states import Completed

from flows.jobs import pair_name, retried, run_job
from flows.report import summary_markdown
from pipeline.batch.settings import ExtractionSettings
from pipeline.batch.summary import Summary
from pipeline.core.errors import EmptySourceError


@retried
def extract(request: ExtractionSettings, address: str | None) -> Summary | None:
    """None means an empty SOURCE."""
    try:
        return run_job(request, address)
    except EmptySourceError:
        return None


@flow(name="tcpn-extract", persist_result=False)
def extraction(request: ExtractionSettings, address: str | None = None) -> State[Any]:
    """Extracts the documents that DEST does not hold yet, on the Ray cluster at `address` or else on this machine."""
    summary = extract(request, address)
    if summary is None:
        return Completed(name="NoDocuments", message=f"There are no documents under {request.source}.")
    create_markdown_artifact(summary_markdown(summary), key=run_name(request), description="Extraction summary")
    message = f"{summary.done:,} extracted, {summary.failed:,} failed."
    return Completed(name="SomeFailed" if summary.failed else "Completed", message=message, data=summary)


def run_name(request: ExtractionSettings) -> str:
    return pair_name(request.source, request.out)
