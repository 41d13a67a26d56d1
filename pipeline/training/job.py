"""The training loop as a Ray Train job."""

import hashlib
import logging
import os
import socket
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from typing import Any

import ray
import ray.train
from ray.train.collective import broadcast_from_rank_zero
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer
from ray.util.queue import Queue

from pipeline.cluster.session import ray_session
from pipeline.core.errors import TcpnError
from pipeline.core.progress import StageProgress
from pipeline.files.base import Store
from pipeline.training.checkpoints import Checkpoints
from pipeline.training.loop import TrainingConfig, fit

MOST_THREADS = 8
"""The network's operations are too small to keep more busy."""
WORKER_RESTARTS = 2


@contextmanager
def train_weights(
    plan: TrainingConfig, examples: Sequence[Any], scratch: Store, workers: int, progress: StageProgress
) -> Iterator[bytes]:
    """Runs the Ray Train job. Its checkpoint stays in `scratch` until the block has ended well."""
    checkpoints = Checkpoints(scratch, hashlib.sha256(plan.manifest.model_dump_json().encode()).hexdigest()[:16])
    progress("Training", 0, plan.steps)
    yield run_training(plan, examples, checkpoints, workers, lambda step: progress("Training", step, plan.steps))
    checkpoints.delete()


def run_training(
    plan: TrainingConfig,
    examples: Sequence[Any],
    checkpoints: Checkpoints,
    workers: int,
    on_step: Callable[[int], None],
) -> bytes:
    """Returns the trained weights. Each worker takes a GPU if there is one for each."""
    logging.getLogger("ray.train").setLevel(logging.CRITICAL)
    # The threads end after Ray does, which is what stops the job on Ctrl-C.
    with ThreadPoolExecutor(1) as thread, tempfile.TemporaryDirectory(prefix="tcpn") as scratch, ray_session():
        resources = ray.cluster_resources()
        largest_node = max(node["Resources"].get("CPU", 0) for node in ray.nodes())
        # A cluster that has scaled to nothing has no cores until it is asked for some.
        cores = min(resources.get("CPU", 0) / workers, largest_node, MOST_THREADS) or 1
        reports = Queue(actor_options={"num_cpus": 0})
        use_gpu = resources.get("GPU", 0) >= workers
        trainer = DataParallelTrainer(
            partial(_work, ray.put((plan, list(examples))), checkpoints, reports, max(int(cores), 1), use_gpu),
            scaling_config=ray.train.ScalingConfig(
                num_workers=workers, use_gpu=use_gpu, resources_per_worker={"CPU": int(cores) or cores}
            ),
            run_config=ray.train.RunConfig(  # type: ignore[call-arg]  # Typed as the first version's.
                storage_path=scratch,
                failure_config=ray.train.FailureConfig(max_failures=WORKER_RESTARTS),
                # Threads that spin while they wait make training many times slower on a machine with other work.
                worker_runtime_env={"env_vars": {"OMP_WAIT_POLICY": "PASSIVE"}},
            ),
        )
        job = thread.submit(trainer.fit)
        while wait([job], timeout=0.5).not_done:
            for step in reports.get_nowait_batch(reports.size()):
                on_step(step)
        try:
            weights: bytes = job.result().return_value  # type: ignore[attr-defined]
        except ray.train.TrainingFailedError as error:
            cause = str(error).strip().rpartition("\n")[2]  # The worker's traceback comes before it.
            raise TcpnError(f"Training failed: {cause}") from error
        finally:
            reports.shutdown()
        on_step(plan.steps)
        return weights


def _work(lessons: Any, checkpoints: Checkpoints, reports: Queue, threads: int, use_gpu: bool) -> bytes:
    import torch

    torch.set_num_threads(threads)
    context = ray.train.get_context()
    device = "cpu"
    if use_gpu:
        from ray.train.torch import get_device

        device = str(get_device())
        torch.cuda.set_device(device)
    if context.get_world_size() > 1:
        _join_group(context.get_world_rank(), context.get_world_size(), use_gpu)
    reported = 0.0

    def report(step: int, loss: float) -> None:
        nonlocal reported
        if time.monotonic() - reported > 1:
            reports.put(step)
            reported = time.monotonic()

    plan, examples = ray.get(lessons)
    return fit(plan, examples, checkpoints, report, device)


def _join_group(rank: int, workers: int, use_gpu: bool) -> None:
    """TorchTrainer's rendezvous listens on every interface. This one takes Ray's address: loopback, on a laptop."""
    from torch import distributed

    host = ray.util.get_node_ip_address()
    if host == "127.0.0.1":
        os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = socket.if_nameindex()[0][1]
    listener = socket.create_server((host, 0)) if rank == 0 else None
    host, port = broadcast_from_rank_zero(listener.getsockname()[:2] if listener else None)
    store = distributed.TCPStore(  # type: ignore[attr-defined]
        host, port, workers, is_master=rank == 0, master_listen_fd=listener.detach() if listener else None
    )
    distributed.init_process_group("nccl" if use_gpu else "gloo", store=store, rank=rank, world_size=workers)
