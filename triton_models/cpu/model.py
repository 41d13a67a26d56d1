"""Runs one ONNX graph in Triton's Python back end. It needs NumPy and ONNX Runtime there, and nothing of tcpn."""

import json
import os
import re
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read on import.

import numpy as np
import onnxruntime
import triton_python_backend_utils as triton


def _hide_shared_memory() -> None:
    """Requests pass through it, and Triton lets all users read it, whatever the umask."""
    for region in set(re.findall(r"/dev/shm/triton\S+$", Path("/proc/self/maps").read_text(), re.MULTILINE)):
        Path(region).chmod(0o600)


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        _hide_shared_memory()
        config = json.loads(args["model_config"])
        self._inputs = [tensor["name"] for tensor in config["input"]]
        self._outputs = [tensor["name"] for tensor in config["output"]]
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # OCR may share these cores.
        options.enable_mem_pattern = False  # It would keep a plan for every bucket and batch size.
        options.log_severity_level = 3
        graph = Path(args["model_repository"], args["model_version"], "model.onnx")
        self._session = onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])

    def execute(self, requests: list[Any]) -> list[Any]:
        """The dynamic batcher hands over requests of one shape, which run as one batch."""
        parts = {
            name: [triton.get_input_tensor_by_name(request, name).as_numpy() for request in requests]
            for name in self._inputs
        }
        batches = self._session.run(self._outputs, {name: np.concatenate(arrays) for name, arrays in parts.items()})
        cuts = np.cumsum([len(array) for array in parts[self._inputs[0]]])[:-1]
        return [
            triton.InferenceResponse(list(map(triton.Tensor, self._outputs, arrays)))
            for arrays in zip(*(np.split(batch, cuts) for batch in batches), strict=True)
        ]
