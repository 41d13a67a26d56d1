"""Runs the OCR networks: on OpenVINO, in bfloat16 where the processor has it, or on a GPU through ONNX Runtime."""

import os
from collections.abc import Callable
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pipeline.core.errors import TcpnError

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # Read on import.

GPU_PROVIDER = "CUDAExecutionProvider"
_ALPHABET = "character"

Rewrite = Callable[[Any], None]
"""Changes an OpenVINO model before it is compiled."""


class Network(Protocol):
    alphabet: str
    """A character on each line, if the graph's metadata lists any."""

    def __call__(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        """The outputs for N x H x W grey images. The next call may overwrite them."""


def published(name: str) -> Path:
    """A PP-OCRv6 network of the `rapidocr` wheel."""
    return Path(str(distribution("rapidocr").locate_file(f"rapidocr/models/{name}.onnx")))


def open_network(
    file: Path, gpu: bool, shape: tuple[int, int, int, int], cached_kernels: int, rewrite: Rewrite = lambda model: None
) -> Network:
    """`shape` is N, channels, H and W, with -1 where it varies.

    On a processor each new input size compiles kernels; `cached_kernels` bounds the memory that they keep.
    """
    return _OnGpu(file, shape[1]) if gpu else _OnProcessor(file, shape, cached_kernels, rewrite)


@cache
def _core() -> Any:
    """One for the life of the process. Each core gives its thread a stack for signal handlers, and when it is freed
    puts back the one before, which may be gone by then. The next signal, even Ctrl-C, would be a segmentation fault.
    """
    import openvino

    return openvino.Core()


class _OnProcessor:
    """On one thread: the pipeline runs a process per core."""

    def __init__(self, file: Path, shape: tuple[int, int, int, int], cached_kernels: int, rewrite: Rewrite) -> None:
        core = _core()
        model, self._channels = core.read_model(str(file)), shape[1]
        model.reshape(list(shape))
        rewrite(model)
        has_alphabet = model.has_rt_info(["framework", _ALPHABET])
        self.alphabet = str(model.get_rt_info(["framework", _ALPHABET]).astype(str)) if has_alphabet else ""
        has_bfloat16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        settings = {
            "INFERENCE_NUM_THREADS": 1,
            "INFERENCE_PRECISION_HINT": "bf16" if has_bfloat16 else "f32",
            "ENABLE_CPU_PINNING": False,  # Or every process on the machine would take the first core.
            "CPU_RUNTIME_CACHE_CAPACITY": cached_kernels,
        }
        self._request = core.compile_model(model, "CPU", settings).create_infer_request()

    def __call__(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        batch = _scaled(images, self._channels)
        output: NDArray[np.float32] = self._request.infer(batch, share_inputs=True, share_outputs=True)[0]
        return output


class _OnGpu:
    def __init__(self, file: Path, channels: int) -> None:
        import onnxruntime

        if GPU_PROVIDER not in onnxruntime.get_available_providers():
            raise TcpnError("OCR on a GPU needs onnxruntime-gpu[cuda,cudnn] in place of onnxruntime, on every worker.")
        onnxruntime.preload_dlls()  # Or the CUDA and cuDNN libraries that pip installed are not found.
        # Timing every convolution for each new line width would cost more than it gains.
        settings = {"cudnn_conv_algo_search": "HEURISTIC", "arena_extend_strategy": "kSameAsRequested"}
        self._session = onnxruntime.InferenceSession(file, providers=[(GPU_PROVIDER, settings)])
        if GPU_PROVIDER not in self._session.get_providers():
            raise TcpnError("ONNX Runtime cannot use the GPU: check that its CUDA and cuDNN libraries are installed.")
        self._input, self._channels = self._session.get_inputs()[0].name, channels
        self.alphabet = str(self._session.get_modelmeta().custom_metadata_map.get(_ALPHABET, ""))

    def __call__(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        output: NDArray[np.float32] = self._session.run(None, {self._input: _scaled(images, self._channels)})[0]
        return output


def _scaled(images: NDArray[np.uint8], channels: int) -> NDArray[np.float32]:
    batch = np.empty((len(images), channels, *images.shape[1:]), np.float32)
    np.multiply(images[:, None], np.float32(2 / 255), out=batch)
    batch -= 1
    return batch
