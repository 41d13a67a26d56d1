"""From the graphs' outputs to candidates on pages."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from pipeline.models.backend import Tensors
from pipeline.models.common.candidates import Candidate, Proposals
from pipeline.models.common.lattice import Lattice
from pipeline.models.common.sizes import WINDOW_MARGIN
from pipeline.models.common.vocabulary import END, Vocabulary, fold
from pipeline.models.manifest import Manifest

LOWEST_SCORE = -7.0
SCORE_RANGE = 7.0
"""A span this far below a tile's best has a thousandth of its probability, and is left out."""
MAX_CANDIDATES = 16
SURE_DECODING = math.log(0.3)
"""Below this log probability the decoder is guessing, as it does on vendors it has not seen."""


def propose(manifest: Manifest, lattices: Sequence[Lattice], outputs: Sequence[Tensors]) -> Proposals:
    """`outputs` has each lattice's tensors, without the batch axis. Scores compare across tiles and pages."""
    vocabulary = Vocabulary(manifest.vocabulary)
    candidates = {}
    for number, field in enumerate(manifest.schema_fields):
        found = []
        for lattice, output in zip(lattices, outputs, strict=True):
            spans = _instances(lattice, output, number) if field.group else _rivals(lattice, output, number)
            for rank, (start, end, score) in enumerate(spans):
                respelled = None
                if rank == 0 and number in manifest.copy_fields:
                    respelled = _respell(lattice, start, output, manifest.copy_fields.index(number), vocabulary)
                found.append(candidate(lattice, start, end, score, respelled))
        candidates[field.path] = sorted(found, key=lambda each: -each.score)
    return Proposals(candidates, _choices(manifest, outputs[0]) if outputs else {})


def _ranked(lattice: Lattice, output: Tensors, field: int, floor: float) -> list[tuple[int, int, float]]:
    scores = output["span_scores"][field]
    good = scores > floor
    spans = lattice.spans[output["span_indices"][field][good]].tolist()
    return [(start, end, score) for (start, end, _), score in zip(spans, scores[good].tolist(), strict=True)]


def _rivals(lattice: Lattice, output: Tensors, field: int) -> list[tuple[int, int, float]]:
    floor = max(LOWEST_SCORE, float(output["span_scores"][field, 0]) - SCORE_RANGE)
    return _ranked(lattice, output, field, floor)[:MAX_CANDIDATES]


def _instances(lattice: Lattice, output: Tensors, field: int) -> Iterator[tuple[int, int, float]]:
    taken = np.zeros(len(lattice.text), bool)
    for start, end, score in _ranked(lattice, output, field, -1.0):
        if not taken[start:end].any():
            taken[start:end] = True
            yield start, end, score


def candidate(lattice: Lattice, start: int, end: int, score: float, respelled: str | None = None) -> Candidate:
    return Candidate(
        text=lattice.text[start:end],
        score=score,
        page=lattice.page,
        rows=(lattice.row(start), lattice.row(end - 1)),
        box=lattice.box(start, end),
        doubt=1 - float(lattice.confidences[start:end].min()),
        respelled=respelled,
    )


def _respell(lattice: Lattice, start: int, output: Tensors, slot: int, vocabulary: Vocabulary) -> str | None:
    """The decoder's text. It knows no letter case and not every script, so what it copied is taken from the page."""
    tokens, positions = output["copy_tokens"][slot].tolist(), output["copy_positions"][slot].tolist()
    if END not in tokens or output["copy_scores"][slot] < SURE_DECODING:
        return None
    written = []
    for token, position in zip(tokens[: tokens.index(END)], positions, strict=False):
        printed = lattice.text[min(max(start - WINDOW_MARGIN + position, 0), len(lattice.text) - 1)]
        character = vocabulary.character(token)
        if character in ("", fold(printed)):
            written.append(printed)
        else:
            written.append(character if printed.islower() else character.upper())
    return " ".join("".join(written).split()) or None


def _choices(manifest: Manifest, first_tile: Tensors) -> dict[str, dict[str, float]]:
    odds: dict[str, dict[str, float]] = {}
    for (number, value), score in zip(manifest.choices, first_tile["choice_scores"].tolist(), strict=False):
        odds.setdefault(manifest.fields[number].name, {})[value] = math.exp(min(score, 50))
    return {name: {v: odd / sum(values.values()) for v, odd in values.items()} for name, values in odds.items()}
