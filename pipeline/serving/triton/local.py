"""A real Triton server without Docker, from NVIDIA's PyTriton wheel. It serves the CPU form only."""

import os
import platform
import subprocess
import sys
import sysconfig
from importlib.metadata import packages_distributions, version
from pathlib import Path

from pipeline.core.errors import TcpnError

_SERVER = "nvidia-pytriton==0.7.0"
_NUMPY = "numpy==1.26.4"
"""With NumPy 2 this server returns empty tensors, which is why it has an environment of its own."""
_STUB = "triton_python_backend_stub"
_PYTHON = sysconfig.get_python_version()


def install(folder: str | os.PathLike[str]) -> None:
    """Makes the server's virtual environment in `folder`, unless it is there."""
    root = Path(folder).absolute()
    stub = _home(root) / "backends" / "python" / _STUB
    if stub.exists():
        return
    if platform.system() != "Linux":
        raise TcpnError("Triton runs on Linux only.")
    pip = [str(root / "bin" / "python"), "-m", "pip", "install", "--quiet", "--no-compile"]
    for command in (
        [sys.executable, "-m", "venv", str(root)],
        [*pip, _NUMPY, f"onnxruntime=={_onnxruntime_release()}"],
        [*pip, "--no-deps", _SERVER],
    ):
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            cause = (done.stderr or done.stdout).strip().rpartition("\n")[2]
            raise TcpnError(f"Could not install Triton in {root}: {cause}")
    built = _home(root) / "python_backend_stubs" / _PYTHON / _STUB
    if not built.exists():
        raise TcpnError(f"{_SERVER} has no back end for Python {_PYTHON}: use Python 3.11, or Triton's image.")
    built.rename(stub)  # Last, since it marks the installation as done.


def server_command(
    folder: str | os.PathLike[str], repository: str | os.PathLike[str], port: int, certificate: Path | None
) -> tuple[list[str], dict[str, str]]:
    """The arguments and the whole environment of a server on loopback.

    It serves what the repository holds, and follows its changes. With a self-signed `certificate`, whose file holds its
    private key too, it takes only clients that present the same. Triton's other guard, a key, would have to stand in
    the arguments, which all users of the machine can read.
    """
    root = Path(folder).absolute()
    arguments = [
        str(_home(root) / "bin" / "tritonserver"),
        f"--model-repository={Path(repository).absolute()}",
        f"--backend-directory={_home(root) / 'backends'}",
        "--model-control-mode=poll",  # Under explicit control, any caller could send a model, which is code.
        "--repository-poll-secs=1",
        "--exit-on-error=false",  # One broken version must not take the others down.
        "--exit-timeout-secs=10",
        "--grpc-address=127.0.0.1",
        f"--grpc-port={port}",
        "--allow-http=false",
        "--allow-metrics=false",
        "--backend-config=python,stub-timeout-seconds=120",
    ]
    if certificate:
        arguments += ["--grpc-use-ssl=true", "--grpc-use-ssl-mutual=true"]
        arguments += [f"--grpc-{option}={certificate}" for option in ("server-cert", "server-key", "root-cert")]
    environment = {
        "PATH": os.pathsep.join([str(root / "bin"), os.defpath]),
        "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"),
        "PYTHONDONTWRITEBYTECODE": "1",  # Triton would take a new file in the repository for a changed model.
    }
    return arguments, environment


def _onnxruntime_release() -> str:
    """The module may come from another package, such as onnxruntime-gpu."""
    return version(packages_distributions()["onnxruntime"][0])


def _home(root: Path) -> Path:
    return root / "lib" / f"python{_PYTHON}" / "site-packages" / "pytriton" / "tritonserver"
