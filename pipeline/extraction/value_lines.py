"""The lines in which a model takes a value from words that the slim recogniser was unsure of."""

from collections.abc import Iterator
from decimal import Decimal

from pipeline.core.fields import FieldType
from pipeline.core.text import DocumentText, Line, LinePlaces
from pipeline.models.common.candidates import Candidate, Proposals
from pipeline.models.manifest import Manifest
from pipeline.ocr.doubts import is_doubtful, words_of
from pipeline.values.parsing import readings

_PLAUSIBLE = -2.0
"""Log odds."""
_RIVAL = 2.0
"""A candidate within this much of the best may yet win."""
_ITEM_DOUBT = 0.3
"""This much doubt may stand in line items, which fill most of a page."""


def value_lines(manifest: Manifest, proposals: Proposals, text: DocumentText) -> LinePlaces:
    places: dict[int, set[int]] = {}
    for each in _wanted(manifest, proposals):
        for number, line in enumerate(text.pages[each.page].lines):
            if line.is_slim and _doubts(line, each):
                places.setdefault(each.page, set()).add(number)
    return {page: sorted(lines) for page, lines in places.items()}


def _wanted(manifest: Manifest, proposals: Proposals) -> Iterator[Candidate]:
    yield from (part for link in proposals.links or () for part in (link.key, link.value) if part.doubt > _ITEM_DOUBT)
    proven = _proven(proposals)
    for field in (entry.field for entry in manifest.fields if not entry.choices):
        found = [] if field.path in proven else proposals.candidates[field.path]
        if field.group:
            yield from (each for each in found if each.doubt > _ITEM_DOUBT)
        else:
            yield from (each for each in found[:2] if each.score > max(_PLAUSIBLE, found[0].score - _RIVAL))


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


def _doubts(line: Line, found: Candidate) -> bool:
    """Whether the candidate takes characters from a doubtful word of the line."""
    left, top, right, bottom = found.box
    if not (left < line.box[2] and line.box[0] < right and top <= (line.box[1] + line.box[3]) / 2 <= bottom):
        return False
    inside = (word for word in words_of(line.text) if line.edges[word[0]] < right and left < line.edges[word[1]])
    return any(is_doubtful(line.text, line.confidences, *word) for word in inside)
