"""Muon for the network's inner matrices and AdamW for the rest."""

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

    def __init__(self, network: nn.Module) -> None:
        embeddings = {id(module.weight) for module in network.modules() if isinstance(module, nn.Embedding)}
        matrices = [
            p for p in network.parameters() if p.ndim > 1 and min(p.shape[:2]) >= 48 and id(p) not in embeddings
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
        for matrix, momentum in self._momenta:
            if matrix.grad is not None:
                momentum.lerp_(matrix.grad, 1 - MOMENTUM)
                update = _orthogonalise(matrix.grad.lerp(momentum, MOMENTUM).flatten(1))
                # Scaled to the size of an AdamW step, so that one rate serves both.
                scale = 0.2 * max(update.shape) ** 0.5
                matrix.mul_(1 - rate * WEIGHT_DECAY).add_(update.reshape(matrix.shape), alpha=-rate * scale)

    def tensors(self) -> Iterator[Tensor]:
        """All of its state, in a fixed order, to save or to overwrite."""
        yield from (momentum for _, momentum in self._momenta)
        yield from (tensor for state in self._adam.state.values() for tensor in state.values())


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Newton-Schulz iterations, with the coefficients of Jordan et al., that bring singular values near one."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    x: Tensor = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
