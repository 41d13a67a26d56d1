"""`tcpn extract`."""

import json
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from rich.console import Console
from rich.table import Column, Table

from pipeline.batch.settings import ExtractionSettings
from pipeline.cli import display
from pipeline.cli.display import count, plain
from pipeline.cli.settings import with_settings
from pipeline.core.errors import TcpnError
from pipeline.core.fields import FieldValue
from pipeline.core.progress import stage_bars
from pipeline.core.versions import FORMAT_VERSION
from pipeline.storage.cells import cell_text

if TYPE_CHECKING:
    from pipeline.batch.summary import Summary
    from pipeline.storage.overview import Booking, Overview
    from pipeline.storage.results import Failure, Result

Json = Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")]

_IN_VIEW = "listed in the view skipped."


@with_settings()
def extract(
    settings: ExtractionSettings,
    address: Annotated[str | None, typer.Option(metavar="RAY", help="A Ray cluster: HOST:PORT, or auto.")] = None,
    as_json: Json = False,
) -> None:
    """Extract every document under SOURCE that DEST does not hold yet.

    Exit status: 0 all done; 1 some documents failed and the rest are stored; 2 the run could not go on.
    """
    from pipeline.batch.job import run_extraction

    messages, started = display.console(stderr=True), datetime.now(UTC)
    try:
        with stage_bars(messages) as bar:
            summary = run_extraction(settings, address, partial(bar, "Extracting"), messages.print)
    except KeyboardInterrupt:
        messages.print("Stopped. Finished documents are stored, and the same command does the rest.", soft_wrap=True)
        raise typer.Exit(130) from None
    finish(summary, as_json, _overview(summary, started, messages))


def finish(summary: "Summary", as_json: bool, books: "Overview | None" = None) -> NoReturn:
    if as_json:
        print(json.dumps(_as_json(summary, books), indent=2))
    else:
        report(summary, display.console(), books)
    raise typer.Exit(int(summary.has_failures))


def _as_json(summary: "Summary", books: "Overview | None") -> dict[str, Any]:
    """Counts and names. The values are in DEST."""
    shown = ("source", "document", "reason", "message")
    record = {name: getattr(summary, name) for name in summary.__slots__ if name != "first_results"}
    for name in ("first_failures", "first_skips", "first_not_redone"):
        record[name] = [{key: getattr(each, key) for key in shown} for each in record[name]]
    view = books and {view: books.views[view] for view in ("invoices", "duplicates", "other_documents")} | {
        "needs_review": books.needs_review,
        "new_needs_review": books.new_needs_review,
    }
    return {"format_version": FORMAT_VERSION, **record, "failed": summary.failed, "current_view": view}


def _overview(summary: "Summary", started: datetime, messages: Console) -> "Overview | None":
    if not (summary.done or summary.redone or summary.listed):
        return None
    from pipeline.storage.overview import overview

    try:
        return overview(summary.dest, started, [result.sha256 for result in summary.first_results])
    except TcpnError as error:
        messages.print(plain(f"The results are stored, but cannot be queried. {error}"), soft_wrap=True)
        return None


def report(summary: "Summary", console: Console, books: "Overview | None" = None) -> None:
    """Without `books`, it tells only what each document shows by itself."""
    if summary.done == len(summary.first_results):
        for result in sorted(summary.first_results, key=lambda result: (result.document, result.first_page)):
            booking = books.bookings.get((result.sha256, result.first_page)) if books else None
            _show_values(_title(result, summary.first_results), result, booking, console)
    for line in _summary_lines(summary, books):
        console.print(plain(line), soft_wrap=True)


def _summary_lines(summary: "Summary", books: "Overview | None") -> Iterator[str]:
    if listed := summary.listed:
        numbers = f"{listed['tax_ids']:,} with a tax number and {listed['ibans']:,} with an IBAN"
        yield f"The vendor list has {count(listed['vendors'], 'vendor')}, {numbers}."
    if summary.done and summary.redone:
        yield f"Extracted {count(summary.done, 'document')}."
    elif summary.done:
        speed = f"{summary.done / summary.seconds:,.1f} a second"
        yield f"Extracted {count(summary.done, 'document')} in {summary.seconds:,.1f} s ({speed})."
    elif not summary.failed:
        yield "Nothing new to extract."
        if summary.can_redo:
            yield "Some rows come from another model. Add --redo to read them again with this one."
    if summary.redone:
        yield f"Redid {count(summary.redone, 'document')}. The run took {summary.seconds:,.1f} s."
    elif summary.was_redo and not summary.not_redone:
        yield "Nothing to redo: every row from SOURCE is confirmed or up to date."
    if summary.not_redone:
        yield f"Not redone, and left as they were: {summary.not_redone.total():,} ({_by_reason(summary.not_redone)})."
        yield from _named(summary.first_not_redone, summary.not_redone.total())
    if flagged := books.new_needs_review if books else summary.needs_review:
        yield f"Needing review: {flagged:,}."
    if summary.skipped:
        yield f"Skipped {summary.skipped:,} already done."
    if summary.failed_before:
        yield f"Skipped {summary.failed_before:,} that failed before; --retry-failed tries again."
    if summary.gone:
        yield f"Skipped {summary.gone:,} deleted during the run."
    if summary.skip_reasons:
        files = count(summary.skip_reasons.total(), "file")
        yield f"No row for {files} ({_by_reason(summary.skip_reasons)}), {_IN_VIEW}"
        yield from _named(summary.first_skips, summary.passed_over)
    if summary.skipped_before:
        yield f"No row, as before, for {count(summary.skipped_before, 'file')}, {_IN_VIEW}"
    if summary.decisions_carried:
        yield f"Brought along {count(summary.decisions_carried, 'review decision')}."
    if summary.decisions_left:
        yield f"Left behind {count(summary.decisions_left, 'review decision')}, about files that are not in SOURCE now."
    if summary.failed:
        yield f"Failed: {summary.failed:,} ({_by_reason(summary.failure_reasons)}), listed in {summary.dest}/failures"
        yield from _named(summary.first_failures, summary.failed)
    if books and (books.views.total() > summary.done or books.views["invoices"] < summary.done):
        yield from _books_lines(books)
    if summary.published is not None:
        yield f"Published {count(summary.published, 'invoice')}."
    if summary.done or summary.skipped:
        yield f"Results: {summary.dest}/documents"


def _by_reason(reasons: Counter[str]) -> str:
    return ", ".join(f"{number:,} {reason}" for reason, number in reasons.most_common())


def _named(first: "list[Failure]", total: int) -> Iterator[str]:
    yield from (f"  {each.document}: {each.message}" for each in first)
    if total > len(first):
        yield f"  and {total - len(first):,} more"


def _books_lines(books: "Overview") -> Iterator[str]:
    yield f"In all: {count(books.views['invoices'], 'invoice')}, with {books.needs_review:,} needing review."
    for view, noun in (("duplicates", "duplicate"), ("other_documents", "other document")):
        if books.views[view]:
            yield f"Not counted: {count(books.views[view], noun)}, in the view {view}."


def _title(result: "Result", results: "list[Result]") -> str:
    first, last = result.first_page, result.last_page
    if sum(other.source == result.source for other in results) == 1:
        return result.document
    return f"{result.document}, page {first}" if first == last else f"{result.document}, pages {first}-{last}"


def _show_values(title: str, result: "Result", booking: "Booking | None", console: Console) -> None:
    extraction = result.extraction
    changes, remembered = (booking.changes, booking.remembered) if booking else ({}, {})
    table = Table(
        Column(), Column(overflow="fold"), Column(style="dim"), box=None, show_header=False, padding=(0, 0, 0, 2)
    )
    for name, found in extraction.fields.items():
        if shown := plain(changes[name] or "") if name in changes else found and _shown(found):
            sure = f"as for {remembered[name]}" if name in remembered else found and f"{found.confidence:.0%}"
            table.add_row(plain(name), shown, plain(sure or ""))
    for group, rows in extraction.groups.items():
        if rows:
            table.add_row(plain(group), count(len(rows), "row"))
    for pair in extraction.pairs or ():
        table.add_row(plain(pair.key.text), _shown(pair.value), f"{pair.value.confidence:.0%}")
    if not table.row_count:
        table.add_row("no values found")
    if booking and booking.vendor_id and not booking.vendor_id.startswith("auto-"):
        table.add_row("vendor_id", plain(booking.vendor_id))
    if booking and booking.view != "invoices":
        why = f"the same invoice as {booking.duplicate_of}" if booking.duplicate_of else "it is not to be booked"
        table.add_row("not counted", plain(why), style="cyan")
    notes = booking.notes if booking else dict.fromkeys(extraction.review_reasons) | extraction.review_notes
    if notes:
        table.add_row("needs review", plain(", ".join(notes)), style="yellow")
    for reason, note in notes.items():
        if note and not reason.startswith(("low_confidence", "missing")):
            table.add_row("", plain(note), style="yellow")
    console.print(plain(title), style="bold", soft_wrap=True)
    console.print(table)
    console.print()


def _shown(found: FieldValue) -> str:
    return plain(f"{found.text} (as read)" if found.value is None else cell_text(found.value))
