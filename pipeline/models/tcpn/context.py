"""What the rest of the document says about each token: where its page stands, and where else its words do."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.models.common.lattice import Lattice
from pipeline.models.common.vocabulary import plain
from pipeline.models.tcpn.relations import RELATIONS, value_relations
from pipeline.values.names import DOMAIN, HOLDER, LEGAL_FORM

_PAGE, _WORDS, _SEGMENTS = 4, 10, 8
CONTEXT = _PAGE + _WORDS + _SEGMENTS + RELATIONS
RECURRENCE = slice(_PAGE, _PAGE + _WORDS)
"""The columns that say where else a word stands."""

_WORD = re.compile(r"[^\W_]+")
_HEAD, _FOOT = 0.15, 0.88
"""Shares of the height of a page's text."""
_SHORTEST, _MOST_DOMAINS = 3, 24
_plain = lru_cache(20_000)(plain)


class _Segment(NamedTuple):
    start: int
    text: str
    words: list[tuple[int, int, str]]
    """Start and end in the lattice, and the word without case or accents."""
    key: str
    depth: float
    """From 0 at the top of its tile to 1 at the bottom."""


def token_context(lattices: Sequence[Lattice]) -> list[NDArray[np.float32]]:
    """(N, CONTEXT), from 0 to 1, for each of one document's lattices."""
    segments = [list(_segments(lattice)) for lattice in lattices]
    mentions = _Mentions(lattices, segments)
    pages = sorted({lattice.page for lattice in lattices})
    contexts = []
    for lattice, own, relations in zip(lattices, segments, value_relations(lattices), strict=True):
        page = (lattice.page == pages[0], lattice.page == pages[-1], 1 - 1 / len(pages), lattice.first_row == 0)
        words = np.zeros((len(lattice.text), _WORDS), np.float32)
        for segment in own:
            for start, end, word in segment.words:
                words[start:end, 1:] = mentions.of_word(word, segment)
        for form in LEGAL_FORM.finditer(lattice.text):
            words[form.start() : form.end(), 0] = 1
        lengths = [len(segment.text) for segment in own]
        whole = np.column_stack([[mentions.of_segment(segment) for segment in own], _type(lattice, own)])
        columns = [np.broadcast_to(page, (len(words), _PAGE)), words, np.repeat(whole, lengths, axis=0), relations]
        contexts.append(np.concatenate(columns, axis=1, dtype=np.float32))
    return contexts


class _Mentions:
    """Where a document prints each word, and in what company."""

    def __init__(self, lattices: Sequence[Lattice], segments: Sequence[list[_Segment]]) -> None:
        self._counts: Counter[str] = Counter()
        self._keys: Counter[str] = Counter()
        self._pages: dict[str, set[int]] = defaultdict(set)
        self._roles: list[dict[str, list[_Segment]]] = [defaultdict(list) for _ in range(4)]
        for lattice, own in zip(lattices, segments, strict=True):
            names_holder = _after_holder(lattice, own)
            for number, segment in enumerate(own):
                words = {word for _, _, word in segment.words}
                self._counts.update(words)
                self._keys[segment.key] += 1
                self._pages[segment.key].add(lattice.page)
                has_form = bool(LEGAL_FORM.search(segment.text))
                roles = (segment.depth < _HEAD, segment.depth > _FOOT, has_form, number in names_holder)
                for places, applies in zip(self._roles, roles, strict=True):
                    for word in words if applies else ():
                        places[word].append(segment)
        self._page_count = len({lattice.page for lattice in lattices})
        found = [match for lattice in lattices for match in DOMAIN.finditer(lattice.text)][:_MOST_DOMAINS]
        self._web, self._mail = (
            " ".join(match["name"].lower().replace("-", "") for match in found if bool(match["mail"]) is mail)
            for mail in (False, True)
        )

    def of_word(self, word: str, segment: _Segment) -> tuple[float, ...]:
        if len(word) < _SHORTEST:
            return (0,) * (_WORDS - 1)
        count = self._counts[word]
        elsewhere = (any(other is not segment for other in places.get(word, ())[:2]) for places in self._roles)
        is_name = not word.isdigit()
        return count > 1, _few(count - 1), *elsewhere, is_name and word in self._web, is_name and word in self._mail, 1

    def of_segment(self, segment: _Segment) -> tuple[float, ...]:
        words = [word for _, _, word in segment.words if word.isalpha()]
        domains, is_address = f" {self._web} {self._mail} ", bool(DOMAIN.search(segment.text))
        in_domain = sum(len(word) for word in words if len(word) >= _SHORTEST and word in domains)
        initials = "".join(word[0] for word in words[:3])
        return (
            bool(LEGAL_FORM.search(segment.text)),
            is_address,
            0
            if is_address
            else max(in_domain / max(len(segment.key), 1), len(initials) > 2 and f" {initials}" in domains),
            _few(self._keys[segment.key] - 1),
            (len(self._pages[segment.key]) - 1) / max(self._page_count - 1, 1),
        )


def _segments(lattice: Lattice) -> Iterator[_Segment]:
    starts = np.flatnonzero(np.diff(lattice.segments, prepend=-1))
    tops = lattice.boxes[starts, 1]
    depths = (tops - tops.min()) / max(np.ptp(tops), 1e-3)
    for start, end, depth in zip(starts.tolist(), [*starts[1:].tolist(), len(lattice.text)], depths, strict=True):
        words = [(*word.span(), _plain(word.group())) for word in _WORD.finditer(lattice.text, start, end)]
        yield _Segment(start, lattice.text[start:end], words, "".join(word for _, _, word in words), depth)


def _after_holder(lattice: Lattice, segments: Sequence[_Segment]) -> set[int]:
    """The numbers of the segments that hold a payee's caption, or stand next beside or below one."""
    cells = lattice.cells[[segment.start for segment in segments]]
    found: set[int] = set()
    for number, segment in enumerate(segments):
        if caption := HOLDER.search(segment.text):
            found.add(number)
            if len(segment.text) - caption.end() < 8:
                beside = np.flatnonzero((cells[:, 0] == cells[number, 0]) & (cells[:, 1] > cells[number, 1]))
                found.update([number + 1, *beside[np.argsort(cells[beside, 1])][:1].tolist()])
    return found


def _type(lattice: Lattice, segments: Sequence[_Segment]) -> NDArray[np.float32]:
    """Each segment's rank by type size, its size against the largest, and its width, which heavy type raises."""
    starts = np.array([segment.start for segment in segments])
    lengths = np.array([len(segment.text) for segment in segments])
    heights = np.maximum(lattice.boxes[starts, 3] - lattice.boxes[starts, 1], 1e-3)
    pitches = np.maximum(lattice.boxes[starts + lengths - 1, 2] - lattice.boxes[starts, 0], 1e-3) / (lengths - 1)
    worded = np.sort(heights[lengths > _SHORTEST] if (lengths > _SHORTEST).any() else heights)
    larger = len(worded) - np.searchsorted(worded, 1.08 * heights)
    rank = (heights > 1.15 * np.median(worded)) / (1 + larger / 2)
    width = 0.5 + np.log(pitches / np.median(pitches)) / 2
    return np.column_stack([rank, heights / worded[-1], width]).clip(0, 1).astype(np.float32)


def _few(count: int) -> float:
    return min(math.log1p(count) / 2.5, 1)
