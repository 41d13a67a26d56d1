"""Which words of a first reading the accurate recogniser reads again, and how its answers are put in."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from pipeline.documents.arrays import Floats, Grey
from pipeline.ocr.doubts import UNKNOWN, is_doubtful, words_of
from pipeline.ocr.recogniser import Reading

_POOR = 0.6
"""A mean confidence."""
_FEWEST_CHARACTERS = 4
"""A shorter word is read with a neighbour: alone, nothing tells O from 0."""
_BRIDGED = 4
"""Characters between two doubtful words that cost less to read along than another call does."""
_MOSTLY = 0.7
_REACH = 0.4
"""In line heights."""


class Stretch(NamedTuple):
    first: int
    last: int
    """The reading's characters, as a slice."""
    left: float
    right: float
    """From 0 to 1 along the line."""

    def cut(self, line: Grey) -> Grey:
        left = min(_blankest_column(line, self.left), line.shape[1] - 1)
        return line[:, left : max(_blankest_column(line, self.right), left + 1)]


def is_poor(reading: Reading) -> bool:
    """Whether it is worth a second look even if it holds no value."""
    return UNKNOWN in reading.text or (reading.confidence < _POOR and any(map(str.isalnum, reading.text)))


def reread_words(
    readings: Sequence[Reading], lines: Sequence[Grey], recognise: Callable[[Sequence[Grey]], list[Reading]]
) -> list[Reading]:
    """The `readings` of these `lines`, with their doubtful words as `recognise` reads them."""
    doubts = list(map(doubtful_stretches, readings))
    images: list[Grey] = []
    for line, stretches in zip(lines, doubts, strict=True):
        images += [line] if stretches is None else [stretch.cut(line) for stretch in stretches]
    answers = iter(recognise(images))
    mended = [
        fuse(reading.text, reading.confidences, next(answers))
        if stretches is None
        else mend(reading, [(stretch, next(answers)) for stretch in stretches])
        for reading, stretches in zip(readings, doubts, strict=True)
    ]
    unread = [i for i, reading in enumerate(mended) if UNKNOWN in reading.text]
    for i, reading in zip(unread, recognise([lines[i] for i in unread]), strict=True):
        mended[i] = reading
    return mended


def doubtful_stretches(reading: Reading) -> list[Stretch] | None:
    """From the left. None where the whole line is to be read again."""
    words, confidences = words_of(reading.text), reading.confidences.tolist()
    spans: list[tuple[int, int]] = []
    for i, (first, last) in enumerate(words):
        if is_doubtful(reading.text, confidences, first, last):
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
            # The slim recogniser takes an accent that it does not know for one that it does.
            if first > second and (text[edit.src_pos].isascii() or characters[edit.dest_pos].isascii()):
                characters[edit.dest_pos], fused[edit.dest_pos] = text[edit.src_pos], min(first, 1 - second / 2)
    return replace(answer, text="".join(characters), confidences=fused)


def _blankest_column(line: Grey, share: float) -> int:
    """Near that share of the width. A character's place is known only roughly, and half of one is read as a whole."""
    height, width = map(int, line.shape)
    at, reach = round(share * width), round(_REACH * height)
    if not reach < at < width - reach:
        return at
    window = line[height // 5 : height - height // 5, at - reach : at + reach + 1].astype(np.float32)
    paper = np.median(line[[0, -1]])
    ink = np.convolve(np.abs(window - paper).max(axis=0), np.ones(reach // 2 * 2 + 1), "valid")
    return at - reach + reach // 2 + int(ink.argmin())


def _gap(reading: Reading, space: int) -> float:
    """The middle of the space at this index, or the line's end if it lies outside the text."""
    if not 0 < space < len(reading.text):
        return float(space > 0)
    return float(reading.centres[space - 1] + reading.centres[space + 1]) / 2
