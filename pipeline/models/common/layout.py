"""A page's lines as rows of segments, and the blocks that segments form from row to row."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from pipeline.core.text import Box, Line, Page

SEGMENT_GAP = 2.6
"""A gap of more than this many character widths parts two segments, however the reader cut its lines."""
CELL_GAP = 1.4
"""A gap of more than this does, where it ends at a column that two of the `TABLE_ROWS` rows on either side show."""
TABLE_ROWS = 6
BLOCK_GAP = 1.6
"""A gap of more than this many line heights parts two blocks."""
MAX_SEGMENT = 200
"""Characters."""


class Segment(NamedTuple):
    """Words that stand close together on a row. The text has single spaces and ends with one."""

    text: str
    boxes: list[Box]
    confidences: list[float]
    box: Box

    @property
    def height(self) -> float:
        return self.box[3] - self.box[1]

    @property
    def pitch(self) -> float:
        return (self.box[2] - self.box[0]) / (len(self.text) - 1)


def arrange(page: Page) -> list[list[Segment]]:
    """The page's rows from the top, each with its segments from the left."""
    rows = [[list(_words(line)) for line in row] for row in _rows([line for line in page.lines if line.text.strip()])]
    cells = [[_bounds(words) for words in _runs(row, ())][1:] for row in rows]
    nearby = (
        [box for row in cells[max(i - TABLE_ROWS, 0) : i + TABLE_ROWS + 1] for box in row] for i in range(len(rows))
    )
    return [[_joined(words) for words in _runs(row, boxes)] for row, boxes in zip(rows, nearby, strict=True)]


def blocks(rows: list[list[Segment]]) -> list[list[tuple[int, int]]]:
    """Chains of segments that stand one below another, as (row, place in the row).

    An address beside another is a chain of its own, so a value of several lines is one stretch of its chain.
    """
    chains: list[list[tuple[int, int]]] = []
    open_chains: list[tuple[Segment, list[tuple[int, int]]]] = []
    for number, row in enumerate(rows):
        pairs = sorted(
            (-overlap, above, below)
            for above, (last, _) in enumerate(open_chains)
            for below, segment in enumerate(row)
            if (overlap := _overlap(last.box, segment.box)) > 0
            and segment.box[1] - last.box[3] < BLOCK_GAP * max(last.height, segment.height)
        )
        continued: dict[int, int] = {}
        for _, above, below in pairs:
            if below not in continued and above not in continued.values():
                continued[below] = above
        covered = {above for _, above, _ in pairs}
        still_open = [
            pair for above, pair in enumerate(open_chains) if above not in covered and number - pair[1][-1][0] < 3
        ]
        for below, segment in enumerate(row):
            chain = open_chains[continued[below]][1] if below in continued else []
            if not chain:
                chains.append(chain)
            chain.append((number, below))
            still_open.append((segment, chain))
        open_chains = still_open
    return chains


def _overlap(a: Box, b: Box) -> float:
    return min(a[2], b[2]) - max(a[0], b[0])


def _middle(line: Line) -> float:
    return (line.box[1] + line.box[3]) / 2


def _rows(lines: list[Line]) -> list[list[Line]]:
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: (_middle(line), line.box[0], line.text)):
        if rows and _belongs(line, rows[-1]):
            rows[-1].append(line)
        else:
            rows.append([line])
    return [sorted(row, key=lambda line: line.box[0]) for row in rows]


def _belongs(line: Line, row: list[Line]) -> bool:
    """Whether the line is level with its nearest neighbour in the row, which lets a row slope a little."""
    nearest = max(row[-64:], key=lambda other: _overlap(line.box, other.box))
    height = min(line.box[3] - line.box[1], nearest.box[3] - nearest.box[1])
    narrower = min(line.box[2] - line.box[0], nearest.box[2] - nearest.box[0])
    stacked = _overlap(line.box, nearest.box) > max(0.5 * narrower, height)
    return not stacked and _middle(line) - _middle(nearest) <= 0.55 * height


def _runs(row: list[list[Segment]], cells: Sequence[Box]) -> list[list[Segment]]:
    """Groups the words of a row's lines into those of each segment. `cells` show the columns of the rows nearby."""
    runs: list[list[Segment]] = []
    last_pitch, length, right = 0.0, 0, 0.0
    for words in row:
        pitch = median(word.pitch for word in words)
        for word in words:
            gap = (word.box[0] - right) / max(pitch, last_pitch, 1e-6)
            apart = gap > SEGMENT_GAP or (gap > CELL_GAP and _in_column(word.box, cells, pitch))
            if not runs or apart or length + len(word.text) > MAX_SEGMENT:
                runs.append([])
                length, right = 0, word.box[2]
            runs[-1].append(word)
            last_pitch, length, right = pitch, length + len(word.text), max(right, word.box[2])
    return runs


def _in_column(word: Box, cells: Sequence[Box], pitch: float) -> bool:
    return sum(min(abs(word[0] - cell[0]), abs(word[2] - cell[2])) < 0.7 * pitch for cell in cells) >= 2


def _bounds(words: list[Segment]) -> Box:
    lefts, tops, rights, bottoms = zip(*(word.box for word in words), strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _joined(words: list[Segment]) -> Segment:
    return Segment(
        text="".join(word.text for word in words),
        boxes=[box for word in words for box in word.boxes],
        confidences=[confidence for word in words for confidence in word.confidences],
        box=_bounds(words),
    )


def _words(line: Line) -> Iterator[Segment]:
    _, top, _, bottom = line.box
    edges, position = line.edges, 0
    for whole in line.text.split():
        position = line.text.index(whole, position)
        for start in range(position, position + len(whole), MAX_SEGMENT - 1):
            end = min(start + MAX_SEGMENT - 1, position + len(whole))
            boxes = [(edges[i], top, edges[i + 1], bottom) for i in range(start, end)]
            yield Segment(
                text=line.text[start:end] + " ",
                boxes=[*boxes, (edges[end], top, edges[end], bottom)],
                confidences=[*line.confidences[start:end], 1.0],
                box=(edges[start], top, edges[end], bottom),
            )
        position += len(whole)
