"""`tcpn status`."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from pipeline.cli import display
from pipeline.cli.display import count, plain
from pipeline.cli.layout import moment
from pipeline.documents.skips import ROUTINE

if TYPE_CHECKING:
    from pipeline.storage.status import Files, Status

_COMMONEST = 5


def status(
    dest: Annotated[str, typer.Argument(metavar="DEST", help="Where tcpn extract wrote its results.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Show what DEST holds, what waits for review, which files gave no row, and how often cleared rows were wrong."""
    from pipeline.storage.status import read_status

    found = read_status(dest)
    if as_json:
        print(json.dumps({"format_version": 1} | asdict(found), indent=2, default=datetime.isoformat))
        return
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for title, text in _lines(found):
        table.add_row(title, plain(text))
    display.console().print(table)


def _lines(found: "Status") -> Iterator[tuple[str, str]]:
    last = f", the last on {moment(found.last_extracted_at)}" if found.last_extracted_at else ""
    yield "Extracted", count(found.files, "file") + last
    states = f"{found.cleared:,} cleared, {found.confirmed:,} confirmed, {found.waiting:,} to review"
    yield "Invoices", f"{found.invoices:,}: {states}"
    aside = (count(found.duplicates, "duplicate"), count(found.other_documents, "other document"))
    yield "Not booked", f"{', '.join(aside)}, {found.rejected:,} rejected"
    if found.waiting_since:
        yield "To review", f"{found.waiting:,}, the oldest since {moment(found.waiting_since)}"
        yield from _commonest(found.waiting_for, "reason")
    if found.review_rate is not None:
        recent = "" if found.recent_review_rate is None else f", and {found.recent_review_rate:.1%} in the last 30 days"
        yield "Review rate", f"{found.review_rate:.1%} of all invoices{recent}"
    if checked := found.cleared_checked:
        wrong = found.cleared_corrected
        yield "Cleared rows", f"{wrong:,} corrected of {checked:,} that reviewers checked ({wrong / checked:.1%})"
        yield from _commonest(found.corrected_fields, "field")
    else:
        yield "Cleared rows", "Reviewers have checked none yet"
    yield from _files("Failed", found.failed, "failures")
    yield from _files("Skipped", found.skipped, "skipped")
    for at, (model, rows) in enumerate(found.models.items()):
        yield "" if at else "Models", f"{model}: {count(rows, 'row')}"
    for at, (name, exported_at) in enumerate(found.exports.items()):
        yield "" if at else "Changes", f"{name}: last exported on {moment(exported_at)}"
    if found.unfinished_erasures:
        yield "Erasing", "An erasure has not ended. If it was stopped, tcpn forget DEST finishes it"


def _commonest(counts: Mapping[str, int], kind: str) -> Iterator[tuple[str, str]]:
    yield from (("", f"{rows:,} {name}") for name, rows in islice(counts.items(), _COMMONEST))
    if len(counts) > _COMMONEST:
        yield "", f"and {count(len(counts) - _COMMONEST, f'more {kind}')}, which --json lists"


def _files(title: str, by_reason: "Mapping[str, Files]", view: str) -> Iterator[tuple[str, str]]:
    total = sum(files.count for files in by_reason.values())
    yield title, f"{count(total, 'file')}, listed in the view {view}" if total else "None"
    for reason, files in sorted(by_reason.items(), key=lambda item: item[0] in ROUTINE):
        names = "" if reason in ROUTINE else f": {', '.join(files.examples)}"
        yield "", f"{files.count:,} {reason}{names}{', ...' * bool(names and files.count > len(files.examples))}"
