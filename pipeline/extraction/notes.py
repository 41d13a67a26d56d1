"""Changes to a settled row's reasons for review."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from pipeline.core.fields import Extraction


def with_notes(extraction: Extraction, notes: Mapping[str, str]) -> Extraction:
    """`notes` gives each further reason's sentence."""
    reasons = tuple(dict.fromkeys((*extraction.review_reasons, *notes)))
    return replace(extraction, review_reasons=reasons, review_notes={**extraction.review_notes, **notes})


def without_reasons(extraction: Extraction, is_settled: Callable[[str], bool]) -> Extraction:
    reasons = tuple(reason for reason in extraction.review_reasons if not is_settled(reason))
    notes = {reason: note for reason, note in extraction.review_notes.items() if not is_settled(reason)}
    return replace(extraction, review_reasons=reasons, review_notes=notes)
