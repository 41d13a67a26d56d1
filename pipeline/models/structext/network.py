"""The whole model, with its heads for labelling and linking."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from safetensors.torch import load, save
from torch import Tensor, nn
from torch.nn import functional

from pipeline.models.common.layers import take
from pipeline.models.manifest import Manifest
from pipeline.models.structext.linking import GEOMETRY, LINK_DEPTH
from pipeline.models.structext.scores import Columns
from pipeline.models.structext.transformer import Transformer
from pipeline.models.structext.vision import Vision
from pipeline.models.structext.windows import VISUAL

_HIDDEN = 256


class Output(NamedTuple):
    scores: Tensor
    """(B, T, columns) logits, laid out as `Columns` says."""
    link_features: Tensor
    choice_scores: Tensor
    features: Tensor
    """(B, T, width)"""


class Linker(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.origin, self.target = nn.Linear(LINK_DEPTH, 128), nn.Linear(LINK_DEPTH, 128)
        self.place = nn.Linear(GEOMETRY, 128)
        self.judge = nn.Sequential(nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 1))
        nn.init.constant_(self.judge.get_parameter("3.bias"), -4)

    def forward(self, entities: Tensor, pairs: Tensor, geometry: Tensor) -> Tensor:
        """The (P,) log odds that the first of each pair captions the second."""
        origins = self.origin(entities).index_select(0, pairs[:, 0])
        targets = self.target(entities).index_select(0, pairs[:, 1])
        odds: Tensor = self.judge(origins + targets + self.place(geometry))[:, 0]
        return odds


class Network(nn.Module):
    def __init__(self, manifest: Manifest, weights: Mapping[str, Tensor]) -> None:
        """Takes the ResNet's layers from `weights`, and whatever else in them fits. The rest begins at random."""
        super().__init__()
        shape = manifest.shape
        self.vision = Vision.of(weights) if shape.picture else None
        self.transformer = Transformer(shape, self.vision.depth if self.vision else 0)
        self.own, self.seen = nn.Linear(shape.width, _HIDDEN), nn.Linear(shape.width, _HIDDEN)
        columns = Columns.of(manifest)
        self.scores = nn.Linear(_HIDDEN, columns.width)
        self.link_features = nn.Linear(_HIDDEN, LINK_DEPTH)
        self.choices = nn.Linear(shape.width, max(len(manifest.choices), 1))
        self.linker = Linker()
        with torch.no_grad():
            self.scores.bias.zero_()
            self.scores.bias[columns.starts] = -3
            self.scores.bias[columns.tags.stop - 1] = 4
        own = self.state_dict()
        self.load_state_dict({k: v for k, v in weights.items() if k in own and own[k].shape == v.shape}, strict=False)

    @classmethod
    def restore(cls, manifest: Manifest, weights: bytes) -> "Network":
        return cls(manifest, load(weights))

    def dump(self) -> bytes:
        return save({name: weight.detach().cpu().half().contiguous() for name, weight in self.state_dict().items()})

    def forward(self, sequence: Tensor, traits: Tensor, segments: Tensor, pooled: Tensor) -> Output:
        """Each token is labelled from its own features, fused with those of its segment's visual vector."""
        features = self.transformer(sequence, traits, segments, pooled).float()
        first_visual = (sequence[..., 3] == VISUAL).int().argmax(dim=1, keepdim=True)
        own, visual = self.own(features), take(self.seen(features), first_visual + sequence[..., 2])
        hidden = functional.gelu(own + visual + own * visual).float()
        with torch.autocast(hidden.device.type, enabled=False):
            return Output(self.scores(hidden), self.link_features(hidden), self.choices(features[:, 0]), features)
