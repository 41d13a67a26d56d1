"""Linear probing: fits only the output rows of a TCPN's new fields, which leaves the old fields as they were.

Where that is not enough, training of the whole network goes on from it, and no longer begins with wild gradients.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pipeline.models.common.examples import Example
from pipeline.models.common.vocabulary import UNKNOWN, Vocabulary
from pipeline.models.manifest import Manifest
from pipeline.models.tcpn.inputs import Tile
from pipeline.models.tcpn.network import Network
from pipeline.training.loop import fit
from pipeline.training.optimiser import adamw
from pipeline.training.tcpn.config import TcpnConfig

RATE, MOST_STEPS = 2e-2, 150


class _RowOptimiser:
    def __init__(self, heads: list[Tensor], rows: Sequence[int]) -> None:
        self._heads, self._adam = heads, adamw([{"params": heads, "weight_decay": 0.0}])
        self._rows = rows

    def step(self, rate: float) -> None:
        for head in self._heads:
            assert head.grad is not None
            head.grad[[row for row in range(len(head)) if row not in self._rows]] = 0
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()

    def tensors(self) -> Iterator[Tensor]:
        return iter(())


@dataclass(frozen=True)
class _Probe(TcpnConfig):
    rows: tuple[int, ...] = ()
    base_characters: int = 0

    def network(self) -> Network:
        network = super().network().requires_grad_(False)
        characters = network.encoder.characters.weight
        characters[self.base_characters :] = characters[UNKNOWN]  # As the base reads them.
        for layer in (network.encoder.starts, network.encoder.ends, network.encoder.tags):
            layer.requires_grad_(True)
        return network

    def optimiser(self, network: Network) -> _RowOptimiser:
        return _RowOptimiser([each for each in network.parameters() if each.requires_grad], self.rows)


def probe(
    config: TcpnConfig, base: Manifest, examples: Sequence[Example[Tile]], progress: Callable[[int, int], None]
) -> tuple[bytes, int]:
    """The config's first weights with the new fields fitted, and the steps that it took."""
    old = {(field.path, field.type) for field in base.schema_fields}
    rows = tuple(i for i, field in enumerate(config.manifest.schema_fields) if (field.path, field.type) not in old)
    steps = min(config.steps, MOST_STEPS) if rows else 0
    probing = _Probe(
        config.manifest, config.weights, steps, RATE, rows=rows, base_characters=len(Vocabulary(base.vocabulary))
    )
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # This runs in the caller's process, where more would spin while they wait.
    try:
        with torch.random.fork_rng(devices=[]):
            return fit(probing, examples, on_step=lambda step, _: progress(step, steps)), steps
    finally:
        torch.set_num_threads(threads)
