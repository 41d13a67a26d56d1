"""Fits confidence to how often held-out values were right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline.extraction.confidence import Evidence
from pipeline.models.manifest import Calibration, Manifest

PRIOR_SPREADS = Evidence(span=0.25, doubt=1.5, length=0.5, known=1.5, proven=1.0, text_doubt=1.5, corroborated=1.0)
BIAS_SPREAD = 1.0
"""How far the weights may be expected to lie from where they were. A handful of documents moves them little."""


class Outcome(NamedTuple):
    field: int
    evidence: Evidence
    right: bool


def calibrate(manifest: Manifest, outcomes: Sequence[Outcome]) -> None:
    """Sets the manifest's weights by logistic regression, with a bias per field. Those that it has are the prior."""
    fields, biases = len(manifest.fields), [entry.confidence_bias for entry in manifest.fields]
    inputs = np.array([[*o.evidence, *np.eye(fields)[o.field]] for o in outcomes]).reshape(
        -1, len(PRIOR_SPREADS) + fields
    )
    right = np.array([outcome.right for outcome in outcomes], float)
    prior = np.array([*(getattr(manifest.calibration, name) for name in Evidence._fields), *biases])
    precision = 1 / np.array([*PRIOR_SPREADS, *[BIAS_SPREAD] * fields]) ** 2
    # A logistic's curvature is at most a quarter, so these steps cannot overshoot.
    inverse = np.linalg.inv(inputs.T @ inputs / 4 + np.diag(precision))
    weights = prior.copy()
    for _ in range(500):
        chances = 1 / (1 + np.exp(-inputs @ weights))
        weights -= inverse @ (inputs.T @ (chances - right) + precision * (weights - prior))
    rounded = weights.round(3).tolist()
    manifest.calibration = Calibration(**dict(zip(Evidence._fields, rounded, strict=False)))
    for entry, bias in zip(manifest.fields, rounded[len(Evidence._fields) :], strict=True):
        entry.confidence_bias = bias
