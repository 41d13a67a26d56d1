"""The values that a field may have, each with its probability."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.fields.schema import FieldType, Value
from pipeline.fields.values import Conventions, parse, readings
from pipeline.models.candidates import Candidate


@dataclass(frozen=True, slots=True)
class Option:
    candidate: Candidate | None
    """The best place that shows the value. None stands for the field being absent."""
    value: Value | None
    probability: float


def options_of(type_: FieldType, candidates: Sequence[Candidate], conventions: Conventions) -> list[Option]:
    """Places that show the same value, such as a total printed twice, count together."""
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


def likeliest(options: Sequence[Option]) -> Option:
    return max(options, key=lambda option: option.probability)
