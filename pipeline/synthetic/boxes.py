"""Ruled boxes, as printed forms have them, with each caption above its value."""

from collections.abc import Sequence
from itertools import accumulate

from pipeline.synthetic.draft import Draft
from pipeline.synthetic.links import Pair
from pipeline.synthetic.typeset import CENTRE, LEFT, Block, paragraph, stack

PADDING = 4.0
_STROKE = 0.6


def ruled(block: Block, edges: Sequence[float], across: Sequence[float]) -> Block:
    """With a line down at each of the edges, and one across at each height."""
    block.shades += [(x, 0, x + _STROKE, block.height) for x in edges]
    block.shades += [(edges[0], y, edges[-1], y + _STROKE) for y in across]
    return block


def framed(content: Block, width: float, height: float = 0.0) -> Block:
    """The content must leave the padding free on either side."""
    block = Block(max(height, content.height + 2 * PADDING)).put(content, PADDING, PADDING)
    return ruled(block, [0, width], [0, block.height])


class Boxes:
    """One form's style: small captions in the corners of cells, or captions in a band of their own."""

    def __init__(self, draft: Draft) -> None:
        dice, font = draft.dice, draft.font
        self._draft = draft
        self._banded, self._tinted = dice.chance(0.55), dice.chance(0.5)
        self._align = CENTRE if self._banded and dice.chance(0.7) else LEFT
        self._font = dice.choice([font, font.bold()]).scaled(1 if self._banded else dice.uniform(0.65, 0.9))

    def _natural(self, pair: Pair) -> float:
        lines = pair[1].split("\n")
        return max(self._font.width(pair[0]), *map(self._draft.font.width, lines), 24) + 3 * PADDING

    def row(self, pairs: Sequence[Pair], width: float, align: float | None = None, height: float = 0.0) -> Block:
        """Cells side by side, each as wide as its share of the text."""
        align = self._align if align is None else align
        sizes = [self._natural(pair) for pair in pairs]
        edges = list(accumulate((size * width / sum(sizes) for size in sizes), initial=0.0))
        band = PADDING + self._font.size * self._font.leading
        block = Block()
        for (caption, value), left, right in zip(self._draft.links.pairs(pairs), edges, edges[1:], strict=False):
            inner = right - left - 2 * PADDING
            block.put(paragraph(caption.rstrip(" :"), self._font, inner, align, wrap=False), left + PADDING, PADDING)
            body = paragraph(value, self._draft.font, inner, align, wrap=False)
            block.put(body, left + PADDING, band + PADDING * self._banded)
        block.height = max(block.height + 2, band + self._draft.font.size + 2 * PADDING, height)
        if self._banded and self._tinted:
            block.shades.append((0, 0, width, band))
        return ruled(block, edges, [0, block.height, *[band] * self._banded])

    def grid(self, pairs: Sequence[Pair], width: float, most: int = 8) -> Block:
        """As many rows as the cells need."""
        rows: list[list[Pair]] = []
        for pair in pairs:
            if not rows or len(rows[-1]) == most or sum(map(self._natural, [*rows[-1], pair])) > width:
                rows.append([])
            rows[-1].append(pair)
        return stack(self.row(cells, width) for cells in rows)
