"""What a token's character does not tell: its size and place, and how its number relates to the others."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pipeline.models.common.lattice import Lattice
from pipeline.models.common.spans import Kind

FEATURES = 22
CAPITAL = 0
"""The column that marks capital letters."""

_MONEY = re.compile(r"(\d[\d.,' ]*[.,] ?\d\d)\D*$")
_SUM_TERMS = 120
"""Sums are sought among this many of a document's largest amounts."""


def token_features(lattices: Sequence[Lattice]) -> list[NDArray[np.float32]]:
    """(N, FEATURES) for each of one document's lattices."""
    money = [_money(lattice) for lattice in lattices]
    facts = _money_facts([cents for places in money for _, _, cents in places])
    features = []
    for lattice, places in zip(lattices, money, strict=True):
        numbers = np.zeros((len(lattice.text), 9), np.float32)
        largest_here = max((cents for _, _, cents in places), default=0)
        for start, end, cents in places:
            numbers[start:end] = (*facts[cents], cents == largest_here)
        features.append(np.concatenate([_characters(lattice), _geometry(lattice), numbers], axis=1, dtype=np.float32))
    return features


def _characters(lattice: Lattice) -> NDArray[np.float32]:
    features = np.zeros((len(lattice.text), 8), np.float32)
    features[:, :3] = [(c.isupper(), c.isalpha(), c.isdigit()) for c in lattice.text]
    features[:, 3] = np.diff(lattice.segments, prepend=-1) != 0
    features[:, 4] = np.roll(features[:, 3], -1)
    for start, end, kind in lattice.spans[lattice.spans[:, 2] >= Kind.DATE].tolist():
        features[start:end, 5 + kind - Kind.DATE] = 1
    return features


def _geometry(lattice: Lattice) -> NDArray[np.float32]:
    """Position within the page's text, height against the usual one, and the space above and below the row."""
    x0, y0, x1, y1 = lattice.boxes.T
    rows, heights = lattice.cells[:, 0], np.maximum(y1 - y0, 1e-3)
    usual = np.median(heights)
    middles = np.bincount(rows, (y0 + y1) / 2) / np.maximum(np.bincount(rows), 1)
    steps = np.diff(middles) / usual
    gaps = np.log(np.clip(np.concatenate([[8], steps / (np.median(steps) + 1e-3 if len(steps) else 1), [8]]), 0.3, 8))
    columns = [
        2 * ((x0 + x1) / 2 - x0.min()) / max(x1.max() - x0.min(), 1e-3) - 1,
        2 * ((y0 + y1) / 2 - y0.min()) / max(y1.max() - y0.min(), 1e-3) - 1,
        2 * np.log(np.clip(heights / usual, 0.4, 3)),
        gaps[rows] / 2,
        gaps[rows + 1] / 2,
    ]
    return np.stack(columns, axis=1).astype(np.float32)


def _money(lattice: Lattice) -> list[tuple[int, int, int]]:
    """Start, end and cents of the amounts that have two decimals, longest last. They need no decimal mark chosen."""
    spans = sorted(lattice.spans[lattice.spans[:, 2] == Kind.AMOUNT, :2].tolist(), key=lambda span: span[1] - span[0])
    return [
        (start, end, int(re.sub(r"\D", "", match[1])[-15:]))
        for start, end in {end: (start, end) for start, end in spans}.values()
        if (match := _MONEY.search(lattice.text[start:end]))
    ]


def _money_facts(amounts: list[int]) -> dict[int, tuple[float, ...]]:
    counts = Counter(amounts)
    ranked = sorted(counts, reverse=True)
    terms = np.array([cents for cents in ranked[:_SUM_TERMS] if cents], np.int64)
    larger, smaller = np.triu_indices(len(terms), 1)
    adds_up = np.isin(terms[larger] + terms[smaller], terms)
    larger, smaller = terms[larger[adds_up]], terms[smaller[adds_up]]
    sums, bases, additions = (set(part.tolist()) for part in (larger + smaller, larger, smaller))
    return {
        cents: (
            1,
            rank == 0,
            1 / (1 + rank / 2),
            cents / max(ranked[0], 1),
            min(counts[cents] - 1, 4) / 3,
            cents in sums,
            cents in bases,
            cents in additions,
        )
        for rank, cents in enumerate(ranked)
    }
