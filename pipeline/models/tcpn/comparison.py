"""Whether two back ends give the same answers for a TCPN."""

from collections.abc import Iterator, Sequence

import numpy as np

from pipeline.core.text import DocumentText
from pipeline.models.backend import Backend, Tensors
from pipeline.models.common.decoding import LOWEST_SCORE, SURE_DECODING
from pipeline.models.common.lattice import build_lattices
from pipeline.models.common.probes import TOLERANCE, probe_page
from pipeline.models.common.sizes import BUCKETS, Size, bucket_for
from pipeline.models.common.vocabulary import Vocabulary
from pipeline.models.manifest import Manifest
from pipeline.models.predictor import Agreement
from pipeline.models.tcpn.inputs import Tile, encode
from pipeline.models.tcpn.requests import run_tiles

_LEADERS = 8
"""How many of a field's best spans are compared. Further down, rounding decides which make the list."""
_PAGES = 3


def compare_tiles(manifest: Manifest, reference: Backend, backend: Backend) -> Iterator[Agreement]:
    """Sends pages of each size, first one alone and then several at once, so that they share a batch."""
    fields = manifest.copy_fields
    for bucket in BUCKETS:
        tiles = probe_tiles(manifest, bucket)
        expected = run_tiles(reference, tiles, manifest)
        given = run_tiles(backend, tiles[:1], manifest) + run_tiles(backend, tiles, manifest)
        pairs = list(zip(expected[:1] + expected, given, strict=True))
        gap = max(_score_gap(*pair) for pair in pairs)
        faults = ["scores differ"] if not gap <= TOLERANCE else []
        if fields and any(_decodes_differently(*pair, fields) for pair in pairs):
            faults.append("the decoder's output differs")
        yield Agreement(f"Pages up to {bucket.rows} x {bucket.columns}", gap, faults)


def probe_tiles(manifest: Manifest, bucket: Size) -> list[Tile]:
    """Invoices that are too long for any smaller bucket."""
    smaller = max((other.rows for other in BUCKETS if other.rows < bucket.rows), default=20)
    pages = tuple(probe_page(smaller + 1 + number, number) for number in range(_PAGES))
    tiles = encode(build_lattices(DocumentText(pages)), Vocabulary(manifest.vocabulary))
    assert all(bucket_for(tile.size) == bucket for tile in tiles)
    return tiles


def _score_gap(expected: Tensors, given: Tensors) -> float:
    """By span and not by rank, since spans that nearly tie may change places."""
    gaps = [np.abs(expected["choice_scores"] - given["choice_scores"]).max()]
    for one, other in ((expected, given), (given, expected)):
        scores = one["span_scores"][:, :_LEADERS]
        same = one["span_indices"][:, :_LEADERS, None] == other["span_indices"][:, None]
        # A span that is not on the other list scores at most what that list ends with.
        theirs = np.where(same, other["span_scores"][:, None], other["span_scores"][:, None, -1:]).max(axis=2)
        gaps.append(np.abs(np.maximum(scores, 2 * LOWEST_SCORE) - np.maximum(theirs, 2 * LOWEST_SCORE)).max())
    return float(np.max(gaps))


def _decodes_differently(expected: Tensors, given: Tensors, fields: Sequence[int]) -> bool:
    """Where both began at the same span, and one of them is sure enough for its text to be used."""
    same_span = expected["span_indices"][fields, 0] == given["span_indices"][fields, 0]
    sure = np.maximum(expected["copy_scores"], given["copy_scores"]) > SURE_DECODING
    # A span on the edge of being worth decoding may be skipped by one side.
    decoded = expected["span_scores"][fields, 0] > -2
    differs = (expected["copy_tokens"] != given["copy_tokens"]).any(axis=1)
    differs |= np.abs(expected["copy_scores"] - given["copy_scores"]) > TOLERANCE
    return bool((same_span & sure & decoded & differs).any())
