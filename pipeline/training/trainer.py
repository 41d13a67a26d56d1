"""From labelled documents to a model."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Protocol

from pipeline.core.errors import TcpnError
from pipeline.core.fields import DateOrder, Field
from pipeline.core.progress import StageProgress
from pipeline.files.base import Store
from pipeline.labels.targets import LabelReader
from pipeline.models.common.examples import Example, LabelledPages
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest, TrainingRecord
from pipeline.training.base_fields import with_base_fields
from pipeline.training.corpus import Labelled, data_hash
from pipeline.training.examples import Lessons, NotFound
from pipeline.training.finalize import finish
from pipeline.training.gate import ENOUGH_DOCUMENTS
from pipeline.training.initial_manifest import draft_manifest, known_values
from pipeline.training.job import train_weights
from pipeline.training.label_checks import CheckedLabels, check_labels
from pipeline.training.loop import TrainingConfig
from pipeline.training.plan import Plan, TcpnMaker
from pipeline.training.probing import has_learnt, probe
from pipeline.training.replay import (
    inherit,
    knows_generated_fields,
    lr_multiplier,
    unlabelled_fields,
    with_own_answers,
    with_replay,
)
from pipeline.training.structext.maker import StructextMaker

FOUND_AT_LEAST = 0.3
"""A column found on fewer of its pages, such as a ledger's account number, would teach the model to invent."""
MOSTLY_PRINTED = 0.8
"""A field that is found on this share of its pages is taken to be on all of them, and misread on the rest."""
ONLY_PROBED = "The starting model already reads its own fields as labelled, so their weights were left as they are."


class Maker(Protocol):
    """What differs from one architecture to another before training begins."""

    @property
    def needs_images(self) -> bool:
        """Whether it needs pictures of the pages."""

    def complete(self, manifest: Manifest, links: bool) -> None:
        """Makes a draft one of this architecture. `links` says whether the labels give pairs."""

    def example(self, pages: LabelledPages) -> Example[Any]: ...

    def plan(self, manifest: Manifest, examples: Sequence[Example[Any]], steps: int | None) -> TrainingConfig: ...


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
    optional: Mapping[str, bool] = field(default_factory=dict)
    """The fields that the user has called optional, or not."""
    keep_abilities: bool = False
    """Keep the base's fields, known values, calibration and date order, though the labels may not show them."""
    keep_fields: bool = False
    """Drop none of the base's fields for want of labels, since a teacher's answers show them."""

    @property
    def kept(self) -> Model | None:
        return self.base if self.keep_abilities else None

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
    notes: list[str]
    """Sentences on what was made of the labels."""
    documents: list[Labelled]
    """With the labels as they were taught, which are those to score by."""


def train_model(
    documents: Sequence[Labelled], fields: Sequence[Field], settings: Settings, scratch: Store, progress: StageProgress
) -> Trained:
    """`scratch` holds the checkpoint until training ends."""
    kept = settings.kept
    fields = with_base_fields(fields, kept) if kept else fields
    progress("Checking labels", 0, 1)
    checked = check_labels(documents, fields, kept, settings.date_order)
    progress("Checking labels", 1, 1)
    manifest, examples, not_found, dropped = _make_examples(checked, fields, settings, progress)
    steps, notes = settings.steps, checked.notes
    if kept and knows_generated_fields(manifest):
        progress("Generating", 0, 1)
        examples, steps = with_replay(manifest, examples, checked.twins, steps)
        progress("Generating", 1, 1)
    held_out = [each for each in checked.documents if each.held_out]
    few = len(held_out) < ENOUGH_DOCUMENTS
    plan, done = settings.making.plan(manifest, examples, steps), None
    manifest.trained_on = TrainingRecord(
        documents=len(documents) - len(held_out),
        validation_documents=len(held_out),
        steps=plan.steps,
        data_hash=data_hash(checked.documents),
        started_from=settings.base.version if settings.base else None,
    )
    if kept and isinstance(plan, Plan):
        probed, probe_steps = probe(plan, kept.manifest, examples, partial(progress, "Fitting new fields"))
        multiplier = lr_multiplier(checked.novelty(manifest.schema_fields, settings.date_order), len(documents))
        plan = replace(plan, weights=probed, rate=plan.rate * multiplier)
        # With too few documents to show what training would cost elsewhere, it changes no more than it must.
        if few and not settings.fixed_modes and has_learnt(plan, checked.documents, not_found, settings.date_order):
            done, manifest.trained_on.steps, notes = nullcontext(probed), probe_steps, [*notes, ONLY_PROBED]
    with done or train_weights(plan, examples, scratch, settings.workers, progress) as weights:
        progress("Validating", 0, 1)
        # On a few documents, one mistyped label would upset a calibration that many have set.
        model = finish(plan, weights, held_out, settings.fixed_modes, settings.date_order, not (kept and few))
        progress("Validating", 1, 1)
    return Trained(model, not_found, dropped, notes, checked.documents)


def _make_examples(
    checked: CheckedLabels, fields: Sequence[Field], settings: Settings, progress: StageProgress
) -> tuple[Manifest, list[Example[Any]], list[NotFound], list[str]]:
    """With the labels that were not found, and the fields that were therefore dropped."""
    kept = settings.kept
    unlabelled = unlabelled_fields(checked.documents, fields, kept) if kept else []
    documents = with_own_answers(checked.documents, checked.answers, unlabelled) if kept else checked.documents
    pseudo_labelled = {each.path for each in unlabelled}
    manifest, lessons = prepare(documents, fields, settings, progress, pseudo_labelled)
    not_found = [miss for miss in lessons.not_found if miss.field not in pseudo_labelled]
    unlearnable = _unlearnable(manifest, lessons)
    learnable = {each.path for each in fields} - pseudo_labelled - set(unlearnable)
    if not (learnable or settings.keep_fields or (manifest.links and _pairs_found(checked.documents, lessons))):
        raise TcpnError("Few or none of the labels were found on their pages: check that they name the right files.")
    inherited = {each.path for each in settings.base.fields} if settings.base and (kept or settings.keep_fields) else ()
    if dropped := [path for path in unlearnable if path not in inherited]:
        fields = [each for each in fields if each.path not in dropped]
        manifest, lessons = prepare(documents, fields, settings, progress, pseudo_labelled)
    if not lessons.examples:
        raise TcpnError("No document is left to train on once the validation share is held out: add more labels.")
    return manifest, lessons.examples, not_found, dropped


def prepare(
    documents: Sequence[Labelled],
    fields: Sequence[Field],
    settings: Settings,
    progress: StageProgress,
    pseudo_labelled: Collection[str] = (),
) -> tuple[Manifest, Lessons]:
    """`pseudo_labelled` are the paths whose labels are the base's own answers, which show nothing about the user."""
    manifest = draft_manifest(fields, documents, settings.base.manifest if settings.base else None)
    for entry in manifest.fields:
        typed = (each.label for each in documents if not (each.held_out or each.guessed))
        entry.known_values = [] if entry.field.path in pseudo_labelled else known_values(entry.field, typed)
    if settings.kept:
        inherit(manifest, settings.kept.manifest)
    settings.making.complete(manifest, links=any(each.label.pairs for each in documents))
    reader = LabelReader([each.label for each in documents], fields, settings.date_order)
    lessons = Lessons(manifest, settings.making.example)
    for done, document in enumerate(documents, 1):
        lessons.add(document, reader)
        progress("Finding labels", done, len(documents))
    manifest.date_order = lessons.date_order(pseudo_labelled) or manifest.date_order
    _settle_expected(manifest, lessons, settings)
    return manifest, lessons


def _settle_expected(manifest: Manifest, lessons: Lessons, settings: Settings) -> None:
    """A model that keeps its fields also reads other layouts than the labelled ones, which may lack a new field."""
    old = {entry.field.path: entry for entry in settings.base.manifest.fields} if settings.base else {}
    missed = Counter(miss.field for miss in lessons.not_found)
    for entry in manifest.fields:
        path = entry.field.path
        if path in settings.optional:
            entry.optional, entry.expected = settings.optional[path], not settings.optional[path]
        elif settings.kept:
            entry.expected = path in old and old[path].expected
        else:
            entry.expected &= lessons.found[path] >= MOSTLY_PRINTED * (lessons.found[path] + missed[path])


def _unlearnable(manifest: Manifest, lessons: Lessons) -> list[str]:
    missed = Counter(miss.field for miss in lessons.not_found)
    paths = [entry.field.path for entry in manifest.fields if not entry.choices]
    return [path for path in paths if lessons.found[path] <= FOUND_AT_LEAST * (lessons.found[path] + missed[path])]


def _pairs_found(documents: Sequence[Labelled], lessons: Lessons) -> bool:
    given = sum(len(each.label.pairs or ()) for each in documents if not each.held_out)
    return sum(miss.field == "pairs" for miss in lessons.not_found) < (1 - FOUND_AT_LEAST) * given
