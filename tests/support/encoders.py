"""A tiny BERT and ResNet with random weights, in folders shaped like the published ones."""

import json
import string

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from pipeline.models.structext.presets import Encoders

WIDTH, LAYERS = 48, 3
WORDS = ["parcel", "route", "shipped", "postage", "insurance", "freight"]


def tiny_encoders(folder):
    torch.manual_seed(0)
    text, image = folder / "bert", folder / "resnet"
    text.mkdir()
    image.mkdir()
    characters = string.ascii_lowercase + string.digits + string.punctuation
    names = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *characters, *(f"##{c}" for c in characters)]
    tokenizer = Tokenizer(models.WordPiece({name: number for number, name in enumerate(names)}))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    tokenizer.save(str(text / "tokenizer.json"))
    sizes = {"hidden_size": WIDTH, "num_hidden_layers": LAYERS, "num_attention_heads": 4, "intermediate_size": 64}
    (text / "config.json").write_text(json.dumps({"model_type": "bert", **sizes}))
    save_file(_bert(len(names)), text / "model.safetensors")
    save_file(resnet(), image / "model.safetensors")
    return Encoders(str(text), str(image), 64)


def resnet():
    layers = {("conv1", "bn1"): (4, 3, 7)}
    for stage in range(1, 5):
        block, inputs, outputs = f"layer{stage}.0", max(4 * stage - 4, 4), 4 * stage
        layers[f"{block}.conv1", f"{block}.bn1"] = outputs, inputs, 3
        layers[f"{block}.conv2", f"{block}.bn2"] = outputs, outputs, 3
        if stage > 1:
            layers[f"{block}.downsample.0", f"{block}.downsample.1"] = outputs, inputs, 1
    weights = {}
    for (convolution, norm), (outputs, inputs, kernel) in layers.items():
        weights[f"{convolution}.weight"] = torch.randn(outputs, inputs, kernel, kernel) / kernel / inputs**0.5
        weights |= {f"{norm}.{name}": torch.rand(outputs) + 0.5 for name in ("weight", "running_var")}
        weights |= {f"{norm}.{name}": torch.randn(outputs) / 4 for name in ("bias", "running_mean")}
    return weights


def _bert(vocabulary):
    tables = {"word": (vocabulary, 0.1), "position": (512, 0.01), "token_type": (2, 0.01)}
    weights = {
        f"embeddings.{name}_embeddings.weight": torch.randn(rows, WIDTH) * spread
        for name, (rows, spread) in tables.items()
    }
    linear = {f"attention.{name}": (WIDTH, WIDTH) for name in ("self.query", "self.key", "self.value", "output.dense")}
    linear |= {"intermediate.dense": (64, WIDTH), "output.dense": (WIDTH, 64)}
    norms = ["embeddings"]
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        norms += [f"{layer}.attention.output", f"{layer}.output"]
        for name, shape in linear.items():
            weights |= {
                f"{layer}.{name}.weight": torch.randn(shape) * 0.05,
                f"{layer}.{name}.bias": torch.zeros(shape[0]),
            }
    for norm in norms:
        weights |= {f"{norm}.LayerNorm.weight": torch.ones(WIDTH), f"{norm}.LayerNorm.bias": torch.zeros(WIDTH)}
    return weights
