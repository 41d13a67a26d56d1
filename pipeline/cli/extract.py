"""`tcpn extract`."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.table import Column, Table

from pipeline.cli import display
from pipeline.cli.display import count, plain
from pipeline.core.fields import DateOrder, FieldValue
from pipeline.core.progress import stage_bars
from pipeline.ocr.settings import Ocr

if TYPE_CHECKING:
    from pipeline.batch.summary import Summary
    from pipeline.storage.results import Result

SourceArgument = Annotated[str, typer.Argument(metavar="SOURCE", help="A folder, an s3:// prefix, or one file.")]
DestOption = Annotated[str, typer.Option(metavar="DEST", help="The folder or s3:// prefix for the results.")]
ModelOption = Annotated[str | None, typer.Option(help="A model's folder.", show_default="the bundled model")]
TextOption = Annotated[str | None, typer.Option(help="Known text, to skip OCR: an earlier DEST or a text.jsonl.")]
DateOrderOption = Annotated[
    DateOrder | None, typer.Option(case_sensitive=False, help="How to read dates that a document leaves open.")
]
RetryFailedOption = Annotated[bool, typer.Option("--retry-failed", help="Try failed documents again.")]
TritonOption = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Run the model on a Triton server.")]
OcrOption = Annotated[Ocr, typer.Option(help="Accurate reads every line with the large recogniser, and is slower.")]
GpuShareOption = Annotated[float, typer.Option(min=0, max=1, help="The share of a GPU that each OCR actor takes.")]


def extract(
    source: SourceArgument,
    out: DestOption,
    model: ModelOption = None,
    text: TextOption = None,
    date_order: DateOrderOption = None,
    retry_failed: RetryFailedOption = False,
    triton: TritonOption = None,
    ocr: OcrOption = Ocr.FAST,
    gpu_share: GpuShareOption = 0,
    address: Annotated[str | None, typer.Option(metavar="RAY", help="A Ray cluster: HOST:PORT, or auto.")] = None,
) -> None:
    """Extract every document under SOURCE that DEST does not hold yet.

    Exit status: 0 all done; 1 some documents failed and the rest are stored; 2 the run could not go on.
    """
    from pipeline import api

    messages = display.console(stderr=True)
    try:
        with stage_bars(messages) as bar:
            summary = api.extract(
                source,
                out,
                model=model,
                text=text,
                date_order=date_order,
                retry_failed=retry_failed,
                triton=triton,
                address=address,
                ocr=ocr,
                gpu_share=gpu_share,
                progress=partial(bar, "Extracting"),
                on_wait=messages.print,
            )
    except KeyboardInterrupt:
        messages.print("Stopped. Finished documents are stored, and the same command does the rest.", soft_wrap=True)
        raise typer.Exit(130) from None
    report(summary, display.console())
    raise typer.Exit(1 if summary.failed else 0)


def report(summary: "Summary", console: Console) -> None:
    if summary.done == len(summary.first_results):
        for result in sorted(summary.first_results, key=lambda result: result.document):
            _show_values(result, console)
    for line in _summary_lines(summary):
        console.print(plain(line), soft_wrap=True)


def _summary_lines(summary: "Summary") -> Iterator[str]:
    if summary.done:
        speed = f"{summary.done / summary.seconds:,.1f} a second"
        yield f"Extracted {count(summary.done, 'document')} in {summary.seconds:,.1f} s ({speed})."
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
        yield f"Not PDFs or images: {count(summary.not_documents, 'file')}."
    if summary.decisions_carried:
        yield f"Brought along {count(summary.decisions_carried, 'review decision')}."
    if summary.decisions_left:
        yield f"Left behind {count(summary.decisions_left, 'review decision')}, about files that are not in SOURCE now."
    if summary.failed:
        reasons = ", ".join(f"{number:,} {reason}" for reason, number in summary.failure_reasons.most_common())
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
            table.add_row(plain(name), _shown(found), f"{found.confidence:.0%}")
    for group, rows in extraction.groups.items():
        if rows:
            table.add_row(plain(group), count(len(rows), "row"))
    for pair in extraction.pairs or ():
        table.add_row(plain(pair.key.text), _shown(pair.value), f"{pair.value.confidence:.0%}")
    if not table.row_count:
        table.add_row("no values found")
    if extraction.review_reasons:
        table.add_row("needs review", plain(", ".join(extraction.review_reasons)), style="yellow")
    console.print(plain(result.document), style="bold", soft_wrap=True)
    console.print(table)
    console.print()


def _shown(found: FieldValue) -> str:
    return plain(f"{found.text} (as read)" if found.value is None else str(found.value))
