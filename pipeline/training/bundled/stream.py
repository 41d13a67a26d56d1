"""Batches of examples that are made while the network trains, by all the other cores."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from pipeline.models.common.examples import Example
from pipeline.models.common.sizes import Size, tight
from pipeline.models.common.vocabulary import Vocabulary
from pipeline.models.manifest import Manifest
from pipeline.models.tcpn.augment import augment
from pipeline.models.tcpn.batches import Batch, collate
from pipeline.models.tcpn.inputs import Tile
from pipeline.models.tcpn.losses import batch_loss
from pipeline.models.tcpn.network import Network
from pipeline.training.bundled.sources import Source
from pipeline.training.tcpn.config import TcpnConfig

_SORTED_TOGETHER = 4
"""So many batches are sorted by size together, so that little of each is padding."""
_KEPT = 1500
"""A worker draws on its latest examples, so that it sees one again only after a while."""


@dataclass(frozen=True)
class StreamedConfig(TcpnConfig):
    def loss(self, network: Network, share: Batch, random: np.random.Generator, done: float) -> Tensor:  # type: ignore[override]
        return batch_loss(network, share, random)


@dataclass(frozen=True)
class Stream:
    manifest: Manifest
    source: Source
    tiles: int
    """In each batch."""
    new_documents: int
    """The most for each batch. Earlier examples fill the rest."""
    first_seed: int
    device: str

    def batches_from(self, step: int) -> Iterator[Batch]:
        later = replace(self, first_seed=self.first_seed + step * self.new_documents)
        workers = max((os.cpu_count() or 1) - 1, 1)
        pinned = self.device != "cpu"
        # Not forks, which would inherit the locks and signal handlers of the OCR's and Ray's threads.
        return iter(
            DataLoader(_Batches(later), None, num_workers=workers, pin_memory=pinned, multiprocessing_context="spawn")
        )


class _Batches(IterableDataset[Batch]):
    def __init__(self, stream: Stream) -> None:
        self._stream, self._characters = stream, len(Vocabulary(stream.manifest.vocabulary))

    def __iter__(self) -> Iterator[Batch]:
        stream, worker = self._stream, get_worker_info()
        assert worker
        seeds = count(stream.first_seed + worker.id, worker.num_workers)
        random = np.random.default_rng([stream.first_seed, worker.id])
        kept: deque[Example[Tile]] = deque(maxlen=_KEPT)
        waiting: list[Example[Tile]] = []
        while True:
            made = 0
            while sum(len(each.tiles) for each in waiting) < _SORTED_TOGETHER * stream.tiles:
                if made < stream.new_documents or len(kept) < 2 * stream.tiles:
                    new, made = stream.source(next(seeds)), made + 1
                    kept += new
                    waiting += new
                else:
                    waiting.append(kept[int(random.integers(len(kept)))])
            taken = _take_alike(waiting, stream.tiles, random)
            yield self._collate([augment(each, self._characters, random) for each in taken])

    def _collate(self, examples: list[Example[Tile]]) -> Batch:
        batch = collate(self._stream.manifest, examples, tight if self._stream.device == "cpu" else _coarse)
        return replace(batch, inputs=batch.inputs | {"features": batch.inputs["features"].to(torch.float16)})


def _take_alike(waiting: list[Example[Tile]], tiles: int, random: np.random.Generator) -> list[Example[Tile]]:
    """Removes the oldest example, and those nearest to it in size that fill the batch."""
    areas = np.log([max(tile.size.rows * tile.size.columns for tile in each.tiles) for each in waiting])
    distances = abs(areas - areas[:1]) + random.uniform(0, 0.1, len(areas)) * (np.arange(len(areas)) > 0)
    taken, room = [], tiles
    for number in np.argsort(distances).tolist():
        if len(waiting[number].tiles) <= room:
            taken.append(number)
            room -= len(waiting[number].tiles)
    return [waiting.pop(number) for number in sorted(taken, reverse=True)]


def _coarse(size: Size) -> Size:
    """A GPU plans its convolutions anew for each shape, so there must be few."""
    rows, columns, tokens, spans, segments = tight(size)
    return Size(rows + -rows % 16, columns + -columns % 64, tokens + -tokens % 512, spans, segments)
