"""Retraining: merge the labels, train from the current model, and promote the result if it passes the gate."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Literal

from pydantic import BaseModel

from pipeline.cluster.session import ray_session
from pipeline.core.fields import DateOrder, Field, Mode
from pipeline.core.progress import StageProgress
from pipeline.labels.targets import LabelReader
from pipeline.models.folder import Model
from pipeline.storage.label_files import read_field_settings, read_labels
from pipeline.storage.models import load_model
from pipeline.storage.store import open_store
from pipeline.storage.texts import Texts
from pipeline.training.architectures import starting_from
from pipeline.training.comparison import compare
from pipeline.training.corpus import VALIDATION_ONE_IN, Labelled
from pipeline.training.examples import ExampleBuilder
from pipeline.training.gate import FEWEST_DOCUMENTS, Verdict, unseen
from pipeline.training.initial_manifest import initial_manifest
from pipeline.training.label_checks import check_labels
from pipeline.training.merge_labels import LabelMerger
from pipeline.training.outdated_text import update_texts
from pipeline.training.records import LabelRecord
from pipeline.training.registry import Registry
from pipeline.training.trainer import Settings, train_model

MIN_NEW = 10
FOUND_AT_LEAST = 0.6
"""Of the new labels' values. With fewer on their pages, the rows are probably joined to the wrong files."""
FROM_XML = "Documents that are newly labelled by their embedded XML: {:,}."
OUTDATED = "Documents whose files cannot be read again, so that their text from an older reader was used: {:,}."


class Retraining(BaseModel):
    outcome: Literal["promoted", "refused", "skipped"]
    message: str
    current: str
    """The version that is current afterwards."""
    labels: int
    new_labels: int
    verdict: Verdict | None = None
    unused: list[str] = []
    """A sentence for each label that could not be used."""
    notes: list[str] = []
    """Sentences on what was made of the labels."""


def retrain(
    dest: str,
    registry: str,
    *,
    labels: Sequence[str] = (),
    fields: str | None = None,
    rename: Mapping[str, str] | None = None,
    match_on: Sequence[str] = (),
    date_order: DateOrder | None = None,
    min_new: int = MIN_NEW,
    steps: int | None = None,
    workers: int = 1,
    address: str | None = None,
    progress: StageProgress = lambda stage, done, total: None,
) -> Retraining:
    """The arguments are those of `tcpn retrain`. An empty registry starts with the bundled model."""
    models = Registry(str(registry))
    base = _current_model(models)
    old = models.records(base.version)
    field_settings = read_field_settings(fields and str(fields))
    merged = LabelMerger(str(dest), old, base.fields)
    for location in labels:
        merged.add_file(read_labels(str(location), rename or {}), field_settings, match_on, date_order)
    merged.add_reviews()
    records = merged.records
    new = _new(records, [*old, *models.records(models.entries()[-1].version)])
    schema = [replace(field, mode=merged.modes.get(path, Mode.TAG)) for path, field in merged.fields.items()]

    notes: list[str] = []
    if from_xml := sum(bool(record.stated) for record in new):
        notes.append(FROM_XML.format(from_xml))

    def result(outcome: Literal["promoted", "refused", "skipped"], message: str) -> Retraining:
        return Retraining(
            outcome=outcome,
            message=message,
            current=base.version,
            labels=len(records),
            new_labels=len(new),
            unused=merged.unused,
            notes=notes,
        )

    if len(new) < min_new:
        return result("skipped", f"Nothing to do: {len(new)} documents have new labels, and it takes {min_new}.")
    _copy_texts(records, merged.texts, models)
    sources = {record.sha256: merged.sources[record.sha256] for record in records}
    if outdated := update_texts(sources, models.texts, merged.texts, base, partial(progress, "Updating text")):
        notes.append(OUTDATED.format(outdated))
    given = [record.model_copy(update={"stated": {}}) for record in new if record.imported or record.reviewed]
    found = _share_found(models.documents(given), schema, base, date_order) if given else 1.0
    if found < FOUND_AT_LEAST:
        return result("refused", f"Refused: only {found:.0%} of the new labels' values are on their documents.")
    documents = models.documents(records)
    test = unseen(documents)
    if len(test) < FEWEST_DOCUMENTS:
        lacking = (FEWEST_DOCUMENTS - len(test)) * VALIDATION_ONE_IN
        return result("skipped", f"Too few documents are held out to judge a model: label about {lacking} more.")

    settings = Settings(
        architecture=starting_from(base),
        steps=steps,
        workers=workers,
        date_order=date_order,
        fixed_modes=merged.modes,
        optional=field_settings.optional,
        preserve_base=True,
    )
    with ray_session(address) if address else nullcontext():
        trained = train_model(documents, schema, settings, open_store(models.store.locate("training")), progress)
    stated = {
        (each.document, name) for each in records for name in each.stated.keys() - {*each.imported, *each.reviewed}
    }
    missed = (miss for miss in trained.not_found if (miss.document, miss.field.partition(".")[0]) not in stated)
    merged.unused += [f"{miss.document}: {miss.field} {miss.value!r} was not found on its pages." for miss in missed]
    candidate = trained.model
    verdict = compare(base, candidate, trained.documents, date_order, progress)
    models.add(candidate, records, verdict)
    notes += trained.notes
    judged = {"verdict": verdict}
    if not verdict.passed:
        return result("refused", f"Refused {candidate.version}. {verdict.summary}").model_copy(update=judged)
    models.promote(candidate.version, instead_of=base.version)
    promotion = result("promoted", f"Promoted {candidate.version}, in place of {base.version}. {verdict.summary}")
    return promotion.model_copy(update={**judged, "current": candidate.version})


def _current_model(models: Registry) -> Model:
    models.finish_promotion()
    if version := models.current():
        return models.model(version)
    bundled = load_model()
    models.add(bundled)
    models.promote(bundled.version, instead_of=None)
    return bundled


def _new(records: Sequence[LabelRecord], tried: Sequence[LabelRecord]) -> list[LabelRecord]:
    """Labels of a refused or rolled-back version are not new, or every scheduled run would make it again."""
    seen: dict[object, list[object]] = {}
    for record in tried:
        seen.setdefault(record.key, []).append(record.values)
    return [record for record in records if record.values not in seen.get(record.key, ())]


def _copy_texts(records: Sequence[LabelRecord], texts: Texts, models: Registry) -> None:
    for record in records:
        stored = texts.find(record.document, record.sha256)
        if stored and not models.texts.get(record.sha256, stored.reader):
            models.texts.put(record.sha256, stored)


def _share_found(
    documents: Sequence[Labelled], fields: Sequence[Field], base: Model, date_order: DateOrder | None
) -> float:
    """New fields that are found nowhere are left out: a ledger may have columns that no page prints."""
    if base.manifest.links and not any(each.label.fields or each.label.groups for each in documents):
        return 1.0  # Pairs alone, which training checks.
    documents = check_labels(documents, fields, base, date_order).documents
    builder = ExampleBuilder(initial_manifest(fields, documents, None), starting_from(None))
    reader = LabelReader([each.label for each in documents], fields, date_order)
    for document in documents:
        builder.add(document, reader, erased_share=0)
    printed = {*builder.found, *(field.path for field in base.fields)}
    missed = sum(miss.field in printed for miss in builder.not_found)
    return builder.found.total() / max(builder.found.total() + missed, 1)
