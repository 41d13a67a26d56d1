"""`tcpn schedule`."""

from functools import partial
from importlib.util import find_spec
from typing import Annotated

import typer

from pipeline.batch.settings import ExtractionSettings
from pipeline.cli.display import need_extra
from pipeline.cli.settings import with_settings
from pipeline.cli.submit import DASHBOARD
from pipeline.cli.train import FieldsOption, MatchOn, Renames, Steps, Workers
from pipeline.core.errors import TcpnError

RetrainCron = Annotated[
    str | None, typer.Option(metavar="EXPRESSION", help="When to retrain the registry that --model names.")
]
Labels = Annotated[list[str] | None, typer.Option(metavar="FILE", help="Label files, read at each retraining.")]


@with_settings(without=("retry_failed", "redo", "redo_waiting"))
def schedule(
    request: ExtractionSettings,
    cron: Annotated[str | None, typer.Option(metavar="EXPRESSION", help="When to run, such as '0 6 * * *'.")] = None,
    every: Annotated[int | None, typer.Option(metavar="SECONDS", min=1, help="Or the time between runs.")] = None,
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="The time zone of cron expressions.")] = "UTC",
    address: Annotated[str | None, DASHBOARD] = None,
    retrain_cron: RetrainCron = None,
    labels: Labels = None,
    fields: FieldsOption = None,
    rename: Renames = None,
    match_on: MatchOn = None,
    min_new: Annotated[int | None, typer.Option(min=1, help="Retrain once so many documents have new labels.")] = None,
    steps: Steps = None,
    workers: Workers = 1,
) -> None:
    """Create a Prefect deployment that extracts SOURCE on a schedule, and carry out its runs until stopped.

    Runs go to the Ray cluster at --address, or else use this machine. With --retrain-cron, a second deployment
    runs `tcpn retrain` with the options after it, and extraction takes up each model that it promotes and applies it to
    the rows that wait for review.
    """
    with need_extra("flows"):
        from flows.deployment import deployment, make_schedule, serve_deployments
        from flows.extraction import extraction, run_name
        from flows.retraining import retraining, retraining_name
    from pipeline.cluster.jobs_client import jobs_url
    from pipeline.labels.label import parse_renames
    from pipeline.serving.triton.access import anchor_files
    from pipeline.training.request import RetrainRequest

    url = None if address is None else jobs_url(address)
    when = make_schedule(cron, every, timezone)
    served = [deployment(extraction, run_name(request), when, request=request.model_dump(mode="json"), address=url)]
    if retrain_cron is not None:
        job = RetrainRequest(
            dest=request.out,
            registry=require_registry(request.model, here=url is None),
            labels=labels,
            fields=fields,
            rename=parse_renames(rename or []),
            match_on=match_on,
            date_order=request.date_order,
            min_new=min_new,
            steps=steps,
            workers=workers,
        )
        when = make_schedule(retrain_cron, None, timezone)
        options = job.model_dump(mode="json")
        served.append(deployment(retraining, retraining_name(job), when, request=options, address=url))
    elif labels or fields or rename or match_on or min_new or steps or workers > 1:
        raise TcpnError("Labels and training options are for retraining: add --retrain-cron.")
    anchor_files()
    serve_deployments(*served, log=partial(print, flush=True))


def require_registry(model: str | None, here: bool) -> str:
    """Says now what would otherwise fail at night. Of a cluster, neither the store nor the packages can be seen."""
    from pipeline.models.pointer import read_pointer
    from pipeline.storage.store import open_store

    if model is None or (here and read_pointer(open_store(model)) is None):
        raise TcpnError("--retrain-cron needs --model REGISTRY: start one with tcpn models add REGISTRY [MODEL].")
    if here and find_spec("torch") is None:
        raise TcpnError("Retraining needs tcpn's train extra: install it, as in pip install '.[train]'.")
    return model
