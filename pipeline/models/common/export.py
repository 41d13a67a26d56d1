"""A torch module as an ONNX graph."""

import io
from collections.abc import Mapping

import torch
from torch import Tensor, nn

OPSET = 17
"""Old enough for the ONNX Runtime and the TensorRT inside Triton's images."""


def to_onnx(
    module: nn.Module,
    example: tuple[Tensor, ...],
    inputs: tuple[str, ...],
    outputs: tuple[str, ...],
    axes: Mapping[str, Mapping[int, str]],
) -> bytes:
    graph = io.BytesIO()
    torch.onnx.export(
        module,
        example,
        graph,  # type: ignore[arg-type]
        input_names=inputs,
        output_names=outputs,
        dynamic_axes={name: axes[name] for name in inputs + outputs},
        opset_version=OPSET,
        dynamo=False,
    )
    return graph.getvalue()
