"""What a run did."""

from collections import Counter
from dataclasses import dataclass, field

from pipeline.documents.skips import ROUTINE
from pipeline.storage.result_writer import Staged
from pipeline.storage.results import Failure, Result

SAMPLE = 10
ORIGINAL_MISSING = "original_missing"


@dataclass(slots=True)
class Summary:
    """Counts are of this run. Those of `done`, `failed` and `needs_review` count only rows that are stored."""

    dest: str
    done: int = 0
    """New rows. A file gives one for each document in it."""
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
    """The files of SOURCE whose names show them to be of other kinds, whether or not they are new."""
    skip_reasons: Counter[str] = field(default_factory=Counter)
    """Of the files that this run has added to the view `skipped`, those in mail and archives too."""
    skipped_before: int = 0
    """The files of SOURCE that an earlier run has added to it, less the system's."""
    was_redo: bool = False
    """Whether the run was asked to redo everything that has changed."""
    redone: int = 0
    """Finished documents that have been read again."""
    not_redone: Counter[str] = field(default_factory=Counter)
    """By reason, those that were to be, and keep their earlier reading."""
    can_redo: bool = False
    """Whether DEST has rows of another model, and nothing has been redone with this one."""
    source_is_empty: bool = False
    """Only a run that also redoes or publishes goes on then."""
    published: int | None = None
    """How many invoices the flat tables hold, if the run has published them."""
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
    first_skips: list[Failure] = field(default_factory=list)
    """Without the routine ones, such as logos."""
    first_not_redone: list[Failure] = field(default_factory=list)

    @property
    def failed(self) -> int:
        return self.failure_reasons.total()

    @property
    def has_failures(self) -> bool:
        return bool(self.failed or self.not_redone.keys() - {ORIGINAL_MISSING})

    @property
    def passed_over(self) -> int:
        """How many of the newly skipped files someone may want to look at."""
        return sum(number for reason, number in self.skip_reasons.items() if reason not in ROUTINE)

    def add_listing(self, listing: "Summary") -> None:
        """Takes in what the listing has counted, in a thread of its own."""
        self.skipped += listing.skipped
        self.failed_before += listing.failed_before
        self.not_documents, self.skipped_before = listing.not_documents, listing.skipped_before
        self.skip_reasons += listing.skip_reasons
        self.first_skips = (listing.first_skips + self.first_skips)[:SAMPLE]

    def count_results(self, rows: list[Staged]) -> None:
        self.done += sum(row.rows for row in rows)
        self.pages += sum(row.pages for row in rows)
        self.needs_review += sum(row.needs_review for row in rows)

    def count_redone(self, rows: list[Staged], kept: list[Failure]) -> None:
        self.redone += sum(row.rows for row in rows)
        self.not_redone.update(each.reason for each in kept)
        self.first_not_redone += kept[: SAMPLE - len(self.first_not_redone)]

    def count_skips(self, skips: list[Failure]) -> None:
        self.skip_reasons.update(skip.reason for skip in skips)
        self.first_skips += [skip for skip in skips if skip.reason not in ROUTINE][: SAMPLE - len(self.first_skips)]

    def count_failures(self, failures: list[Failure]) -> None:
        self.failure_reasons.update(failure.reason for failure in failures)
        self.first_failures += failures[: SAMPLE - len(self.first_failures)]
