"""The TCPN encoder: a feature per token, and from those the tags and a score per candidate span."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.core.fields import Field
from pipeline.models.common.layers import barred_kinds, span_scores, take
from pipeline.models.common.vocabulary import PADDING, WORD_BUCKETS
from pipeline.models.tcpn import inputs
from pipeline.models.tcpn.segments import SegmentAttention, silent
from pipeline.models.tcpn.unet import STEM_STRIDE, WIDTHS, Residual, UNet

DEPTH = 64
TAG_WEIGHT = 0.1
"""How much of each token's tag odds goes into the score of a span that holds it."""
ABLATIONS = ("coordinates", "unet", "residual", "segments")


class Encoded(NamedTuple):
    features: Tensor
    """(B, N, DEPTH)"""
    tags: Tensor
    """(B, N, F + 1) logits; the last is "none"."""
    spans: Tensor
    """(B, S, F) log odds of each span against the field being absent. They compare across pages."""
    choices: Tensor
    """(B, C) logits of the values that are predicted for the page as a whole."""


class Encoder(nn.Module):
    barred: Tensor

    def __init__(self, characters: int, fields: Sequence[Field], choices: int, without: Collection[str] = ()) -> None:
        super().__init__()
        self.without = without
        self.characters = nn.Embedding(characters, DEPTH)
        self.words = nn.Embedding(WORD_BUCKETS, 32, padding_idx=0)
        self.mix = nn.Linear(32 + inputs.WIDTHS["features"], DEPTH)
        self.unet = UNet(DEPTH + 2)
        self.read = nn.Sequential(nn.LayerNorm(WIDTHS[0]), nn.Linear(WIDTHS[0], DEPTH))
        self.sharpen = Residual(DEPTH, (1, 5))
        self.norm = nn.LayerNorm(DEPTH)
        self.hidden = nn.Linear(DEPTH, 2 * DEPTH)
        self.segments = SegmentAttention(DEPTH + inputs.WIDTHS["features"], 2 * DEPTH)
        self.refine = nn.Sequential(nn.Linear(2 * DEPTH, 2 * DEPTH), nn.ReLU(), silent(2 * DEPTH, 2 * DEPTH))
        self.starts = nn.Linear(2 * DEPTH, len(fields))
        self.ends = nn.Linear(2 * DEPTH, len(fields))
        self.tags = nn.Linear(2 * DEPTH, len(fields) + 1)
        self.choices = nn.Linear(2 * DEPTH, max(choices, 1))
        nn.init.normal_(self.characters.weight, std=0.4)
        nn.init.normal_(self.words.weight, std=0.02)
        nn.init.constant_(self.tags.bias[:-1], -4)
        nn.init.constant_(self.starts.bias, -3)
        self.register_buffer("barred", barred_kinds(fields), persistent=False)

    def forward(
        self, tokens: Tensor, features: Tensor, cells: Tensor, grid: Tensor, spans: Tensor, segments: Tensor
    ) -> Encoded:
        present = (tokens[..., :1] != PADDING).float()
        words = self.words(tokens[..., 1]) + self.words(tokens[..., 2])
        embedded = (self.characters(tokens[..., 0]) + self.mix(torch.cat([words, features], dim=-1))) * present
        x = self._read_grid(embedded, cells, grid)
        if "unet" in self.without:
            x = 0 * x.detach()  # Still computed, so that the graph keeps its inputs.
        if "residual" not in self.without:
            x = x + embedded
        x = self.norm(self.sharpen(x[:, None], present[:, None])[:, 0])
        hidden = self.hidden(x)
        told = self.segments(torch.cat([x, features], dim=-1), tokens[..., 3], segments)
        hidden = hidden + (0 * told.detach() if "segments" in self.without else told)
        hidden = (functional.relu(hidden + self.refine(hidden)) * present).float()
        with torch.autocast(hidden.device.type, enabled=False):
            tags = self.tags(hidden)
            scores = span_scores(self.starts(hidden), self.ends(hidden), tags, spans, self.barred, TAG_WEIGHT)
            return Encoded(x.float(), tags, scores, self.choices(hidden.amax(dim=1)))

    def _read_grid(self, embedded: Tensor, cells: Tensor, grid: Tensor) -> Tensor:
        batch, rows, columns = grid.shape
        table = torch.cat([torch.zeros_like(embedded[:, :1]), embedded], dim=1)
        lattice = take(table, grid.flatten(1)).reshape(batch, rows, columns, DEPTH)
        extent = cells.float().amax(dim=1)[:, None, None] + 1
        y = (torch.arange(rows, device=grid.device).float()[:, None, None] + 0.5) / extent[..., :1]
        x = (torch.arange(columns, device=grid.device).float()[:, None] + 0.5) / extent[..., 1:]
        mask = (y < 1).float() * (x < 1).float()
        scale = 0 if "coordinates" in self.without else 2
        feature_map = self.unet(torch.cat([lattice, scale * (x - 0.5) * mask, scale * (y - 0.5) * mask], dim=-1), mask)
        places = cells[..., 0] * feature_map.shape[2] + torch.div(cells[..., 1], STEM_STRIDE, rounding_mode="trunc")
        read: Tensor = self.read(take(feature_map.flatten(1, 2), places))
        return read
