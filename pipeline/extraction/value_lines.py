"""The lines that a model takes its values from, and that the slim recogniser is not all but certain of."""

from pipeline.core.text import DocumentText, Line, LinePlaces
from pipeline.models.common.candidates import Candidate, Proposals
from pipeline.models.manifest import Manifest

_PLAUSIBLE = -4.0
"""Log odds."""
_RIVAL = 2.0
"""A candidate within this much of the best may yet win."""
_CERTAIN, _CERTAIN_ITEM = 0.97, 0.85
"""The least confidence that stands in a single field, and in line items, which fill most of a page."""


def value_lines(manifest: Manifest, proposals: Proposals, text: DocumentText) -> LinePlaces:
    wanted = [(part, _CERTAIN_ITEM) for link in proposals.links or () for part in (link.key, link.value)]
    for field in (entry.field for entry in manifest.fields if not entry.choices):
        found = proposals.candidates[field.path]
        if field.group:
            wanted += [(each, _CERTAIN_ITEM) for each in found]
        else:
            wanted += [(each, _CERTAIN) for each in found[:2] if each.score > max(_PLAUSIBLE, found[0].score - _RIVAL)]
    places: dict[int, set[int]] = {}
    for each, certain in wanted:
        for number, line in enumerate(text.pages[each.page].lines if 1 - each.doubt < certain else ()):
            if line.is_slim and _holds(line, each) and min(line.confidences) < certain:
                places.setdefault(each.page, set()).add(number)
    return {page: sorted(lines) for page, lines in places.items()}


def _holds(line: Line, found: Candidate) -> bool:
    left, top, right, bottom = found.box
    return left < line.box[2] and line.box[0] < right and top <= (line.box[1] + line.box[3]) / 2 <= bottom
