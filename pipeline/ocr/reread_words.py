"""Which words of a first reading the accurate recogniser reads again, and how its answers are put in."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from pipeline.documents.arrays import Floats, Grey
from pipeline.ocr.recogniser import Reading
from pipeline.ocr.ribbon import UNKNOWN

SURE_LETTER, SURE_FIGURE = 0.7, 0.9
"""The least confidence that stands without a second look, in a word of letters and in one with a digit."""
_FEWEST_CHARACTERS = 4
"""A shorter word is read with a neighbour: alone, nothing tells O from 0."""
_BRIDGED = 4
"""Characters between two doubtful words that cost less to read along than another call does."""
_MOSTLY = 0.7
_RULE = re.compile(r"[-=*_.~#]+")
"""Typed as a line across the page. How many characters it has is always in doubt, and never matters."""


class Stretch(NamedTuple):
    first: int
    last: int
    """The reading's characters, as a slice."""
    left: float
    right: float
    """From 0 to 1 along the line."""

    def cut(self, line: Grey) -> Grey:
        left = min(round(self.left * line.shape[1]), line.shape[1] - 1)
        return line[:, left : max(round(self.right * line.shape[1]), left + 1)]


def doubtful_stretches(reading: Reading) -> list[Stretch] | None:
    """From the left. None where the whole line is to be read again."""
    words = [word.span() for word in re.finditer(r"\S+", reading.text)]
    spans: list[tuple[int, int]] = []
    for i, (first, last) in enumerate(words):
        if _is_doubtful(reading, first, last):
            if last - first < _FEWEST_CHARACTERS:
                first, last = words[max(i - 1, 0)][0], last if i else words[min(1, len(words) - 1)][1]
            if spans and first - spans[-1][1] <= _BRIDGED:
                first = min(first, spans.pop()[0])
            spans.append((first, last))
    if sum(last - first for first, last in spans) >= _MOSTLY * len(reading.text):
        return None
    return [Stretch(first, last, _gap(reading, first - 1), _gap(reading, last)) for first, last in spans]


def mend(reading: Reading, answers: Sequence[tuple[Stretch, Reading]]) -> Reading:
    """`answers` are the accurate readings of the stretches, from the left. One that is empty changes nothing."""
    text, centres, confidences, origin = reading.text, reading.centres, reading.confidences, reading.origin
    for (first, last, left, right), answer in reversed(answers):
        if answer.text:
            answer = fuse(reading.text[first:last], reading.confidences[first:last], answer)
            text = text[:first] + answer.text + text[last:]
            centres = np.concatenate([centres[:first], left + answer.centres * (right - left), centres[last:]])
            confidences = np.concatenate([confidences[:first], answer.confidences, confidences[last:]])
            origin = f"{reading.origin}+{answer.origin}"
    return Reading(text, np.maximum.accumulate(centres), confidences, reading.aspect, origin)


def fuse(text: str, confidences: Floats, answer: Reading) -> Reading:
    """Where the two readings have different characters in one place, the surer one stands, with the other's doubt."""
    characters, fused = list(answer.text), answer.confidences.copy()
    for edit in Levenshtein.editops(text, answer.text):
        if edit.tag == "replace" and not {UNKNOWN, " "} & {text[edit.src_pos], characters[edit.dest_pos]}:
            first, second = confidences[edit.src_pos], fused[edit.dest_pos]
            if first > second:
                characters[edit.dest_pos], fused[edit.dest_pos] = text[edit.src_pos], min(first, 1 - second / 2)
    return replace(answer, text="".join(characters), confidences=fused)


def _is_doubtful(reading: Reading, first: int, last: int) -> bool:
    """The spaces on either side count: a doubt there is about a character that may have been left out."""
    word = reading.text[first:last]
    needed = SURE_FIGURE if any(map(str.isdigit, word)) else SURE_LETTER
    if len(word) > _FEWEST_CHARACTERS and _RULE.fullmatch(word):
        return False
    return UNKNOWN in word or reading.confidences[max(first - 1, 0) : last + 1].min() < needed


def _gap(reading: Reading, space: int) -> float:
    """The middle of the space at this index, or the line's end if it lies outside the text."""
    if not 0 < space < len(reading.text):
        return float(space > 0)
    return float(reading.centres[space - 1] + reading.centres[space + 1]) / 2
