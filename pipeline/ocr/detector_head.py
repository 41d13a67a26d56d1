"""Rewrites the detector's last layers into an equal form that OpenVINO runs much faster."""

from typing import Any

import numpy as np


def flatten_head(model: Any) -> None:
    """Its two 2 x 2 transposed convolutions become 1 x 1 convolutions that give each 4 x 4 block as 16 channels.

    As published they run in float32 at full size, and take a fifth of the detector's time.
    """
    from openvino import opset13 as ops

    first, second = (node for node in model.get_ordered_ops() if node.get_type_name() == "ConvolutionBackpropData")
    (wide, wide_bias), (narrow, narrow_bias) = _weights(first), _weights(second)
    depth = wide.shape[1]
    spread = wide.transpose(2, 3, 1, 0).reshape(4 * depth, -1)
    gathered = np.einsum("ae,bf,mcd->acbdefm", np.eye(2), np.eye(2), narrow[:, 0]).reshape(16, 4 * depth)

    def layer(inputs: Any, weights: Any, bias: Any) -> Any:
        kernel, shift = (ops.constant(each.astype(np.float32)[..., None, None]) for each in (weights, bias[None]))
        return ops.add(ops.convolution(inputs, kernel, [1, 1], [0, 0], [0, 0], [1, 1]), shift)

    hidden = ops.relu(layer(first.input_value(0), spread, np.tile(wide_bias, 4)))
    blocks = ops.sigmoid(layer(hidden, gathered, np.tile(narrow_bias, 16)))
    model.get_result().input(0).replace_source_output(ops.depth_to_space(blocks, "blocks_first", 4).output(0))
    model.validate_nodes_and_infer_types()


def _weights(convolution: Any) -> tuple[Any, Any]:
    """Its kernel, and the bias that is added next."""
    node = convolution
    while node.get_type_name() != "Add":
        node = next(iter(node.output(0).get_target_inputs())).get_node()
    return convolution.input_value(1).get_node().data.copy(), node.input_value(1).get_node().data.flatten()
