"""The training loop as a Ray Train job."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import ray
from ray.exceptions import RayError

from pipeline.cluster.private import kill_and_free
from pipeline.cluster.session import ray_session
from pipeline.core.errors import TcpnError
from pipeline.core.logs import is_verbose
from pipeline.core.progress import Progress, StageProgress
from pipeline.files.base import Store
from pipeline.training.checkpoint_files import PREFIX, delete_checkpoints
from pipeline.training.launcher import Launcher, Run
from pipeline.training.loop import TrainingConfig
from pipeline.training.shares import split_examples

CHECKPOINT_SECONDS = 30
MOST_THREADS = 8
"""The network's operations are too small to keep more busy."""


@contextmanager
def train_weights(
    config: TrainingConfig, examples: Sequence[Any], scratch: Store, workers: int, progress: StageProgress
) -> Iterator[bytes]:
    """Runs the Ray Train job. Its checkpoint stays in `scratch` until the block has ended well."""
    progress("Training", 0, config.steps)
    with ray_session():
        weights = _follow(_prepare(config, examples, scratch, workers), config.steps, partial(progress, "Training"))
    progress("Training", config.steps, config.steps)
    yield weights
    delete_checkpoints(scratch)


def _prepare(config: TrainingConfig, examples: Sequence[Any], scratch: Store, workers: int) -> Run:
    """Each worker takes a GPU if there is one for each."""
    resources = ray.cluster_resources()
    largest_node = max(node["Resources"].get("CPU", 0) for node in ray.nodes())
    # A cluster that has scaled to nothing has no cores until it is asked for some.
    cores = min(resources.get("CPU", 0) / workers, largest_node, MOST_THREADS) or 1
    return Run(
        name=hashlib.sha256(config.manifest.model_dump_json().encode()).hexdigest()[:16],
        config=ray.put(config),
        shares=[ray.put(share) for share in split_examples(examples, workers)],
        cores=int(cores) or cores,
        use_gpu=resources.get("GPU", 0) >= workers,
        store=scratch,
        checkpoint_seconds=CHECKPOINT_SECONDS,
        verbose=is_verbose(),
    )


def _follow(run: Run, steps: int, progress: Progress) -> bytes:
    """Starts the run and waits for its weights. However the wait ends, the run ends with it."""
    context = ray.get_runtime_context()
    actor: Any = ray.remote(Launcher)
    launcher = actor.options(
        num_cpus=0,
        max_concurrency=4,
        label_selector={"ray.io/node-id": context.get_node_id()},
        # Ray Train would otherwise search the machine for a Ray to ask about this job, and might find another.
        runtime_env={"env_vars": {"RAY_ADDRESS": context.gcs_address}},
    ).remote()
    job = launcher.train.remote(run)
    try:
        while not ray.wait([job], timeout=0.5)[0]:
            for step in ray.get(launcher.take_reports.remote()):
                progress(step, steps)
        weights: bytes = ray.get(job)
    except RayError as error:
        if "CheckpointManagerInitializationError" in str(error):
            files = run.store.locate(f"{PREFIX}{run.name}.*")
            raise TcpnError(f"The checkpoint cannot be read. Delete {files} to train from the start.") from error
        cause = str(error).strip().rpartition("\n")[2]  # The worker's traceback comes before it.
        raise TcpnError(f"Training failed: {cause}") from error
    finally:
        kill_and_free(launcher)  # Ray Train frees a killed job's cores only on a Ray that has a dashboard.
    return weights
