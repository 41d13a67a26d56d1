"""A run's summary as Markdown."""

from collections.abc import Iterable

from pipeline.batch.summary import Summary


def summary_markdown(summary: Summary) -> str:
    counts = {
        "Extracted": summary.done,
        "Pages": summary.pages,
        "Needing review": summary.needs_review,
        "Failed": summary.failed,
        "Already done": summary.skipped,
        "Failed before": summary.failed_before,
        "Deleted during the run": summary.gone,
        "Not documents": summary.not_documents,
    }
    lines = ["| Documents | This run |", "| --- | ---: |"]
    lines += [f"| {name} | {number:,} |" for name, number in counts.items()]
    if summary.done:
        lines += ["", f"{summary.done / summary.seconds:,.2f} documents a second, over {summary.seconds:,.0f} s."]
    if summary.failed:
        reasons = (f"{number:,} {reason}" for reason, number in summary.failure_reasons.most_common())
        lines += _verbatim("Failures by reason", reasons)
        lines += _verbatim("First failures", (f"{each.document}: {each.message}" for each in summary.first_failures))
    return "\n".join(lines + _verbatim("Results", [summary.dest]))


def _verbatim(title: str, lines: Iterable[str]) -> list[str]:
    """A code block, so that no file's name becomes a link or an image."""
    return ["", f"### {title}", "", *(f"    {' '.join(line.split())}" for line in lines)]
