"""What a run did."""

from collections import Counter
from dataclasses import dataclass, field

from pipeline.storage.result_writer import Staged
from pipeline.storage.results import Failure, Result

SAMPLE = 10


@dataclass(slots=True)
class Summary:
    """Counts are of this run. Those of `done`, `failed` and `needs_review` count only rows that are stored."""

    dest: str
    done: int = 0
    pages: int = 0
    needs_review: int = 0
    """For what each document shows by itself. The current view also takes other documents into account."""
    skipped: int = 0
    """Already in DEST."""
    failed_before: int = 0
    """Skipped because they failed in an earlier run and have not changed."""
    gone: int = 0
    """Deleted between the listing and their turn."""
    not_documents: int = 0
    decisions_carried: int = 0
    """Reviewers' decisions that came along from the DEST that `text` names."""
    decisions_left: int = 0
    """Those that did not, since they are about files that this DEST does not hold."""
    listed: dict[str, int] = field(default_factory=dict)
    """Of a vendor list that was given: its `vendors`, and how many of them have `tax_ids` and `ibans`."""
    failure_reasons: Counter[str] = field(default_factory=Counter)
    seconds: float = 0.0
    first_results: list[Result] = field(default_factory=list)
    """At most `SAMPLE`, like `first_failures`. The rest are in DEST."""
    first_failures: list[Failure] = field(default_factory=list)

    @property
    def failed(self) -> int:
        return self.failure_reasons.total()

    def count_results(self, rows: list[Staged]) -> None:
        self.done += len(rows)
        self.pages += sum(row.pages for row in rows)
        self.needs_review += sum(row.needs_review for row in rows)

    def count_failures(self, failures: list[Failure]) -> None:
        self.failure_reasons.update(failure.reason for failure in failures)
        self.first_failures += failures[: SAMPLE - len(self.first_failures)]
