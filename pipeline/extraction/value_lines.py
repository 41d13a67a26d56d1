"""The lines in which a model takes a value from words that the slim recogniser was unsure of."""

import re
from collections.abc import Iterator
from decimal import Decimal

from pipeline.core.fields import FieldType
from pipeline.core.text import CERTAIN, DocumentText, Line, LinePlaces
from pipeline.models.common.candidates import Candidate, Proposals
from pipeline.models.manifest import Manifest
from pipeline.values.parsing import readings

_PLAUSIBLE = -2.0
"""Log odds."""
_RIVAL = 2.0
"""A candidate within this much of the best may yet win."""
_CERTAIN_ITEM = 0.6
"""The least confidence that stands in line items, which fill most of a page."""


def value_lines(manifest: Manifest, proposals: Proposals, text: DocumentText) -> LinePlaces:
    places: dict[int, set[int]] = {}
    for each, certain in _wanted(manifest, proposals):
        for number, line in enumerate(text.pages[each.page].lines if 1 - each.doubt < certain else ()):
            if line.is_slim and _least_confidence(line, each) < certain:
                places.setdefault(each.page, set()).add(number)
    return {page: sorted(lines) for page, lines in places.items()}


def _wanted(manifest: Manifest, proposals: Proposals) -> Iterator[tuple[Candidate, float]]:
    """Each with the confidence that it needs."""
    yield from ((part, _CERTAIN_ITEM) for link in proposals.links or () for part in (link.key, link.value))
    proven = _proven(proposals)
    for field in (entry.field for entry in manifest.fields if not entry.choices):
        found = proposals.candidates[field.path]
        if field.group:
            yield from ((each, _CERTAIN_ITEM) for each in found if field.path not in proven)
        elif field.path not in proven:
            yield from ((each, CERTAIN) for each in found[:2] if each.score > max(_PLAUSIBLE, found[0].score - _RIVAL))


def _proven(proposals: Proposals) -> set[str]:
    """The amounts that add up, as misread ones seldom do."""

    def amounts(path: str) -> list[Decimal | None]:
        values = (readings(FieldType.AMOUNT, each.text) for each in proposals.candidates.get(path, ()))
        return [value if len(each) == 1 and isinstance(value := next(iter(each)), Decimal) else None for each in values]

    subtotal, tax, total = (next(iter(amounts(name)), None) for name in ("subtotal", "tax", "total"))
    proven = {"subtotal", "tax", "total"} if subtotal and tax and subtotal + tax == total else set()
    if len(items := amounts("items.amount")) > 1 and all(items) and sum(filter(None, items)) in (subtotal, total):
        proven.add("items.amount")
    return proven


def _least_confidence(line: Line, found: Candidate) -> float:
    """In the line's words that the candidate takes characters from, and in the spaces beside them."""
    left, top, right, bottom = found.box
    if not (left < line.box[2] and line.box[0] < right and top <= (line.box[1] + line.box[3]) / 2 <= bottom):
        return 1
    words = (word.span() for word in re.finditer(r"\S+", line.text))
    inside = [(first, last) for first, last in words if line.edges[first] < right and left < line.edges[last]]
    return min(line.confidences[max(inside[0][0] - 1, 0) : inside[-1][1] + 1]) if inside else 1
