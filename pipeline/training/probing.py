"""Linear probing: teaches a TCPN's new fields through their own output rows, which leaves the old fields as they were.

Where that is not enough, training of the whole network goes on from it, and no longer begins with wild gradients.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pipeline.core.fields import DateOrder
from pipeline.models.common.examples import Example
from pipeline.models.common.inputs import Tile
from pipeline.models.common.vocabulary import UNKNOWN, Vocabulary
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest
from pipeline.models.tcpn.network import Network
from pipeline.training.corpus import Labelled
from pipeline.training.examples import NotFound
from pipeline.training.finalize import Trial
from pipeline.training.loop import fit
from pipeline.training.optimiser import adamw
from pipeline.training.plan import Plan

RATE, MOST_STEPS = 2e-2, 150
TOLERATED = 0.03
"""The share of a field's labels that may stay wrong without the whole network being trained."""


class _RowOptimiser:
    def __init__(self, heads: list[Tensor], rows: Sequence[int]) -> None:
        self._heads, self._adam = heads, adamw([{"params": heads, "weight_decay": 0.0}])
        self._rows = rows

    def step(self, rate: float) -> None:
        for head in self._heads:
            assert head.grad is not None
            head.grad[[row for row in range(len(head)) if row not in self._rows]] = 0
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()

    def tensors(self) -> Iterator[Tensor]:
        return iter(())


@dataclass(frozen=True)
class _Probe(Plan):
    rows: tuple[int, ...] = ()
    known_characters: int = 0

    def network(self) -> Network:
        network = super().network().requires_grad_(False)
        characters = network.encoder.characters.weight
        characters[self.known_characters :] = characters[UNKNOWN]  # As the base reads them.
        for layer in (network.encoder.starts, network.encoder.ends, network.encoder.tags):
            layer.requires_grad_(True)
        return network

    def optimiser(self, network: Network) -> _RowOptimiser:
        return _RowOptimiser([each for each in network.parameters() if each.requires_grad], self.rows)


def probe(
    plan: Plan, base: Manifest, examples: Sequence[Example[Tile]], progress: Callable[[int, int], None]
) -> tuple[bytes, int]:
    """The plan's first weights with the new fields fitted, and the steps that it took."""
    old = {(field.path, field.type) for field in base.schema_fields}
    rows = tuple(i for i, field in enumerate(plan.manifest.schema_fields) if (field.path, field.type) not in old)
    steps = min(plan.steps, MOST_STEPS) if rows else 0
    recipe = _Probe(
        plan.manifest, plan.weights, steps, RATE, rows=rows, known_characters=len(Vocabulary(base.vocabulary))
    )
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # This runs in the caller's process, where more would spin while they wait.
    try:
        with torch.random.fork_rng(devices=[]):
            return fit(recipe, examples, on_step=lambda step, _: progress(step, steps)), steps
    finally:
        torch.set_num_threads(threads)
        torch.set_flush_denormal(False)


def has_learnt(
    plan: Plan, documents: Sequence[Labelled], not_found: Collection[NotFound], date_order: DateOrder | None
) -> bool:
    """Whether its first weights have every reviewed value right, and nearly all other labels that the pages show."""
    model = Model.build(plan.manifest, plan.files(plan.weights))
    documents = [each for each in documents if not each.held_out]
    report = Trial(model, documents, date_order).report(model.manifest)
    unprinted = {(miss.document, miss.field) for miss in not_found}
    wrong: Counter[str] = Counter()
    for miss in report.misses:
        document = documents[int(miss.document)]
        if (document.label.document, miss.field) not in unprinted:
            if miss.field.partition(".")[0] in document.reviewed:
                return False
            wrong[miss.field] += 1
    return all(count <= TOLERATED * report.fields[path].value.labelled for path, count in wrong.items())
