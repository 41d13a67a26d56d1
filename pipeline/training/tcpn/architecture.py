"""A TCPN's examples and first weights."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.core.progress import Progress
from pipeline.models.common.examples import Example, LabelledPages
from pipeline.models.common.vocabulary import Vocabulary
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest
from pipeline.models.tcpn.inputs import Tile, encode
from pipeline.training.architecture import Architecture, WarmStart
from pipeline.training.loop import TrainingConfig
from pipeline.training.tcpn.config import BATCH_TILES, FURTHER_RATE, RATE, TcpnConfig
from pipeline.training.tcpn.initial_weights import initial_weights
from pipeline.training.tcpn.probing import probe


class TcpnArchitecture(Architecture):
    learns_pairs, replays_generated, needs_images = False, True, False

    def __init__(self, base: Model | None = None) -> None:
        self.base = base

    def complete(self, manifest: Manifest, links: bool) -> None:
        """An initial manifest is a TCPN's already."""

    def example(self, pages: LabelledPages, manifest: Manifest) -> Example[Tile]:
        chosen, tiles = pages.training_tiles(), encode(pages.lattices, Vocabulary(manifest.vocabulary))
        return pages.example_of(chosen, [tiles[number] for number in chosen])

    def default_steps(self, examples: Sequence[Example[Tile]]) -> int:
        """Some passes over the data, within bounds that serve ten documents and a hundred thousand."""
        passes, fewest = (12, 150) if self.base else (35, 600)
        one_pass = sum(len(each.tiles) for each in examples) / BATCH_TILES
        return round(max(fewest, min(passes * one_pass, 4000), 3 * one_pass))

    def config(self, manifest: Manifest, examples: Sequence[Example[Tile]], steps: int | None) -> TcpnConfig:
        weights, rate = initial_weights(manifest, self.base, examples), FURTHER_RATE if self.base else RATE
        return TcpnConfig(manifest, weights, steps or self.default_steps(examples), rate)

    def warm_start(
        self, config: TrainingConfig, examples: Sequence[Example[Tile]], lr_multiplier: float, progress: Progress
    ) -> WarmStart:
        assert self.base and isinstance(config, TcpnConfig)
        weights, steps = probe(config, self.base.manifest, examples, progress)
        return WarmStart(replace(config, weights=weights, rate=config.rate * lr_multiplier), weights, steps)
