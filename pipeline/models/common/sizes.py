"""The fixed sizes that the graphs are shaped by."""

from typing import NamedTuple

from pipeline.models.common.spans import MAX_SPAN


class Size(NamedTuple):
    rows: int
    columns: int
    tokens: int
    spans: int
    segments: int


BUCKETS = (
    Size(48, 64, 1024, 8192, 192),
    Size(64, 128, 2048, 16384, 320),
    Size(96, 192, 4096, 32768, 512),
    Size(128, 256, 6144, 49152, 640),
)
"""A server batches only requests of one shape, so it pads to these. A page past the largest is tiled."""
LARGEST = BUCKETS[-1]

ROW_STRIDE, COLUMN_STRIDE = 4, 16
"""How far the U-Net reduces the grid, whose sides are multiples of these."""

TOP_SPANS = 96
"""The encoder returns this many spans per field and tile, enough for a page of line items."""

WINDOW_MARGIN = 6
WINDOW = MAX_SPAN + 2 * WINDOW_MARGIN
"""The decoder attends to this many tokens, from a margin before the best span."""


def bucket_for(size: Size) -> Size:
    return next(bucket for bucket in BUCKETS if all(a <= b for a, b in zip(size, bucket, strict=True)))


def tight(size: Size) -> Size:
    """The smallest size that the encoder accepts for this content."""
    return Size(
        size.rows + -size.rows % ROW_STRIDE,
        size.columns + -size.columns % COLUMN_STRIDE,
        size.tokens + -size.tokens % 64,
        max(size.spans, TOP_SPANS),
        size.segments + -size.segments % 16,
    )
