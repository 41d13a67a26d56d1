"""Where on its pages a document shows the pairs that its label lists."""

from collections.abc import Sequence
from itertools import product

from pipeline.core.fields import FieldType
from pipeline.core.text import Box
from pipeline.labels.alignment import Place
from pipeline.models.common.examples import LabelledPages

_MOST_PLACES = 40


def align_pairs(pages: LabelledPages, pairs: Sequence[tuple[str, str]]) -> list[tuple[Place, Place] | None]:
    """The key's and the value's place for each pair, or None. Those that stand closest together choose first.

    A value's place serves one pair. A key's serves several, as the heading of a list does.
    """
    texts = {text for pair in pairs for text in pair}
    places = {text: pages.aligner.find(FieldType.TEXT, text, frozenset())[:_MOST_PLACES] for text in texts}
    boxes = {place: pages.box(place)[1] for found in places.values() for place in found}

    def characters(place: Place) -> set[tuple[int, int]]:
        start, end, _ = pages.lattices[place.tile].spans[place.span].tolist()
        return {(place.tile, position) for position in range(start, end)}

    def embedded(place: Place) -> bool:
        """Within longer text, as Total is in Sub Total."""
        lattice, start = pages.lattices[place.tile], pages.lattices[place.tile].spans[place.span, 0]
        return bool(start and lattice.segments[start - 1] == lattice.segments[start])

    options = sorted(
        (_distance(boxes[key], boxes[value]) + 3 * embedded(key), -len(texts[0]), number, key, value)
        for number, texts in enumerate(pairs)
        for key, value in product(places[texts[0]], places[texts[1]])
        if key.tile == value.tile and not characters(key) & characters(value)
    )
    aligned: list[tuple[Place, Place] | None] = [None] * len(pairs)
    keys: set[Place] = set()
    taken: set[tuple[int, int]] = set()
    for *_, number, key, value in options:
        needed = characters(value) | (set() if key in keys else characters(key))
        if aligned[number] is None and not needed & taken:
            aligned[number] = key, value
            keys.add(key)
            taken |= needed
    return aligned


def _distance(key: Box, value: Box) -> float:
    """In the key's heights. Along a row counts for little, and a value above or before its key for much."""
    height = max(key[3] - key[1], 1e-3)
    across = max(value[0] - key[2], key[0] - value[2], 0) / height
    down = (value[1] - key[1]) / height
    backwards = down < -0.6 or (down < 0.6 and value[0] < key[0])
    return across / (20 if abs(down) < 0.6 else 2) + 2 * abs(down) + 20 * backwards
