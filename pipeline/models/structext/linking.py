"""Keys and values as stretches of tokens, and the geometry by which one is linked to another."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.models.structext.windows import Cover

OTHER, KEY, VALUE = range(3)
ROLES = ("key", "value")
LINK_DEPTH = 96
GEOMETRY = 22
LINKER_INPUTS = ("entities", "pairs", "geometry")
_NEAREST = 24
"""An entity may be linked with this many of its nearest, which keeps the work in line with the page's size."""


class Entity(NamedTuple):
    first: int
    end: int
    """Tokens of a cover, as a slice."""
    role: int


def entity_boxes(cover: Cover, entities: list[Entity]) -> NDArray[np.float32]:
    parts = (cover.boxes[first:end] for first, end, _ in entities)
    return np.array([[*each[:, :2].min(axis=0), *each[:, 2:].max(axis=0)] for each in parts], np.float32).reshape(-1, 4)


def neighbours(boxes: NDArray[np.float32]) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The (P, 2) ordered pairs of entities that may be linked, and their (P, GEOMETRY) features."""
    own, other = boxes[:, None], boxes[None]
    gaps = np.maximum(other[..., :2] - own[..., 2:], own[..., :2] - other[..., 2:])
    apart = np.hypot(gaps[..., 0].clip(0) / 4, gaps[..., 1].clip(0)) + 1e9 * np.eye(len(boxes))
    # What shares a row or a column stays a candidate from further away.
    reach = _ranks(apart * np.where(gaps.min(axis=2) < 0, 0.3, 1))
    near = (reach < _NEAREST) | (reach.T < _NEAREST)
    np.fill_diagonal(near, False)
    right = (gaps[..., 1] < -0.2) & (other[..., 0] > own[..., 0])
    below = (gaps[..., 0] < 0) & (other[..., 1] > own[..., 1] + 0.3)
    ranks = [_ranks(apart), _ranks(apart).T]
    for side, gap in ((right, gaps[..., 0]), (below, gaps[..., 1])):
        ordered = np.where(side, gap, np.inf)
        ranks += [np.where(side, each, np.inf) for each in (_ranks(ordered), _ranks(ordered.T).T)]
    first, second = np.nonzero(near)
    sizes = boxes[:, 2:] - boxes[:, :2]
    shifts = boxes[second] - boxes[first]
    lengths = np.concatenate([shifts, gaps[near], sizes[first], sizes[second]], axis=1)
    aligned = np.concatenate([shifts[:, :3], shifts[:, :2] / 2 + shifts[:, 2:] / 2, gaps[near][:, 1:]], axis=1)
    features = [np.sign(lengths) * np.log1p(np.abs(lengths)), np.exp(-np.abs(aligned))]
    features += [2 / (1 + each[near][:, None]) for each in ranks]
    return np.stack([first, second], axis=1), np.concatenate(features, axis=1).astype(np.float32)


def _ranks(distances: NDArray[np.float64]) -> NDArray[np.int64]:
    return distances.argsort(axis=1, kind="stable").argsort(axis=1)
