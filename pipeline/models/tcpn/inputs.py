"""Lattices as the tensors that the encoder takes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.models.backend import Tensors
from pipeline.models.common.features import FEATURES, token_features
from pipeline.models.common.lattice import Lattice
from pipeline.models.common.sizes import LARGEST, Size
from pipeline.models.common.vocabulary import Vocabulary, word_ids
from pipeline.models.tcpn.context import CONTEXT, token_context
from pipeline.models.tcpn.lexicon import MEANING, lexicon_rows, meanings

ENCODER_INPUTS = ("tokens", "features", "cells", "grid", "spans", "segments", "copy_fields")
TAG_OUTPUTS = ("span_scores", "span_indices", "choice_scores")
DECODER_INPUTS = ("window_features", "window_tokens", "window_spans")
DECODER_OUTPUTS = ("copy_tokens", "copy_positions", "copy_scores")
WIDTHS = {"tokens": 4, "features": FEATURES + CONTEXT + MEANING}
FORMAT_1_WIDTHS = {"tokens": 3, "features": FEATURES}
"""A graph of format 1 takes the first columns of these inputs, and no segments."""


class Tile(NamedTuple):
    """A lattice as numbers, in types small enough to keep a training set in memory."""

    tokens: NDArray[np.int16]
    """(N, 4) character, word, word prefix, and the number of its segment from 1."""
    features: NDArray[np.float16]
    context: NDArray[np.uint8]
    words: NDArray[np.int32]
    """(N,) rows of the lexicon."""
    cells: NDArray[np.int16]
    spans: NDArray[np.int16]
    segments: NDArray[np.float32]
    """(G, 4) boxes, in line heights."""

    @property
    def size(self) -> Size:
        rows, columns = (self.cells.max(axis=0) + 1).tolist()
        return Size(rows, columns, len(self.tokens), len(self.spans), len(self.segments))


def encode(lattices: Sequence[Lattice], vocabulary: Vocabulary) -> list[Tile]:
    """The tiles of one document."""
    tiles = []
    for lattice, features, context in zip(lattices, token_features(lattices), token_context(lattices), strict=True):
        numbers, boxes = _segments(lattice)
        tokens = np.column_stack([vocabulary.encode(lattice.text), word_ids(lattice.text), numbers])
        tiles.append(
            Tile(
                tokens=tokens.astype(np.int16),
                features=features.astype(np.float16),
                context=(context * 255).round().astype(np.uint8),
                words=lexicon_rows(lattice.text),
                cells=lattice.cells.astype(np.int16),
                spans=lattice.spans.astype(np.int16),
                segments=boxes,
            )
        )
    return tiles


def pad(tiles: Sequence[Tile], size: Size) -> Tensors:
    """A batch. `grid` holds the number, from 1, of the token in each cell."""
    batch: Tensors = {
        "tokens": np.zeros((len(tiles), size.tokens, WIDTHS["tokens"]), np.int32),
        "features": np.zeros((len(tiles), size.tokens, WIDTHS["features"]), np.float32),
        "cells": np.zeros((len(tiles), size.tokens, 2), np.int32),
        "grid": np.zeros((len(tiles), size.rows, size.columns), np.int32),
        "spans": np.zeros((len(tiles), size.spans, 3), np.int32),
        "segments": np.zeros((len(tiles), size.segments, 4), np.float32),
    }
    for i, tile in enumerate(tiles):
        for name in ("tokens", "cells", "spans", "segments"):
            array = getattr(tile, name)
            batch[name][i, : len(array)] = array
        features = (tile.features, tile.context / np.float32(255), meanings(tile.words))
        np.concatenate(features, axis=1, out=batch["features"][i, : len(tile.tokens)])
        batch["grid"][i, tile.cells[:, 0], tile.cells[:, 1]] = np.arange(1, len(tile.cells) + 1)
    return batch


def for_format(batch: Tensors, format_version: int) -> Tensors:
    """The inputs that a graph of this model format takes."""
    if format_version > 1:
        return batch
    narrowed = {name: np.ascontiguousarray(batch[name][..., :width]) for name, width in FORMAT_1_WIDTHS.items()}
    return {name: tensor for name, tensor in (batch | narrowed).items() if name != "segments"}


def choice_weights(tiles: int) -> NDArray[np.float32]:
    """How much each tile says about the whole document: the first as much as all others together."""
    return np.array([1, *[1 / max(tiles - 1, 1)] * (tiles - 1)], np.float32)


def _segments(lattice: Lattice) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Each token's segment and the segments' boxes. Of too many, the shortest are left out and have the number 0."""
    starts = np.flatnonzero(np.diff(lattice.segments, prepend=-1))
    lengths = np.diff(starts, append=len(lattice.text))
    corners = np.minimum.reduceat(lattice.boxes[:, :2], starts), np.maximum.reduceat(lattice.boxes[:, 2:], starts)
    height = max(float(np.median(lattice.boxes[:, 3] - lattice.boxes[:, 1])), 1e-3)
    boxes = np.hstack([corner - corners[0].min(axis=0) for corner in corners]) / height
    kept = np.sort(np.argsort(-lengths, kind="stable")[: LARGEST.segments])
    numbers = np.zeros(len(starts), np.int64)
    numbers[kept] = np.arange(1, len(kept) + 1)
    return np.repeat(numbers, lengths), boxes[kept].clip(max=1000).astype(np.float32)
