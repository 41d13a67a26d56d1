"""Random changes that keep a few hundred documents from being learnt by heart."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pipeline.models.common.examples import Example
from pipeline.models.common.features import CAPITAL
from pipeline.models.common.vocabulary import FIRST_DIGIT, FIRST_LETTER, SPACE, UNKNOWN, WORD_BUCKETS
from pipeline.models.tcpn.context import RECURRENCE
from pipeline.models.tcpn.inputs import Tile
from pipeline.models.tcpn.lexicon import UNKNOWN_WORD

CHARACTER_NOISE = 0.02


def augment(example: Example[Tile], characters: int, random: np.random.Generator) -> Example[Tile]:
    swap = np.arange(characters, dtype=np.int16)
    if random.random() < 0.5:
        swap[FIRST_DIGIT + 1 : FIRST_LETTER] = random.permutation(swap[FIRST_DIGIT + 1 : FIRST_LETTER])
    tiles = [_shift_rows(_disturb(tile, swap, random), random) for tile in example.tiles]
    targets = [target._replace(spelling=swap[target.spelling].astype(np.int32)) for target in example.targets]
    return replace(example, tiles=tiles, targets=targets)


def _disturb(tile: Tile, swap: NDArray[np.int16], random: np.random.Generator) -> Tile:
    tokens, features = tile.tokens.copy(), tile.features
    letters = (tokens[:, 0] >= FIRST_LETTER) & (tokens[:, 0] < SPACE)
    tokens[:, 0] = swap[tokens[:, 0]]
    misread = letters & (random.random(len(tokens)) < CHARACTER_NOISE)
    tokens[misread, 0] = random.choice([UNKNOWN, *range(FIRST_LETTER, SPACE)], misread.sum())
    # A word that training never saw hashes to an unused bucket, or to another word's.
    word = np.cumsum(np.diff(tokens[:, 1], prepend=0) != 0)
    unseen = letters & (random.random(word[-1] + 1) < random.uniform(0, 0.45))[word]
    tokens[unseen, 1:3] = random.integers(1, WORD_BUCKETS, (word[-1] + 1, 2))[word[unseen]]
    if random.random() < 0.15:
        features = features.copy()
        features[:, CAPITAL] = letters
    words = np.where((random.random(word[-1] + 1) < 0.06)[word], UNKNOWN_WORD, tile.words)
    context = tile.context
    if random.random() < 0.3:  # Real documents repeat a name less faithfully than generated ones.
        context = context.copy()
        context[:, RECURRENCE] *= random.random(RECURRENCE.stop - RECURRENCE.start) < 0.5
    segments = tile.segments * np.tile(random.uniform(0.8, 1.25, 2), 2).astype(np.float32)
    return tile._replace(tokens=tokens, features=features, context=context, words=words, segments=segments)


def _shift_rows(tile: Tile, random: np.random.Generator) -> Tile:
    """Moves rows sideways, and the page down, so that nothing depends on where the strides happen to fall."""
    cells = tile.cells.copy()
    shifts = random.integers(0, 3, tile.size.rows) + random.integers(0, 4)
    cells[:, 1] += shifts[cells[:, 0]].astype(np.int16)
    cells[:, 0] += int(random.integers(0, 2))
    return tile._replace(cells=cells)
