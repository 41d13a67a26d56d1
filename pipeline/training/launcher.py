"""The parts of a training job that run inside Ray: the actor that owns the TorchTrainer, and each worker's function."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import call
from queue import SimpleQueue
from typing import Any

import ray
from pyarrow.fs import PyFileSystem

from pipeline.files.base import Store
from pipeline.files.folder import FolderStore
from pipeline.training.checkpoint_files import CheckpointFiles

WORKER_RESTARTS = 2


@dataclass(frozen=True, kw_only=True)
class Run:
    name: str
    """A hash of the data and the settings, so that no other run resumes from this one."""
    config: "ray.ObjectRef[Any]"
    shares: "list[ray.ObjectRef[Any]]"
    """The examples of each worker, which fetches only its own."""
    cores: float
    """For each worker."""
    use_gpu: bool
    store: Store
    checkpoint_seconds: float
    verbose: bool


class Launcher:
    """An actor on the caller's machine. Killing it stops the job, even on a Ray that goes on.

    Called directly, `TorchTrainer.fit` would take over the caller's Ctrl-C for good, and answer it with exit status 0.
    """

    def __init__(self) -> None:
        self._reports: SimpleQueue[int] = SimpleQueue()

    def train(self, run: Run) -> bytes:
        from ray import train  # These take seconds to import, which the caller need not spend.
        from ray.train.torch import TorchTrainer

        from pipeline.training.rendezvous import NodeAddressConfig

        this = ray.get_runtime_context().current_actor
        # Other machines may not see a folder, so its files pass through this one.
        files = CheckpointFiles(run.store, partial(_call_in, this) if isinstance(run.store, FolderStore) else call)
        trainer = TorchTrainer(
            partial(_work, run, this),  # type: ignore[arg-type]  # Typed as the first version's, as below.
            torch_config=NodeAddressConfig(),
            scaling_config=train.ScalingConfig(
                num_workers=len(run.shares), use_gpu=run.use_gpu, resources_per_worker={"CPU": run.cores}
            ),
            run_config=train.RunConfig(  # type: ignore[call-arg]
                name=run.name,
                storage_path=".",
                storage_filesystem=PyFileSystem(files),
                checkpoint_config=train.CheckpointConfig(num_to_keep=1),
                failure_config=train.FailureConfig(max_failures=WORKER_RESTARTS),
                logging_config=train.LoggingConfig(log_level="INFO" if run.verbose else "CRITICAL"),
                # Threads that spin while they wait make training many times slower on a machine with other work.
                worker_runtime_env={"env_vars": {"OMP_WAIT_POLICY": "PASSIVE"}},
            ),
        )
        weights: bytes = trainer.fit().return_value  # type: ignore[attr-defined]
        return weights

    def add_report(self, step: int) -> None:
        self._reports.put(step)

    def take_reports(self) -> list[int]:
        """The steps that were reached since the last call."""
        return [self._reports.get() for _ in range(self._reports.qsize())]

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(*arguments)


def _call_in(launcher: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    return ray.get(launcher.call.remote(function, *arguments))


def _work(run: Run, launcher: Any) -> bytes:
    import torch
    from ray.train.torch import get_device

    from pipeline.training.checkpoints import TrainCheckpoints
    from pipeline.training.loop import fit

    torch.set_num_threads(max(int(run.cores), 1))
    reported = 0.0

    def report(step: int, loss: float) -> None:
        nonlocal reported
        if time.monotonic() - reported > 1:  # Not `ray.train.report`, which can hold the workers up for two seconds.
            launcher.add_report.remote(step)
            reported = time.monotonic()

    config, share = ray.get([run.config, run.shares[ray.train.get_context().get_world_rank()]])
    device = str(get_device()) if run.use_gpu else "cpu"
    return fit(config, share, TrainCheckpoints(run.checkpoint_seconds), report, device)
