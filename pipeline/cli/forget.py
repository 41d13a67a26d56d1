"""`tcpn forget`."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from pipeline.cli import display
from pipeline.cli.display import count, plain
from pipeline.cli.layout import plain_table
from pipeline.core.errors import TcpnError

if TYPE_CHECKING:
    from pipeline.storage.forgetting import Doomed
    from pipeline.training.traces import Trace

_SHOWN = 50
_VIEWS = {"invoices": "", "duplicates": "duplicate", "other_documents": "other document"}
_GOES_AS = {
    "same file": "in a file that matches",
    "duplicate": "repeats one that matches",
    "earlier version": "earlier version of one that matches",
}


def forget(
    dest: Annotated[str, typer.Argument(metavar="DEST", help="Where tcpn extract wrote its results.")],
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="A condition on the columns of invoices, as after WHERE.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Erase without asking.")] = False,
    registry: Annotated[
        list[str] | None,
        typer.Option("--registry", metavar="REGISTRY", help="A registry or model to search for their values."),
    ] = None,
) -> None:
    """Erase the matching documents' rows, text and decisions from DEST, for good.

    For example: --where "fields.vendor_name.value = 'Jane Doe'". It first shows what it will remove.

    Exit status: 0 erased, or nothing matches; 1 not confirmed; 2 an error.
    """
    from pipeline.storage.forgetting import erase, find_doomed, left_in_source
    from pipeline.training.traces import find_traces

    console, doomed = display.console(), find_doomed(dest, where)
    if not (doomed.rows or doomed.unread or doomed.unfinished):
        if where is None:
            raise TcpnError("Say which documents to erase, as in --where \"document = 'a.pdf'\".")
        console.print("No document matches, so nothing was erased.")
        return
    traces = [trace for each in registry or () for trace in find_traces(each, doomed.contents, doomed.values)]
    _show(doomed, console)
    if doomed.contents:
        _show_models(traces if registry else None, console)
    if not (yes or (sys.stdin.isatty() and typer.confirm("Erase all this for good?"))):
        console.print("Nothing was erased." + ("" if sys.stdin.isatty() else " Add --yes to go ahead."))
        raise typer.Exit(1)
    erase(dest, doomed, display.console(stderr=True).print)
    console.print("Erased.\n", style="bold")
    if left := left_in_source(doomed):
        heading = f"Still in SOURCE, where a run would read {'it' if len(left) == 1 else 'them'} again"
        _list(f"{heading}: {count(len(left), 'file')}", left, console)
    console.print("Exports, backups, old S3 versions and the vendor list were not changed.")


def _show(doomed: "Doomed", console: Console) -> None:
    from pipeline.review.wording import row_name

    if doomed.rows:
        table = plain_table("Document", "Vendor", "Number", "Note")
        for row in sorted(doomed.rows, key=lambda row: row.goes_as is None)[:_SHOWN]:
            name = row_name(row.document, (row.first_page, row.last_page), row.is_part)
            note = _GOES_AS[row.goes_as] if row.goes_as else _VIEWS.get(row.view, row.view)
            table.add_row(*map(plain, (name, row.vendor or "", row.number or "", note)))
        console.print(table)
        if len(doomed.rows) > _SHOWN:
            console.print(f"and {len(doomed.rows) - _SHOWN:,} more")
        rows, files = count(len(doomed.rows), "row"), count(len(doomed.sources), "file")
        console.print(f"\nTo erase: {rows} from {files}, with the text and {count(doomed.decisions, 'decision')}.")
    if doomed.pupils:
        console.print(f"What reviewers taught with these is also taken from {count(doomed.pupils, 'other row')}.")
    if doomed.unread:
        _list(f"To erase: the entries of {count(len(doomed.unread), 'failed or skipped file')}", doomed.unread, console)
    if doomed.unfinished:
        console.print(f"To finish: an erasure of {count(doomed.unfinished, 'document')} that was stopped.")


def _show_models(traces: "list[Trace] | None", console: Console) -> None:
    """Before the erasure, since nothing tells afterwards which values to look for."""
    if traces:
        _list("These models will still hold their values:", list(map(_held, traces)), console)
    elif traces is None:
        console.print("A model that was trained on them may hold their values. Add --registry to learn which.")
        console.print("That cannot be found out after the erasure.")
    else:
        console.print("No model that you named has their labels or values.")


def _held(trace: "Trace") -> str:
    held = [f"the labels and text of {count(trace.labelled, 'document')}"] if trace.labelled else []
    held += [f"weights from {trace.inherits_from}"] if trace.inherits_from else []
    held += [f"the known values {'; '.join(trace.known_values)}"] if trace.known_values else []
    return f"{trace.location}{' (current)' * trace.is_current}: {', and '.join(held)}"


def _list(heading: str, lines: Sequence[str], console: Console) -> None:
    more = [f"and {len(lines) - _SHOWN:,} more"] if len(lines) > _SHOWN else []
    console.print(heading, *(f"  {plain(line)}" for line in [*lines[:_SHOWN], *more]), sep="\n", soft_wrap=True)
