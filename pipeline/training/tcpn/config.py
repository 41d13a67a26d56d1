"""How a TCPN is trained."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from pipeline.models.common.examples import Example
from pipeline.models.common.vocabulary import Vocabulary
from pipeline.models.file_names import DECODER, ENCODER, WEIGHTS
from pipeline.models.manifest import Manifest
from pipeline.models.tcpn.augment import augment
from pipeline.models.tcpn.batches import collate
from pipeline.models.tcpn.export import export
from pipeline.models.tcpn.inputs import Tile
from pipeline.models.tcpn.losses import batch_loss
from pipeline.models.tcpn.network import Network
from pipeline.training.loop import Stepper
from pipeline.training.optimiser import Optimiser

BATCH_TILES = 8
RATE, FURTHER_RATE = 3e-3, 1.5e-3
"""The peak learning rate from random weights, and from a trained model's."""


@dataclass(frozen=True)
class TcpnConfig:
    manifest: Manifest
    weights: bytes
    """The weights to start from."""
    steps: int
    rate: float = RATE
    without: tuple[str, ...] = ()
    """Parts of the encoder to leave out, to measure what they add."""

    def network(self) -> Network:
        return Network(self.manifest, self.without).restore(self.weights)

    def optimiser(self, network: Network) -> Stepper:
        return Optimiser(network)

    def batches(self, examples: Sequence[Example[Tile]], workers: int) -> Iterator[list[Example[Tile]]]:
        """Documents of like size, so that little of a batch is padding."""
        random, tiles = np.random.default_rng(0), max(BATCH_TILES, 2 * workers)
        areas = np.array([max(tile.size.rows * tile.size.columns for tile in example.tiles) for example in examples])
        while True:
            order = random.permutation(len(examples))
            for chunk in np.array_split(order, max(len(order) // (32 * tiles), 1)):
                batches: list[list[Example[Tile]]] = [[]]
                for i in chunk[np.argsort(areas[chunk] * random.uniform(0.8, 1.2, len(chunk)))]:
                    if sum(len(example.tiles) for example in batches[-1]) >= tiles:
                        batches.append([])
                    batches[-1].append(examples[i])
                yield from (batches[i] for i in random.permutation(len(batches)))

    def loss(
        self, network: Network, share: Sequence[Example[Tile]], random: np.random.Generator, done: float
    ) -> Tensor:
        characters = len(Vocabulary(self.manifest.vocabulary))
        batch = collate(self.manifest, [augment(each, characters, random) for each in share])
        return batch_loss(network, batch, random)

    def files(self, weights: bytes) -> dict[str, bytes]:
        encoder, decoder = export(Network(self.manifest, self.without).restore(weights))
        return {ENCODER: encoder, DECODER: decoder, WEIGHTS: weights}
