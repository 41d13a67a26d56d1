"""What common words, names and places mean, as short vectors distilled from a pretrained encoder.

Trained models depend on the file's exact numbers, so it changes only together with the model format.
"""

import zlib
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pipeline.models.common.spans import PIECE
from pipeline.models.common.vocabulary import plain

FILE = Path(__file__).with_name("lexicon.npz")
MEANING = 40
"""The length of a vector. Its first number is 1 for a word that the lexicon has."""
SCALE = 64
"""The vectors are stored as bytes, multiplied by this."""
UNKNOWN_WORD = 0


def word_key(word: str) -> int:
    return zlib.crc32(plain(word).encode(errors="replace"))


def lexicon_rows(text: str) -> NDArray[np.int32]:
    """The row of each character's word."""
    rows = np.zeros(len(text), np.int32)
    for piece in PIECE.finditer(text):
        rows[piece.start() : piece.end()] = _row(piece.group())
    return rows


def meanings(rows: NDArray[np.int32]) -> NDArray[np.float32]:
    """(N, MEANING)"""
    return _table()["vectors"][rows].astype(np.float32) / np.float32(SCALE)


@lru_cache(maxsize=20_000)
def _row(word: str) -> int:
    keys, key = _table()["keys"], np.uint32(word_key(word))
    row = min(int(keys.searchsorted(key)), len(keys) - 1)
    return row if word.isalpha() and keys[row] == key else UNKNOWN_WORD


@cache
def _table() -> dict[str, NDArray[np.integer]]:
    """`keys` ascend from 0, whose vector is zero."""
    with np.load(FILE) as arrays:
        return dict(arrays)
