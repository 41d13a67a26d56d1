"""From a model's proposals to one typed value per field, with its confidence."""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from pipeline.core.fields import DateOrder, Extraction, FieldType, FieldValue
from pipeline.core.text import DocumentText
from pipeline.extraction.confidence import Evidence, confidence, gather_evidence
from pipeline.extraction.flags import field_chances, review_notes
from pipeline.extraction.invoices.adjustments import Adjustments, find_adjustments
from pipeline.extraction.invoices.checks import proven_fields
from pipeline.extraction.invoices.consistency import prefer_consistent
from pipeline.extraction.invoices.credit_notes import sign_credit_note
from pipeline.extraction.invoices.currency import derive_currency
from pipeline.extraction.invoices.derived_amounts import derive_amounts
from pipeline.extraction.invoices.document_type import settle_type
from pipeline.extraction.invoices.objections import raise_objections
from pipeline.extraction.invoices.party_names import corroborated_names
from pipeline.extraction.invoices.required import Requirements
from pipeline.extraction.options import Option, choose, options_of
from pipeline.extraction.pairs import settle_pairs
from pipeline.extraction.rows import assemble_rows
from pipeline.extraction.spelling import Speller
from pipeline.models.common.candidates import Candidate, Proposals
from pipeline.models.manifest import Manifest, ModelField
from pipeline.values.conventions import Conventions, infer_conventions
from pipeline.values.parsing import parse_field

KNOWN_BONUS = 2.0
"""Added to the log odds of a span that reads as one of the field's known values."""
SURE = 0.9
MOST_RIVALS, FAINTEST_RIVAL = 3, 0.002


class Resolved(NamedTuple):
    extraction: Extraction
    evidence: dict[str, Evidence]
    """For each single field that was read from a page."""


class Resolver:
    def __init__(self, manifest: Manifest, require: Sequence[str] | None = None) -> None:
        self._manifest, self._requirements = manifest, Requirements(manifest, require)
        self._single = [entry for entry in manifest.fields if not entry.group]
        self._groups: dict[str, list[ModelField]] = {}
        for entry in manifest.fields:
            if entry.group:
                self._groups.setdefault(entry.group, []).append(entry)
        self._spellers = {entry.field.path: Speller(entry) for entry in manifest.fields}

    def resolve(self, text: DocumentText, proposals: Proposals, date_order: DateOrder | None = None) -> Resolved:
        fields: dict[str, FieldValue | None] = dict.fromkeys(entry.name for entry in self._single)
        pairs = None if proposals.links is None else settle_pairs(proposals.links, text)
        lines = [line.text for page in text.pages for line in page.lines if line.text.strip()]
        if not lines:
            return Resolved(Extraction(fields, {group: [] for group in self._groups}, ("no_text",), pairs), {})
        conventions = infer_conventions(lines, date_order or self._manifest.date_order)
        adjustments = find_adjustments(text, conventions)
        groups = {group: self._rows(members, proposals, text, conventions) for group, members in self._groups.items()}
        read = [entry for entry in self._single if not entry.choices]
        options = {each.name: options_of(each.type, self._favour_known(each, proposals), conventions) for each in read}
        options = prefer_consistent(options, groups, adjustments)
        evidence, rivals = {}, {}
        for entry in () if _is_something_else(proposals, options) else read:
            best = choose(entry, options[entry.name])
            if best.candidate:
                found = self._value(entry, best.candidate, best.probability, text, conventions)
                fields[entry.name], evidence[entry.name] = found
            rivals[entry.name] = self._rivals(entry, options[entry.name], best, text, conventions)
        for name, proposed in proposals.choices.items():
            fields[name] = settle_type(proposed, text, fields.get("total"))
        extraction = derive_currency(Extraction(fields, groups, pairs=pairs, rivals=rivals), lines, conventions)
        extraction, evidence = self._reconciled(extraction, evidence, adjustments, lines)
        extraction = raise_objections(extraction, adjustments, text)
        chances = field_chances(extraction, {name: each[-1].probability for name, each in options.items()}, proposals)
        notes = (
            review_notes(self._requirements.of(extraction), extraction, chances, proposals) | extraction.review_notes
        )
        return Resolved(replace(extraction, review_reasons=tuple(notes), review_notes=notes), evidence)

    def _reconciled(
        self, extraction: Extraction, evidence: dict[str, Evidence], adjustments: Adjustments, lines: Sequence[str]
    ) -> tuple[Extraction, dict[str, Evidence]]:
        """With the amounts that follow from others, their signs, and confidences that count the passed checks."""
        proven = proven_fields(sign_credit_note(derive_amounts(extraction, adjustments)), adjustments)
        names = corroborated_names(extraction, lines)
        evidence = {
            name: each._replace(proven=name in proven, corroborated=name in names) for name, each in evidence.items()
        }
        fields = dict(extraction.fields)
        for entry in self._single:
            if (found := fields[entry.name]) and entry.name in evidence.keys() & (proven | names):
                chance = confidence(evidence[entry.name], self._manifest.calibration, entry.confidence_bias)
                fields[entry.name] = replace(found, confidence=chance)
        extraction = sign_credit_note(derive_amounts(replace(extraction, fields=fields), adjustments))
        return extraction, {name: each for name, each in evidence.items() if not _is_derived(extraction.fields[name])}

    def _rivals(
        self, entry: ModelField, options: list[Option], best: Option, text: DocumentText, conventions: Conventions
    ) -> tuple[FieldValue, ...]:
        others = sorted((each for each in options if each is not best), key=lambda option: -option.probability)
        return tuple(
            self._value(entry, each.candidate, each.probability, text, conventions)[0]
            for each in others[:MOST_RIVALS]
            if each.candidate and each.probability > FAINTEST_RIVAL
        )

    def _favour_known(self, entry: ModelField, proposals: Proposals) -> list[Candidate]:
        knows = self._spellers[entry.name].knows
        found = proposals.candidates[entry.name]
        found = [replace(each, score=each.score + KNOWN_BONUS) if knows(each.text) else each for each in found]
        return sorted(found, key=lambda candidate: -candidate.score)

    def _rows(
        self, members: list[ModelField], proposals: Proposals, text: DocumentText, conventions: Conventions
    ) -> list[dict[str, FieldValue | None]]:
        def value(entry: ModelField, candidate: Candidate | None) -> FieldValue | None:
            if candidate is None:
                return None
            return self._value(entry, candidate, 1 / (1 + math.exp(-candidate.score)), text, conventions)[0]

        rows = assemble_rows({entry.name: proposals.candidates[entry.field.path] for entry in members})
        return [{entry.name: value(entry, row.get(entry.name)) for entry in members} for row in rows]

    def _value(
        self, entry: ModelField, candidate: Candidate, probability: float, text: DocumentText, conventions: Conventions
    ) -> tuple[FieldValue, Evidence]:
        spelled, origin, known = self._spellers[entry.field.path].spell(candidate)
        evidence = gather_evidence(probability, candidate.doubt, spelled, known, entry.type is FieldType.TEXT)
        parsed = parse_field(entry.field, spelled, conventions)
        # In a model of format 1, a field of this name is the user's own, and has the sign of their labels.
        if entry.field.path == "discount" and isinstance(parsed, Decimal) and self._manifest.format_version > 1:
            parsed = abs(parsed)
        value = FieldValue(
            text=spelled,
            value=parsed,
            origin=origin,
            confidence=confidence(evidence, self._manifest.calibration, entry.confidence_bias),
            page=candidate.page + 1,
            box=text.pages[candidate.page].displayed(candidate.box),
        )
        return value, evidence


def _is_derived(found: FieldValue | None) -> bool:
    return found is not None and found.origin == "derived"


def _is_something_else(proposals: Proposals, options: dict[str, list[Option]]) -> bool:
    """A letter or a sign, whose stray dates and numbers are no values. One sure value would speak against that."""
    is_other = proposals.choices.get("document_type", {}).get("other", 0) > SURE
    return is_other and all(option.probability < SURE for *values, _ in options.values() for option in values)
