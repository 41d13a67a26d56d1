"""Runs the network on tiles in training, and gathers its answers by token."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pipeline.models.structext.examples import WindowedTile
from pipeline.models.structext.network import Network, Output
from pipeline.models.structext.windows import TEXT, Window, pad

_WITHOUT_PICTURE, _MASKED = 0.15, 0.1
"""The share of windows whose picture is withheld, and of tokens that are."""


class Inputs(NamedTuple):
    sequence: Tensor
    traits: Tensor
    segments: Tensor
    pooled: Tensor


def inputs_of(window: Window, pooled: NDArray[np.float16], device: torch.device) -> Inputs:
    """Padded to one of a few sizes, since a processor compiles kernels for each that it meets."""
    positions, segments = len(window.sequence), len(window.segments)
    arrays = pad([window], positions + -positions % 32, segments + -segments % 16)
    visual = np.pad(pooled, [(0, -segments % 16), (0, 0)]).astype(np.float32)[None]
    sequence, *rest = (torch.from_numpy(array).to(device) for array in (*arrays.values(), visual))
    return Inputs(sequence.long(), *rest)


def varied(inputs: Inputs, mask_token: int, random: np.random.Generator) -> Inputs:
    """Stretched and shifted, with some words withheld, so that neither a place nor a name is learnt by heart."""
    sequence, traits, segments, pooled = (each.clone() for each in inputs)

    def drawn(*values: float) -> Tensor:
        return traits.new_tensor(values * 2)

    scale, shift = drawn(*random.uniform(0.85, 1.15, 2)), drawn(*random.uniform(-0.05, 0.05, 2))
    traits[..., :4] = (traits[..., :4] - 0.5) * scale + 0.5 + shift
    segments[..., 4:] *= drawn(*random.uniform(0.8, 1.25, 2))
    hidden = torch.from_numpy(random.random(sequence.shape[:2]) < _MASKED).to(sequence.device)
    sequence[..., 0][hidden & (sequence[..., 3] == TEXT) & (sequence[..., 2] > 0)] = mask_token
    return Inputs(sequence, traits, segments, pooled * (random.random() > _WITHOUT_PICTURE))


def by_token(outputs: Sequence[Output], tile: WindowedTile) -> Output:
    """From each window's answers to the tile's, without a batch axis."""
    slots = torch.from_numpy(tile.cover.slots).long().to(outputs[0].scores.device)

    def gathered(parts: list[Tensor]) -> Tensor:
        laid = [part[0, : len(window.sequence)] for part, window in zip(parts, tile.cover.windows, strict=True)]
        return torch.cat(laid).index_select(0, slots)

    scores, links, choices, features = map(list, zip(*outputs, strict=True))
    return Output(gathered(scores), gathered(links), choices[0][0], gathered(features))


def run(network: Network, tile: WindowedTile, vary: tuple[int, np.random.Generator] | None = None) -> Output:
    """One window at a time: on a processor, padding them to one length would cost more than a batch gains."""
    device = network.scores.weight.device
    inputs = [inputs_of(window, pooled, device) for window, pooled in zip(tile.cover.windows, tile.pooled, strict=True)]
    return by_token([network(*(varied(each, *vary) if vary else each)) for each in inputs], tile)
