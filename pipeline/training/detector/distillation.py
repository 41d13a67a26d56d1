"""The student learns the teacher's map by cross-entropy and a Dice loss, as the teacher learnt its own."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from pipeline.training.detector.network import SlimDetectorNetwork
from pipeline.training.loop import half_precision
from pipeline.training.optimiser import Optimiser

_RATE = 6e-3
_DICE = 0.3


def distil(network: SlimDetectorNetwork, batches: Iterator[tuple[Tensor, Tensor]], steps: int) -> Iterator[float]:
    """Yields each step's Dice loss."""
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = Optimiser(network, narrowest=24)
    for step, (images, text) in zip(range(steps), batches, strict=False):
        with half_precision("cpu"):
            logits = network(images.contiguous(memory_format=torch.channels_last)).float()
        found = logits.sigmoid()
        dice = ((found - text) ** 2).sum() / ((found**2 + text**2).sum() + 1)
        network.zero_grad()
        (functional.binary_cross_entropy_with_logits(logits, text) + _DICE * dice).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step(_RATE * min((step + 1) / 50, (1 - step / steps) / 0.8, 1))
        yield dice.item()
