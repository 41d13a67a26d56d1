"""Examples without end, each from a seed: generated documents, and copies of real ones."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from pipeline.labels.targets import LabelReader
from pipeline.models.common.examples import Example
from pipeline.models.manifest import Manifest
from pipeline.models.tcpn.inputs import Tile
from pipeline.synthetic.copies import copy_of
from pipeline.synthetic.fields import ALL_FIELDS
from pipeline.synthetic.wording import Dice
from pipeline.training.corpus import Labelled
from pipeline.training.examples import ExampleBuilder
from pipeline.training.generated import generated_documents
from pipeline.training.tcpn.architecture import TcpnArchitecture

Source = Callable[[int], list[Example[Tile]]]
"""Gives a document's example, and at times a second with one value erased."""

UNCHANGED_SHARE = 0.15


@dataclass(frozen=True)
class Generated:
    manifest: Manifest

    def __call__(self, seed: int) -> list[Example[Tile]]:
        builder, [(document, roles)] = (
            ExampleBuilder(self.manifest, TcpnArchitecture()),
            generated_documents(1, 0, seed),
        )
        builder.add(document, LabelReader([], ALL_FIELDS), roles, erased_share=0.08)
        return builder.examples


@dataclass(frozen=True)
class Copies:
    manifest: Manifest
    documents: Sequence[Labelled]

    def __call__(self, seed: int) -> list[Example[Tile]]:
        dice, builder = Dice(f"copy {seed}"), ExampleBuilder(self.manifest, TcpnArchitecture())
        real, name = dice.choice(self.documents), hashlib.sha256(f"copy {seed}".encode()).hexdigest()
        text, label = (real.text, real.label) if dice.chance(UNCHANGED_SHARE) else copy_of(real.text, real.label, name)
        builder.add(Labelled(f"{1:08x}{name[8:]}", text, label), self._reader, erased_share=0.08)
        return builder.examples

    @cached_property
    def _reader(self) -> LabelReader:
        return LabelReader([document.label for document in self.documents], ALL_FIELDS)


@dataclass(frozen=True)
class Mixture:
    sources: Sequence[Source]
    weights: Sequence[float]

    def __call__(self, seed: int) -> list[Example[Tile]]:
        return Dice(f"source {seed}").choices(self.sources, self.weights)[0](seed)
