"""A training's weights, optimiser and step as the bytes of a checkpoint."""

from collections.abc import Sequence

import torch
from safetensors.torch import load, save
from torch import Tensor


def dump_state(state: Sequence[Tensor], step: int) -> bytes:
    tensors = {str(i): tensor.detach().cpu().contiguous() for i, tensor in enumerate(state)}
    return save({**tensors, "step": torch.tensor(step)})


def restore_state(state: Sequence[Tensor], content: bytes) -> int:
    """Overwrites `state`, and returns the step."""
    saved = load(content)
    for i, tensor in enumerate(state):
        tensor.data.copy_(saved[str(i)])
    return int(saved["step"])
