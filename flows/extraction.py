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
def extract(request: ExtractionSettings, address: str | None) -> Summary | str:
    """For an empty SOURCE, the message that says so."""
    try:
        return run_job(request, address)
    except EmptySourceError as error:
        return str(error)


@flow(name="tcpn-extract", persist_result=False)
def extraction(request: ExtractionSettings, address: str | None = None) -> State[Any]:
    """Extracts the documents that DEST does not hold yet, on the Ray cluster at `address` or else on this machine."""
    summary = extract(request, address)
    if isinstance(summary, str):
        return Completed(name="NoDocuments", message=summary)
    create_markdown_artifact(summary_markdown(summary), key=run_name(request), description="Extraction summary")
    message = f"{summary.done:,} extracted, {summary.failed:,} failed."
    if summary.passed_over:
        message += f" {summary.passed_over:,} gave no row."
    name = "SomeFailed" if summary.failed else "SomeSkipped" if summary.passed_over else "Completed"
    return Completed(name=name, message=message, data=summary)


def run_name(request: ExtractionSettings) -> str:
    return pair_name(request.source, request.out)
