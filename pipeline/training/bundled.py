"""Rebuilds the bundled model: `python -m pipeline.training.bundled DATA --out MODEL`."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import count, cycle
from pathlib import Path
from typing import Annotated

import typer

from pipeline.core.progress import StageProgress, stage_bars
from pipeline.labels.targets import LabelReader
from pipeline.models.common.examples import Example
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest, TrainingRecord
from pipeline.models.tcpn.inputs import Tile
from pipeline.storage.models import load_model, save_model
from pipeline.storage.store import open_store
from pipeline.synthetic.copies import copy_of
from pipeline.synthetic.fields import ALL_FIELDS
from pipeline.training.corpus import Labelled, data_hash
from pipeline.training.examples import ExampleBuilder
from pipeline.training.finalize import finalize
from pipeline.training.generated import generated_documents
from pipeline.training.initial_manifest import initial_manifest
from pipeline.training.job import train_weights
from pipeline.training.real_sets import REAL_SETS, read_real_set
from pipeline.training.tcpn.architecture import TcpnArchitecture
from pipeline.training.tcpn.config import FURTHER_RATE, RATE, TcpnConfig
from pipeline.training.tcpn.initial_weights import initial_weights

GENERATED_SAMPLE = 1500
"""This many generated documents give the vocabulary and the types."""
HELD_OUT_ONE_IN = 5
"""Confidence is fitted on the real documents that are held out, so they are more than a user's training holds out."""


def main(
    data: Annotated[Path, typer.Argument(help="Holds the real sets.")],
    out: Annotated[str, typer.Option(help="The model's folder.")],
    text: Annotated[Path | None, typer.Option(help="Holds a DEST for each set, by its name, to skip OCR.")] = None,
    generated: int = 21_000,
    steps: int = 5600,
    start_from: Annotated[str | None, typer.Option(help="A model to train on from.")] = None,
) -> None:
    real = [read_real_set(data, real_set, text) for real_set in REAL_SETS]
    with stage_bars() as progress:
        save_model(build(real, generated, steps, out, progress, load_model(start_from) if start_from else None), out)


def build(
    real: Sequence[list[Labelled]], generated: int, steps: int, out: str, progress: StageProgress, base: Model | None
) -> Model:
    manifest = bundled_manifest(real, generated, steps, base)
    examples = generated_examples(manifest, generated, first_seed(base), progress)
    for real_set, documents in zip(REAL_SETS, real, strict=True):
        examples += real_examples(manifest, documents, round(generated * real_set.share))
    config = TcpnConfig(manifest, initial_weights(manifest, base, examples), steps, FURTHER_RATE if base else RATE)
    sound = (documents for real_set, documents in zip(REAL_SETS, real, strict=True) if real_set.calibrates)
    held_out = [document for documents in sound for document in documents if is_held_out(document)]
    with train_weights(config, examples, open_store(out), 1, progress) as weights:
        return finalize(config, weights, held_out, fixed_modes=[field.path for field in ALL_FIELDS])


def is_held_out(document: Labelled) -> bool:
    return int(document.sha256[:8], 16) % HELD_OUT_ONE_IN == 0


def first_seed(base: Model | None) -> int:
    """Past the generated documents that the base has seen."""
    return base.manifest.trained_on.documents + GENERATED_SAMPLE if base else 0


def bundled_manifest(real: Sequence[list[Labelled]], generated: int, steps: int, base: Model | None) -> Manifest:
    """It has no known values and no date order: those belong to a user's own documents."""
    sample = [document for documents in real for document in documents]
    held_out = sum(map(is_held_out, sample))
    sample += [document for document, _ in generated_documents(min(generated, GENERATED_SAMPLE), 0, first_seed(base))]
    manifest = initial_manifest(ALL_FIELDS, sample, base.manifest if base else None)
    for entry in manifest.fields:
        entry.expected = entry.name in ("date", "total")
    manifest.trained_on = TrainingRecord(
        documents=sum(map(len, real)) + generated - held_out,
        validation_documents=held_out,
        steps=steps,
        data_hash=data_hash(sample),
        started_from=base.version if base else None,
        description=f"{generated:,} generated documents, and the public invoices and receipts that the docs credit",
    )
    return manifest


def generated_examples(manifest: Manifest, wanted: int, seed: int, progress: StageProgress) -> list[Example[Tile]]:
    builder, as_printed = ExampleBuilder(manifest, TcpnArchitecture()), LabelReader([], ALL_FIELDS)
    for done, (document, roles) in enumerate(generated_documents(wanted, 0, seed), 1):
        builder.add(document, as_printed, roles, erased_share=0.08)
        progress("Generating", done, wanted)
    return builder.examples


def real_examples(manifest: Manifest, documents: Sequence[Labelled], wanted: int) -> list[Example[Tile]]:
    builder = ExampleBuilder(manifest, TcpnArchitecture())
    reader = LabelReader([document.label for document in documents], ALL_FIELDS)
    for document in _with_copies([each for each in documents if not is_held_out(each)]):
        if len(builder.examples) >= wanted:
            break
        builder.add(document, reader, erased_share=0.12)
    return builder.examples


def _with_copies(documents: Sequence[Labelled]) -> Iterator[Labelled]:
    """Without end. Every eighth round has the documents as they are."""
    for number, each in zip(count(), cycle(documents)):
        seed = hashlib.sha256(f"{each.sha256} {number}".encode()).hexdigest()
        is_copy = number // len(documents) % 8
        yield Labelled(
            f"{1:08x}{seed[8:]}", *(copy_of(each.text, each.label, seed) if is_copy else (each.text, each.label))
        )


if __name__ == "__main__":
    typer.run(main)
