"""Writes a model into a Triton model repository, beside the versions that are there."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline.core.errors import TcpnError
from pipeline.models.folder import Model, require_trained
from pipeline.serving.triton.configs import TEMPLATES, ensemble_config, graph_config, profiles
from pipeline.serving.triton.half import to_half
from pipeline.serving.triton.plans import build_plan

CONFIG = "config.pbtxt"
_STAGING = ".staging"


def build_repository(model: Model, repository: str | os.PathLike[str], cpu: bool = False) -> None:
    """TensorRT plans for this machine's GPU, or the CPU form. A server never meets half a model or half a file."""
    if "://" in os.fspath(repository):
        raise TcpnError(f"A Triton repository is a folder on the serving machine, not {repository}.")
    require_trained(model)
    predictor = model.predictor()
    predictor.require_batchable()
    folders = {}
    for graph in predictor.graphs:
        config, onnx = graph_config(model, graph, cpu), model.files[graph.file]
        if cpu:
            files = {"1/model.onnx": onnx, "1/model.py": (TEMPLATES / "cpu" / "model.py").read_bytes()}
        else:
            onnx = to_half(onnx) if graph.half_precision else onnx
            files = {"1/model.plan": build_plan(onnx, profiles(model, graph), config.max_batch_size)}
        folders[config.name] = files | {CONFIG: str(config).encode()}
    if ensemble := ensemble_config(model):  # It is written last, since it names the others.
        # Triton wants a version folder, and some ways to copy a repository drop an empty one.
        folders[ensemble.name] = {"1/.keep": b"", CONFIG: str(ensemble).encode()}
    try:
        with _staging(Path(repository)) as staging:
            for name, files in folders.items():
                _place(files, staging / name, Path(repository, name))
    except OSError as error:
        raise TcpnError(f"Cannot write the repository {repository}: {error.strerror}.") from error


@contextmanager
def _staging(repository: Path) -> Iterator[Path]:
    """A folder on the repository's own file system, for one writer at a time."""
    repository.mkdir(parents=True, exist_ok=True)
    staging, lock = repository / _STAGING, os.open(repository, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(staging, ignore_errors=True)  # What a killed build left.
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        os.close(lock)


def _place(files: dict[str, bytes], staged: Path, target: Path) -> None:
    (staged / "1").mkdir(parents=True)
    for name, data in files.items():
        with (staged / name).open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    if target.exists():  # Built again, as for a new GPU.
        (target / "1").mkdir(exist_ok=True)
        for name in files:
            (staged / name).replace(target / name)
    else:
        staged.rename(target)
