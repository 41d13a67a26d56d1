"""The retraining flow."""

from typing import Any

from prefect import State, flow
from prefect.artifacts import create_markdown_artifact
from prefect.states import Completed

from flows.jobs import pair_name, retried, run_job
from flows.report import retraining_markdown
from pipeline.training.request import RetrainRequest, RetrainSummary


@retried
def retrain(request: RetrainRequest, address: str | None) -> RetrainSummary:
    """A retry resumes from the checkpoint in the registry."""
    return run_job(request, address)


@flow(name="tcpn-retrain", persist_result=False)
def retraining(request: RetrainRequest, address: str | None = None) -> State[Any]:
    """Trains on from the registry's current model, and promotes the result if it passes the gate."""
    summary = retrain(request, address)
    create_markdown_artifact(retraining_markdown(summary), key=retraining_name(request), description="Retraining")
    return Completed(name=summary.outcome.capitalize(), message=summary.message, data=summary)


def retraining_name(request: RetrainRequest) -> str:
    return pair_name(request.dest, request.registry)
