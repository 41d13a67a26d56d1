"""Public text and image encoders, from Hugging Face or a folder, as a StrucTexT's first weights."""

import json
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor

from pipeline.core.errors import TcpnError
from pipeline.models.manifest import Shape
from pipeline.models.structext.presets import Encoders
from pipeline.models.structext.vision import VISION, fold
from pipeline.models.structext.windows import POSITIONS

_LAYER_NAMES = {
    "merge": "attention.output.dense",
    "first_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "reduce": "output.dense",
    "second_norm": "output.LayerNorm",
}


class Start(NamedTuple):
    shape: Shape
    tokenizer: bytes
    weights: dict[str, Tensor]


def load_encoders(encoders: Encoders) -> Start:
    """Reads JSON and safetensors alone, so no code of the publisher's runs."""
    config = json.loads(_fetch(encoders.text, "config.json").read_bytes())
    if config.get("model_type") != "bert":
        raise TcpnError(
            f"The text encoder must be a BERT or MiniLM, and {encoders.text} is {config.get('model_type')}."
        )
    weights = _bert(load_file(_fetch(encoders.text, "model.safetensors")), config["num_hidden_layers"])
    if encoders.image:
        resnet = load_file(_fetch(encoders.image, "model.safetensors"))
        if "layer4.0.conv1.weight" not in resnet or "conv1.weight" not in resnet:
            raise TcpnError(f"The image encoder must be a ResNet as timm publishes it, and {encoders.image} is not.")
        weights |= {VISION + name: weight for name, weight in fold(resnet).items()}
    shape = Shape(
        vocabulary=len(weights["transformer.embeddings.words"]),
        layers=config["num_hidden_layers"],
        width=config["hidden_size"],
        heads=config["num_attention_heads"],
        feed=config["intermediate_size"],
        picture=encoders.picture if encoders.image else 0,
    )
    return Start(shape, _fetch(encoders.text, "tokenizer.json").read_bytes(), weights)


def _fetch(encoder: str, name: str) -> Path:
    if Path(encoder).is_dir():
        if not Path(encoder, name).is_file():
            raise TcpnError(f"{encoder} is not an encoder's folder: it has no {name}.")
        return Path(encoder, name)
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(encoder, name))
    except Exception as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise TcpnError(f"{encoder} is no folder, and its {name} cannot be had from Hugging Face: {cause}") from error


def _bert(published: dict[str, Tensor], layers: int) -> dict[str, Tensor]:
    bert = {
        name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): weight
        for name, weight in published.items()
    }
    weights = {
        "embeddings.words": bert["embeddings.word_embeddings.weight"],
        "embeddings.positions.weight": bert["embeddings.position_embeddings.weight"][:POSITIONS],
        "embeddings.modalities.weight": bert["embeddings.token_type_embeddings.weight"][[0, 0, -1]],
    }
    for kind in ("weight", "bias"):
        weights[f"embeddings.norm.{kind}"] = bert[f"embeddings.LayerNorm.{kind}"]
        for number in range(layers):
            theirs, ours = f"encoder.layer.{number}", f"layers.{number}"
            attention = [bert[f"{theirs}.attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
            weights[f"{ours}.attend.{kind}"] = torch.cat(attention)
            weights |= {f"{ours}.{own}.{kind}": bert[f"{theirs}.{name}.{kind}"] for own, name in _LAYER_NAMES.items()}
    return {f"transformer.{name}": weight for name, weight in weights.items()}
