"""Rebuilds the bundled model: `python -m pipeline.training.bundled DATA --out MODEL`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from pipeline.core.progress import StageProgress, stage_bars
from pipeline.labels.targets import LabelReader
from pipeline.models.common.examples import Example
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest, TrainingRecord
from pipeline.models.tcpn.inputs import Tile
from pipeline.storage.models import load_model, save_model
from pipeline.storage.store import open_store
from pipeline.synthetic.fields import ALL_FIELDS
from pipeline.training.corpus import Labelled, data_hash
from pipeline.training.examples import ExampleBuilder
from pipeline.training.finalize import finalize
from pipeline.training.generated import generated_documents
from pipeline.training.initial_manifest import initial_manifest
from pipeline.training.job import train_weights
from pipeline.training.sources import LabelledSource
from pipeline.training.tcpn.architecture import TcpnArchitecture
from pipeline.training.tcpn.config import FURTHER_RATE, RATE, TcpnConfig
from pipeline.training.tcpn.initial_weights import initial_weights

GENERATED_SAMPLE = 1500
"""This many generated documents give the vocabulary, and a tenth of them join the validation share."""


class RealSet(NamedTuple):
    folder: str
    first: int
    """This many labels are used. The rest are for benchmarks."""
    one_in: int
    """It is repeated until it has about one example for this many generated ones."""
    rename: Mapping[str, str]


REAL_SETS = (
    RealSet("sroie/train", 526, 10, {"company": "vendor_name", "address": "vendor_address"}),
    RealSet(
        "invoices_katana",
        150,
        70,
        {
            "invoice_no": "invoice_number",
            "invoice_date": "date",
            "seller_tax_id": "vendor_tax_id",
            "total_net_worth": "subtotal",
            "total_vat": "tax",
            "total_gross_worth": "total",
            "items.item_desc": "items.description",
            "items.item_qty": "items.quantity",
            "items.item_net_price": "items.unit_price",
            "items.item_net_worth": "items.amount",
        },
    ),
)


def main(
    data: Annotated[Path, typer.Argument(help="Holds sroie/train and invoices_katana.")],
    out: Annotated[str, typer.Option(help="The model's folder.")],
    text: Annotated[str | None, typer.Option(help="A DEST with the documents' text, to skip OCR.")] = None,
    generated: int = 30_000,
    steps: int = 11_000,
    start_from: Annotated[str | None, typer.Option(help="A model to train on from.")] = None,
) -> None:
    real = [_read(data, real_set, text) for real_set in REAL_SETS]
    with stage_bars() as progress:
        save_model(build(real, generated, steps, out, progress, load_model(start_from) if start_from else None), out)


def build(
    real: Sequence[list[Labelled]], generated: int, steps: int, out: str, progress: StageProgress, base: Model | None
) -> Model:
    """It has no known values and no date order: those belong to a user's own documents."""
    first_seed = base.manifest.trained_on.documents + GENERATED_SAMPLE if base else 0
    sample = [document for documents in real for document in documents]
    sample += [
        document for document, _ in generated_documents(min(generated, GENERATED_SAMPLE), GENERATED_SAMPLE, first_seed)
    ]
    manifest = initial_manifest(ALL_FIELDS, sample, base.manifest if base else None)
    for entry in manifest.fields:
        entry.expected = entry.name in ("date", "total")
    examples = _examples(manifest, real, generated, first_seed, progress)
    held_out = [document for document in sample if document.held_out]
    manifest.trained_on = TrainingRecord(
        documents=sum(map(len, real)) + generated - len(held_out),
        validation_documents=len(held_out),
        steps=steps,
        data_hash=data_hash(sample),
        started_from=base.version if base else None,
        description=f"{generated:,} generated documents, SROIE receipts (ICDAR 2019) and Katana ML's Sparrow invoices",
    )
    config = TcpnConfig(manifest, initial_weights(manifest, base, examples), steps, FURTHER_RATE if base else RATE)
    with train_weights(config, examples, open_store(out), 1, progress) as weights:
        return finalize(config, weights, held_out, fixed_modes=[field.path for field in ALL_FIELDS])


def _read(data: Path, real: RealSet, text: str | None) -> list[Labelled]:
    """With no `document_type`: the model would learn that whatever looks real is a receipt."""
    folder = data / real.folder
    source = LabelledSource(str(folder / "documents"), str(folder / "labels.jsonl"), text, real.rename)
    return source.read_documents(source.read_labels()[: real.first], ALL_FIELDS, None, None)[0]


def _examples(
    manifest: Manifest, real: Sequence[list[Labelled]], generated: int, first_seed: int, progress: StageProgress
) -> list[Example[Tile]]:
    builder, as_printed = ExampleBuilder(manifest, TcpnArchitecture()), LabelReader([], ALL_FIELDS)
    for done, (document, roles) in enumerate(generated_documents(generated, GENERATED_SAMPLE, first_seed), 1):
        builder.add(document, as_printed, roles, erased_share=0.08)
        progress("Generating", done, generated)
    examples = builder.examples
    for real_set, documents in zip(REAL_SETS, real, strict=True):
        builder = ExampleBuilder(manifest, TcpnArchitecture())
        reader = LabelReader([document.label for document in documents], ALL_FIELDS)
        for document in documents:
            builder.add(document, reader)
        examples += builder.examples * max(round(generated / real_set.one_in / len(builder.examples)), 1)
    return examples


if __name__ == "__main__":
    typer.run(main)
