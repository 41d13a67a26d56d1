"""The student's loss is λ soft + (1 - λ) hard: against the teacher's frames, and CTC against the text."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pipeline.training.loop import half_precision
from pipeline.training.optimiser import Optimiser
from pipeline.training.recogniser.batches import Batch
from pipeline.training.recogniser.network import SlimNetwork

_RATE = 4e-3
_FIRST_LAMBDA, _LAST_LAMBDA = 0.9, 0.15


def distil(network: SlimNetwork, batches: Iterator[Batch], steps: int) -> Iterator[float]:
    """Yields each step's CTC loss per character."""
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = Optimiser(network)
    for step, batch in zip(range(steps), batches, strict=False):
        done = step / steps
        with half_precision("cpu"):
            logits = network(batch.ribbons.contiguous(memory_format=torch.channels_last))
        frames = logits.float().flatten(0, 1).log_softmax(-1)
        share = _LAST_LAMBDA + (_FIRST_LAMBDA - _LAST_LAMBDA) * max(1 - 4 * done, 0)
        characters = sum(len(lesson.classes or ()) for lesson in batch.lessons) + 1
        hard = _hard(frames, batch) / characters
        network.zero_grad()
        (share * _soft(frames, batch) / characters + (1 - share) * hard).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step(_RATE * min((step + 1) / 50, (1 - done) / 0.8, 1))
        yield hard.item()


def _soft(frames: Tensor, batch: Batch) -> Tensor:
    targets = np.zeros(frames.shape, np.float32)
    for lesson, place in zip(batch.lessons, batch.places, strict=True):
        if lesson.teacher is not None:
            targets[place] = lesson.teacher
    return -(torch.from_numpy(targets) * frames).sum()


def _hard(frames: Tensor, batch: Batch) -> Tensor:
    known = [(each.classes, place) for each, place in zip(batch.lessons, batch.places, strict=True) if each.classes]
    starts, lengths = torch.tensor([(place.start, place.stop - place.start) for _, place in known]).T
    index = (starts + torch.arange(int(lengths.max()))[:, None]).clamp(max=len(frames) - 1)
    lines = frames.index_select(0, index.flatten()).unflatten(0, index.shape)
    targets = torch.tensor([each for classes, _ in known for each in classes])
    sizes = torch.tensor([len(classes) for classes, _ in known])
    return functional.ctc_loss(lines, targets, lengths.contiguous(), sizes, reduction="sum", zero_infinity=True)
