"""The values that a field may have, each with its probability."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.core.fields import FieldType, Value
from pipeline.models.common.candidates import Candidate
from pipeline.models.manifest import ModelField
from pipeline.values.conventions import Conventions
from pipeline.values.parsing import parse, readings

ABSENT_THOUGH_EXPECTED = (0.8, 0.99)
"""For other types and for text. Training erases values far more often than documents lack an expected one, so the
network overrates absence. A value kept on these grounds has a low confidence, and is flagged."""


@dataclass(frozen=True, slots=True)
class Option:
    candidate: Candidate | None
    """The best place that shows the value. None stands for the field being absent."""
    value: Value | None
    probability: float


def options_of(type_: FieldType, candidates: Sequence[Candidate], conventions: Conventions) -> list[Option]:
    """Places that show the same value, such as a total printed twice, count together. Absence comes last."""
    top = max([0.0, *(candidate.score for candidate in candidates)])
    best: dict[object, tuple[Candidate, Value | None]] = {}
    weights: dict[object, float] = {}
    for candidate in candidates:
        value = parse(type_, candidate.text, conventions)
        key = readings(type_, candidate.text) if value is None or isinstance(value, str) else value
        best.setdefault(key, (candidate, value))
        weights[key] = weights.get(key, 0.0) + math.exp(candidate.score - top)
    total = math.exp(-top) + sum(weights.values())
    return [
        *(Option(*best[key], weight / total) for key, weight in weights.items()),
        Option(None, None, math.exp(-top) / total),
    ]


def choose(field: ModelField, options: Sequence[Option]) -> Option:
    """The likeliest value, unless the field is likely enough to be absent."""
    *values, absent = options
    limit = ABSENT_THOUGH_EXPECTED[field.type is FieldType.TEXT] if field.expected else 0.5
    return absent if absent.probability > limit else max(values, key=lambda option: option.probability)
