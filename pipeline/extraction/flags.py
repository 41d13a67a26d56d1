"""Why a person should look at a row."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod

from pipeline.core.fields import Extraction, FieldType
from pipeline.extraction.invoices.required import TYPE, Required
from pipeline.models.common.candidates import Candidate, Proposals
from pipeline.models.manifest import ModelField
from pipeline.values.parsing import readings

CLEAR = 0.8
"""The least chance, for a row to be cleared, that all of its required fields are right."""
LIKELY = 0.5
"""A value with less confidence is doubtful."""
OWN_VALUE = 1.0
"""The score at which a page shows a value of its own."""


def review_notes(
    required: Sequence[Required], extraction: Extraction, chances: Mapping[str, float], proposals: Proposals
) -> dict[str, str]:
    """By reason, a sentence. `chances` are those of the single fields being right, empty ones included."""
    notes: dict[str, str] = {}
    unsure = {}
    for entry, needs_value in required:
        if entry.group:
            notes |= dict(_doubts_in_rows(entry, extraction))
        elif (found := extraction.fields[entry.name]) and found.value is None:
            notes[f"ambiguous:{entry.name}"] = f"{found.text} has no single reading."
        elif found is None and needs_value:
            notes[f"missing:{entry.name}"] = "No value was found."
        elif found or not entry.optional:
            unsure[entry.name] = chances[entry.name]
    for name in _weakest(unsure):
        if extraction.fields[name]:
            chance, together = unsure[name], prod(unsure.values())
            notes[f"low_confidence:{name}"] = (
                f"Its chance of being right is {chance:.0%}, and the row's {together:.0%}."
            )
        else:
            notes[f"missing:{name}"] = f"No value was found, but the chance of one is {1 - unsure[name]:.0%}."
    if _holds_several([entry for entry, _ in required], proposals):
        notes["several_documents"] = "Its pages disagree about a number or a date, so it may hold several invoices."
    return notes


def field_chances(extraction: Extraction, absence: Mapping[str, float], proposals: Proposals) -> dict[str, float]:
    """`absence` is the probability that the document lacks each field."""
    chances = {name: found.confidence if found else absence.get(name, 1) for name, found in extraction.fields.items()}
    kind, proposed = extraction.fields.get(TYPE), proposals.choices.get(TYPE, {})
    booked_alike = ("invoice", "receipt")
    if kind and kind.value in booked_alike and kind.confidence == proposed.get(str(kind.value)):
        chances[TYPE] = sum(proposed.get(name, 0) for name in booked_alike)
    return chances


def _weakest(chances: Mapping[str, float]) -> list[str]:
    """The fewest fields that a person must look at for the others to be sure enough together."""
    names = sorted(chances, key=chances.__getitem__)
    return [name for number, name in enumerate(names) if prod(chances[each] for each in names[number:]) < CLEAR]


def _doubts_in_rows(entry: ModelField, extraction: Extraction) -> Iterator[tuple[str, str]]:
    for number, row in enumerate(extraction.groups[entry.group or ""], 1):
        if (found := row[entry.name]) and found.value is None:
            yield f"ambiguous:{entry.field.path}", f"{found.text} in line {number} has no single reading."
        elif found and found.confidence < LIKELY:
            yield f"low_confidence:{entry.field.path}", f"In line {number} its confidence is {found.confidence:.0%}."


def _holds_several(entries: Sequence[ModelField], proposals: Proposals) -> bool:
    """Whether pages disagree, each with confidence, about a number or a date and about one more field.

    One field is not enough: a single invoice can show another date or a carried sum on its second page.
    """
    disputed = [
        entry.type
        for entry in entries
        if not (entry.group or entry.choices) and len(_values_by_page(entry.type, proposals.candidates[entry.name])) > 1
    ]
    return len(disputed) > 1 and (FieldType.IDENTIFIER in disputed or FieldType.DATE in disputed)


def _values_by_page(type_: FieldType, candidates: list[Candidate]) -> set[object]:
    best = {candidate.page: candidate for candidate in reversed(candidates) if candidate.score > OWN_VALUE}
    return {readings(type_, candidate.text) for candidate in best.values()}
