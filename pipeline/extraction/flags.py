"""Why a person should look at a row."""

from collections.abc import Iterator, Mapping

from pipeline.core.fields import Extraction, FieldType, FieldValue
from pipeline.extraction.invoices.checks import failed_checks
from pipeline.models.common.candidates import Candidate, Proposals
from pipeline.models.manifest import Manifest, ModelField
from pipeline.values.parsing import readings

SURE = {FieldType.DATE: 0.85, FieldType.AMOUNT: 0.85, FieldType.CURRENCY: 0.7, FieldType.IDENTIFIER: 0.7}
LIKELY = 0.5
"""For text and line items. A name with one letter wrong counts as wrong, but books nothing wrongly."""
SURELY_ABSENT = 0.7
OWN_VALUE = 1.0
"""The score at which a page shows a value of its own."""


def review_reasons(
    manifest: Manifest, extraction: Extraction, proposals: Proposals, absence: Mapping[str, float]
) -> tuple[str, ...]:
    """`absence` is the probability that the document lacks each field."""
    reasons = []
    for entry in manifest.fields:
        if entry.group:
            values = [row[entry.name] for row in extraction.groups[entry.group]]
        else:
            values = [extraction.fields[entry.name]]
            may_be_there = not entry.optional and absence.get(entry.name, 1) < SURELY_ABSENT
            if values[0] is None and (entry.expected or may_be_there):
                reasons.append(f"missing:{entry.name}")
        reasons += [f"{doubt}:{entry.field.path}" for value in values if value for doubt in _doubts(entry, value)]
    reasons += failed_checks(extraction)
    if _holds_several(manifest, proposals):
        reasons.append("several_documents")
    return tuple(dict.fromkeys(reasons))


def _doubts(entry: ModelField, found: FieldValue) -> Iterator[str]:
    if found.value is None:
        yield "ambiguous"
    if found.confidence < (LIKELY if entry.group else SURE.get(entry.type, LIKELY)):
        yield "low_confidence"


def _holds_several(manifest: Manifest, proposals: Proposals) -> bool:
    """Whether pages disagree, each with confidence, about a number or a date and about one more field.

    One field is not enough: a single invoice can show another date or a carried sum on its second page.
    """
    disputed = [
        entry.type
        for entry in manifest.fields
        if not (entry.group or entry.choices) and len(_values_by_page(entry.type, proposals.candidates[entry.name])) > 1
    ]
    return len(disputed) > 1 and (FieldType.IDENTIFIER in disputed or FieldType.DATE in disputed)


def _values_by_page(type_: FieldType, candidates: list[Candidate]) -> set[object]:
    best = {candidate.page: candidate for candidate in reversed(candidates) if candidate.score > OWN_VALUE}
    return {readings(type_, candidate.text) for candidate in best.values()}
