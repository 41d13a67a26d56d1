"""Divides the examples among the workers."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def split_examples(examples: Sequence[T], workers: int) -> list[list[T]]:
    """Shares of like size and like mixture. An example that is listed several times keeps that weight.

    Its copies stay together, so that it is sent to one worker, unless a share ends among them.
    """
    if workers == 1:
        return [list(examples)]
    copies = Counter(map(id, examples))
    distinct = list({id(each): each for each in examples}.values())
    by_weight: dict[int, list[T]] = {}
    for i in np.random.default_rng(0).permutation(len(distinct)):
        weight = copies[id(distinct[i])]
        by_weight.setdefault(weight, []).extend([distinct[i]] * weight)
    shares: list[list[T]] = [[] for _ in range(workers)]
    for alike in by_weight.values():
        for share, part in zip(sorted(shares, key=len), np.array_split(range(len(alike)), workers), strict=True):
            share.extend(alike[i] for i in part)
    return [share or [examples[rank % len(examples)]] for rank, share in enumerate(shares)]
