"""How a TCPN is trained."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from pipeline.models.common.examples import Example, LabelledPages
from pipeline.models.common.inputs import Tile
from pipeline.models.common.vocabulary import Vocabulary
from pipeline.models.folder import DECODER, ENCODER, WEIGHTS, Model
from pipeline.models.manifest import Manifest
from pipeline.models.tcpn.augment import augment
from pipeline.models.tcpn.export import export
from pipeline.models.tcpn.losses import batch_loss
from pipeline.models.tcpn.network import Network
from pipeline.training.loop import Stepper
from pipeline.training.optimiser import Optimiser
from pipeline.training.start import initial_weights

BATCH_TILES = 8
RATE, FURTHER_RATE = 3e-3, 1.5e-3
"""The peak learning rate from random weights, and from a trained model's."""


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    weights: bytes
    """To start from."""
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
        return batch_loss(network, self.manifest, [augment(each, characters, random) for each in share], random)

    def files(self, weights: bytes) -> dict[str, bytes]:
        encoder, decoder = export(Network(self.manifest, self.without).restore(weights))
        return {ENCODER: encoder, DECODER: decoder, WEIGHTS: weights}


def default_steps(tiles: int, has_base: bool) -> int:
    """Some passes over the data, within bounds that serve ten documents and a hundred thousand."""
    passes, fewest = (12, 150) if has_base else (35, 600)
    one_pass = tiles / BATCH_TILES
    return round(max(fewest, min(passes * one_pass, 4000), 3 * one_pass))


@dataclass(frozen=True)
class TcpnMaker:
    base: Model | None
    needs_images: bool = False

    def complete(self, manifest: Manifest, links: bool) -> None:
        """A draft is a TCPN's already, and a TCPN does not link."""

    def example(self, pages: LabelledPages) -> Example[Tile]:
        return pages.example()

    def plan(self, manifest: Manifest, examples: Sequence[Example[Tile]], steps: int | None) -> Plan:
        steps = steps or default_steps(sum(len(each.tiles) for each in examples), self.base is not None)
        return Plan(
            manifest, initial_weights(manifest, self.base, examples), steps, FURTHER_RATE if self.base else RATE
        )
