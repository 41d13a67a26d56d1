"""From labelled documents to a model."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from pipeline.errors import TcpnError
from pipeline.fields.schema import DateOrder, Field
from pipeline.fields.targets import LabelReader
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest, TrainingRecord
from pipeline.models.tcpn.examples import Example, LabelledPages
from pipeline.storage.store import Store
from pipeline.training.checkpoints import Checkpoints
from pipeline.training.corpus import Labelled, data_hash
from pipeline.training.drafting import draft_manifest, known_values
from pipeline.training.finishing import finish
from pipeline.training.job import run_training
from pipeline.training.lessons import Lessons, NotFound
from pipeline.training.loop import Recipe
from pipeline.training.plan import TcpnMaker
from pipeline.training.rehearsal import generated_examples, inherit, with_own_answers
from pipeline.training.structext.maker import StructextMaker

Progress = Callable[[str, int, int], None]
"""A stage's name, and how much of how much of it is done."""

FOUND_AT_LEAST = 0.3
"""A column found on fewer of its pages, such as a ledger's account number, would teach the model to invent."""


class Maker(Protocol):
    """What differs from one architecture to another before training begins."""

    @property
    def sees(self) -> bool:
        """Whether it needs pictures of the pages."""

    def complete(self, manifest: Manifest, links: bool) -> None:
        """Makes a draft one of this architecture. `links` says whether the labels give pairs."""

    def example(self, pages: LabelledPages) -> Example[Any]: ...

    def plan(self, manifest: Manifest, examples: Sequence[Example[Any]], steps: int | None) -> Recipe: ...


@dataclass(frozen=True, kw_only=True)
class Settings:
    base: Model | None = None
    """The model to start from."""
    maker: Maker | None = None
    """None makes one of the base's architecture, or without a base a TCPN."""
    steps: int | None = None
    """None sets it from the number of pages."""
    workers: int = 1
    date_order: DateOrder | None = None
    """For dates that a label column or a document leaves open."""
    fixed_modes: Collection[str] = ()
    keep_abilities: bool = False
    """Keep the base's fields, known values and date order, though the labels may not show them."""
    keep_fields: bool = False
    """Drop none of the base's fields for want of labels, since a teacher's answers show them."""

    @cached_property
    def making(self) -> Maker:
        if self.maker:
            return self.maker
        return StructextMaker(self.base) if self.base and self.base.manifest.structext else TcpnMaker(self.base)


@dataclass(frozen=True)
class Trained:
    model: Model
    not_found: list[NotFound]
    dropped: list[str]
    """Fields left out of the model, because their labels are mostly not on the pages."""


def train_model(
    documents: Sequence[Labelled], fields: Sequence[Field], settings: Settings, scratch: Store, progress: Progress
) -> Trained:
    """`scratch` holds the checkpoint until training ends."""
    kept = settings.base if settings.keep_abilities else None
    if kept:
        documents = with_own_answers(documents, kept)
    manifest, lessons = prepare(documents, fields, settings, progress)
    inherited = (
        [field.path for field in settings.base.fields] if settings.base and (kept or settings.keep_fields) else []
    )
    not_found, dropped = lessons.not_found, [path for path in _unlearnable(manifest, lessons) if path not in inherited]
    if len(dropped) == len(fields) and not (
        manifest.links and (settings.keep_fields or _pairs_found(documents, lessons))
    ):
        raise TcpnError("Few or none of the labels were found on their pages: check that they name the right files.")
    if dropped:
        manifest, lessons = prepare(documents, [f for f in fields if f.path not in dropped], settings, progress)
    if not lessons.examples:
        raise TcpnError("No document is left to train on once the validation share is held out: add more labels.")
    manifest.date_order = lessons.date_order() or manifest.date_order
    if kept:
        lessons.examples += generated_examples(manifest, len(lessons.examples))
    held_out = [each for each in documents if each.held_out]
    plan = settings.making.plan(manifest, lessons.examples, settings.steps)
    manifest.trained_on = TrainingRecord(
        documents=len(documents) - len(held_out),
        validation_documents=len(held_out),
        steps=plan.steps,
        data_hash=data_hash(documents),
        started_from=settings.base.version if settings.base else None,
    )
    with train_weights(plan, lessons.examples, scratch, settings.workers, progress) as weights:
        progress("Validating", 0, 1)
        model = finish(plan, weights, held_out, settings.fixed_modes, settings.date_order)
        progress("Validating", 1, 1)
    return Trained(model, not_found, dropped)


@contextmanager
def train_weights(
    plan: Recipe, examples: Sequence[Any], scratch: Store, workers: int, progress: Progress
) -> Iterator[bytes]:
    """Runs the Ray Train job. Its checkpoint stays in `scratch` until the block has ended well."""
    checkpoints = Checkpoints(scratch, hashlib.sha256(plan.manifest.model_dump_json().encode()).hexdigest()[:16])
    progress("Training", 0, plan.steps)
    yield run_training(plan, examples, checkpoints, workers, lambda step: progress("Training", step, plan.steps))
    checkpoints.delete()


def prepare(
    documents: Sequence[Labelled], fields: Sequence[Field], settings: Settings, progress: Progress
) -> tuple[Manifest, Lessons]:
    manifest = draft_manifest(fields, documents, settings.base.manifest if settings.base else None)
    for entry in manifest.fields:
        typed = (each.label for each in documents if not (each.held_out or each.guessed))
        entry.known_values = known_values(entry.field, typed)
    if settings.base and settings.keep_abilities:
        inherit(manifest, settings.base.manifest)
    settings.making.complete(manifest, links=any(each.label.pairs for each in documents))
    reader = LabelReader([each.label for each in documents], fields, settings.date_order)
    lessons = Lessons(manifest, settings.making.example)
    for done, document in enumerate(documents, 1):
        lessons.add(document, reader)
        progress("Finding labels", done, len(documents))
    return manifest, lessons


def _unlearnable(manifest: Manifest, lessons: Lessons) -> list[str]:
    missed = Counter(miss.field for miss in lessons.not_found)
    paths = [entry.field.path for entry in manifest.fields if not entry.choices]
    return [path for path in paths if lessons.found[path] <= FOUND_AT_LEAST * (lessons.found[path] + missed[path])]


def _pairs_found(documents: Sequence[Labelled], lessons: Lessons) -> bool:
    given = sum(len(each.label.pairs or ()) for each in documents if not each.held_out)
    return sum(miss.field == "pairs" for miss in lessons.not_found) < (1 - FOUND_AT_LEAST) * given
