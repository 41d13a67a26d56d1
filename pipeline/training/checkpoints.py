"""Ray Train's checkpoints, kept in a folder or on S3, so that the same command goes on after a kill."""

from collections.abc import Sequence
from dataclasses import dataclass

import ray.train
import torch
from safetensors.torch import load, save
from torch import Tensor

_STATE = "state.safetensors"


@dataclass(frozen=True)
class TrainCheckpoints:
    """For use in a Ray Train worker."""

    seconds: float

    def save(self, state: Sequence[Tensor], step: int) -> None:
        context, checkpoint = ray.train.get_context(), None
        if context.get_world_rank() == 0:  # All workers have the same state, but each must report.
            storage = context.get_storage()
            checkpoint = ray.train.Checkpoint(f"{storage.experiment_fs_path}/step-{step}", storage.storage_filesystem)
            tensors = {str(i): tensor.detach().cpu().contiguous() for i, tensor in enumerate(state)}
            content = save({**tensors, "step": torch.tensor(step)})
            # Not Ray's upload, whose `copy_files` does not notice a file that fails as it is closed.
            with storage.storage_filesystem.open_output_stream(f"{checkpoint.path}/{_STATE}") as file:
                file.write(content)
        ray.train.report({"step": step}, checkpoint, checkpoint_upload_mode=ray.train.CheckpointUploadMode.NO_UPLOAD)

    def restore(self, state: Sequence[Tensor]) -> int:
        if not (checkpoint := ray.train.get_checkpoint()):
            return 0
        with checkpoint.filesystem.open_input_stream(f"{checkpoint.path}/{_STATE}") as file:
            saved = load(file.read())
        for i, tensor in enumerate(state):
            tensor.data.copy_(saved[str(i)])
        return int(saved["step"])
