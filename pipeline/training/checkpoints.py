"""Ray Train's checkpoints, kept in a folder or on S3, so that the same command goes on after a kill."""

from collections.abc import Sequence
from dataclasses import dataclass

import ray.train
from torch import Tensor

from pipeline.training.state import dump_state, restore_state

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
            content = dump_state(state, step)
            # Not Ray's upload, whose `copy_files` does not notice a file that fails as it is closed.
            with storage.storage_filesystem.open_output_stream(f"{checkpoint.path}/{_STATE}") as file:
                file.write(content)
        ray.train.report({"step": step}, checkpoint, checkpoint_upload_mode=ray.train.CheckpointUploadMode.NO_UPLOAD)

    def restore(self, state: Sequence[Tensor]) -> int:
        if not (checkpoint := ray.train.get_checkpoint()):
            return 0
        with checkpoint.filesystem.open_input_stream(f"{checkpoint.path}/{_STATE}") as file:
            return restore_state(state, file.read())
