"""From the places where a group's members were found to the group's rows."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from pipeline.models.common.candidates import Candidate

Row = dict[str, Candidate]

ROW_GAP = 2
"""A member further than this many page rows below an item does not belong to it."""


def assemble_rows(members: Mapping[str, Sequence[Candidate]]) -> list[Row]:
    """In reading order. What stands on one page row stays together, and joins the item above if that lacks it."""
    found = [(name, candidate) for name, candidates in members.items() for candidate in candidates]
    found.sort(key=lambda pair: (_start(pair), -pair[1].score))
    rows: list[Row] = []
    for _, level in groupby(found, key=_start):
        part: Row = {}
        for name, candidate in level:
            part.setdefault(name, candidate)
        if rows and _continues(rows[-1], part):
            rows[-1].update(part)
        else:
            rows.append(part)
    return [row for row in rows if _is_credible(row, len(members))]


def _start(pair: tuple[str, Candidate]) -> tuple[int, int]:
    return pair[1].page, pair[1].rows[0]


def _continues(row: Row, part: Row) -> bool:
    page, last = max((candidate.page, candidate.rows[1]) for candidate in row.values())
    first = next(iter(part.values()))
    return not row.keys() & part.keys() and first.page == page and first.rows[0] - last <= ROW_GAP


def _is_credible(row: Row, members: int) -> bool:
    """One member alone is more often a stray number or a note than an item."""
    scores = [candidate.score for candidate in row.values()]
    return sum(scores) > (0 if len(scores) > 1 or members == 1 else 3)
