"""The chance that a value is right, from the evidence for it."""

import math
from typing import NamedTuple

from pipeline.models.manifest import Calibration


class Evidence(NamedTuple):
    """In the order of Calibration's weights, which describes each."""

    span: float
    doubt: float
    length: float
    known: float
    proven: float = 0
    text_doubt: float = 0
    corroborated: float = 0


def gather_evidence(probability: float, doubt: float, text: str, known: bool, is_text: bool) -> Evidence:
    """A known value was typed by a person, so the reader's doubt about it no longer counts."""
    probability = min(max(probability, 1e-3), 1 - 1e-3)
    odds, doubt = math.log(probability / (1 - probability)), 0 if known else max(doubt, 0)
    return Evidence(odds, doubt, math.log(len(text) / 8), known, text_doubt=is_text * math.sqrt(doubt))


def confidence(evidence: Evidence, weights: Calibration, bias: float) -> float:
    odds = bias + sum(getattr(weights, name) * amount for name, amount in evidence._asdict().items())
    return 1 / (1 + math.exp(-odds))
