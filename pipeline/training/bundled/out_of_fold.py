"""The folds' mean as one model, with its confidence fitted on what each fold made of the documents that it left out."""

from collections.abc import Sequence

from pipeline.labels.scoring import Score
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest, Scores
from pipeline.training.bundled.recipe import averaged, fold_of
from pipeline.training.calibration import calibrate
from pipeline.training.corpus import Labelled
from pipeline.training.finalize import Trial
from pipeline.training.tcpn.config import TcpnConfig


def calibrated(manifest: Manifest, folds: Sequence[bytes], documents: Sequence[Labelled]) -> Model:
    manifest = manifest.model_copy(deep=True)
    trials = [
        Trial(_model(manifest, weights), [each for each in documents if fold_of(each) == number], None)
        for number, weights in enumerate(folds)
    ]
    calibrate(manifest, [outcome for trial in trials for outcome in trial.outcomes(manifest)])
    reports = [trial.report(manifest).fields for trial in trials]
    for path in dict.fromkeys(path for report in reports for path in report):
        found = sum((report[path] for report in reports if path in report), Score())
        manifest.validation[path] = Scores(exact_f1=round(found.exact.f1, 4), value_f1=round(found.value.f1, 4))
    manifest.trained_on.validation_documents = len(documents)
    return _model(manifest, averaged(folds))


def _model(manifest: Manifest, weights: bytes) -> Model:
    return Model.build(manifest, TcpnConfig(manifest, weights, 0).files(weights))
