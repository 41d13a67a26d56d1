"""The `tcpn` command. Each subcommand imports what it needs when it runs, so that help is quick."""

import io
import logging
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from pipeline.cli.evaluate import evaluate
from pipeline.cli.explain import explain
from pipeline.cli.export import export
from pipeline.cli.extract import extract
from pipeline.cli.forget import forget
from pipeline.cli.models import models
from pipeline.cli.query import query
from pipeline.cli.retrain import retrain
from pipeline.cli.review import review
from pipeline.cli.schedule import schedule
from pipeline.cli.stack import stack
from pipeline.cli.status import status
from pipeline.cli.submit import submit
from pipeline.cli.train import train
from pipeline.cli.triton import triton
from pipeline.cli.unlabelled import distill, pretrain
from pipeline.core.errors import TcpnError
from pipeline.core.logs import log_to_stderr

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
_DAILY = (extract, status, review, explain, query, export, forget)
for command in (*_DAILY, train, retrain, pretrain, distill, evaluate, submit, schedule, stack):
    app.command()(command)
app.add_typer(models)
app.add_typer(triton)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(version("tcpn-pipeline"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show logs and tracebacks, Ray's too.")] = False,
) -> None:
    """Invoices and receipts in, Parquet out."""
    if verbose:
        log_to_stderr()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Documents hold letters that the terminal's encoding may lack.
        sys.stdout.reconfigure(errors="backslashreplace")
    # A scheduler's SIGTERM or a closed terminal unwinds like Ctrl-C: work is committed, and temporary files go.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) != signal.SIG_IGN:  # As under nohup.
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="tcpn")
    except TcpnError as error:
        logging.getLogger(__name__).debug("The command stopped here.", exc_info=True)
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception:  # A fault of ours. Python's own status, 1, would say that the results are stored.
        sys.excepthook(*sys.exc_info())
        sys.exit(2)
