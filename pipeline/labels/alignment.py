"""Where on a page a label's value stands. Labels give no positions, and need not be spelled as printed."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from pipeline.core.fields import FieldType, Value
from pipeline.values.parsing import readings, text_key

TOLERANCE = {FieldType.TEXT: 0.3, FieldType.IDENTIFIER: 0.15}
"""The share of a value's letters and digits that may be misread. Dates and amounts must be equal."""
ROW_REACH = 3
"""The members of a line item start within this many rows of one another."""


class TileText(NamedTuple):
    """The text of a page or tile, and the stretches of it that may be a value."""

    text: str
    spans: NDArray[np.int32]
    """(S, 2) start and end."""
    allowed: Mapping[FieldType, NDArray[np.intp]]
    """The spans that may be of each type."""


class Place(NamedTuple):
    tile: int
    span: int


class _Match(NamedTuple):
    errors: float
    """In letters and digits."""
    spelling: int
    """Edits between the label and the text, punctuation included."""
    place: Place


class Aligner:
    """Finds labels in one document."""

    def __init__(self, tiles: Sequence[TileText]) -> None:
        self._tiles = tiles
        self._by_value: dict[FieldType, dict[Value, list[Place]]] = {}

    def text(self, place: Place) -> str:
        start, end = self._tiles[place.tile].spans[place.span].tolist()
        return self._tiles[place.tile].text[start:end]

    def find(self, type_: FieldType, label: str, values: frozenset[Value]) -> list[Place]:
        """Every place that shows the label, none overlapping another. `values` are what the label may mean."""
        if type_ in TOLERANCE:
            near = self._near(type_, label)
            fewest = min((errors for errors, _ in near), default=0)
            slack = 0.1 * len(label) if type_ is FieldType.TEXT else 0
            found = [(errors, place) for errors, place in near if errors <= fewest + slack + 2]
        else:
            fewest, slack = 0, 0
            # Books hold a credit as negative where its page may print no sign, and the reverse.
            places = self._equal(type_, values) or self._equal(type_, {-v for v in values if isinstance(v, Decimal)})
            found = [(0, place) for place in places]
        bare = _unspaced(label)
        matches = [_Match(errors, Levenshtein.distance(bare, _unspaced(self.text(p))), p) for errors, p in found]
        return self._apart([match for match in matches if match.errors <= fewest + slack])

    @cached_property
    def _keys(self) -> list[tuple[str, NDArray[np.int64]]]:
        """Each tile's letters and digits, and its spans as (S, 2) positions in them."""
        keys = []
        for tile in self._tiles:
            key_of = {character: text_key(character) for character in set(tile.text)}
            parts = [key_of[character] for character in tile.text]
            keys.append(("".join(parts), np.cumsum([0, *map(len, parts)])[tile.spans]))
        return keys

    def _near(self, type_: FieldType, label: str) -> list[tuple[int, Place]]:
        wanted = text_key(label)
        limit = int(TOLERANCE[type_] * len(wanted))
        found = []
        for number, (tile, (key, bounds)) in enumerate(zip(self._tiles, self._keys, strict=True) if wanted else ()):
            spans = tile.allowed[type_]
            spans = spans[np.abs(bounds[spans, 1] - bounds[spans, 0] - len(wanted)) <= limit]
            texts = [key[start:end] for start, end in bounds[spans].tolist()]
            close = process.extract(wanted, texts, scorer=Levenshtein.distance, score_cutoff=limit, limit=None)
            found += [(errors, Place(number, int(spans[i]))) for _, errors, i in close]
        return found

    def _equal(self, type_: FieldType, values: frozenset[Value] | set[Decimal]) -> list[Place]:
        if type_ not in self._by_value:
            index = self._by_value[type_] = {}
            for number, tile in enumerate(self._tiles):
                for place in (Place(number, span) for span in tile.allowed[type_].tolist()):
                    for value in readings(type_, self.text(place)):
                        index.setdefault(value, []).append(place)
        return sorted({place for value in values for place in self._by_value[type_].get(value, ())})

    def _apart(self, matches: list[_Match]) -> list[Place]:
        taken: set[tuple[int, int]] = set()
        places = []
        for match in sorted(matches, key=lambda match: (match.errors + match.spelling, match.place)):
            start, end = self._tiles[match.place.tile].spans[match.place.span].tolist()
            covered = {(match.place.tile, position) for position in range(start, end)}
            if not covered & taken:
                taken |= covered
                places.append(match.place)
        return places


def assign_rows(
    items: Sequence[Mapping[str, Sequence[Place]]], rows: Mapping[Place, int]
) -> list[dict[str, list[Place]]]:
    """Narrows each line item's places to those of one row on the page, a different one for each item.

    A quantity of 1 is printed on many rows, so an item goes where most of its members stand together. `rows` numbers
    the places' rows through the document. A member with no place near the others is left with none.
    """
    used: set[tuple[str, Place]] = set()
    assigned = []
    for item in items:
        free: dict[str, dict[int, list[Place]]] = {name: {} for name in item}
        for name, places in item.items():
            for place in places:
                if (name, place) not in used:
                    free[name].setdefault(rows[place], []).append(place)
        anchors = sorted({row for by_row in free.values() for row in by_row})
        anchor = max(anchors, key=lambda row: _closeness(free, row), default=0)
        chosen = {name: by_row.get(_nearest(by_row, anchor), []) for name, by_row in free.items()}
        used.update((name, place) for name, places in chosen.items() for place in places)
        assigned.append(chosen)
    return assigned


_OFFSETS = sorted(range(-ROW_REACH, ROW_REACH + 1), key=abs)


def _nearest(by_row: Mapping[int, object], anchor: int) -> int:
    """The nearest row within reach, or else one that is not there."""
    return next((anchor + offset for offset in _OFFSETS if anchor + offset in by_row), anchor)


def _closeness(members: Mapping[str, Mapping[int, object]], anchor: int) -> int:
    nearest = [(by_row, _nearest(by_row, anchor)) for by_row in members.values()]
    return sum(2 * ROW_REACH - abs(row - anchor) for by_row, row in nearest if row in by_row)


def _unspaced(text: str) -> str:
    return "".join(text.casefold().split())
