"""`tcpn extract`."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Column, Table

from pipeline.fields.schema import DateOrder, FieldValue

if TYPE_CHECKING:
    from pipeline.batch.summary import Summary
    from pipeline.storage.results import Result

_SECONDS_BETWEEN_LOG_LINES = 30


def extract(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A folder, an s3:// prefix, or one file.")],
    out: Annotated[str, typer.Option(metavar="DEST", help="The folder or s3:// prefix for the results.")],
    model: Annotated[str | None, typer.Option(help="A model's folder.", show_default="the bundled model")] = None,
    text: Annotated[str | None, typer.Option(help="Known text, to skip OCR: an earlier DEST or a text.jsonl.")] = None,
    date_order: Annotated[
        DateOrder | None, typer.Option(case_sensitive=False, help="How to read dates that a document leaves open.")
    ] = None,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Try failed documents again.")] = False,
    address: Annotated[str | None, typer.Option(metavar="RAY", help="A Ray cluster: HOST:PORT, or auto.")] = None,
) -> None:
    """Extract every document under SOURCE that DEST does not hold yet.

    Exit status: 0 all done; 1 some documents failed and the rest are stored; 2 the run could not go on.
    """
    from pipeline import api

    messages = _console(stderr=True)
    try:
        with _progress_bar(messages) as progress:
            summary = api.extract(
                source,
                out,
                model=model,
                text=text,
                date_order=date_order,
                retry_failed=retry_failed,
                address=address,
                progress=progress,
                on_wait=messages.print,
            )
    except KeyboardInterrupt:
        messages.print("Stopped. Finished documents are stored, and the same command does the rest.", soft_wrap=True)
        raise typer.Exit(130) from None
    _report(summary, _console(stderr=False))
    raise typer.Exit(1 if summary.failed else 0)


def _console(stderr: bool) -> Console:
    """Names and values come from documents, so nothing in them is taken as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def _progress_bar(console: Console) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and a line now and then in a log."""
    columns = ("Extracting", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn())
    bar = Progress(*columns, console=console, transient=True, refresh_per_second=2)
    task = bar.add_task("", total=None)
    logged = time.monotonic()

    def log(finished: int, total: int) -> None:
        nonlocal logged
        if time.monotonic() - logged > _SECONDS_BETWEEN_LOG_LINES:
            logged = time.monotonic()
            console.print(f"Extracting: {finished:,} of {total:,}")

    if console.is_terminal:
        with bar:
            yield lambda finished, total: bar.update(task, completed=finished, total=total)
    else:
        yield log


def _report(summary: "Summary", console: Console) -> None:
    if summary.done == len(summary.first_results):
        for result in sorted(summary.first_results, key=lambda result: result.document):
            _show_values(result, console)
    for line in _summary_lines(summary):
        console.print(_plain(line), soft_wrap=True)


def _summary_lines(summary: "Summary") -> Iterator[str]:
    if summary.done:
        speed = f"{summary.done / summary.seconds:,.1f} a second"
        yield f"Extracted {_count(summary.done, 'document')} in {summary.seconds:,.1f} s ({speed})."
    elif not summary.failed:
        yield "Nothing new to extract."
    if summary.needs_review:
        yield f"Needing review: {summary.needs_review:,}."
    if summary.skipped:
        yield f"Skipped {summary.skipped:,} already done."
    if summary.failed_before:
        yield f"Skipped {summary.failed_before:,} that failed before; --retry-failed tries again."
    if summary.gone:
        yield f"Skipped {summary.gone:,} deleted during the run."
    if summary.not_documents:
        yield f"Not PDFs or images: {_count(summary.not_documents, 'file')}."
    if summary.failed:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in summary.failure_reasons.most_common())
        yield f"Failed: {summary.failed:,} ({reasons}), listed in {summary.dest}/failures"
        yield from (f"  {failure.document}: {failure.message}" for failure in summary.first_failures)
    if summary.done or summary.skipped:
        yield f"Results: {summary.dest}/documents"


def _show_values(result: "Result", console: Console) -> None:
    extraction = result.extraction
    table = Table(
        Column(), Column(overflow="fold"), Column(style="dim"), box=None, show_header=False, padding=(0, 0, 0, 2)
    )
    for name, found in extraction.fields.items():
        if found:
            table.add_row(_plain(name), _shown(found), f"{found.confidence:.0%}")
    for group, rows in extraction.groups.items():
        if rows:
            table.add_row(_plain(group), _count(len(rows), "row"))
    if not table.row_count:
        table.add_row("no values found")
    if extraction.review_reasons:
        table.add_row("needs review", _plain(", ".join(extraction.review_reasons)), style="yellow")
    console.print(_plain(result.document), style="bold", soft_wrap=True)
    console.print(table)
    console.print()


def _shown(found: FieldValue) -> str:
    return _plain(f"{found.text} (as read)" if found.value is None else str(found.value))


def _plain(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
