"""The losses on spans, tags and choices, guided by the places where each label was found."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pipeline.models.common.examples import Example
from pipeline.models.common.layers import IMPOSSIBLE
from pipeline.models.manifest import Manifest

WRONG_SPAN_WEIGHT = 0.3
"""Wrong spans should score below zero even when the right one is far above, or absence would go unnoticed."""


class Places(NamedTuple):
    """The batch's T targets, each with up to P places."""

    document: Tensor
    field: Tensor
    tile: Tensor
    """(T, P)"""
    span: Tensor
    right: Tensor
    """(T, P) false for a tolerated place and for padding."""


class Chosen(NamedTuple):
    """The best-scoring place of each of the batch's T targets."""

    tile: Tensor
    field: Tensor
    start: Tensor
    end: Tensor


def value_loss(
    manifest: Manifest,
    examples: Sequence[Example[Any]],
    odds: Tensor,
    tags: Tensor,
    choices: Tensor,
    spans: Tensor,
    present: Tensor,
) -> tuple[Tensor, Chosen]:
    """The summed loss of an encoder's answers, and the place that it favours for each value.

    `odds` is (B, S, F) for the (B, S, 3) `spans`, `tags` is (B, N, F + 1) with "none" last, and `choices` is (B, C).
    """
    device = odds.device
    counts = torch.tensor([len(example.tiles) for example in examples], device=device)
    owner = torch.repeat_interleave(counts)
    supervised = torch.tensor(
        [[f in e.supervised for f in range(len(manifest.fields))] for e in examples], device=device
    )
    repeated = torch.tensor([entry.group is not None for entry in manifest.fields], device=device)
    first_tiles = (counts.cumsum(0) - counts).tolist()
    places = _places(examples, first_tiles, device)

    scores = odds[places.tile, places.span, places.field[:, None]] + IMPOSSIBLE * ~places.right
    best = scores.argmax(dim=1, keepdim=True)
    tile, span = places.tile.gather(1, best)[:, 0], places.span.gather(1, best)[:, 0]
    chosen = Chosen(tile, places.field, *spans[tile, span, :2].T)
    loss = (
        _span_loss(odds, places, scores, best, owner, supervised, repeated)
        + _tag_loss(tags, spans, places, chosen, present, owner, supervised)
        + _choice_loss(choices, manifest, examples, first_tiles)
    )
    return loss, chosen


def _places(examples: Sequence[Example[Any]], first_tiles: list[int], device: torch.device) -> Places:
    targets = [(document, target) for document, example in enumerate(examples) for target in example.targets]
    width = max((len(target.places) + len(target.tolerated) for _, target in targets), default=1)
    table = np.zeros((len(targets), width, 3), np.int64)
    for row, (document, target) in zip(table, targets, strict=True):
        listed = target.places + target.tolerated
        row[:, :2] = listed + listed[:1] * (width - len(listed))
        row[:, 0] += first_tiles[document]
        row[: len(target.places), 2] = 1
    tile, span, right = torch.from_numpy(table).to(device).unbind(dim=2)
    owners = torch.tensor([(d, target.field) for d, target in targets], dtype=torch.long, device=device).reshape(-1, 2)
    return Places(owners[:, 0], owners[:, 1], tile, span, right.bool())


def _span_loss(
    spans: Tensor, places: Places, scores: Tensor, best: Tensor, owner: Tensor, supervised: Tensor, repeated: Tensor
) -> Tensor:
    """A single field's places share one probability, so the network itself chooses among repeated totals.

    A group's member has several values. Each takes its best place, and is scored against zero instead of its rivals.
    """
    in_group = repeated[places.field]
    pick = torch.where(in_group[:, None], best, torch.arange(scores.shape[1], device=scores.device))
    spared = (places.tile.gather(1, pick), places.span.gather(1, pick), places.field[:, None])
    wrong_by_tile = spans.index_put(spared, spans.new_tensor(IMPOSSIBLE)).clamp(min=-60).logsumexp(dim=1)
    elsewhere = owner != torch.arange(len(supervised), device=owner.device)[:, None]
    wrong = (wrong_by_tile + IMPOSSIBLE * elsewhere[..., None]).logsumexp(dim=1)

    key = (places.document, places.field)
    values = torch.zeros_like(wrong).index_put(key, wrong.new_ones(()), accumulate=True)
    single = functional.softplus(functional.softplus(wrong[key]) - scores.logsumexp(dim=1))
    member = functional.softplus(-scores.gather(1, best)[:, 0]) / values[key].sqrt()
    weight = torch.where(repeated | (values == 0), 1, WRONG_SPAN_WEIGHT)
    return torch.where(in_group, member, single).sum() + (weight * supervised * functional.softplus(wrong)).sum()


def _tag_loss(
    tags: Tensor, spans: Tensor, places: Places, chosen: Chosen, present: Tensor, owner: Tensor, supervised: Tensor
) -> Tensor:
    """Each value's best place is tagged, its other places are free, and the rest is "none" or an unsupervised field."""
    blank = torch.zeros_like(tags[..., :-1])
    tagged = _cover(blank, chosen.tile, chosen.start, chosen.end, chosen.field)
    bounds = spans[places.tile, places.span]
    free = _cover(blank, places.tile, bounds[..., 0], bounds[..., 1], places.field[:, None].expand_as(places.tile))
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


def _choice_loss(
    scores: Tensor, manifest: Manifest, examples: Sequence[Example[Any]], first_tiles: list[int]
) -> Tensor:
    fields = [number for number, _ in manifest.choices]
    loss = scores.new_zeros(())
    for example, tile in zip(examples, first_tiles, strict=True):
        for choice in example.choices:
            rivals = [i for i, number in enumerate(fields) if number == fields[choice]]
            loss = loss + scores[tile, rivals].logsumexp(dim=0) - scores[tile, choice]
    return loss
