"""A run's summary as Markdown."""

import re
from collections import Counter
from collections.abc import Iterable

from pipeline.batch.summary import Summary
from pipeline.storage.results import Failure
from pipeline.training.gate import Verdict
from pipeline.training.request import RetrainSummary


def summary_markdown(summary: Summary) -> str:
    counts = {
        "Extracted": summary.done,
        "Pages": summary.pages,
        "Needing review": summary.needs_review,
        "Failed": summary.failed,
        "Redone": summary.redone,
        "Already done": summary.skipped,
        "Failed before": summary.failed_before,
        "Deleted during the run": summary.gone,
        "Giving no row": summary.skip_reasons.total(),
        "Giving no row before": summary.skipped_before,
    }
    lines = ["| Documents | This run |", "| --- | ---: |"]
    lines += [f"| {name} | {number:,} |" for name, number in counts.items()]
    if read := summary.done + summary.redone:
        lines += ["", f"{read / summary.seconds:,.2f} documents a second, over {summary.seconds:,.0f} s."]
    if summary.failed:
        lines += _by_reason("Failures by reason", summary.failure_reasons)
        lines += _named("First failures", summary.first_failures)
    lines += _by_reason("Files that gave no row, by reason", summary.skip_reasons)
    lines += _named("The first of them (the view `skipped` has all)", summary.first_skips)
    lines += _by_reason("Not redone, by reason", summary.not_redone)
    lines += _named("The first that were not redone", summary.first_not_redone)
    if summary.published is not None:
        lines += ["", f"The published tables hold {summary.published:,} invoice(s)."]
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


def _by_reason(title: str, reasons: Counter[str]) -> list[str]:
    return _verbatim(title, (f"{number:,} {reason}" for reason, number in reasons.most_common())) if reasons else []


def _named(title: str, files: list[Failure]) -> list[str]:
    return _verbatim(title, (f"{each.document}: {each.message}" for each in files)) if files else []


def _verbatim(title: str, lines: Iterable[str]) -> list[str]:
    """A code block, so that no file's name becomes a link or an image."""
    return ["", f"### {title}", "", *(f"    {' '.join(line.split())}" for line in lines)]
