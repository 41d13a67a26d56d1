"""`tcpn stack`."""

import signal
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.display import need_extra
from pipeline.cli.schedule import Labels, RetrainCron, require_registry
from pipeline.cli.settings import option
from pipeline.core.errors import TcpnError


def stack(
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="Keeps the stack's data, secrets and logs.")],
    model: Annotated[str | None, option("model")] = None,
    every: Annotated[int, typer.Option(metavar="SECONDS", min=1, help="The time between runs.")] = 60,
    triton: Annotated[bool, typer.Option(help="Serve the model with Triton, which needs Linux.")] = True,
    retrain_cron: RetrainCron = None,
    labels: Labels = None,
) -> None:
    """Run S3, Prefect, Ray and Triton as local processes, with a schedule that extracts a bucket."""
    with need_extra("flows"):
        from flows.deployment import make_schedule
        from pipeline.stack.stack import run_stack
    if triton:
        with need_extra("triton"):
            import_module("tritonclient.grpc")
    retraining = [f"--labels={file if '://' in file else Path(file).expanduser().absolute()}" for file in labels or ()]
    if retrain_cron is not None:
        make_schedule(retrain_cron, None, "UTC")
        require_registry(model, here=model is not None and "://" not in model)
        retraining.append(f"--retrain-cron={retrain_cron}")
    elif labels:
        raise TcpnError("Labels are for retraining: add --retrain-cron.")
    signal.signal(signal.SIGHUP, lambda number, _: sys.exit(128 + number))  # The terminal was closed.
    run_stack(folder, model, every, triton, retraining, _say)


def _say(line: str) -> None:
    with suppress(OSError):
        print(line, flush=True)
