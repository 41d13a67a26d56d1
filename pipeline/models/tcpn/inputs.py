"""Lattices as the tensors that the encoder takes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.models.backend import Tensors
from pipeline.models.common.features import FEATURES, token_features
from pipeline.models.common.lattice import Lattice
from pipeline.models.common.sizes import Size
from pipeline.models.common.vocabulary import Vocabulary, word_ids

ENCODER_INPUTS = ("tokens", "features", "cells", "grid", "spans", "copy_fields")
TAG_OUTPUTS = ("span_scores", "span_indices", "choice_scores")
DECODER_INPUTS = ("window_features", "window_tokens", "window_spans")
DECODER_OUTPUTS = ("copy_tokens", "copy_positions", "copy_scores")


class Tile(NamedTuple):
    """A lattice as numbers, in types small enough to keep a training set in memory."""

    tokens: NDArray[np.int16]
    """(N, 3) character, word and word prefix."""
    features: NDArray[np.float16]
    cells: NDArray[np.int16]
    spans: NDArray[np.int16]

    @property
    def size(self) -> Size:
        rows, columns = (self.cells.max(axis=0) + 1).tolist()
        return Size(rows, columns, len(self.tokens), len(self.spans))


def encode(lattices: Sequence[Lattice], vocabulary: Vocabulary) -> list[Tile]:
    """The tiles of one document."""
    return [
        Tile(
            np.column_stack([vocabulary.encode(lattice.text), word_ids(lattice.text)]).astype(np.int16),
            features.astype(np.float16),
            lattice.cells.astype(np.int16),
            lattice.spans.astype(np.int16),
        )
        for lattice, features in zip(lattices, token_features(lattices), strict=True)
    ]


def pad(tiles: Sequence[Tile], size: Size) -> Tensors:
    """A batch. `grid` holds the number, from 1, of the token in each cell."""
    batch: Tensors = {
        "tokens": np.zeros((len(tiles), size.tokens, 3), np.int32),
        "features": np.zeros((len(tiles), size.tokens, FEATURES), np.float32),
        "cells": np.zeros((len(tiles), size.tokens, 2), np.int32),
        "grid": np.zeros((len(tiles), size.rows, size.columns), np.int32),
        "spans": np.zeros((len(tiles), size.spans, 3), np.int32),
    }
    for i, tile in enumerate(tiles):
        for name, array in tile._asdict().items():
            batch[name][i, : len(array)] = array
        batch["grid"][i, tile.cells[:, 0], tile.cells[:, 1]] = np.arange(1, len(tile.cells) + 1)
    return batch
