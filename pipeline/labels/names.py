"""The printed name that a ledger's short name stands for: `KESSLER MASCH.` for `Kessler Maschinenbau GmbH`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from pipeline.values.parsing import text_key

_BREAK = re.compile(r"[:;|·•,]|\s[-–—]\s|\s{2,}")
_WORD = re.compile(r"[^\W_]+")
_SPELLED_UMLAUT = re.compile(r"(?<=[aou])e")
_SHORTEST_STEM = 4
_MOST_OMITTED_WORDS = 5
"""A longer phrase is a sentence that begins with the name."""


class PrintedName(NamedTuple):
    text: str
    cut: bool
    """The label cuts a word short. One that only omits words, as a first name does, may be meant as it is."""


def shortens(label: str, name: str) -> bool:
    """Whether the label is the name with words cut short or left off its end, or without its accents."""
    short, full = _words(label), _words(name)
    if text_key(label) == text_key(name) or not 0 < len(short) <= len(full) <= len(short) + _MOST_OMITTED_WORDS:
        return False
    begins = short[0] == full[0] or (len(short[0]) >= _SHORTEST_STEM and full[0].startswith(short[0]))
    return begins and all(map(_abbreviates, short[1:], full[1:]))


def cuts_a_word(label: str, name: str) -> bool:
    return any(short != word for short, word in zip(_words(label), _words(name), strict=False))


def printed_name(label: str, lines: Iterable[str]) -> PrintedName | None:
    """The phrase that is the label, or else the commonest one that it shortens."""
    phrases = [phrase.strip() for line in lines for phrase in (line, *_BREAK.split(line))]
    if text_key(label) in map(text_key, phrases):
        return PrintedName(label, cut=False)
    names = (_before_numbers(phrase, len(label.split())) for phrase in phrases if not _BREAK.search(phrase))
    found = Counter(PrintedName(name, cuts_a_word(label, name)) for name in names if shortens(label, name))
    return min(found, key=lambda name: (name.cut, -found[name], len(name.text)), default=None)


def _before_numbers(phrase: str, own_words: int) -> str:
    """A street or a registration number may follow a name on its line."""
    words = phrase.split()
    return " ".join([*words[:own_words], *takewhile(lambda word: not re.search(r"\d", word), words[own_words:])])


def _words(text: str) -> Sequence[str]:
    """In lower case, with `ü`, `ue` and `u` made alike."""
    bare = "".join(char for char in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(char))
    return _WORD.findall(_SPELLED_UMLAUT.sub("", bare))


def _abbreviates(short: str, word: str) -> bool:
    """`masch` for `maschinenbau`, or `intl` for `international`. A number stands only for itself."""
    letters = iter(word)
    return short == word or (short.isalpha() and short[0] == word[0] and all(letter in letters for letter in short))
