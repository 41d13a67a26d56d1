"""From trained weights to a model: exports them, then settles on held-out documents what training left open."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from pipeline.core.fields import DateOrder, Mode
from pipeline.extraction.extractor import Extractor
from pipeline.extraction.resolver import Resolved, Resolver
from pipeline.labels.label import Label
from pipeline.labels.scoring import Report, Score, same_value, score
from pipeline.labels.targets import LabelReader
from pipeline.models.common.candidates import Proposals
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest, Scores
from pipeline.training.calibration import Outcome, calibrate
from pipeline.training.corpus import Labelled
from pipeline.training.examples import NotFound
from pipeline.training.loop import TrainingConfig

TOLERATED = 0.03
"""The share of a field's labels that may stay wrong without the whole network being trained."""


class Trial:
    """Documents that the network has run on once, in both modes, so that settings can be compared cheaply."""

    def __init__(self, model: Model, documents: Sequence[Labelled], date_order: DateOrder | None) -> None:
        both = model.manifest.model_copy(deep=True)
        for entry in both.fields:
            entry.mode = Mode.TAG if entry.group or entry.choices else Mode.COPY
        extractor = Extractor(Model.build(both, model.files))
        self._documents, self._date_order = documents, date_order
        self._proposals: list[Proposals] = [extractor.propose(each.text) for each in documents]
        # Numbered, since two labels may cover different pages of one file.
        self._labels: list[Label] = [replace(each.label, document=str(i)) for i, each in enumerate(documents)]

    def report(self, manifest: Manifest) -> Report:
        extractions = {str(i): resolved.extraction for i, resolved in enumerate(self._resolve(manifest))}
        return score(extractions, self._labels, manifest.schema_fields, self._date_order)

    def outcomes(self, manifest: Manifest) -> list[Outcome]:
        reader = LabelReader(self._labels, manifest.schema_fields, self._date_order)
        return [
            Outcome(number, evidence[entry.name], same_value(entry.field, found, label.fields[entry.name], reader))
            for (extraction, evidence), label in zip(self._resolve(manifest), self._labels, strict=True)
            for number, entry in enumerate(manifest.fields)
            if not entry.group and entry.name in label.fields
            if (found := extraction.fields[entry.name]) and entry.name in evidence and found.value is not None
        ]

    def _resolve(self, manifest: Manifest) -> list[Resolved]:
        resolver = Resolver(manifest)
        pairs = zip(self._documents, self._proposals, strict=True)
        return [resolver.resolve(each.text, proposals, self._date_order) for each, proposals in pairs]


def finalize(
    config: TrainingConfig,
    weights: bytes,
    held_out: Sequence[Labelled],
    fixed_modes: Collection[str] = (),
    date_order: DateOrder | None = None,
    recalibrate: bool = True,
) -> Model:
    manifest = config.manifest.model_copy(deep=True)
    files = config.files(weights)
    if held_out:
        trial = Trial(Model.build(manifest, files), held_out, date_order)
        _drop_harmful_known_values(manifest, trial)
        _choose_modes(manifest, trial, fixed_modes)
        if recalibrate:
            calibrate(manifest, trial.outcomes(manifest))
        manifest.validation = {
            path: Scores(exact_f1=round(found.exact.f1, 4), value_f1=round(found.value.f1, 4))
            for path, found in trial.report(manifest).fields.items()
        }
    return Model.build(manifest, files)


def has_learnt(
    config: TrainingConfig,
    weights: bytes,
    documents: Sequence[Labelled],
    not_found: Collection[NotFound],
    date_order: DateOrder | None,
) -> bool:
    """Whether the weights have every reviewed value right, and nearly all other labels that the pages show."""
    model = Model.build(config.manifest, config.files(weights))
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


def _drop_harmful_known_values(manifest: Manifest, trial: Trial) -> None:
    without = manifest.model_copy(deep=True)
    for entry in without.fields:
        entry.known_values = []
    for path in _gains(trial.report(manifest), trial.report(without)):
        next(entry for entry in manifest.fields if entry.field.path == path).known_values = []


def _choose_modes(manifest: Manifest, trial: Trial, fixed: Collection[str]) -> None:
    """The decoder is slower, so a field gets it only if it does better."""
    copying = manifest.model_copy(deep=True)
    for entry in copying.fields:
        entry.mode = Mode.COPY
    for path in _gains(trial.report(manifest), trial.report(copying)) - set(fixed):
        next(entry for entry in manifest.fields if entry.field.path == path).mode = Mode.COPY


def _gains(before: Report, after: Report) -> set[str]:
    def merit(found: Score) -> tuple[float, float]:
        return found.value.f1, found.exact.f1

    return {path for path, found in after.fields.items() if merit(found) > merit(before.fields[path])}
