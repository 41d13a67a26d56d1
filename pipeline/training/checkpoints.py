"""A training run's state in a folder or on S3, so that the same command goes on after a kill."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from safetensors.torch import load, save
from torch import Tensor

from pipeline.files.base import NotFoundError, Store


@dataclass(frozen=True)
class Checkpoints:
    store: Store
    run: str
    """A hash of the data and the settings, so that no other run resumes from this one."""

    @property
    def key(self) -> str:
        return f"checkpoint-{self.run}.safetensors"

    def save(self, state: Sequence[Tensor], step: int) -> None:
        tensors = {str(i): tensor.detach().cpu().contiguous() for i, tensor in enumerate(state)}
        self.store.write(self.key, save({**tensors, "step": torch.tensor(step)}))

    def restore(self, state: Sequence[Tensor]) -> int:
        """Overwrites `state` with the checkpoint's, if there is one, and returns the steps that it had done."""
        try:
            saved = load(self.store.read(self.key))
        except NotFoundError:
            return 0
        for i, tensor in enumerate(state):
            tensor.data.copy_(saved[str(i)])
        return int(saved["step"])

    def delete(self) -> None:
        """With those of runs that were killed and then given other data."""
        for entry in list(self.store.list("checkpoint-")):
            if entry.key.endswith(".safetensors"):
                self.store.delete(entry.key)
