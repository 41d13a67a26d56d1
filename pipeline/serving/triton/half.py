"""Puts FP16 into the encoder's graph. TensorRT is strongly typed: it keeps the precision that a graph gives."""

from collections.abc import Iterable
from graphlib import TopologicalSorter

import onnx
from onnx import GraphProto, NodeProto, TensorProto
from onnxruntime.transformers.float16 import convert_float_to_float16


def to_half(graph: bytes) -> bytes:
    """Inputs and outputs keep their types."""
    model = onnx.load_from_string(graph)
    trunk = _trunk(model.graph)
    in_float32 = [node.name for node in model.graph.node if node.name not in trunk]
    model = convert_float_to_float16(model, keep_io_types=True, op_block_list=[], node_block_list=in_float32)
    _skip_round_trips(model.graph)
    _sort(model.graph)
    converted: bytes = model.SerializeToString()
    return converted


def _trunk(graph: GraphProto) -> set[str]:
    """The nodes between the first product and the last LayerNorm, where nearly all the work is.

    That leaves in float32 the coordinates, the masks of -1e4, and the heads, whose span scores are differences of
    sums over thousands of tokens. LayerNorm, Softmax and the sum that masks its input are left as well.
    """
    producers = _producers(graph)
    after: set[str] = set()
    for node in graph.node:
        fed = any(source.name in after for source in _sources(node, producers))
        if node.op_type in ("MatMul", "Conv") or (fed and node.op_type != "Shape"):
            after.add(node.name)
    before: set[str] = set()
    delicate: set[str] = set()
    for node in reversed(graph.node):
        if node.op_type == "LayerNormalization" or node.name in before:
            before.update(source.name for source in _sources(node, producers))
        if node.op_type in ("LayerNormalization", "Softmax"):
            delicate.add(node.name)
        if node.op_type == "Softmax":
            delicate.update(source.name for source in _sources(node, producers))
    return (after & before) - delicate


def _skip_round_trips(graph: GraphProto) -> None:
    """The converter rounds to FP16 even between two nodes that it leaves in float32."""
    producers = _producers(graph)
    for node in graph.node:
        if _casts_to(node, TensorProto.FLOAT):
            source = producers.get(node.input[0])
            if source and _casts_to(source, TensorProto.FLOAT16):
                node.input[0] = source.input[0]


def _sort(graph: GraphProto) -> None:
    """The converter appends its casts at the end. Those that nothing reads are dropped."""
    producers = _producers(graph)
    read = {name for node in graph.node for name in node.input} | {output.name for output in graph.output}
    nodes = {node.name: node for node in graph.node if read.intersection(node.output)}
    order = TopologicalSorter({name: [source.name for source in _sources(n, producers)] for name, n in nodes.items()})
    ordered = [NodeProto.FromString(nodes[name].SerializeToString()) for name in order.static_order()]
    del graph.node[:], graph.value_info[:]
    graph.node.extend(ordered)


def _producers(graph: GraphProto) -> dict[str, NodeProto]:
    return {name: node for node in graph.node for name in node.output}


def _sources(node: NodeProto, producers: dict[str, NodeProto]) -> Iterable[NodeProto]:
    return (producers[name] for name in node.input if name in producers)


def _casts_to(node: NodeProto, type_: int) -> bool:
    return node.op_type == "Cast" and any(field.name == "to" and field.i == type_ for field in node.attribute)
