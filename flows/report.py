"""A run's summary as Markdown."""

import re
from collections.abc import Iterable

from pipeline.batch.summary import Summary
from pipeline.training.gate import Verdict
from pipeline.training.request import RetrainSummary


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


def retraining_markdown(summary: RetrainSummary) -> str:
    lines = [
        "| Labels | This run |",
        "| --- | ---: |",
        f"| Labelled documents | {summary.labels:,} |",
        f"| New or changed | {summary.new_labels:,} |",
        f"| Labels not used | {summary.unused:,} |",
        *_verbatim("Outcome", [summary.message, f"Current version: {summary.current}"]),
    ]
    return "\n".join(lines + _gate(summary.verdict) if summary.verdict else lines)


def _gate(verdict: Verdict) -> list[str]:
    lines = [
        "",
        f"### Value F1 on {verdict.documents:,} held-out documents",
        "",
        f"| Field | {verdict.current} | Candidate {verdict.candidate} | Better on | Worse on | |",
        "| --- | ---: | ---: | ---: | ---: | --- |",
    ]
    for path, change in [*verdict.fields.items(), ("overall", verdict.overall)]:
        name = re.sub(r"[^\w.]", " ", path)  # It comes from a label file.
        scores = " | ".join("-" if f1 is None else f"{100 * f1:.1f}" for f1 in (change.current, change.candidate))
        lines.append(f"| `{name}` | {scores} | {change.better} | {change.worse} | {'fell' if change.fell else ''} |")
    return lines


def _verbatim(title: str, lines: Iterable[str]) -> list[str]:
    """A code block, so that no file's name becomes a link or an image."""
    return ["", f"### {title}", "", *(f"    {' '.join(line.split())}" for line in lines)]
