"""Characters and words as the numbers that the network embeds."""

import string
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pipeline.models.common.spans import PIECE

PADDING, UNKNOWN, END = 0, 1, 2
FIRST_DIGIT = 3
"""The ten digits come first in every vocabulary, then the letters a to z and the space."""
FIRST_LETTER = FIRST_DIGIT + 10
SPACE = FIRST_LETTER + 26
BASE_CHARACTERS = string.digits + string.ascii_lowercase + " " + string.punctuation + "€£¥"
MAX_CHARACTERS = 3000
WORD_BUCKETS = 16384
"""Words are hashed, so a model stores no list of the words in its training documents."""


def fold(text: str) -> str:
    """Lower case, one character for one."""
    lower = text.lower()
    return lower if len(lower) == len(text) else "".join(c.lower()[0] for c in text)


def plain(word: str) -> str:
    """Lower case, without accents."""
    return "".join(c for c in unicodedata.normalize("NFKD", word.casefold()) if not unicodedata.combining(c))


class Vocabulary:
    def __init__(self, characters: str = BASE_CHARACTERS) -> None:
        self.characters = characters
        self._ids = {character: i for i, character in enumerate(characters, FIRST_DIGIT)}

    def __len__(self) -> int:
        return FIRST_DIGIT + len(self.characters)

    def extended(self, texts: Iterable[str]) -> "Vocabulary":
        """This vocabulary, with the same ids, and the new characters that two or more of the texts use."""
        counts = Counter(character for text in texts for character in sorted(set(fold(text))))
        new = [character for character, n in counts.most_common() if n > 1 and character not in self._ids]
        return Vocabulary((self.characters + "".join(new))[:MAX_CHARACTERS])

    def encode(self, text: str) -> NDArray[np.int32]:
        return np.array([self._ids.get(character, UNKNOWN) for character in fold(text)], np.int32)

    def character(self, token: int) -> str:
        return self.characters[token - FIRST_DIGIT] if token >= FIRST_DIGIT else ""


def word_ids(text: str) -> NDArray[np.int32]:
    """(N, 2) hashes of each character's word and of that word's first letters; 0 between words."""
    ids = np.zeros((len(text), 2), np.int32)
    for piece in PIECE.finditer(text):
        ids[piece.start() : piece.end()] = _hashes(piece.group())
    return ids


@lru_cache(maxsize=20_000)
def _hashes(word: str) -> tuple[int, int]:
    if word.isdigit():
        word = "0" * min(len(word), 16)
    bare = plain(word)
    whole, prefix = (
        1 + zlib.crc32(key.encode(errors="replace")) % (WORD_BUCKETS - 1) for key in (bare, bare[:4] + "-")
    )
    return whole, prefix
