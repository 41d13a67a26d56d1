"""The training loop. It is a plain function, so it runs under Ray Train and on a bare machine alike."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from torch import distributed

from pipeline.models.manifest import Manifest
from pipeline.models.tcpn.augment import augment
from pipeline.models.tcpn.examples import Example
from pipeline.models.tcpn.losses import batch_loss
from pipeline.models.tcpn.network import Network
from pipeline.models.tcpn.vocabulary import Vocabulary
from pipeline.training.checkpoints import Checkpoints
from pipeline.training.optimiser import Optimiser

BATCH_TILES = 8
CHECKPOINT_SECONDS = 30
RATE, FURTHER_RATE = 3e-3, 1.5e-3
"""The peak learning rate from random weights, and from a trained model's."""


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    weights: bytes
    """To start from."""
    steps: int
    rate: float = RATE
    without: tuple[str, ...] = ()
    """Parts of the encoder to leave out, to measure what they add."""


def fit(
    plan: Plan,
    examples: Sequence[Example],
    checkpoints: Checkpoints | None = None,
    on_step: Callable[[int, float], None] = lambda step, loss: None,
    device: str = "cpu",
) -> bytes:
    """Returns the trained weights. In a process group, each worker takes a share of every batch."""
    rank, workers = (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)
    torch.set_flush_denormal(True)  # Faded probabilities would slow a CPU several times over.
    network = Network(plan.manifest, plan.without).restore(plan.weights).to(device)
    optimiser = Optimiser(network)
    state = [*network.parameters(), *optimiser.tensors()]
    first = checkpoints.restore(state) if checkpoints else 0
    characters, saved = len(Vocabulary(plan.manifest.vocabulary)), time.monotonic()
    batches = islice(_batches(examples, max(BATCH_TILES, 2 * workers)), first, plan.steps)
    for step, batch in enumerate(batches, first):
        random = np.random.default_rng([step, rank])
        share = [augment(example, characters, random) for example in batch[rank % len(batch) :: workers]]
        network.zero_grad()
        with torch.autocast(torch.device(device).type, torch.bfloat16, enabled=_has_bfloat16(device)):
            loss = batch_loss(network, plan.manifest, share, random)
        loss.backward()
        if workers > 1:
            _average_gradients(network, workers)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0, error_if_nonfinite=True)
        with torch.autocast(torch.device(device).type, torch.bfloat16, enabled=_has_bfloat16(device)):
            optimiser.step(plan.rate * _schedule(step, plan.steps))
        if rank == 0:
            if checkpoints and time.monotonic() - saved > CHECKPOINT_SECONDS:
                checkpoints.save(state, step + 1)
                saved = time.monotonic()
            on_step(step + 1, loss.item())
    return network.dump()


def _schedule(step: int, steps: int) -> float:
    """A short warm-up, a plateau, then a straight fall to zero."""
    return min((step + 1) / min(0.05 * steps, 100), 1, (steps - step) / (0.7 * steps))


def _batches(examples: Sequence[Example], tiles: int) -> Iterator[list[Example]]:
    """Endless batches of documents of like size, so that little of a batch is padding."""
    random = np.random.default_rng(0)
    areas = np.array([max(tile.size.rows * tile.size.columns for tile in example.tiles) for example in examples])
    while True:
        order = random.permutation(len(examples))
        for chunk in np.array_split(order, max(len(order) // (32 * tiles), 1)):
            batches: list[list[Example]] = [[]]
            for i in chunk[np.argsort(areas[chunk] * random.uniform(0.8, 1.2, len(chunk)))]:
                if sum(len(example.tiles) for example in batches[-1]) >= tiles:
                    batches.append([])
                batches[-1].append(examples[i])
            yield from (batches[i] for i in random.permutation(len(batches)))


def _has_bfloat16(device: str) -> bool:
    if device == "cpu":
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return bool(torch.cuda.is_bf16_supported(including_emulation=False))


def _average_gradients(network: Network, workers: int) -> None:
    parameters = list(network.parameters())
    flat = torch.cat([(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in parameters])
    distributed.all_reduce(flat)
    for parameter, gradient in zip(parameters, (flat / workers).split([p.numel() for p in parameters]), strict=True):
        parameter.grad = gradient.reshape(parameter.shape)
