"""`tcpn submit`."""

from typing import Annotated

import typer

from pipeline.batch.settings import ExtractionSettings
from pipeline.cli import display
from pipeline.cli.extract import Json, finish
from pipeline.cli.settings import with_settings

DASHBOARD = typer.Option(metavar="URL", envvar="RAY_API_SERVER_ADDRESS", help="The dashboard of a Ray cluster.")


@with_settings()
def submit(settings: ExtractionSettings, address: Annotated[str, DASHBOARD], as_json: Json = False) -> None:
    """Run `tcpn extract` as a job on a Ray cluster, and follow it. Ctrl-C stops the job.

    The exit status is that of `tcpn extract`.
    """
    from pipeline.cluster import jobs as jobs

    messages = display.console(stderr=True)
    summary = jobs.submit(settings, address, lambda line: messages.print(display.plain(line), soft_wrap=True))
    finish(summary, as_json)
