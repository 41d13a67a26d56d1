"""Attention between a tile's segments, led by where one lies from another.

The U-Net must learn each arrangement of a caption and its value by itself. Here "the segment to my left" and "the
heading of my column" are the same thing at any distance.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.models.common.layers import BOX_RELATIONS, IMPOSSIBLE, box_relations, take

WIDTH, HEADS, LAYERS = 192, 6, 5
_PAIR = 24


def silent(inputs: int, outputs: int) -> nn.Linear:
    """A layer that adds nothing until it is trained."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.project = nn.Linear(WIDTH, 3 * WIDTH)
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.feed = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH)
        )

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        projected = self.project(self.norm(x)).reshape(x.shape[0], -1, 3 * HEADS, WIDTH // HEADS).transpose(1, 2)
        queries, keys, values = projected.split(HEADS, dim=1)
        scores = (queries * (WIDTH // HEADS) ** -0.5) @ keys.transpose(2, 3) + bias
        x = x + self.merge((scores.softmax(dim=-1) @ values).transpose(1, 2).reshape(x.shape))
        y: Tensor = x + self.feed(x)
        return y


class SegmentAttention(nn.Module):
    def __init__(self, depth: int, outputs: int) -> None:
        super().__init__()
        self.pool = nn.Linear(depth, WIDTH)
        self.relate = nn.Linear(BOX_RELATIONS, _PAIR)
        self.biases = nn.Parameter(torch.randn(LAYERS * HEADS, _PAIR) * 0.5)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.norm = nn.LayerNorm(WIDTH)
        self.tell = silent(WIDTH, outputs)

    def forward(self, x: Tensor, numbers: Tensor, boxes: Tensor) -> Tensor:
        """(B, N, depth) tokens, each with its segment's number from 1, and (B, G, 4) boxes to (B, N, outputs)."""
        places = torch.arange(boxes.shape[1], device=x.device)
        members = (numbers[:, None] == places[:, None] + 1).float()
        lengths = members.sum(dim=2, keepdim=True)
        # Between a sum and a mean, so that one word still counts in a long line.
        y = (members / lengths.clamp(min=1) ** 0.75) @ functional.relu(self.pool(x))
        pairs = functional.relu(self.relate(box_relations(boxes, (places[:, None] == places).float())))
        biases = (self.biases @ pairs.flatten(1, 2).transpose(1, 2)).reshape(
            x.shape[0], LAYERS * HEADS, boxes.shape[1], -1
        )
        absent = ((lengths == 0).float() * IMPOSSIBLE).transpose(1, 2)[:, None].to(biases.dtype)
        for layer, bias in zip(self.layers, biases.split(HEADS, dim=1), strict=True):
            y = layer(y, bias + absent)
        told = self.tell(self.norm(y))
        return take(torch.cat([torch.zeros_like(told[:, :1]), told], dim=1), numbers)
