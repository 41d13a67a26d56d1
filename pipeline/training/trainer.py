"""From labelled documents to a model."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pipeline.core.errors import TcpnError
from pipeline.core.fields import DateOrder, Field
from pipeline.core.progress import StageProgress
from pipeline.files.base import Store
from pipeline.labels.targets import LabelReader
from pipeline.models.common.examples import Example
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest, TrainingRecord
from pipeline.training.architecture import Architecture
from pipeline.training.base_fields import with_base_fields
from pipeline.training.corpus import Labelled, data_hash
from pipeline.training.examples import ExampleBuilder, NotFound
from pipeline.training.finalize import finalize, has_learnt
from pipeline.training.gate import ENOUGH_DOCUMENTS
from pipeline.training.initial_manifest import initial_manifest, known_values
from pipeline.training.job import train_weights
from pipeline.training.label_checks import CheckedLabels, check_labels
from pipeline.training.pseudo_labels import with_pseudo_labels
from pipeline.training.replay import (
    inherit,
    knows_generated_fields,
    lr_multiplier,
    unlabelled_fields,
    with_replay,
)

FOUND_AT_LEAST = 0.3
"""A column found on fewer of its pages, such as a ledger's account number, would teach the model to invent."""
MOSTLY_PRINTED = 0.8
"""A field that is found on this share of its pages is taken to be on all of them, and misread on the rest."""
ONLY_PROBED = "The starting model already reads its own fields as labelled, so their weights were left as they are."


@dataclass(frozen=True, kw_only=True)
class Settings:
    architecture: Architecture
    steps: int | None = None
    """None sets it from the number of pages."""
    workers: int = 1
    date_order: DateOrder | None = None
    """For dates that a label column or a document leaves open."""
    fixed_modes: Collection[str] = ()
    optional: Mapping[str, bool] = field(default_factory=dict)
    """The fields that the user has called optional, or not."""
    preserve_base: bool = False
    """Keep the base's fields, known values, calibration and date order, though the labels may not show them."""
    keep_fields: bool = False
    """Drop none of the base's fields for want of labels, since a teacher's answers show them."""

    @property
    def base(self) -> Model | None:
        return self.architecture.base

    @property
    def preserved(self) -> Model | None:
        """The base, if what it can do is to be preserved."""
        return self.base if self.preserve_base else None


@dataclass(frozen=True)
class Trained:
    model: Model
    not_found: list[NotFound]
    dropped: list[str]
    """Fields left out of the model, because their labels are mostly not on the pages."""
    notes: list[str]
    """Sentences on what was made of the labels."""
    documents: list[Labelled]
    """Their labels are the ones that training used, and so the ones to score by."""


def train_model(
    documents: Sequence[Labelled], fields: Sequence[Field], settings: Settings, scratch: Store, progress: StageProgress
) -> Trained:
    """`scratch` holds the checkpoint until training ends."""
    architecture, preserved = settings.architecture, settings.preserved
    fields = with_base_fields(fields, preserved) if preserved else fields
    progress("Checking labels", 0, 1)
    checked = check_labels(documents, fields, preserved, settings.date_order)
    progress("Checking labels", 1, 1)
    manifest, examples, not_found, dropped = _make_examples(checked, fields, settings, progress)
    steps, notes = settings.steps, checked.notes
    if preserved and knows_generated_fields(manifest):
        progress("Generating", 0, 1)
        examples, steps = with_replay(architecture, manifest, examples, checked.twins, steps)
        progress("Generating", 1, 1)
    held_out = [each for each in checked.documents if each.held_out]
    few = len(held_out) < ENOUGH_DOCUMENTS
    config, done = architecture.config(manifest, examples, steps), None
    manifest.trained_on = TrainingRecord(
        documents=len(documents) - len(held_out),
        validation_documents=len(held_out),
        steps=config.steps,
        data_hash=data_hash(checked.documents),
        started_from=settings.base.version if settings.base else None,
    )
    if preserved:
        multiplier = lr_multiplier(checked.novelty(manifest.schema_fields, settings.date_order), len(documents))
        if start := architecture.warm_start(config, examples, multiplier, partial(progress, "Fitting new fields")):
            config = start.config
            # With too few documents to show what training would cost elsewhere, it changes no more than it must.
            may_stop = few and not settings.fixed_modes
            if may_stop and has_learnt(config, start.weights, checked.documents, not_found, settings.date_order):
                done, manifest.trained_on.steps, notes = nullcontext(start.weights), start.steps, [*notes, ONLY_PROBED]
    with done or train_weights(config, examples, scratch, settings.workers, progress) as weights:
        progress("Validating", 0, 1)
        # On a few documents, one mistyped label would upset a calibration that many have set.
        model = finalize(config, weights, held_out, settings.fixed_modes, settings.date_order, not (preserved and few))
        progress("Validating", 1, 1)
    return Trained(model, not_found, dropped, notes, checked.documents)


def _make_examples(
    checked: CheckedLabels, fields: Sequence[Field], settings: Settings, progress: StageProgress
) -> tuple[Manifest, list[Example[Any]], list[NotFound], list[str]]:
    """Also returns the labels that were not found, and the fields that were therefore dropped."""
    preserved = settings.preserved
    unlabelled = unlabelled_fields(checked.documents, fields, preserved) if preserved else []
    documents = checked.documents
    if preserved:
        answered = zip(documents, checked.answers, strict=True)
        documents = [with_pseudo_labels(each, answer, unlabelled) for each, answer in answered]
    pseudo_labelled = {each.path for each in unlabelled}
    manifest, builder = prepare(documents, fields, settings, progress, pseudo_labelled)
    not_found = [miss for miss in builder.not_found if miss.field not in pseudo_labelled]
    unlearnable = _unlearnable(manifest, builder)
    learnable = {each.path for each in fields} - pseudo_labelled - set(unlearnable)
    if not (learnable or settings.keep_fields or (manifest.links and _pairs_found(checked.documents, builder))):
        raise TcpnError("Few or none of the labels were found on their pages: check that they name the right files.")
    inherited = (
        {each.path for each in settings.base.fields} if settings.base and (preserved or settings.keep_fields) else ()
    )
    if dropped := [path for path in unlearnable if path not in inherited]:
        fields = [each for each in fields if each.path not in dropped]
        manifest, builder = prepare(documents, fields, settings, progress, pseudo_labelled)
    if not builder.examples:
        raise TcpnError("No document is left to train on once the validation share is held out: add more labels.")
    return manifest, builder.examples, not_found, dropped


def prepare(
    documents: Sequence[Labelled],
    fields: Sequence[Field],
    settings: Settings,
    progress: StageProgress,
    pseudo_labelled: Collection[str] = (),
) -> tuple[Manifest, ExampleBuilder]:
    """`pseudo_labelled` are the paths whose labels are the base's own answers, which show nothing about the user."""
    manifest = initial_manifest(fields, documents, settings.base.manifest if settings.base else None)
    for entry in manifest.fields:
        typed = (each.label for each in documents if not (each.held_out or each.guessed))
        entry.known_values = [] if entry.field.path in pseudo_labelled else known_values(entry.field, typed)
    if settings.preserved:
        inherit(manifest, settings.preserved.manifest)
    settings.architecture.complete(manifest, links=any(each.label.pairs for each in documents))
    reader = LabelReader([each.label for each in documents], fields, settings.date_order)
    builder = ExampleBuilder(manifest, settings.architecture)
    for done, document in enumerate(documents, 1):
        builder.add(document, reader)
        progress("Finding labels", done, len(documents))
    manifest.date_order = builder.date_order(pseudo_labelled) or manifest.date_order
    _settle_expected(manifest, builder, settings)
    return manifest, builder


def _settle_expected(manifest: Manifest, builder: ExampleBuilder, settings: Settings) -> None:
    """A model that keeps its fields also reads other layouts than the labelled ones, which may lack a new field."""
    old = {entry.field.path: entry for entry in settings.base.manifest.fields} if settings.base else {}
    missed = Counter(miss.field for miss in builder.not_found)
    for entry in manifest.fields:
        path = entry.field.path
        if path in settings.optional:
            entry.optional, entry.expected = settings.optional[path], not settings.optional[path]
        elif settings.preserved:
            entry.expected = path in old and old[path].expected
        else:
            entry.expected &= builder.found[path] >= MOSTLY_PRINTED * (builder.found[path] + missed[path])


def _unlearnable(manifest: Manifest, builder: ExampleBuilder) -> list[str]:
    missed = Counter(miss.field for miss in builder.not_found)
    paths = [entry.field.path for entry in manifest.fields if not entry.choices]
    return [path for path in paths if builder.found[path] <= FOUND_AT_LEAST * (builder.found[path] + missed[path])]


def _pairs_found(documents: Sequence[Labelled], builder: ExampleBuilder) -> bool:
    given = sum(len(each.label.pairs or ()) for each in documents if not each.held_out)
    return sum(miss.field == "pairs" for miss in builder.not_found) < (1 - FOUND_AT_LEAST) * given
