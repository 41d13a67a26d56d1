"""The largest input that is read. Each limit is checked from sizes and headers, before anything is decoded."""

from pipeline.core.errors import DocumentError

MAX_BYTES = 1024**3
MAX_PAGES = 5_000
MAX_PIXELS = 250_000_000
"""Of one image. Phone cameras reach 200 megapixels, and A4 at 1,200 dpi is 139."""
MAX_DEPTH = 10
"""Of mail and archives inside one another."""
MAX_MEMBERS = 10_000
"""The files inside one file, at all depths. Their bytes together may not exceed `MAX_BYTES`."""


def refuse_above(limit: int, count: int, unit: str) -> None:
    """Raise `too_large` when a document has more of `unit` than the limit."""
    if count > limit:
        raise DocumentError("too_large", f"The document has {count:,} {unit}; the limit is {limit:,}.")
