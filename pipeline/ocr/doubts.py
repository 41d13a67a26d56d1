"""Which words the slim recogniser has not read surely enough for a value."""

import re
from collections.abc import Sequence

UNKNOWN = "\ufffd"
"""Stands for any character outside the slim recogniser's alphabet, and for print that is upside down."""
SURE_LETTER, SURE_FIGURE = 0.9, 0.97
"""The least confidence that stands without a second look, in a word of letters and in one with a digit or an accent."""
_RULE = re.compile(r"[-=*_.~#]{5,}")
"""Typed as a line across the page. How many characters it has is always in doubt, and never matters."""


def words_of(text: str) -> list[tuple[int, int]]:
    return [word.span() for word in re.finditer(r"\S+", text)]


def is_doubtful(text: str, confidences: Sequence[float], first: int, last: int) -> bool:
    """The spaces on either side count: a doubt there is about a character that may have been left out."""
    word = text[first:last]
    needed = SURE_FIGURE if any(map(str.isdigit, word)) or not word.isascii() else SURE_LETTER
    return not _RULE.fullmatch(word) and (UNKNOWN in word or min(confidences[max(first - 1, 0) : last + 1]) < needed)
