"""From the graphs' outputs to candidates for fields, and to linked pairs."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from pipeline.models.backend import Tensors
from pipeline.models.common.candidates import Candidate, Link
from pipeline.models.common.decoding import candidate
from pipeline.models.common.lattice import Lattice
from pipeline.models.common.sizes import TOP_SPANS
from pipeline.models.common.spans import KINDS_OF_TYPE
from pipeline.models.manifest import Manifest
from pipeline.models.structext.linking import KEY, OTHER, VALUE, Entity, entity_boxes, neighbours
from pipeline.models.structext.scores import TAG_WEIGHT, Columns
from pipeline.models.structext.windows import Cover

Linker = Callable[[Tensors], NDArray[np.float32]]
_NO_PART = " :：.…_"
"""These characters are trimmed from the end of a key. A single full stop stays."""


def by_token(cover: Cover, outputs: Sequence[Tensors]) -> Tensors:
    """From each window's outputs, which may be padded, to the cover's."""
    parts = list(zip(outputs, cover.windows, strict=True))
    gathered = {
        name: np.concatenate([output[name][: len(window.sequence)] for output, window in parts])[cover.slots]
        for name in ("scores", "link_features")
    }
    return gathered | {"choice_scores": outputs[0]["choice_scores"]}


def best_spans(manifest: Manifest, cover: Cover, output: Tensors) -> Tensors:
    """Each field's best spans, in the form that `propose` takes."""
    columns, scores = Columns.of(manifest), output["scores"]
    tags = scores[:, columns.tags]
    odds = TAG_WEIGHT * (tags[:, :-1] - tags[:, -1:])
    through = odds.cumsum(axis=0)
    first, end, kind = cover.spans.T
    spans = ((scores[:, columns.starts] - through + odds)[first] + (scores[:, columns.ends] + through)[end - 1]).T
    for row, field in zip(spans, manifest.fields, strict=True):
        row[~np.isin(kind, KINDS_OF_TYPE[field.type])] = -np.inf
    best = np.argsort(-spans, axis=1, kind="stable")[:, :TOP_SPANS]
    ranked = np.take_along_axis(spans, best, axis=1)
    return {"span_scores": ranked, "span_indices": best, "choice_scores": output["choice_scores"]}


def link_odds(cover: Cover, output: Tensors, entities: list[Entity], linker: Linker) -> dict[tuple[int, int], float]:
    if len(entities) < 2:
        return {}
    pairs, geometry = neighbours(entity_boxes(cover, entities))
    vectors = np.stack([output["link_features"][first:end].mean(axis=0) for first, end, _ in entities])
    odds = linker({"entities": vectors, "pairs": pairs, "geometry": geometry})
    return dict(zip(map(tuple, pairs.tolist()), odds.tolist(), strict=True))


def links(manifest: Manifest, lattice: Lattice, cover: Cover, output: Tensors, linker: Linker) -> Iterator[Link]:
    """Each value goes to its likeliest key, if that is likelier than not."""
    columns = Columns.of(manifest)
    chances = np.exp(output["scores"][:, columns.roles].clip(max=50))
    chances /= chances.sum(axis=1, keepdims=True)
    entities = list(_entities(lattice, cover, chances, output["scores"][:, columns.begins]))
    best: dict[int, tuple[float, int]] = {}
    for (key, value), odds in link_odds(cover, output, entities, linker).items():
        if (entities[key].role, entities[value].role) == (KEY, VALUE) and odds > best.get(value, (0, 0))[0]:
            best[value] = odds, key

    def shown(entity: Entity) -> Candidate | None:
        start, end = int(cover.pieces[entity.first, 0]), int(cover.pieces[entity.end - 1, 1])
        text = lattice.text[start:end]
        if entity.role == KEY:
            bare = text.rstrip(_NO_PART)
            end = start + len(bare) + (text[len(bare) :].rstrip(" :：") == ".")
        else:
            start += len(text) - len(text.lstrip(" :：_"))
        chance = float(chances[entity.first : entity.end, entity.role].mean().clip(1e-3, 1 - 1e-3))
        return candidate(lattice, start, end, np.log(chance / (1 - chance))) if start < end else None

    own = np.unique(lattice.spans[:, 0])
    for value, (odds, key) in best.items():
        found_key, found_value = shown(entities[key]), shown(entities[value])
        if found_key and found_value and cover.pieces[entities[value].first, 0] in own:  # Tiles overlap.
            yield Link(found_key, found_value, odds)


def _entities(
    lattice: Lattice, cover: Cover, chances: NDArray[np.float32], begins: NDArray[np.float32]
) -> Iterator[Entity]:
    """Runs of whole pieces with one role. One goes on to another segment only on the rows just below."""
    firsts = np.flatnonzero(np.diff(cover.pieces[:, 0], prepend=-1))
    roles = np.add.reduceat(chances, firsts).argmax(axis=1)
    rows = lattice.cells[cover.pieces[firsts, 0], 0]
    steps = np.diff(rows, prepend=0)
    breaks = (np.diff(roles, prepend=-1) != 0) | (begins[firsts] > 0) | (steps < 0) | (steps > 3)
    edges = [*firsts[breaks].tolist(), len(chances)]
    for first, end, role in zip(edges, edges[1:], roles[breaks].tolist(), strict=False):
        if role != OTHER:
            yield Entity(first, end, role)
