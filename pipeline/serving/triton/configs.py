"""The configurations in triton_models, completed for one model."""

from importlib.resources import files
from typing import Any

from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelInstanceGroup

from pipeline.models.common.inputs import DECODER_INPUTS, DECODER_OUTPUTS, pad
from pipeline.models.common.sizes import BUCKETS
from pipeline.models.folder import Model
from pipeline.models.structext import windows
from pipeline.models.structext.scores import Columns
from pipeline.serving.triton import served_name

Profile = dict[str, tuple[int, ...]]
"""Each input's shape, without the batch axis."""

TEMPLATES = files("triton_models")


def parts(model: Model) -> tuple[str, ...]:
    return ("encoder", "decoder") if model.manifest.copy_fields else ("encoder",)


def part_config(model: Model, part: str, cpu: bool) -> Any:
    """A StrucTexT is its encoder alone, which bears the name that clients call."""
    config = _structext(model) if model.manifest.structext else _template(model, part)
    config.name += "" if model.manifest.structext else f"_{part}"
    if cpu:
        config.backend = "python"
        config.instance_group[0].kind = ModelInstanceGroup.KIND_CPU
    else:  # Triton uses the first profile alone unless told of the others.
        config.instance_group[0].profile.extend(str(number) for number in range(len(profiles(model, part))))
        # Each profile gets a context, which by default takes the memory of the largest.
        config.parameters["execution_context_allocation_strategy"].string_value = "ON_PROFILE_CHANGE"
    return config


def ensemble_config(model: Model) -> Any:
    config = _template(model, "ensemble")
    steps = config.ensemble_scheduling.step
    if "decoder" not in parts(model):
        del steps[1], config.output[-len(DECODER_OUTPUTS) :]
        for name in DECODER_INPUTS:
            del steps[0].output_map[name]
    for step in steps:
        step.model_name = f"{config.name}_{step.model_name}"
    return config


def profiles(model: Model, part: str) -> list[Profile]:
    """Every shape that a request can have: one for each bucket in the encoder, and one in the decoder."""
    if model.manifest.structext:
        picture = {"picture": tuple(_structext(model).input[-1].dims)}
        batches = (windows.pad([], size, size // 2) for size in windows.BUCKETS)
        return [{name: array.shape[1:] for name, array in batch.items()} | picture for batch in batches]
    fixed = {tensor.name: tuple(tensor.dims) for tensor in _template(model, part).input}
    if part == "decoder":
        return [fixed]
    return [fixed | {name: batch.shape[1:] for name, batch in pad([], bucket).items()} for bucket in BUCKETS]


def _structext(model: Model) -> Any:
    config = _template(model, "structext")
    config.input[-1].dims[:] = [max(model.manifest.shape.picture, 1)] * 2
    config.output[0].dims[1] = Columns.of(model.manifest).width
    return config


def _template(model: Model, folder: str) -> Any:
    config = text_format.Parse((TEMPLATES / folder / "config.pbtxt").read_text(), ModelConfig())
    config.name = served_name(model)
    manifest = model.manifest
    counts = {
        **dict.fromkeys(("span_scores", "span_indices"), len(manifest.fields)),
        "choice_scores": max(len(manifest.choices), 1),
        **dict.fromkeys(("copy_fields", *DECODER_INPUTS, *DECODER_OUTPUTS), max(len(manifest.copy_fields), 1)),
    }
    for tensor in (*config.input, *config.output):
        tensor.dims[0] = counts.get(tensor.name, tensor.dims[0])
    return config
