"""The choice between a span as it was read, the decoder's version of it, and a known value."""

import re
from collections import defaultdict

from rapidfuzz import fuzz, process

from pipeline.fields.schema import FieldType, Mode, Origin
from pipeline.fields.values import readings, text_key
from pipeline.models.candidates import Candidate
from pipeline.models.manifest import ModelField

ALIKE = 85
"""Percent. A replacement less like the page than this is an invention."""


class Speller:
    """No choice changes a digit: another branch of a shop differs from a known one in little else."""

    def __init__(self, field: ModelField) -> None:
        self._field = field
        self._known: dict[str, dict[str, str]] = defaultdict(dict)
        for value in field.known_values:
            self._known[_digits(value)][value] = value.casefold()

    def spell(self, candidate: Candidate) -> tuple[str, Origin, bool]:
        """The text, its origin, and whether it is a known value."""
        read = candidate.text
        known = self._nearest_known(read)
        if known is not None:
            return (read, "read", True) if known.casefold() == read.casefold() else (known, "known", True)
        respelled = candidate.respelled
        if self._field.mode is Mode.COPY and respelled and respelled != read and self._is_mending(read, respelled):
            return respelled, "predicted", False
        return read, "read", False

    def _nearest_known(self, text: str) -> str | None:
        alike = process.extract(
            text.casefold(), self._known.get(_digits(text), {}), scorer=fuzz.ratio, score_cutoff=ALIKE
        )
        return next((known for _, _, known in alike if _is_misreading(text, known)), None)

    def _is_mending(self, read: str, respelled: str) -> bool:
        if self._field.type is not FieldType.TEXT:
            return readings(self._field.type, read) == readings(self._field.type, respelled)
        return _digits(read) == _digits(respelled) and _is_misreading(read, respelled)


def _digits(text: str) -> str:
    return "".join(re.findall(r"\d", text))


def _is_misreading(read: str, other: str) -> bool:
    return fuzz.ratio(text_key(read), text_key(other)) >= ALIKE
