"""The training loop. It is a plain function, so it runs under Ray Train and on a bare machine alike."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from pipeline.models.manifest import Manifest

_CHECKPOINT_NUMBERS = 10_000_000
"""A larger state than this is saved less often, in proportion."""


class Stepper(Protocol):
    def step(self, rate: float) -> None: ...

    def tensors(self) -> Iterator[Tensor]:
        """All of its state, in a fixed order, to save or to overwrite."""


class Checkpoints(Protocol):
    @property
    def seconds(self) -> float:
        """Between one and the next."""

    def save(self, state: Sequence[Tensor], step: int) -> None:
        """Every worker calls it after the same step."""

    def restore(self, state: Sequence[Tensor]) -> int:
        """Overwrites `state` with the latest one's, if there is one, and returns the steps that it had done."""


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
        """Without end, and the same in every run. Each is as large as a step of all the workers together."""

    def loss(self, network: Any, share: Any, random: np.random.Generator, done: float) -> Tensor: ...

    def files(self, weights: bytes) -> dict[str, bytes]:
        """The model's, but for its manifest."""


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Faded probabilities would slow a CPU several times over. The caller's own arithmetic is left exact."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def fit(
    config: TrainingConfig,
    examples: Sequence[Any],
    checkpoints: Checkpoints | None = None,
    on_step: Callable[[int, float], None] = lambda step, loss: None,
    device: str = "cpu",
) -> bytes:
    """Returns the weights. In a process group, `examples` are this worker's share, and gradients are averaged."""

    def batches_from(step: int) -> Iterator[list[Any]]:
        return islice(_worker_batches(config, examples, _rank_and_workers()[1]), step, None)

    return fit_batches(config, batches_from, checkpoints, on_step, device)


@_without_denormals()
def fit_batches(
    config: TrainingConfig,
    batches_from: Callable[[int], Iterator[Any]],
    checkpoints: Checkpoints | None,
    on_step: Callable[[int, float], None],
    device: str,
) -> bytes:
    """`batches_from` gives this worker's batches, from a step on, as the config's loss takes them."""
    rank, workers = _rank_and_workers()
    network = config.network().to(device)
    optimiser = config.optimiser(network)
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    state = [*trained, *optimiser.tensors()]
    first = checkpoints.restore(state) if checkpoints else 0
    slowness = max(sum(tensor.numel() for tensor in state) / _CHECKPOINT_NUMBERS, 1)
    objective: nn.Module = _Objective(config, network)
    if workers > 1:  # A batch need not use every parameter, and no buffer changes in training.
        objective = DistributedDataParallel(objective, find_unused_parameters=True, forward_sync_buffers=False)
    saved = time.monotonic()
    for step, batch in zip(range(first, config.steps), batches_from(first), strict=False):
        random = np.random.default_rng([step, rank])
        torch.manual_seed(step * workers + rank)
        network.zero_grad()
        with half_precision(device):
            loss = objective(batch, random, step / config.steps)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 5.0, error_if_nonfinite=True)
        with half_precision(device):
            optimiser.step(config.rate * _schedule(step, config.steps))
        if checkpoints and _as_first_worker_says(time.monotonic() - saved > checkpoints.seconds * slowness, device):
            checkpoints.save(state, step + 1)
            saved = time.monotonic()
        if rank == 0:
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


class _Objective(nn.Module):
    """The loss as a module's forward pass, which is what DistributedDataParallel watches."""

    def __init__(self, config: TrainingConfig, network: nn.Module) -> None:
        super().__init__()
        self.config, self.network = config, network

    def forward(self, batch: Sequence[Any], random: np.random.Generator, done: float) -> Tensor:
        return self.config.loss(self.network, batch, random, done)


def _worker_batches(config: TrainingConfig, share: Sequence[Any], workers: int) -> Iterator[list[Any]]:
    """A batch is sized for all the workers, so it lasts one of them as many steps."""
    for batch in config.batches(share, workers):
        yield from (batch[part::workers] for part in range(min(workers, len(batch))))


def _rank_and_workers() -> tuple[int, int]:
    return (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)


def _as_first_worker_says(answer: bool, device: str) -> bool:
    if not distributed.is_initialized():
        return answer
    shared = torch.tensor(int(answer), device=device)
    distributed.broadcast(shared, src=0)
    return bool(shared)
