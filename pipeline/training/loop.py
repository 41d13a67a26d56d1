"""The training loop. It is a plain function, so it runs under Ray Train and on a bare machine alike."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, distributed

from pipeline.models.manifest import Manifest
from pipeline.training.checkpoints import Checkpoints

CHECKPOINT_SECONDS = 30
_CHECKPOINT_NUMBERS = 10_000_000
"""A larger state than this is saved less often, in proportion."""


class Stepper(Protocol):
    def step(self, rate: float) -> None: ...

    def tensors(self) -> Iterator[Tensor]:
        """All of its state, in a fixed order, to save or to overwrite."""


class TrainingConfig(Protocol):
    """What differs from one kind of training to another. It is sent to every worker."""

    @property
    def manifest(self) -> Manifest: ...
    @property
    def steps(self) -> int: ...
    @property
    def rate(self) -> float: ...

    def network(self) -> Any:
        """A module with its first weights, whose `dump` gives them as safetensors."""

    def optimiser(self, network: Any) -> Stepper: ...

    def batches(self, examples: Sequence[Any], workers: int) -> Iterator[list[Any]]:
        """Without end, and the same on every worker and in every run."""

    def loss(self, network: Any, share: Sequence[Any], random: np.random.Generator, done: float) -> Tensor: ...

    def files(self, weights: bytes) -> dict[str, bytes]:
        """The model's, but for its manifest."""


Recipe = TrainingConfig


def fit(
    plan: TrainingConfig,
    examples: Sequence[Any],
    checkpoints: Checkpoints | None = None,
    on_step: Callable[[int, float], None] = lambda step, loss: None,
    device: str = "cpu",
) -> bytes:
    """Returns the trained weights. In a process group, each worker takes a share of every batch."""
    rank, workers = (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)
    torch.set_flush_denormal(True)  # Faded probabilities would slow a CPU several times over.
    network = plan.network().to(device)
    optimiser = plan.optimiser(network)
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    state = [*trained, *optimiser.tensors()]
    first = checkpoints.restore(state) if checkpoints else 0
    pause = CHECKPOINT_SECONDS * max(sum(tensor.numel() for tensor in state) / _CHECKPOINT_NUMBERS, 1)
    saved = time.monotonic()
    for step, batch in enumerate(islice(plan.batches(examples, workers), first, plan.steps), first):
        random = np.random.default_rng([step, rank])
        torch.manual_seed(step * workers + rank)
        network.zero_grad()
        with half_precision(device):
            loss = plan.loss(network, batch[rank % len(batch) :: workers], random, step / plan.steps)
        loss.backward()
        if workers > 1:
            _average_gradients(trained, workers)
        torch.nn.utils.clip_grad_norm_(trained, 5.0, error_if_nonfinite=True)
        with half_precision(device):
            optimiser.step(plan.rate * _schedule(step, plan.steps))
        if rank == 0:
            if checkpoints and time.monotonic() - saved > pause:
                checkpoints.save(state, step + 1)
                saved = time.monotonic()
            on_step(step + 1, loss.item())
    weights: bytes = network.dump()
    return weights


def half_precision(device: str) -> torch.autocast:
    """bfloat16, where the device has it."""
    if device == "cpu":
        has = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    else:
        has = bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.autocast(torch.device(device).type, torch.bfloat16, enabled=has)


def _schedule(step: int, steps: int) -> float:
    """A short warm-up, a plateau, then a straight fall to zero."""
    return min((step + 1) / min(0.05 * steps, 100), 1, (steps - step) / (0.7 * steps))


def _average_gradients(parameters: list[Tensor], workers: int) -> None:
    flat = torch.cat([(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in parameters])
    distributed.all_reduce(flat)
    for parameter, gradient in zip(parameters, (flat / workers).split([p.numel() for p in parameters]), strict=True):
        parameter.grad = gradient.reshape(parameter.shape)
