"""The PP-OCRv6 networks of the `rapidocr` wheel, run by OpenVINO: in bfloat16 where the processor has it."""

import os
from importlib.metadata import distribution

import numpy as np
from numpy.typing import NDArray

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # Read on import.
import openvino


class Network:
    """One network that takes grey images of any width."""

    def __init__(self, name: str, threads: int, *, height: int = -1, cached_kernels: int) -> None:
        """Each new input size compiles kernels; `cached_kernels` bounds the memory that they keep."""
        core = openvino.Core()
        self.model = core.read_model(str(distribution("rapidocr").locate_file(f"rapidocr/models/{name}.onnx")))
        self.model.reshape([-1, 3, height, -1])
        has_bfloat16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        settings = {
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": "bf16" if has_bfloat16 else "f32",
            "ENABLE_CPU_PINNING": False,  # Or every process on the machine would take the first core.
            "CPU_RUNTIME_CACHE_CAPACITY": cached_kernels,
        }
        self._request = core.compile_model(self.model, "CPU", settings).create_infer_request()

    def __call__(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        """The outputs for N x H x W grey images. The next call overwrites it."""
        batch = np.empty((len(images), 3, *images.shape[1:]), np.float32)
        batch[:] = images[:, None] * np.float32(2 / 255) - 1
        output: NDArray[np.float32] = self._request.infer(batch, share_inputs=True, share_outputs=True)[0]
        return output
