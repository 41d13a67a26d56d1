"""The stretches of a page's text that may be a value."""

import re
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from pipeline.core.fields import FieldType
from pipeline.values.parsing import find

MAX_SPAN = 200
"""Characters."""
MAX_SPAN_LINES = 8
MAX_IDENTIFIER = 48

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
PIECE = re.compile(rf"\d+|[^\W\d_{_UNSPACED}]+|\S")
"""A run of digits or of letters, or any other character. Readers drop spaces, so values may end at any piece."""


class Kind(IntEnum):
    PADDING = 0
    LONG = 1
    SHORT = 2
    DATE = 3
    AMOUNT = 4
    CURRENCY = 5


KINDS_OF_TYPE = {
    FieldType.TEXT: (Kind.LONG, Kind.SHORT),
    FieldType.IDENTIFIER: (Kind.SHORT,),
    FieldType.DATE: (Kind.DATE,),
    FieldType.AMOUNT: (Kind.AMOUNT,),
    FieldType.CURRENCY: (Kind.CURRENCY,),
}


def candidate_spans(segments: list[str], block_of_segment: list[int]) -> NDArray[np.int32]:
    """(S, 3) rows of start, end and kind in the joined segments, each of which ends with a space."""
    offsets = np.cumsum([0, *map(len, segments)])
    typed = [
        (offset + start, offset + end, KINDS_OF_TYPE[type_][0])
        for offset, segment in zip(offsets.tolist(), segments, strict=False)
        for type_ in (FieldType.DATE, FieldType.AMOUNT, FieldType.CURRENCY)
        for start, end in find(type_, segment[:-1])
    ]
    free = _free_spans("".join(segments), offsets, np.array(block_of_segment))
    return np.concatenate([np.array(typed, np.int32).reshape(-1, 3), free])


def _free_spans(text: str, offsets: NDArray[np.int64], block_of_segment: NDArray[np.int64]) -> NDArray[np.int32]:
    """Any run of pieces in a segment, and runs down a block that begin or end where a segment does."""
    starts, ends = np.array([piece.span() for piece in PIECE.finditer(text)]).T
    segment = np.digitize(starts, offsets) - 1
    block = block_of_segment[segment]
    limit = np.minimum.reduce(
        [
            np.searchsorted(ends, starts + MAX_SPAN, "right"),
            np.searchsorted(block, block, "right"),
            np.searchsorted(segment, segment + MAX_SPAN_LINES, "left"),
        ]
    )
    counts = limit - np.arange(len(starts))
    first = np.repeat(np.arange(len(starts)), counts)
    last = first + np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts)
    one_line = segment[first] == segment[last]
    keep = one_line | (starts == offsets[segment])[first] | (ends == offsets[segment + 1] - 1)[last]
    kind = np.where(one_line & (ends[last] - starts[first] <= MAX_IDENTIFIER), Kind.SHORT, Kind.LONG)
    return np.stack([starts[first][keep], ends[last][keep], kind[keep]], axis=1).astype(np.int32)
