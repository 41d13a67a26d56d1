"""How a StrucTexT is trained: on labels and perhaps a teacher's answers, or on no labels at all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.models.common.examples import Example
from pipeline.models.file_names import ENCODER, LINKER, TOKENIZER, WEIGHTS
from pipeline.models.manifest import Manifest
from pipeline.models.structext.batching import inputs_of, run
from pipeline.models.structext.examples import WindowedTile
from pipeline.models.structext.export import export
from pipeline.models.structext.losses import label_loss, teacher_losses
from pipeline.models.structext.network import Network
from pipeline.models.structext.pretraining import CHOSEN_SEGMENTS, Pretraining
from pipeline.training.optimiser import adamw

BATCH_DOCUMENTS = 2
RATE = 2e-4
_LR_MULTIPLIERS = {"transformer.relate": 15, ".bias.weight": 40, "linker": 15, "transformer.": 1}
"""By a part of a parameter's name. Weights that no public encoder gave learn faster, and the heads take 5."""
_FIRST_LAMBDA, _LAST_LAMBDA = 0.9, 0.3


class Adam:
    def __init__(self, network: nn.Module) -> None:
        groups: list[dict[str, Any]] = [
            {
                "params": [parameter],
                "lr_multiplier": next((factor for part, factor in _LR_MULTIPLIERS.items() if part in name), 5),
                "weight_decay": 0.05 * (parameter.ndim > 1),
            }
            for name, parameter in network.named_parameters()
            if parameter.requires_grad
        ]
        self._adam = adamw(groups)

    def step(self, rate: float) -> None:
        for group in self._adam.param_groups:
            group["lr"] = rate * group["lr_multiplier"]
        self._adam.step()

    def tensors(self) -> Iterator[Tensor]:
        return (tensor for state in self._adam.state.values() for tensor in state.values())


@dataclass(frozen=True)
class _Config:
    manifest: Manifest
    weights: bytes
    """The weights to start from."""
    tokenizer: bytes
    mask_token: int
    steps: int
    rate: float = RATE

    def optimiser(self, network: nn.Module) -> Adam:
        return Adam(network)

    def batches(self, examples: Sequence[Any], workers: int) -> Iterator[list[Any]]:
        random = np.random.default_rng(0)
        count = max(len(examples) // max(BATCH_DOCUMENTS, workers), 1)
        while True:
            yield from (
                [examples[i] for i in part] for part in np.array_split(random.permutation(len(examples)), count)
            )

    def files(self, weights: bytes) -> dict[str, bytes]:
        shape = self.manifest.shape
        encoder, linker = export(Network.restore(self.manifest, weights), shape.picture, shape.int8)
        return {ENCODER: encoder, LINKER: linker, TOKENIZER: self.tokenizer, WEIGHTS: weights}


@dataclass(frozen=True)
class LabelConfig(_Config):
    def network(self) -> Network:
        return Network.restore(self.manifest, self.weights)

    def loss(
        self, network: Network, share: Sequence[Example[WindowedTile]], random: np.random.Generator, done: float
    ) -> Tensor:
        """With a teacher: λ soft + (1 - λ) hard + mutual + features, and λ falls as training goes on."""
        total = network.scores.weight.new_zeros(())
        softness = _FIRST_LAMBDA + (_LAST_LAMBDA - _FIRST_LAMBDA) * done
        for example in share:
            outputs = [run(network, tile, (self.mask_token, random)) for tile in example.tiles]
            hard = label_loss(network, self.manifest, example, outputs)
            for tile, output in zip(example.tiles, outputs, strict=True):
                if tile.teacher is not None:
                    soft, terms = teacher_losses(self.manifest, tile, output)
                    total = total + softness * soft + terms
            total = total + hard * (1 if example.tiles[0].teacher is None else 1 - softness)
        return total / len(share)


@dataclass(frozen=True)
class PretrainingConfig(_Config):
    vocabulary: tuple[int, ...] = ()
    masked_segments: float = CHOSEN_SEGMENTS

    def network(self) -> Pretraining:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)  # Every worker makes the same heads.
            network = Network.restore(self.manifest, self.weights)
            return Pretraining(network, list(self.vocabulary), self.mask_token, self.masked_segments)

    def loss(
        self, network: Pretraining, share: Sequence[WindowedTile], random: np.random.Generator, done: float
    ) -> Tensor:
        losses = []
        for tile in share:
            chosen = random.integers(len(tile.pooled))
            inputs = inputs_of(tile.cover.windows[chosen], tile.pooled[chosen], network.word_bias.device)
            losses += network(inputs, random).values()
        return torch.stack(losses).sum() / len(share)
