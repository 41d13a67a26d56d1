from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from pipeline.training.shares import split_examples


@given(st.integers(1, 30), st.integers(2, 40), st.integers(8, 200), st.integers(2, 8))
def test_shares_keep_the_weights_and_the_mixture_and_hardly_overlap(own, repeats, replayed, workers):
    examples = [f"own {i}" for i in range(own)] * repeats + [f"replay {i}" for i in range(replayed)]

    shares = split_examples(examples, workers)

    assert Counter(each for share in shares for each in share) == Counter(examples)
    assert max(map(len, shares)) - min(map(len, shares)) <= 1
    assert all(abs(sum("own" in each for each in share) - own * repeats / workers) < 1 for share in shares)
    assert sum(len(set(share)) for share in shares) < own + replayed + workers


def test_examples_that_come_in_order_are_mixed():
    for share in split_examples([f"{kind} {i}" for kind in ("own", "replay") for i in range(500)], 4):
        assert 100 < sum("own" in each for each in share) < 150


def test_one_worker_gets_the_examples_as_they_are_and_none_gets_nothing():
    assert split_examples(["a", "b", "a"], 1) == [["a", "b", "a"]]
    assert all(split_examples(["a", "b"], 3))
