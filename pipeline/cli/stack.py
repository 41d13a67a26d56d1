"""`tcpn stack`."""

import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from pipeline.cli.display import need_extra
from pipeline.cli.extract import ModelOption


def stack(
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="Keeps the stack's data, secrets and logs.")],
    model: ModelOption = None,
    every: Annotated[int, typer.Option(metavar="SECONDS", min=1, help="The time between runs.")] = 60,
    triton: Annotated[bool, typer.Option(help="Serve the model with Triton, which needs Linux.")] = True,
) -> None:
    """Run S3, Prefect, Ray and Triton as local processes, with a schedule that extracts a bucket."""
    from pipeline.stack.stack import run_stack

    with need_extra("flows"):
        import_module("flows.deployment")
    if triton:
        with need_extra("triton"):
            import_module("tritonclient.grpc")
    signal.signal(signal.SIGHUP, lambda number, _: sys.exit(128 + number))  # The terminal was closed.
    run_stack(folder, model, every, triton, _say)


def _say(line: str) -> None:
    with suppress(OSError):
        print(line, flush=True)
