"""TensorRT plans. One runs only on the TensorRT release and the kind of GPU that built it."""

from collections.abc import Sequence
from typing import Any

from pipeline.core.errors import TcpnError
from pipeline.models.predictor import Shapes

_USUAL_BATCH = 4
"""The batch that kernels are tuned for. Requests come at the pace of OCR, so full batches are rare."""


def build_plan(graph: bytes, profiles: Sequence[Shapes], largest_batch: int) -> bytes:
    trt = _tensorrt()
    logger = trt.Logger(trt.Logger.WARNING)
    try:
        builder = trt.Builder(logger)
    except TypeError:  # How its bindings report that CUDA did not start.
        raise TcpnError("TensorRT finds no usable GPU: build on the serving machine, or use --cpu.") from None
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(graph):
        raise TcpnError(f"TensorRT {trt.__version__} rejects the model: {parser.get_error(0).desc()}")
    config = builder.create_builder_config()
    config.clear_flag(trt.BuilderFlag.TF32)  # It would round what is left in float32 to FP16's ten bits.
    for shapes in profiles:
        profile = builder.create_optimization_profile()
        for name, shape in shapes.items():
            profile.set_shape(name, *((batch, *shape) for batch in (1, _USUAL_BATCH, largest_batch)))
        config.add_optimization_profile(profile)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise TcpnError(f"TensorRT {trt.__version__} could not build a plan: its log above has the cause.")
    return bytes(plan)


def _tensorrt() -> Any:
    try:
        import tensorrt
    except ImportError as error:
        raise TcpnError(
            f"Plans need the tensorrt package of the server's own TensorRT release ({error}): install it, or use --cpu."
        ) from error
    return tensorrt
