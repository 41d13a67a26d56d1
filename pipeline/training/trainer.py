"""From labelled documents to a model."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from pipeline.errors import TcpnError
from pipeline.fields.schema import DateOrder, Field
from pipeline.fields.targets import LabelReader
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest, TrainingRecord
from pipeline.storage.store import Store
from pipeline.training.checkpoints import Checkpoints
from pipeline.training.corpus import Labelled, data_hash
from pipeline.training.drafting import draft_manifest, known_values
from pipeline.training.finishing import finish
from pipeline.training.job import run_training
from pipeline.training.lessons import Lessons, NotFound
from pipeline.training.loop import BATCH_TILES, FURTHER_RATE, RATE, Plan
from pipeline.training.rehearsal import generated_examples, inherit, with_own_answers
from pipeline.training.start import initial_weights

Progress = Callable[[str, int, int], None]
"""A stage's name, and how much of how much of it is done."""

FOUND_AT_LEAST = 0.3
"""A column found on fewer of its pages, such as a ledger's account number, would teach the model to invent."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    base: Model | None = None
    """The model to start from."""
    steps: int | None = None
    """None sets it from the number of pages."""
    workers: int = 1
    date_order: DateOrder | None = None
    """For dates that a label column or a document leaves open."""
    fixed_modes: Collection[str] = ()
    keep_abilities: bool = False
    """Keep the base's fields, known values and date order, though the labels may not show them."""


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
    inherited = [field.path for field in kept.fields] if kept else []
    not_found, dropped = lessons.not_found, [path for path in _unlearnable(manifest, lessons) if path not in inherited]
    if len(dropped) == len(fields):
        raise TcpnError("Few or none of the labels were found on their pages: check that they name the right files.")
    if dropped:
        manifest, lessons = prepare(documents, [f for f in fields if f.path not in dropped], settings, progress)
    if not lessons.examples:
        raise TcpnError("No document is left to train on once the validation share is held out: add more labels.")
    manifest.date_order = lessons.date_order() or manifest.date_order
    if kept:
        lessons.examples += generated_examples(manifest, len(lessons.examples))
    held_out = [each for each in documents if each.held_out]
    steps = settings.steps or _default_steps(sum(len(each.tiles) for each in lessons.examples), settings.base)
    manifest.trained_on = TrainingRecord(
        documents=len(documents) - len(held_out),
        validation_documents=len(held_out),
        steps=steps,
        data_hash=data_hash(documents),
        started_from=settings.base.version if settings.base else None,
    )
    plan = Plan(
        manifest,
        initial_weights(manifest, settings.base, lessons.examples),
        steps,
        FURTHER_RATE if settings.base else RATE,
    )
    checkpoints = Checkpoints(scratch, hashlib.sha256(manifest.model_dump_json().encode()).hexdigest()[:16])
    progress("Training", 0, steps)
    weights = run_training(
        plan, lessons.examples, checkpoints, settings.workers, lambda step: progress("Training", step, steps)
    )
    progress("Validating", 0, 1)
    model = finish(plan, weights, held_out, settings.fixed_modes, settings.date_order)
    progress("Validating", 1, 1)
    checkpoints.delete()
    return Trained(model, not_found, dropped)


def prepare(
    documents: Sequence[Labelled], fields: Sequence[Field], settings: Settings, progress: Progress
) -> tuple[Manifest, Lessons]:
    manifest = draft_manifest(fields, documents, settings.base.manifest if settings.base else None)
    for entry in manifest.fields:
        entry.known_values = known_values(entry.field, (each.label for each in documents if not each.held_out))
    if settings.base and settings.keep_abilities:
        inherit(manifest, settings.base.manifest)
    reader = LabelReader([each.label for each in documents], fields, settings.date_order)
    lessons = Lessons(manifest)
    for done, document in enumerate(documents, 1):
        lessons.add(document, reader)
        progress("Finding labels", done, len(documents))
    return manifest, lessons


def _unlearnable(manifest: Manifest, lessons: Lessons) -> list[str]:
    missed = Counter(miss.field for miss in lessons.not_found)
    paths = [entry.field.path for entry in manifest.fields if not entry.choices]
    return [path for path in paths if lessons.found[path] <= FOUND_AT_LEAST * (lessons.found[path] + missed[path])]


def _default_steps(tiles: int, base: Model | None) -> int:
    """A number of passes over the data, within bounds that serve ten documents and a hundred thousand."""
    passes, fewest = (12, 150) if base else (35, 600)
    one_pass = tiles / BATCH_TILES
    return round(max(fewest, min(passes * one_pass, 4000), 3 * one_pass))
