"""The network as two ONNX graphs: the encoder, which a server may run, and the small linker."""

import tempfile
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from pipeline.models.common.export import to_onnx
from pipeline.models.structext.linking import GEOMETRY, LINK_DEPTH, LINKER_INPUTS
from pipeline.models.structext.network import Network
from pipeline.models.structext.vision import pool
from pipeline.models.structext.windows import INPUTS, OUTPUTS, pad

_AXES = {
    **{name: {0: "batch", 1: "positions"} for name in ("sequence", "traits", "scores", "link_features")},
    "segments": {0: "batch", 1: "segments"},
    **{name: {0: "batch"} for name in ("picture", "choice_scores")},
}
_LINKER_AXES = {"entities": {0: "entities"}, **{name: {0: "pairs"} for name in ("pairs", "geometry", "odds")}}


class _EncoderGraph(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, sequence: Tensor, traits: Tensor, segments: Tensor, picture: Tensor) -> tuple[Tensor, ...]:
        """A picture below zero is a missing one."""
        shown = (picture[:, :1, :1] >= 0).float()
        if self.network.vision:
            pooled = pool(self.network.vision.levels(picture), segments[..., :4]) * shown
        else:
            pooled = 0 * shown * segments[..., :1]
        return tuple(self.network(sequence.long(), traits, segments, pooled)[: len(OUTPUTS)])


def export(network: Network, side: int, int8: bool) -> tuple[bytes, bytes]:
    """The encoder's graph and the linker's."""
    blank = [torch.from_numpy(array).new_zeros(2, *array.shape[1:]) for array in pad([], 24, 5).values()]
    inputs = (*blank, torch.zeros(2, max(side, 1), max(side, 1)))
    entities = torch.zeros(3, LINK_DEPTH), torch.zeros(4, 2, dtype=torch.long), torch.zeros(4, GEOMETRY)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        encoder = to_onnx(_EncoderGraph(network).eval(), inputs, INPUTS, OUTPUTS, _AXES)
        linker = to_onnx(network.linker.eval(), entities, LINKER_INPUTS, ("odds",), _LINKER_AXES)
    return _quantised(encoder) if int8 else encoder, linker


def _quantised(graph: bytes) -> bytes:
    """The transformer's large products in INT8. The heads and the ResNet's convolutions lose by it."""
    import onnx
    from onnxruntime.quantization import QuantType, quant_pre_process, quantize_dynamic

    model = onnx.load_from_string(graph)
    large = ("/attend/", "/merge/", "/expand/", "/reduce/")
    nodes = [node.name for node in model.graph.node if any(layer in node.name for layer in large)]
    with tempfile.TemporaryDirectory() as folder:
        prepared, file = Path(folder, "prepared.onnx"), Path(folder, "encoder.onnx")
        # Only shapes are inferred. Optimising would fuse the nodes that were chosen by name above.
        quant_pre_process(model, prepared, skip_optimization=True, skip_symbolic_shape=True)
        # Seven bits: without VNNI, a processor's sums of products of eight overflow.
        quantize_dynamic(
            prepared,
            file,
            ["MatMul"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
            nodes_to_quantize=nodes,
        )
        return file.read_bytes()
