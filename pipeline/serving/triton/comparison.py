"""Compares a back end's answers with the embedded model's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipeline.core.fields import Extraction
from pipeline.core.text import DocumentText, Line, Page
from pipeline.models.common.decoding import LOWEST_SCORE, SURE_DECODING
from pipeline.models.common.inputs import Tensors, Tile, encode
from pipeline.models.common.lattice import build_lattices
from pipeline.models.common.sizes import BUCKETS, Size, bucket_for
from pipeline.models.common.vocabulary import Vocabulary
from pipeline.models.folder import TOKENIZER, Model
from pipeline.models.structext import windows
from pipeline.models.structext.tokens import Tokens
from pipeline.serving.backend import Backend
from pipeline.serving.embedded import EmbeddedBackend

TOLERANCE = 0.1
"""In log odds. It moves a confidence by at most 2.5 points, and leaves room for FP16."""
_LEADERS = 8
"""How many of a field's best spans are compared. Further down, rounding decides which make the list."""
_PAGES = 3


class Agreement(NamedTuple):
    size: str
    gap: float
    """The largest difference between two scores."""
    faults: list[str]


def compare_buckets(model: Model, backend: Backend) -> Iterator[Agreement]:
    """Made-up pages of each size, first one alone and then several at once, as a batch."""
    if model.manifest.structext:
        yield from _compare_windows(model, backend)
        return
    embedded, fields = EmbeddedBackend(model), model.manifest.copy_fields
    for bucket in BUCKETS:
        tiles = probe_tiles(model, bucket)
        expected = embedded.run(tiles, fields)
        given = backend.run(tiles[:1], fields) + backend.run(tiles, fields)
        pairs = list(zip(expected[:1] + expected, given, strict=True))
        gap = max(_score_gap(*pair) for pair in pairs)
        faults = ["scores differ"] if not gap <= TOLERANCE else []
        if fields and any(_decodes_differently(*pair, fields) for pair in pairs):
            faults.append("the decoder's output differs")
        yield Agreement(f"Pages up to {bucket.rows} x {bucket.columns}", gap, faults)


def differing_values(expected: Extraction, given: Extraction) -> list[str]:
    """The names of the fields and groups whose text or value differs."""
    one, other = _values(expected), _values(given)
    return [name for name in one if one[name] != other[name]]


def probe_tiles(model: Model, bucket: Size) -> list[Tile]:
    """Invoices that are too long for any smaller bucket."""
    smaller = max((other.rows for other in BUCKETS if other.rows < bucket.rows), default=20)
    pages = tuple(_invoice(smaller + 1 + number, number) for number in range(_PAGES))
    tiles = encode(build_lattices(DocumentText(pages)), Vocabulary(model.manifest.vocabulary))
    assert all(bucket_for(tile.size) == bucket for tile in tiles)
    return tiles


def _compare_windows(model: Model, backend: Backend) -> Iterator[Agreement]:
    embedded, tokens = EmbeddedBackend(model), Tokens(model.files[TOKENIZER])
    side = max(model.manifest.shape.picture, 1)
    picture = np.random.default_rng(0).choice(np.array([0, 255], np.float32), (side, side), p=[0.1, 0.9])
    text = DocumentText((_invoice(100, 0),))
    pages = (DocumentText((replace(text.pages[0], lines=text.pages[0].lines[:count]),)) for count in range(2, 200, 6))
    found = [
        window
        for page in pages
        for each in windows.cover(build_lattices(page), page, tokens)
        for window in each.windows
    ]
    for bucket in windows.BUCKETS:
        probes = [window for window in found if windows.bucket_for(window) == bucket][:2]
        answers = zip(embedded.run_windows(probes, picture), backend.run_windows(probes, picture), strict=True)
        gaps = [np.abs(one[name] - other[name][: len(one[name])]).max() for one, other in answers for name in one]
        gap = float(np.max(gaps))
        yield Agreement(f"Windows up to {bucket} positions", gap, [] if gap <= TOLERANCE else ["scores differ"])


def _values(extraction: Extraction) -> dict[str, object]:
    rows = {name: [{name: found}] for name, found in extraction.fields.items()} | dict(extraction.groups)
    rows["pairs"] = [{"key": pair.key, "value": pair.value} for pair in extraction.pairs or ()]
    return {
        name: [[found and (found.text, found.value) for found in row.values()] for row in table]
        for name, table in rows.items()
    }


def _invoice(rows: int, seed: int) -> Page:
    prices = [(7 * row + 13 * seed) % 40 + 0.5 for row in range(rows - 9)]
    net = sum(prices)
    table = [
        (("Harbour Tools Ltd", "Alder Print Works", "Quay Foods Inc")[seed], "INVOICE"),
        (f"{12 + seed} Mill Road, Leeds", ""),
        ("Invoice number", f"A-{4711 + seed}"),
        ("Date", f"{14 + seed} March 2025"),
        ("Bill to: Maria Stone", ""),
        ("Description", "Amount"),
        *((("Bolt", "Paper", "Tea")[row % 3], f"{price:.2f}") for row, price in enumerate(prices)),
        ("Subtotal", f"{net:.2f}"),
        ("VAT 20%", f"{net * 0.2:.2f}"),
        ("Total EUR", f"{net * 1.2:.2f}"),
    ]
    lines = [
        Line.evenly_spaced(text, (x, 20 + 14 * row, x + 6 * len(text), 30 + 14 * row), "given")
        for row, cells in enumerate(table)
        for x, text in zip((20, 200), cells, strict=True)
        if text
    ]
    return Page(320, 40 + 14 * rows, tuple(lines))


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
