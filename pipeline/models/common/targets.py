"""What a batch's examples say, as tensors. They can be made apart from the network, in another process."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pipeline.models.common.examples import Example
from pipeline.models.manifest import Manifest


class Targets(NamedTuple):
    """B tiles of D documents have T values, each with up to P places."""

    owner: Tensor
    """(B,) each tile's document."""
    supervised: Tensor
    """(D, F)"""
    repeated: Tensor
    """(F,) true for the members of groups."""
    document: Tensor
    """(T,)"""
    field: Tensor
    tile: Tensor
    """(T, P)"""
    span: Tensor
    right: Tensor
    """(T, P) false for a tolerated place and for padding."""
    choices: Tensor
    """(K, 2) a document's first tile, and a choice that it has."""
    choice_fields: Tensor
    """(C,) the field of each choice."""

    def to(self, device: torch.device) -> "Targets":
        return Targets(*(tensor.to(device) for tensor in self))


def targets_of(manifest: Manifest, examples: Sequence[Example[Any]]) -> Targets:
    counts = torch.tensor([len(example.tiles) for example in examples])
    first_tiles = (counts.cumsum(0) - counts).tolist()
    targets = [(document, target) for document, example in enumerate(examples) for target in example.targets]
    width = max((len(target.places) + len(target.tolerated) for _, target in targets), default=1)
    table = np.zeros((len(targets), width, 3), np.int64)
    for row, (document, target) in zip(table, targets, strict=True):
        listed = target.places + target.tolerated
        row[:, :2] = listed + listed[:1] * (width - len(listed))
        row[:, 0] += first_tiles[document]
        row[: len(target.places), 2] = 1
    tile, span, right = torch.from_numpy(table).unbind(dim=2)
    choices = [(first, choice) for each, first in zip(examples, first_tiles, strict=True) for choice in each.choices]
    return Targets(
        owner=torch.repeat_interleave(counts),
        supervised=torch.tensor([[f in each.supervised for f in range(len(manifest.fields))] for each in examples]),
        repeated=torch.tensor([entry.group is not None for entry in manifest.fields]),
        document=torch.tensor([document for document, _ in targets], dtype=torch.long),
        field=torch.tensor([target.field for _, target in targets], dtype=torch.long),
        tile=tile,
        span=span,
        right=right.bool(),
        choices=torch.tensor(choices, dtype=torch.long).reshape(-1, 2),
        choice_fields=torch.tensor([number for number, _ in manifest.choices], dtype=torch.long),
    )
