"""The choice between a span as it was read, the decoder's version of it, and a known value."""

import re
from collections import Counter

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein

from pipeline.core.fields import FieldType, Mode, Origin
from pipeline.models.common.candidates import Candidate
from pipeline.models.manifest import ModelField
from pipeline.values.parsing import readings, text_key

ALIKE = 85
"""Percent. A replacement less like the page than this is an invention."""
LETTERS_PER_MISREADING = 3
_LOOKALIKES = str.maketrans("01l58", "oiisb")


class Speller:
    """No choice turns one digit into another: a shop's other branch differs from a known one in little else."""

    def __init__(self, field: ModelField) -> None:
        self._field = field
        self._known = {value: _shape(value) for value in field.known_values}
        self._known_shapes = set(self._known.values())

    def knows(self, text: str) -> bool:
        return bool(self._known) and _shape(text) in self._known_shapes

    def spell(self, read: Candidate) -> tuple[str, Origin, bool]:
        """The text, its origin, and whether it is a known value."""
        known = self._nearest_known(read)
        if known is not None:
            return (read.text, "read", True) if known.casefold() == read.text.casefold() else (known, "known", True)
        if self._field.mode is Mode.COPY and read.respelled and self._is_mending(read, read.respelled):
            return read.respelled, "predicted", False
        return read.text, "read", False

    def _nearest_known(self, read: Candidate) -> str | None:
        alike = process.extract(_shape(read.text), self._known, scorer=fuzz.ratio, score_cutoff=ALIKE)
        return next((value for _, _, value in alike if _is_misreading(read, value)), None)

    def _is_mending(self, read: Candidate, respelled: str) -> bool:
        if respelled == read.text or re.findall(r"\d", read.text) != re.findall(r"\d", respelled):
            return False
        if self._field.type is FieldType.TEXT:
            return _is_misreading(read, respelled)
        return readings(self._field.type, read.text) == readings(self._field.type, respelled)


def _shape(text: str) -> str:
    return text_key(text).translate(_LOOKALIKES)


def _is_misreading(read: Candidate, meant: str) -> bool:
    """Whether OCR could have made one of the other. It spoils letters here and there; it does not swap a word.

    Text that came without doubt, as from a PDF's own layer, may differ in spacing and punctuation alone.
    """
    words = [key for word in meant.split() if (key := text_key(word))]
    wanted, seen = "".join(words), text_key(read.text)
    if wanted == seen or not read.doubt or not wanted:
        return wanted == seen
    owner = [i for i, word in enumerate(words) for _ in word]
    spoilt: Counter[int] = Counter()
    for edit in Levenshtein.editops(wanted, seen):
        lost = "" if edit.tag == "insert" else wanted[edit.src_pos]
        gained = "" if edit.tag == "delete" else seen[edit.dest_pos]
        if _shape(lost) == _shape(gained):
            continue
        if any(character.isdigit() for character in lost + gained):
            return False
        spoilt[owner[min(edit.src_pos, len(owner) - 1)]] += 1
    return all(count <= len(words[i]) // LETTERS_PER_MISREADING for i, count in spoilt.items())
