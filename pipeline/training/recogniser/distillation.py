"""The student learns by CTC what the lines say: as they were drawn, or as OCR read them."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from pipeline.training.loop import half_precision
from pipeline.training.optimiser import Optimiser
from pipeline.training.recogniser.batches import Batch
from pipeline.training.recogniser.network import SlimNetwork

_RATE = 1.6e-3


def distil(network: SlimNetwork, batches: Iterator[Batch], steps: int) -> Iterator[float]:
    """Yields each step's CTC loss per character."""
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = Optimiser(network)
    for step, batch in zip(range(steps), batches, strict=False):
        with half_precision("cpu"):
            logits = network(batch.ribbons.contiguous(memory_format=torch.channels_last))
        frames = logits.float().flatten(0, 1).log_softmax(-1)
        loss = _ctc_loss(frames, batch) / sum(len(example.classes) for example in batch.examples)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step(_RATE * min((step + 1) / 50, 1 - step / steps))
        yield loss.item()


def _ctc_loss(frames: Tensor, batch: Batch) -> Tensor:
    starts, lengths = torch.tensor([(place.start, place.stop - place.start) for place in batch.places]).T
    index = (starts + torch.arange(int(lengths.max()))[:, None]).clamp(max=len(frames) - 1)
    lines = frames.index_select(0, index.flatten()).unflatten(0, index.shape)
    targets = torch.tensor([each for example in batch.examples for each in example.classes])
    sizes = torch.tensor([len(example.classes) for example in batch.examples])
    return functional.ctc_loss(lines, targets, lengths.contiguous(), sizes, reduction="sum", zero_infinity=True)
