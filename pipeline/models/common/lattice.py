"""TextLattice: a page's characters on a compact grid that keeps their layout."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pipeline.core.garbage import collector_paused
from pipeline.core.text import Box, DocumentText, Page
from pipeline.models.common.layout import Segment, arrange, blocks
from pipeline.models.common.sizes import LARGEST
from pipeline.models.common.spans import MAX_SPAN_LINES, candidate_spans

CONTEXT_ROWS = 4
"""A tile repeats this many rows of the one before, and `MAX_SPAN_LINES` rows of the next."""


@dataclass(frozen=True, slots=True)
class Lattice:
    """A page, or a tile of a large one. There is a token per character, in the order of the page's blocks."""

    page: int
    """From 0."""
    first_row: int
    """The page's row that is this tile's row 0."""
    text: str
    cells: NDArray[np.int32]
    """(N, 2) row and column."""
    boxes: NDArray[np.float32]
    """(N, 4) in the page's upright frame."""
    confidences: NDArray[np.float32]
    segments: NDArray[np.int32]
    """(N,) the number of each token's segment."""
    spans: NDArray[np.int32]
    """(S, 3) start, end and kind of each candidate. Where tiles overlap, only one of them has a given span."""

    def box(self, start: int, end: int) -> Box:
        boxes = self.boxes[start:end]
        (x0, y0), (x1, y1) = boxes[:, :2].min(axis=0).tolist(), boxes[:, 2:].max(axis=0).tolist()
        return x0, y0, x1, y1

    def row(self, token: int) -> int:
        """The token's row on its page."""
        return self.first_row + int(self.cells[token, 0])


@collector_paused()
def build_lattices(text: DocumentText) -> list[Lattice]:
    """One lattice per page that has text, or several for a page past the largest size."""
    pages = (_page_lattice(number, page) for number, page in enumerate(text.pages))
    return [tile for lattice in pages if lattice for tile in _tiles(lattice)]


def _page_lattice(number: int, page: Page) -> Lattice | None:
    rows, columns = _place(arrange(page))
    if not rows:
        return None
    order = [(block, row, i) for block, chain in enumerate(blocks(rows)) for row, i in chain]
    segments = [rows[row][i] for _, row, i in order]
    lengths = np.array([len(segment.text) for segment in segments])
    within = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    token_rows = np.repeat([row for _, row, _ in order], lengths)
    token_columns = np.repeat([columns[row][i] for _, row, i in order], lengths) + within
    return Lattice(
        page=number,
        first_row=0,
        text="".join(segment.text for segment in segments),
        cells=np.stack([token_rows, _close_gaps(token_columns)], axis=1).astype(np.int32),
        boxes=np.array([box for segment in segments for box in segment.boxes], np.float32),
        confidences=np.array([c for segment in segments for c in segment.confidences], np.float32),
        segments=np.repeat(np.arange(len(segments), dtype=np.int32), lengths),
        spans=candidate_spans([segment.text for segment in segments], [block for block, _, _ in order]),
    )


def _place(rows: list[list[Segment]]) -> tuple[list[list[Segment]], list[list[int]]]:
    """Gives each segment a column from its x, moved right if that is taken. A row that overflows is wrapped."""
    segments = [segment for row in rows for segment in row]
    if not segments:
        return [], []
    left = min(segment.box[0] for segment in segments)
    width = max(segment.box[2] for segment in segments) - left
    usual = float(np.median(np.repeat([s.pitch for s in segments], [len(s.text) for s in segments])))
    pitch = max(usual, width / (0.75 * LARGEST.columns), 1e-6)
    placed: list[list[Segment]] = []
    columns: list[list[int]] = []
    for row in rows:
        free = LARGEST.columns
        for segment in row:
            wanted = min(round((segment.box[0] - left) / pitch), LARGEST.columns - len(segment.text))
            if free + len(segment.text) > LARGEST.columns:
                placed.append([])
                columns.append([])
                free = 0
            placed[-1].append(segment)
            columns[-1].append(max(wanted, free))
            free = columns[-1][-1] + len(segment.text)
    return placed, columns


def _close_gaps(columns: NDArray[np.int64]) -> NDArray[np.int64]:
    """Narrows each run of columns that no row uses to two."""
    used, place = np.unique(columns, return_inverse=True)
    return np.concatenate([[0], np.cumsum(np.minimum(np.diff(used), 3))])[place]


def _tiles(lattice: Lattice) -> Iterator[Lattice]:
    rows = lattice.cells[:, 0]
    count = int(rows.max()) + 1
    span_rows = rows[lattice.spans[:, 0]]
    if count <= LARGEST.rows and len(rows) <= LARGEST.tokens and len(span_rows) <= LARGEST.spans:
        yield lattice
        return
    tokens_before = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=count))])
    spans_before = np.concatenate([[0], np.cumsum(np.bincount(span_rows, minlength=count))])

    def with_context(first: int, last: int) -> tuple[int, int]:
        return max(first - CONTEXT_ROWS, 0), min(last + MAX_SPAN_LINES, count)

    def fits(first: int, last: int) -> bool:
        top, bottom = with_context(first, last)
        return bool(
            bottom - top <= LARGEST.rows
            and tokens_before[bottom] - tokens_before[top] <= LARGEST.tokens
            and spans_before[last] - spans_before[first] <= LARGEST.spans
        )

    first = 0
    while first < count:
        last = first + 1
        while last < count and fits(first, last + 1):
            last += 1
        yield _cut(lattice, *with_context(first, last), lattice.spans[(span_rows >= first) & (span_rows < last)])
        first = last


def _cut(lattice: Lattice, top: int, bottom: int, spans: NDArray[np.int32]) -> Lattice:
    rows = lattice.cells[:, 0]
    inside = np.flatnonzero((rows >= top) & (rows < bottom))
    spans = spans[rows[spans[:, 1] - 1] < bottom][: LARGEST.spans]
    starts = np.searchsorted(inside, spans[:, 0])
    return Lattice(
        page=lattice.page,
        first_row=top,
        text="".join(lattice.text[i] for i in inside.tolist()),
        cells=lattice.cells[inside] - np.array([top, 0], np.int32),
        boxes=lattice.boxes[inside],
        confidences=lattice.confidences[inside],
        segments=lattice.segments[inside],
        spans=np.stack([starts, starts + spans[:, 1] - spans[:, 0], spans[:, 2]], axis=1).astype(np.int32),
    )
