"""The configurations in triton_models, completed for one model."""

from importlib.resources import files
from typing import Any

from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelInstanceGroup

from pipeline.models.folder import Model
from pipeline.models.predictor import Graph, Shapes
from pipeline.serving.triton import served_name

TEMPLATES = files("triton_models")


def graph_config(model: Model, graph: Graph, cpu: bool) -> Any:
    """Without an ensemble, the graph itself has the name that clients call."""
    config = _template(model, graph.template)
    if model.predictor().ensemble:
        config.name += f"_{graph.template}"
    if cpu:
        config.backend = "python"
        config.instance_group[0].kind = ModelInstanceGroup.KIND_CPU
    else:  # Triton uses the first profile alone unless told of the others.
        config.instance_group[0].profile.extend(str(number) for number in range(len(graph.buckets)))
        # Each profile gets a context, which by default takes the memory of the largest.
        config.parameters["execution_context_allocation_strategy"].string_value = "ON_PROFILE_CHANGE"
    return config


def ensemble_config(model: Model) -> Any:
    """The ensemble without the steps that this model does not run. None if the architecture has no ensemble."""
    predictor = model.predictor()
    if predictor.ensemble is None:
        return None
    config = _template(model, predictor.ensemble)
    steps, used = config.ensemble_scheduling.step, {graph.template for graph in predictor.graphs}
    for step in [step for step in steps if step.model_name not in used]:
        steps.remove(step)
    produced = {name for step in steps for name in step.output_map.values()}
    for output in [output for output in config.output if output.name not in produced]:
        config.output.remove(output)
    needed = {output.name for output in config.output} | {name for step in steps for name in step.input_map.values()}
    for step in steps:
        for key in [key for key, name in step.output_map.items() if name not in needed]:
            del step.output_map[key]
        step.model_name = f"{config.name}_{step.model_name}"
    return config


def profiles(model: Model, graph: Graph) -> list[Shapes]:
    """The shapes of all of the graph's inputs, for each size that a request can have."""
    fixed = {tensor.name: tuple(tensor.dims) for tensor in _template(model, graph.template).input}
    return [fixed | bucket for bucket in graph.buckets]


def _template(model: Model, folder: str) -> Any:
    config = text_format.Parse((TEMPLATES / folder / "config.pbtxt").read_text(), ModelConfig())
    config.name = served_name(model)
    dimensions = model.predictor().dimensions
    for tensor in [tensor for tensor in config.input if dimensions.get(tensor.name, ()) is None]:
        config.input.remove(tensor)
        for step in config.ensemble_scheduling.step if config.HasField("ensemble_scheduling") else ():
            step.input_map.pop(tensor.name, None)
    for tensor in (*config.input, *config.output):
        for axis, size in enumerate(dimensions.get(tensor.name) or ()):
            tensor.dims[axis] = size
    return config
