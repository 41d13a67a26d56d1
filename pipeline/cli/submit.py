"""`tcpn submit`."""

from typing import Annotated

import typer

from pipeline.cli import display
from pipeline.cli.extract import (
    DateOrderOption,
    DestOption,
    GpuShareOption,
    ModelOption,
    OcrOption,
    RetryFailedOption,
    SourceArgument,
    TextOption,
    TritonOption,
    report,
)
from pipeline.ocr.settings import Ocr

DASHBOARD = typer.Option(metavar="URL", envvar="RAY_API_SERVER_ADDRESS", help="The dashboard of a Ray cluster.")


def submit(
    source: SourceArgument,
    out: DestOption,
    address: Annotated[str, DASHBOARD],
    model: ModelOption = None,
    text: TextOption = None,
    date_order: DateOrderOption = None,
    retry_failed: RetryFailedOption = False,
    triton: TritonOption = None,
    ocr: OcrOption = Ocr.FAST,
    gpu_share: GpuShareOption = 0,
) -> None:
    """Run `tcpn extract` as a job on a Ray cluster, and follow it. Ctrl-C stops the job.

    The exit status is that of `tcpn extract`.
    """
    from pipeline.cluster import jobs as jobs
    from pipeline.cluster.requests import Request

    request = Request(
        source=source,
        out=out,
        model=model,
        text=text,
        date_order=date_order,
        retry_failed=retry_failed,
        triton=triton,
        ocr=ocr,
        gpu_share=gpu_share,
    )
    messages = display.console(stderr=True)
    summary = jobs.submit(request, address, lambda line: messages.print(display.plain(line), soft_wrap=True))
    report(summary, display.console())
    raise typer.Exit(1 if summary.failed else 0)
