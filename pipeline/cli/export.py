"""`tcpn export`."""

from typing import Annotated

import typer

from pipeline.cli import display


def export(
    dest: Annotated[str, typer.Argument(metavar="DEST", help="Where tcpn extract wrote its results.")],
    to: Annotated[str, typer.Option(metavar="FILE", help="A .csv, .xlsx or .parquet file, which is replaced.")],
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only rows that are new or changed from this day on, in UTC.")
    ] = None,
    cleared: Annotated[bool, typer.Option("--cleared", help="Only rows that need no review.")] = False,
    as_labels: Annotated[
        bool, typer.Option("--as-labels", help="Only names and values, to correct and give to tcpn train.")
    ] = False,
    changes: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Only what was added, changed or withdrawn since the last export of NAME."),
    ] = None,
) -> None:
    """Write the current view as a flat table. Line items and pairs go to further sheets or files."""
    from pipeline.storage.export import export as write

    console = display.console()
    for written in write(dest, to, since=since, cleared=cleared, as_labels=as_labels, changes=changes):
        line = f"Wrote {display.count(written.rows, 'row')} of {written.table} to {written.location}"
        console.print(display.plain(line), soft_wrap=True)
        if written.changes:
            console.print("  " + ", ".join(f"{count:,} {change}" for change, count in written.changes.items()))
        if written.left_out:
            console.print(f"Left out {display.count(written.left_out, 'row')}: another file now has the same name.")
