"""The losses of labelling and linking, and those of a student against its teacher."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from pipeline.models.common.examples import Example
from pipeline.models.common.layers import barred_kinds, span_scores
from pipeline.models.common.losses import value_loss
from pipeline.models.common.targets import targets_of
from pipeline.models.manifest import Manifest
from pipeline.models.structext.examples import WindowedTile
from pipeline.models.structext.linking import entity_boxes, neighbours
from pipeline.models.structext.network import Network, Output
from pipeline.models.structext.scores import TAG_WEIGHT, Columns

TEMPERATURE = 3.0


def label_loss(
    network: Network, manifest: Manifest, example: Example[WindowedTile], outputs: Sequence[Output]
) -> Tensor:
    """The loss on one document's fields and pairs, from the places where their labels were found."""
    columns, loss = Columns.of(manifest), 0 * outputs[0].scores[0, 0]
    if example.supervised or example.choices:
        # One position more, since a span's end is marked on the position after it.
        scores = functional.pad(pad_sequence([each.scores for each in outputs], batch_first=True), (0, 0, 0, 1))
        spans = pad_sequence([torch.from_numpy(tile.cover.spans) for tile in example.tiles], batch_first=True)
        spans, lengths = spans.long().to(loss.device), scores.new_tensor([len(each.scores) for each in outputs])
        present = torch.arange(scores.shape[1], device=loss.device) < lengths[:, None]
        tags, barred = scores[..., columns.tags], barred_kinds(manifest.schema_fields).to(loss.device)
        odds = span_scores(scores[..., columns.starts], scores[..., columns.ends], tags, spans, barred, TAG_WEIGHT)
        choices = torch.stack([each.choice_scores for each in outputs])
        loss = (
            loss + value_loss(targets_of(manifest, [example]).to(odds.device), odds, tags, choices, spans, present)[0]
        )
    for tile, output in zip(example.tiles, outputs, strict=True):
        if tile.entities is not None:
            loss = loss + _role_loss(columns, tile, output) + _link_loss(network, tile, output)
    return loss


def teacher_losses(manifest: Manifest, tile: WindowedTile, output: Output) -> tuple[Tensor, Tensor]:
    """The soft loss, and the sum of the mutual and feature terms."""
    assert tile.teacher is not None
    scores, features, choices = (torch.from_numpy(each).to(output.scores) for each in tile.teacher)
    columns, soft, mutual = Columns.of(manifest), output.scores.new_zeros(()), output.scores.new_zeros(())
    groups = zip(
        _distributions(columns, output.scores, output.choice_scores),
        _distributions(columns, scores, choices),
        strict=True,
    )
    for student, teacher in groups:
        weight = min(10 / max(student[..., :1].numel(), 1), 1)
        soft = soft + weight * TEMPERATURE**2 * _divergence(teacher / TEMPERATURE, student / TEMPERATURE)
        mutual = mutual + weight * (_divergence(teacher, student) + _divergence(student, teacher)) / 2
    return soft, mutual + 10 * functional.mse_loss(output.features, features)


def _distributions(columns: Columns, scores: Tensor, choices: Tensor) -> list[Tensor]:
    """Logits over their last axis. Where a value starts or ends is a choice among the tokens and nowhere."""
    bounds, begins = (
        functional.pad(each, (0, 1)) for each in (scores[:, : columns.ends.stop].T, scores[:, columns.begins :])
    )
    return [scores[:, columns.tags], scores[:, columns.roles], bounds, begins, choices]


def _divergence(truth: Tensor, guess: Tensor) -> Tensor:
    return (truth.softmax(-1) * (truth.log_softmax(-1) - guess.log_softmax(-1))).sum()


def _role_loss(columns: Columns, tile: WindowedTile, output: Output) -> Tensor:
    """A short entity weighs nearly as much as a long one."""
    roles = torch.zeros(len(output.scores), dtype=torch.long)
    begins, weights = torch.zeros(len(roles)), torch.full((len(roles),), 0.2)
    for first, end, role in tile.entities or ():
        roles[first:end], begins[first], weights[first:end] = role, 1, (end - first) ** -0.8
    roles, begins, weights = (each.to(output.scores.device) for each in (roles, begins, weights))
    named = functional.cross_entropy(output.scores[:, columns.roles], roles, reduction="none", label_smoothing=0.05)
    parted = functional.binary_cross_entropy_with_logits(output.scores[:, columns.begins], begins, reduction="none")
    return ((named * weights).sum() + 0.3 * (parted * (roles > 0)).sum()) / 10


def _link_loss(network: Network, tile: WindowedTile, output: Output) -> Tensor:
    entities = tile.entities or []
    if len(entities) < 2:
        return output.scores.new_zeros(())
    pairs, geometry = neighbours(entity_boxes(tile.cover, entities))
    linked, device = set(tile.links), output.scores.device
    truth = output.scores.new_tensor([(first, second) in linked for first, second in pairs.tolist()])
    vectors = torch.stack([output.link_features[first:end].mean(dim=0) for first, end, _ in entities])
    with torch.autocast(device.type, enabled=False):
        odds = network.linker(vectors, torch.from_numpy(pairs).to(device), torch.from_numpy(geometry).to(device))
    return functional.binary_cross_entropy_with_logits(odds, truth, reduction="sum") / 30
