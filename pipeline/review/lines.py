"""Compares and merges versions of a group's lines, which have no ids."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from pipeline.review.entries import Line, bare

_ALIKE = 0.5
"""Two lines are versions of one if this share of their filled cells is equal."""


def align(old: list[Line], new: list[Line]) -> Iterator[tuple[int | None, int | None]]:
    """The places of each line in both versions, in order. It has none in `new` if removed, or in `old` if added."""
    matcher = SequenceMatcher(None, [bare([line]) for line in old], [bare([line]) for line in new], autojunk=False)
    for kind, start, end, at, stop in matcher.get_opcodes():
        for place in range(start, end):
            match = at if kind == "equal" else _likest(old[place], new, range(at, stop))
            if match is not None:
                yield from ((None, added) for added in range(at, match))
                at = match + 1
            yield place, match
        yield from ((None, added) for added in range(at, stop))


def merge(base: list[Line], mine: list[Line], theirs: list[Line]) -> list[Line]:
    """Their lines, with the changes that lead from `base` to `mine`. Where both changed one cell, mine counts."""
    their_places = list(align(base, theirs))
    added_by_them = [bare([theirs[at]]) for old, at in their_places if old is None and at is not None]
    kept: dict[int, Line] = {}
    added_after: dict[int, list[Line]] = {}
    last = -1
    for old, at in align(base, mine):
        last = last if old is None else old
        if at is not None and old is not None:
            kept[old] = mine[at]
        elif at is not None and bare([mine[at]]) not in added_by_them:
            added_after.setdefault(last, []).append(mine[at])

    merged = added_after.get(-1, [])
    for old, at in their_places:
        if old is None:
            merged += [] if at is None else [theirs[at]]
            continue
        edits = {name: cell for name, cell in kept.get(old, {}).items() if bare(cell) != bare(base[old][name])}
        if old in kept and (edits or at is not None):
            merged.append(kept[old] if at is None else theirs[at] | edits)
        merged += added_after.get(old, [])
    return merged


def _likest(line: Line, others: list[Line], places: range) -> int | None:
    def likeness(place: int) -> float:
        filled = [name for name in line if line[name] or others[place][name]]
        return sum(bare(line[name]) == bare(others[place][name]) for name in filled) / max(len(filled), 1)

    best = max(places, key=likeness, default=None)
    return best if best is not None and likeness(best) >= _ALIKE else None
