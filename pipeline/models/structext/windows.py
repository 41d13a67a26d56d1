"""A lattice as the transformer's sequences: overlapping bands of rows, so that a long page is never cut."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.core.text import Box, DocumentText
from pipeline.models.backend import Tensors
from pipeline.models.common.features import FEATURES, token_features
from pipeline.models.common.lattice import Lattice
from pipeline.models.common.spans import PIECE
from pipeline.models.structext.tokens import Tokens

POSITIONS = 512
BUCKETS = (128, 256, POSITIONS)
"""A server pads to these many positions, and half as many segments."""
TRAITS = FEATURES + 2
PADDING, TEXT, VISUAL = range(3)
INPUTS = ("sequence", "traits", "segments", "picture")
OUTPUTS = ("scores", "link_features", "choice_scores")
_FRAMING = 3
"""[CLS], [SEP] and the vector of the whole page."""
_CONTEXT = 48
"""A window has this many positions of context on either side of those that it answers for."""


class Window(NamedTuple):
    sequence: NDArray[np.int32]
    """(T, 4) token, position, segment and modality. Segment 0 is the page."""
    traits: NDArray[np.float16]
    """(T, 4 + TRAITS) the box from 0 to 1, then what a token does not tell: capitals, spacing, sums."""
    segments: NDArray[np.float32]
    """(S, 8) the box from 0 to 1, and in line heights."""


@dataclass(frozen=True, slots=True)
class Cover:
    """The windows of one lattice, and where they answer for its tokens and characters."""

    page: int
    windows: list[Window]
    slots: NDArray[np.int32]
    """(K,) each token's place in the windows laid end to end. Tokens are in the lattice's order."""
    pieces: NDArray[np.int32]
    """(K, 2) the characters of each token's piece."""
    spans: NDArray[np.int32]
    """(S, 3) the lattice's candidates in tokens: first, one past the last, and kind."""
    boxes: NDArray[np.float32]
    """(K, 4) in line heights."""


def cover(lattices: Sequence[Lattice], text: DocumentText, tokens: Tokens) -> list[Cover]:
    """The windows of each lattice of one document."""
    frames = {each.page: _frame(text, each.page) for each in lattices}
    pairs = zip(lattices, token_features(lattices), strict=True)
    return [_cover(lattice, features, frames[lattice.page], tokens) for lattice, features in pairs]


def pad(windows: Sequence[Window], positions: int, segments: int) -> Tensors:
    """A batch, without its pictures."""
    batch: Tensors = {
        "sequence": np.zeros((len(windows), positions, 4), np.int32),
        "traits": np.zeros((len(windows), positions, 4 + TRAITS), np.float32),
        "segments": np.zeros((len(windows), segments, 8), np.float32),
    }
    for i, window in enumerate(windows):
        for name, array in window._asdict().items():
            batch[name][i, : len(array)] = array
    return batch


def bucket_for(window: Window) -> int:
    return next(size for size in BUCKETS if len(window.sequence) <= size)


def _frame(text: DocumentText, number: int) -> Box:
    page = text.pages[number]
    return page.picture.box if page.picture else page.text_bounds


def _cover(lattice: Lattice, features: NDArray[np.float32], frame: Box, tokens: Tokens) -> Cover:
    found = [(piece.span(), tokens.of(piece[0])) for piece in PIECE.finditer(lattice.text)]
    pieces = np.repeat([span for span, _ in found], [len(ids) for _, ids in found], axis=0).astype(np.int32)
    ids = np.array([each for _, ids in found for each in ids])
    first, last = pieces[:, 0], pieces[:, 1] - 1
    boxes = np.concatenate([lattice.boxes[first, :2], lattice.boxes[last, 2:]], axis=1) - np.tile(frame[:2], 2)
    size = np.tile([frame[2] - frame[0], frame[3] - frame[1]], 2)
    height = max(float(np.median(boxes[:, 3] - boxes[:, 1])), 1e-3)
    spaced = np.array([[lattice.text[start - 1] == " ", lattice.text[end] == " "] for start, end in pieces.tolist()])
    opens = np.diff(first, prepend=-1) != 0
    traits = np.concatenate([boxes / size, features[first], spaced * opens[:, None]], axis=1).clip(-4, 4)
    traits[:, 4] = features[last, 0] / 2 + features[first, 0] / 2  # Tells Title from CAPITALS.

    members = np.split(np.arange(len(ids)), np.flatnonzero(np.diff(lattice.segments[first])) + 1)
    members = [part for each in members for part in np.array_split(each, math.ceil(len(each) / (2 * _CONTEXT)))]
    members.sort(key=lambda each: lattice.cells[first[each[0]]].tolist())
    windows, slots, offset = [], np.zeros(len(ids), np.int32), 0
    for band, own in _bands([len(each) + 1 for each in members]):
        inside = members[band]
        bounds = np.array(
            [[0, 0, *size[:2]], *([*boxes[m, :2].min(axis=0), *boxes[m, 2:].max(axis=0)] for m in inside)]
        )
        segments = np.concatenate([bounds / size, bounds / height], axis=1).astype(np.float32)
        windows.append(_window(inside, ids, traits, segments, tokens))
        answered = np.concatenate(members[own])
        slots[answered] = offset + 1 + sum(map(len, members[band.start : own.start])) + np.arange(len(answered))
        offset += len(windows[-1].sequence)
    starts = np.searchsorted(last, lattice.spans[:, 0]).clip(max=len(ids) - 1)
    ends = np.maximum(np.searchsorted(first, lattice.spans[:, 1]), starts + 1)
    spans = np.stack([starts, ends, lattice.spans[:, 2]], axis=1).astype(np.int32)
    return Cover(lattice.page, windows, slots, pieces, spans, (boxes / height).astype(np.float32))


def _bands(costs: list[int]) -> Iterator[tuple[slice, slice]]:
    """The segments that each window holds, and those that it answers for. Windows are of about one size."""
    before, room = np.cumsum([0, *costs]), POSITIONS - _FRAMING
    if before[-1] <= room:
        yield slice(0, len(costs)), slice(0, len(costs))
        return
    start, most = 0, room - 2 * _CONTEXT
    while start < len(costs):
        left = before[-1] - before[start]
        even = before[start] + left / math.ceil(left / most)
        end = int(min(np.searchsorted(before, even), np.searchsorted(before, before[start] + most, "right") - 1))
        top = int(np.searchsorted(before, before[start] - _CONTEXT))
        bottom = int(np.searchsorted(before, before[end] + _CONTEXT, "right")) - 1
        yield slice(top, bottom), slice(start, end)
        start = end


def _window(
    members: list[NDArray[np.int64]],
    ids: NDArray[np.int64],
    traits: NDArray[np.float64],
    segments: NDArray[np.float32],
    tokens: Tokens,
) -> Window:
    """[CLS], the text, [SEP], then the page's visual vector and each segment's, at the position of its first token."""
    order, lengths = np.concatenate(members), np.array([len(each) for each in members])
    count, numbers = len(order) + 2, np.arange(len(segments))
    sequence = np.zeros((count + len(segments), 4), np.int32)
    sequence[:count, 0] = [tokens.first, *ids[order], tokens.last]
    sequence[:, 1] = [*range(count), 0, *(np.cumsum(lengths) - lengths + 1)]
    sequence[:, 2] = [0, *np.repeat(numbers[1:], lengths), 0, *numbers]
    sequence[:count, 3], sequence[count:, 3] = TEXT, VISUAL
    laid = np.zeros((len(sequence), traits.shape[1]), np.float16)
    laid[1 : count - 1], laid[count:, :4] = traits[order], segments[:, :4]
    return Window(sequence, laid, segments)
