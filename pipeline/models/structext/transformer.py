"""The embeddings and the transformer. The layers are BERT's, so that a public text encoder's weights fit them."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.models.common.layers import BOX_RELATIONS, IMPOSSIBLE, box_relations, take
from pipeline.models.manifest import Shape
from pipeline.models.structext.windows import PADDING, POSITIONS, TRAITS, VISUAL

_OCTAVES = 5
_DROPOUT = 0.1


class Embeddings(nn.Module):
    words: Tensor

    def __init__(self, shape: Shape, visual_depth: int) -> None:
        super().__init__()
        # Frozen, so that words which the training documents lack keep their place among the others.
        self.register_buffer("words", torch.zeros(shape.vocabulary, shape.width, dtype=torch.float16))
        self.positions = nn.Embedding(POSITIONS, shape.width)
        self.segments = nn.Embedding(POSITIONS // 2, shape.width)
        self.modalities = nn.Embedding(3, shape.width)
        self.layout = nn.Linear(6 * 2 * _OCTAVES + TRAITS, shape.width, bias=False)
        self.visual = nn.Linear(max(visual_depth, 1), shape.width)
        self.norm = nn.LayerNorm(shape.width, eps=1e-12)
        nn.init.zeros_(self.segments.weight)
        nn.init.normal_(self.layout.weight, std=0.002)
        nn.init.normal_(self.visual.weight, std=0.001)
        nn.init.zeros_(self.visual.bias)

    def forward(self, sequence: Tensor, traits: Tensor, pooled: Tensor) -> Tensor:
        token, position, segment, modality = sequence.unbind(dim=2)
        visual = take(self.visual(pooled).float(), segment)
        content = torch.where((modality == VISUAL)[..., None], visual, functional.embedding(token, self.words).float())
        # Waves in place of the paper's tables: neighbouring coordinates are alike from the start.
        box = torch.cat([traits[..., :4], traits[..., 2:4] - traits[..., :2]], dim=2)
        angles = (box[..., None] * (math.pi * 2.0 ** torch.arange(_OCTAVES, device=box.device))).flatten(2)
        layout = self.layout(torch.cat([angles.sin(), angles.cos(), traits[..., 4:]], dim=2))
        summed = content + layout + self.positions(position) + self.segments(segment) + self.modalities(modality)
        normed: Tensor = self.norm(summed)
        return normed


class Layer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.attend = nn.Linear(shape.width, 3 * shape.width)
        self.merge = nn.Linear(shape.width, shape.width)
        self.expand = nn.Linear(shape.width, shape.feed)
        self.reduce = nn.Linear(shape.feed, shape.width)
        self.first_norm, self.second_norm = (nn.LayerNorm(shape.width, eps=1e-12) for _ in range(2))
        self.bias = nn.Linear(32, shape.heads, bias=False)
        nn.init.zeros_(self.bias.weight)

    def forward(self, x: Tensor, relations: Tensor, membership: Tensor, mask: Tensor) -> Tensor:
        """`membership` (B, 1, T, S) spreads the bias between two segments over their positions."""
        batch, length, width = x.shape
        query, key, value = self.attend(x).reshape(batch, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4).unbind(0)
        toward = membership @ self.bias(relations).permute(0, 3, 1, 2)
        # One product gives content, bias and mask, so no T x T tensor is made for the last two.
        query = torch.cat([query * (width / self.heads) ** -0.5, toward, torch.ones_like(toward[..., :1])], dim=3)
        places = torch.cat([membership, mask], dim=3).to(key.dtype).expand(-1, self.heads, -1, -1)
        weights = (query @ torch.cat([key, places], dim=3).transpose(2, 3)).softmax(dim=3)
        mixed = self.merge((weights @ value).transpose(1, 2).flatten(2))
        x = self.first_norm(x + _dropped(mixed, self.training))
        output: Tensor = self.second_norm(x + self.reduce(functional.gelu(self.expand(x))))
        return output


class Transformer(nn.Module):
    """Attention is also biased by where one segment lies from another, which the paper leaves to pre-training."""

    def __init__(self, shape: Shape, visual_depth: int) -> None:
        super().__init__()
        self.embeddings = Embeddings(shape, visual_depth)
        self.relate = nn.Sequential(nn.Linear(BOX_RELATIONS, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU())
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))

    def forward(self, sequence: Tensor, traits: Tensor, segments: Tensor, pooled: Tensor) -> Tensor:
        """(B, T, width)"""
        x = _dropped(self.embeddings(sequence, traits, pooled), self.training)
        numbers = torch.arange(segments.shape[1], device=x.device)
        membership = (sequence[:, None, :, 2:3] == numbers).float()
        mask = (sequence[:, None, :, 3:] == PADDING).float() * IMPOSSIBLE
        relations = self.relate(box_relations(segments[..., 4:], (numbers[:, None] == numbers).float()))
        for layer in self.layers:
            x = layer(x, relations, membership, mask)
        return x


def _dropped(x: Tensor, training: bool) -> Tensor:
    return x * ((torch.rand_like(x) > _DROPOUT) / (1 - _DROPOUT)) if training else x
