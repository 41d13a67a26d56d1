"""Examples as the tensors of one training step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from pipeline.models.common.examples import Example
from pipeline.models.common.sizes import Size, tight
from pipeline.models.common.targets import Targets, targets_of
from pipeline.models.manifest import Manifest
from pipeline.models.tcpn.inputs import Tile, choice_weights, pad


@dataclass(frozen=True)
class Batch:
    inputs: dict[str, Tensor]
    targets: Targets
    ignored: Tensor
    """(B, F + 1) the tags that are left out of each tile's softmax."""
    mixing: Tensor
    """(B, B) from the tiles' scores for the choices to their documents'."""
    spellings: list[list[int]]

    def pin_memory(self) -> "Batch":
        """A DataLoader calls it by this name."""
        return replace(self, inputs={name: tensor.pin_memory() for name, tensor in self.inputs.items()})


def collate(manifest: Manifest, examples: Sequence[Example[Tile]], padded: Callable[[Size], Size] = tight) -> Batch:
    tags = range(len(manifest.fields) + 1)
    weights = [torch.from_numpy(choice_weights(len(each.tiles))).expand(len(each.tiles), -1) for each in examples]
    return Batch(
        inputs=_padded([tile for example in examples for tile in example.tiles], padded),
        targets=targets_of(manifest, examples),
        ignored=torch.tensor([[tag in each.ignored for tag in tags] for each in examples for _ in each.tiles]),
        mixing=torch.block_diag(*weights),
        spellings=[target.spelling.tolist() for example in examples for target in example.targets],
    )


def as_tensors(tiles: Sequence[Tile], device: torch.device) -> dict[str, Tensor]:
    """The encoder's inputs, with the least padding."""
    return on_device(_padded(tiles, tight), device)


def on_device(inputs: Mapping[str, Tensor], device: torch.device) -> dict[str, Tensor]:
    """In the types that the encoder computes with."""
    moved = {name: tensor.to(device) for name, tensor in inputs.items()}
    return {name: tensor.float() if tensor.is_floating_point() else tensor.long() for name, tensor in moved.items()}


def _padded(tiles: Sequence[Tile], padded: Callable[[Size], Size]) -> dict[str, Tensor]:
    size = padded(Size(*np.max([tile.size for tile in tiles], axis=0).tolist()))
    return {name: torch.from_numpy(array) for name, array in pad(tiles, size).items()}
