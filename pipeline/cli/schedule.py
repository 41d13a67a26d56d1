"""`tcpn schedule`."""

from functools import partial
from typing import Annotated

import typer

from pipeline.cli.display import need_extra
from pipeline.cli.extract import DateOrderOption, DestOption, ModelOption, SourceArgument, TextOption, TritonOption
from pipeline.cli.submit import DASHBOARD


def schedule(
    source: SourceArgument,
    out: DestOption,
    cron: Annotated[str | None, typer.Option(metavar="EXPRESSION", help="When to run, such as '0 6 * * *'.")] = None,
    every: Annotated[int | None, typer.Option(metavar="SECONDS", min=1, help="Or the time between runs.")] = None,
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="The time zone of --cron.")] = "UTC",
    address: Annotated[str | None, DASHBOARD] = None,
    model: ModelOption = None,
    text: TextOption = None,
    date_order: DateOrderOption = None,
    triton: TritonOption = None,
) -> None:
    """Create a Prefect deployment that extracts SOURCE on a schedule, and carry out its runs until stopped.

    Runs go to the Ray cluster at --address, or else use this machine.
    """
    with need_extra("flows"):
        from flows.deployment import deployment, make_schedule, serve_deployments
        from flows.extraction import extraction, run_name
    from pipeline.batch.submit_client import jobs_url
    from pipeline.batch.submit_request import Request

    request = Request(source=source, out=out, model=model, text=text, date_order=date_order, triton=triton)
    scheduled = deployment(
        extraction,
        run_name(request),
        make_schedule(cron, every, timezone),
        request=request.model_dump(mode="json"),
        address=None if address is None else jobs_url(address),
    )
    serve_deployments(scheduled, log=partial(print, flush=True))
