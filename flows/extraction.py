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
    """Extracts the documents that DEST does not hold yet, on the Ray cluster at `address` or else on this machine.

    It also redoes the rows that wait for review and come from another model, as they do after a promotion.
    """
    summary = extract(request.model_copy(update={"redo_waiting": True}), address)
    if isinstance(summary, str):
        return Completed(name="NoDocuments", message=summary)
    create_markdown_artifact(summary_markdown(summary), key=run_name(request), description="Extraction summary")
    message = f"{summary.done:,} extracted, {summary.failed:,} failed."
    if summary.passed_over:
        message += f" {summary.passed_over:,} gave no row."
    if summary.redone:
        message += f" {summary.redone:,} redone."
    return Completed(name=state_name(summary), message=message, data=summary)


def state_name(summary: Summary) -> str:
    if summary.has_failures:
        return "SomeFailed"
    if summary.source_is_empty and not summary.redone:
        return "NoDocuments"
    return "SomeSkipped" if summary.passed_over else "Completed"


def run_name(request: ExtractionSettings) -> str:
    return pair_name(request.source, request.out)
