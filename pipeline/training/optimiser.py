"""Muon for the network's inner matrices and AdamW for the rest."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

WEIGHT_DECAY = 0.1
MOMENTUM = 0.9


def adamw(groups: list[dict[str, Any]]) -> torch.optim.AdamW:
    """With its state made at once, so that a checkpoint can overwrite it before the first step."""
    adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    for parameter in (each for group in adam.param_groups for each in group["params"]):
        moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
        adam.state[parameter] = {"step": parameter.new_zeros(()), **moments}
    return adam


class Optimiser:
    """Muon steps along the orthogonalised gradient, which on a CPU is worth more than its cost.

    torch's own takes no convolutions and always computes in bfloat16, which older processors emulate.
    """

    def __init__(self, network: nn.Module, narrowest: int = 48) -> None:
        """A matrix with fewer rows or columns than `narrowest` is left to AdamW."""
        embeddings = {id(module.weight) for module in network.modules() if isinstance(module, nn.Embedding)}
        matrices = [
            p for p in network.parameters() if p.ndim > 1 and min(p.shape[:2]) >= narrowest and id(p) not in embeddings
        ]
        rest = [p for p in network.parameters() if all(p is not matrix for matrix in matrices)]
        self._momenta = [(matrix, torch.zeros_like(matrix)) for matrix in matrices]
        groups = [
            {"params": [p for p in rest if p.ndim > 1], "weight_decay": WEIGHT_DECAY},
            {"params": [p for p in rest if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self._adam = adamw(groups)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for group in self._adam.param_groups:
            group["lr"] = rate
        self._adam.step()
        alike: dict[torch.Size, list[tuple[Tensor, Tensor]]] = defaultdict(list)
        for matrix, momentum in self._momenta:
            if matrix.grad is not None:
                momentum.lerp_(matrix.grad, 1 - MOMENTUM)
                alike[matrix.shape].append((matrix, matrix.grad.lerp(momentum, MOMENTUM).flatten(1)))
        for pairs in alike.values():
            updates = _orthogonalise(torch.stack([direction for _, direction in pairs]))
            # Scaled to the size of an AdamW step, so that one rate serves both.
            scale = 0.2 * max(updates.shape[1:]) ** 0.5
            for (weight, _), update in zip(pairs, updates, strict=True):
                weight.mul_(1 - rate * WEIGHT_DECAY).add_(update.reshape(weight.shape), alpha=-rate * scale)

    def tensors(self) -> Iterator[Tensor]:
        """All of its state, in a fixed order, to save or to overwrite."""
        yield from (momentum for _, momentum in self._momenta)
        yield from (tensor for state in self._adam.state.values() for tensor in state.values())


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Newton-Schulz iterations, with the coefficients of Jordan et al., that bring singular values near one."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    x: Tensor = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
