"""The losses on spans, tags and choices, guided by the places where each label was found."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from pipeline.models.common.layers import IMPOSSIBLE
from pipeline.models.common.targets import Targets

WRONG_SPAN_WEIGHT = 0.3
"""Wrong spans should score below zero even when the right one is far above, or absence would go unnoticed."""


class Chosen(NamedTuple):
    """The best-scoring place of each of the batch's T targets."""

    tile: Tensor
    field: Tensor
    start: Tensor
    end: Tensor


def value_loss(
    targets: Targets, odds: Tensor, tags: Tensor, choices: Tensor, spans: Tensor, present: Tensor
) -> tuple[Tensor, Chosen]:
    """The summed loss of an encoder's answers, and the place that it favours for each value.

    `odds` is (B, S, F) for the (B, S, 3) `spans`, `tags` is (B, N, F + 1) with "none" last, and `choices` is (B, C).
    """
    scores = odds[targets.tile, targets.span, targets.field[:, None]] + IMPOSSIBLE * ~targets.right
    best = scores.argmax(dim=1, keepdim=True)
    tile, span = targets.tile.gather(1, best)[:, 0], targets.span.gather(1, best)[:, 0]
    chosen = Chosen(tile, targets.field, *spans[tile, span, :2].T)
    loss = _span_loss(odds, targets, scores, best) + _tag_loss(tags, spans, targets, chosen, present)
    return loss + _choice_loss(choices, targets), chosen


def _span_loss(spans: Tensor, targets: Targets, scores: Tensor, best: Tensor) -> Tensor:
    """A single field's places share one probability, so the network itself chooses among repeated totals.

    A group's member has several values. Each takes its best place, and is scored against zero instead of its rivals.
    """
    owner, supervised, repeated = targets[:3]
    in_group = repeated[targets.field]
    pick = torch.where(in_group[:, None], best, torch.arange(scores.shape[1], device=scores.device))
    spared = (targets.tile.gather(1, pick), targets.span.gather(1, pick), targets.field[:, None])
    wrong_by_tile = spans.index_put(spared, spans.new_tensor(IMPOSSIBLE)).clamp(min=-60).logsumexp(dim=1)
    elsewhere = owner != torch.arange(len(supervised), device=owner.device)[:, None]
    wrong = (wrong_by_tile + IMPOSSIBLE * elsewhere[..., None]).logsumexp(dim=1)

    key = (targets.document, targets.field)
    values = torch.zeros_like(wrong).index_put(key, wrong.new_ones(()), accumulate=True)
    single = functional.softplus(functional.softplus(wrong[key]) - scores.logsumexp(dim=1))
    member = functional.softplus(-scores.gather(1, best)[:, 0]) / values[key].sqrt()
    weight = torch.where(repeated | (values == 0), 1, WRONG_SPAN_WEIGHT)
    return torch.where(in_group, member, single).sum() + (weight * supervised * functional.softplus(wrong)).sum()


def _tag_loss(tags: Tensor, spans: Tensor, targets: Targets, chosen: Chosen, present: Tensor) -> Tensor:
    """Each value's best place is tagged, its other places are free, and the rest is "none" or an unsupervised field."""
    owner, supervised = targets[:2]
    blank = torch.zeros_like(tags[..., :-1])
    tagged = _cover(blank, chosen.tile, chosen.start, chosen.end, chosen.field)
    bounds = spans[targets.tile, targets.span]
    free = _cover(blank, targets.tile, bounds[..., 0], bounds[..., 1], targets.field[:, None].expand_as(targets.tile))
    chances = tags.softmax(dim=-1)
    by_field = chances[..., :-1] * present[..., None]
    allowed = chances[..., -1] + (by_field * torch.maximum(free, (~supervised[owner][:, None]).float())).sum(dim=-1)
    lengths = tagged.sum(dim=1)
    missed = -(tagged * (by_field + 1e-9).log()).sum(dim=1) / lengths.clamp(min=1)
    stray = -((allowed + 1e-9).log() * present).sum() / 30

    def by_document(per_tile: Tensor) -> Tensor:
        return per_tile.new_zeros(supervised.shape).index_add(0, owner, per_tile)

    # The TCPN paper's suppression: no more tokens carry a tag than its value has.
    surplus = functional.relu(by_document(by_field.sum(dim=1) - lengths)) / (by_document(lengths) + 50)
    return 0.5 * missed.sum() + stray + (surplus * supervised).sum()


def _cover(blank: Tensor, tile: Tensor, start: Tensor, end: Tensor, field: Tensor) -> Tensor:
    """(B, N, F) ones inside the spans. A space follows every span, so `end` is a token too."""
    one = blank.new_ones(())
    edges = blank.index_put((tile, start, field), one, accumulate=True).index_put((tile, end, field), -one, True)
    return edges.cumsum(dim=1).clamp(max=1)


def _choice_loss(scores: Tensor, targets: Targets) -> Tensor:
    if not len(targets.choices):
        return scores.new_zeros(())
    (tiles, choices), fields = targets.choices.T, targets.choice_fields
    rivals = scores[tiles].masked_fill(fields != fields[choices, None], IMPOSSIBLE)
    return functional.cross_entropy(rivals, choices, reduction="sum")
