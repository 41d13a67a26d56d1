"""Rebuilds the bundled model: `python -m pipeline.training.bundled DATA --out MODEL`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from pipeline.core.progress import StageProgress, stage_bars
from pipeline.files.base import Store
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest, TrainingRecord
from pipeline.storage.models import load_model, save_model
from pipeline.storage.store import open_store
from pipeline.synthetic.fields import ALL_FIELDS
from pipeline.training.bundled.out_of_fold import calibrated
from pipeline.training.bundled.real_sets import REAL_SETS, read_real_set
from pipeline.training.bundled.recipe import FOLDS, Recipe
from pipeline.training.bundled.sources import Generated
from pipeline.training.corpus import Labelled, data_hash
from pipeline.training.generated import generated_documents
from pipeline.training.initial_manifest import initial_manifest
from pipeline.training.tcpn.initial_weights import TRIAL_DOCUMENTS, initial_weights

GENERATED_SAMPLE = 1500
"""This many generated documents give the vocabulary and the types."""


def main(
    data: Annotated[Path, typer.Argument(help="Holds the real sets.")],
    out: Annotated[str, typer.Option(help="The model's folder. Checkpoints go to the folder OUT-work.")],
    text: Annotated[Path | None, typer.Option(help="Holds a DEST for each set, by its name, to skip OCR.")] = None,
    generated: int = 270_000,
    steps: int = 11_200,
    start_from: Annotated[str | None, typer.Option(help="A model to train on from.")] = None,
) -> None:
    real = [read_real_set(data, real_set, text) for real_set in REAL_SETS]
    base, work = load_model(start_from) if start_from else None, open_store(f"{out.rstrip('/')}-work")
    with stage_bars() as progress:
        save_model(build(real, generated, steps, work, progress, base), out)


def build(
    real: Sequence[list[Labelled]], generated: int, steps: int, work: Store, progress: StageProgress, base: Model | None
) -> Model:
    manifest = bundled_manifest(real, generated, steps, base)
    run = f"{manifest.trained_on.data_hash}-{generated}-{steps}-{manifest.trained_on.started_from}"
    recipe = Recipe(manifest, steps, generated, first_seed(base), work.child(run), progress)
    trial = [each for seed in range(TRIAL_DOCUMENTS) for each in Generated(manifest)(seed)]
    weights = recipe.first_stage(initial_weights(manifest, base, trial))
    shares = [(documents, real_set.share) for real_set, documents in zip(REAL_SETS, real, strict=True)]
    folds = [recipe.fold(weights, number, shares) for number in range(FOLDS)]
    sound = (documents[: real_set.calibrating] for real_set, documents in zip(REAL_SETS, real, strict=True))
    return calibrated(manifest, folds, [document for documents in sound for document in documents])


def first_seed(base: Model | None) -> int:
    """Past the generated documents that the base has seen."""
    return base.manifest.trained_on.documents + GENERATED_SAMPLE if base else 0


def bundled_manifest(real: Sequence[list[Labelled]], generated: int, steps: int, base: Model | None) -> Manifest:
    """It has no known values and no date order: those belong to a user's own documents."""
    sample = [document for documents in real for document in documents]
    sample += [document for document, _ in generated_documents(min(generated, GENERATED_SAMPLE), 0, first_seed(base))]
    manifest = initial_manifest(ALL_FIELDS, sample, base.manifest if base else None)
    for entry in manifest.fields:
        entry.expected = entry.name in ("date", "total")
    manifest.trained_on = TrainingRecord(
        documents=sum(map(len, real)) + generated,
        steps=steps,
        data_hash=data_hash(sample),
        started_from=base.version if base else None,
        description=f"{generated:,} generated documents, and the public invoices and receipts that the docs credit",
    )
    return manifest


if __name__ == "__main__":
    typer.run(main)
