"""What the two slim OCR networks share: a run that keeps its weights, and their export as an INT8 graph."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import onnx
from onnxruntime import quantization
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from pipeline.core.progress import stage_bars
from pipeline.models.common.export import to_onnx

_CHECKPOINT_STEPS = 500


def train(network: nn.Module, losses: Iterator[float], steps: int, weights: Path) -> None:
    """Each of `losses` takes a step. Starts from the file of `weights` if it exists, and saves to it as it goes."""
    if weights.exists():
        network.load_state_dict(load_file(weights))
    with stage_bars() as progress:
        for step, _ in enumerate(losses, 1):
            progress("Training", step, steps)
            if step % _CHECKPOINT_STEPS == 0 or step == steps:
                save_file({name: each.contiguous() for name, each in network.state_dict().items()}, weights)


def export_int8(network: nn.Module, samples: Iterable[Tensor], file: Path) -> None:
    """`samples` are inputs of one size, N x 1 x H x W, from which the ranges of the activations are taken."""
    inputs = list(samples)
    axes = {"images": {0: "images", 2: "height", 3: "width"}, "probabilities": {}}
    graph = to_onnx(network.eval(), (inputs[0],), ("images",), ("probabilities",), axes)
    quantization.quantize_static(
        onnx.load_from_string(graph),
        file,
        _Samples(inputs),
        op_types_to_quantize=["Conv"],
        per_channel=True,
        reduce_range=True,  # Sums of 8-bit weights would saturate on a processor without VNNI.
        activation_type=quantization.QuantType.QUInt8,
        calibrate_method=quantization.CalibrationMethod.Percentile,
        extra_options={"OpTypesToExcludeOutputQuantization": ["Conv"], "QuantizeBias": False},
    )


class _Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, inputs: list[Tensor]) -> None:
        self._inputs = iter(inputs)

    def get_next(self) -> dict[str, Any] | None:
        return next(({"images": each.numpy()} for each in self._inputs), None)
