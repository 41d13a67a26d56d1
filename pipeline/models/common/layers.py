"""The torch operations that both networks use."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from pipeline.core.fields import Field
from pipeline.models.common.spans import KINDS_OF_TYPE, Kind

IMPOSSIBLE = -1e4
"""A logit that rules a choice out."""
BOX_RELATIONS = 12


def take(table: Tensor, index: Tensor) -> Tensor:
    """Rows of (B, N, C) at (B, M), as (B, M, C)."""
    offsets = torch.arange(table.shape[0], device=table.device)[:, None] * table.shape[1]
    rows = table.flatten(0, 1).index_select(0, (index + offsets).flatten())
    return rows.reshape(table.shape[0], -1, table.shape[2])


def barred_kinds(fields: Sequence[Field]) -> Tensor:
    """(kinds, F) what is added to the score of a span of each kind: nothing where the field's type allows it."""
    barred = [[0 if kind in KINDS_OF_TYPE[field.type] else IMPOSSIBLE for field in fields] for kind in Kind]
    return torch.tensor(barred, dtype=torch.float32)


def span_scores(starts: Tensor, ends: Tensor, tags: Tensor, spans: Tensor, barred: Tensor, tag_weight: float) -> Tensor:
    """Start, end and the tags between, scored together so that both ends belong to one value."""
    odds = tag_weight * (tags[..., :-1] - tags[..., -1:])
    through = odds.cumsum(dim=1)
    opening = take(starts - through + odds, spans[..., 0])
    closing = take(ends + through, (spans[..., 1] - 1).clamp(min=0))
    return opening + closing + functional.embedding(spans[..., 2], barred)


def box_relations(boxes: Tensor, same: Tensor) -> Tensor:
    """(B, S, S, BOX_RELATIONS) from boxes in line heights."""
    own, other = boxes[:, :, None], boxes[:, None]
    shifts = other - own
    gaps = torch.maximum(other[..., :2] - own[..., 2:], own[..., :2] - other[..., 2:])
    distances = torch.cat([shifts, gaps], dim=3)
    near = torch.cat([(-gaps * 4).sigmoid(), (-shifts[..., :3].abs()).exp()], dim=3)
    return torch.cat(
        [distances.sign() * (1 + distances.abs()).log() / 2, near, same[None, :, :, None].expand_as(near[..., :1])],
        dim=3,
    )
