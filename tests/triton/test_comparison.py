"""The deployment check must notice the ways in which a plan can be wrong."""

import numpy as np
import pytest

from pipeline.extraction.extractor import Extractor
from pipeline.models.common.sizes import BUCKETS
from pipeline.serving.embedded import EmbeddedBackend
from pipeline.serving.triton.comparison import compare_buckets, differing_values
from pipeline.synthetic.generate import generate


class Faulty(EmbeddedBackend):
    needs_buckets = True

    def __init__(self, model, name, spoil, bucket):
        super().__init__(model)
        self.name, self.spoil, self.bucket = name, spoil, bucket

    def run(self, requests, names):
        requests = list(requests)
        outputs = super().run(requests, names)
        if requests[-1]["grid"].shape[1] == self.bucket.rows:
            outputs[-1][self.name] = self.spoil(outputs[-1][self.name])
        return outputs


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("span_scores", lambda scores: scores + 0.2),
        ("span_scores", lambda scores: scores * np.nan),
        ("span_indices", lambda indices: indices + 1),
        ("choice_scores", lambda scores: -scores),
        ("copy_tokens", lambda tokens: np.roll(tokens, 1, axis=1)),
        ("copy_scores", lambda scores: scores - 1),
    ],
)
def test_a_wrong_output_is_found(models, name, spoil):
    assert next(compare_buckets(models["copy"], Faulty(models["copy"], name, spoil, BUCKETS[0]))).faults


def test_a_fault_in_one_bucket_is_found_there_alone(models):
    backend = Faulty(models["tag"], "span_scores", lambda scores: scores - 1, BUCKETS[-1])
    assert [bool(found.faults) for found in compare_buckets(models["tag"], backend)] == [False, False, False, True]


def test_other_values_are_named(models):
    one, other = (Extractor(models["tag"]).extract(generate(seed).text) for seed in (0, 1))
    assert "total" in differing_values(one, other)
    assert differing_values(one, one) == []
