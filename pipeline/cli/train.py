"""`tcpn train`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.table import Column, Table

from pipeline.cli.display import console, count, need_extra, plain
from pipeline.cli.models import show_verdict
from pipeline.core.fields import DateOrder
from pipeline.core.progress import stage_bars
from pipeline.models.manifest import ArchitectureName
from pipeline.models.structext.presets import Preset

if TYPE_CHECKING:
    from pipeline.training.api import Training

LISTED = 15
PROBLEMS = "unused-labels.txt"

FieldsOption = Annotated[
    str | None, typer.Option(metavar="FILE", help="TOML that sets fields' types and modes, or makes them optional.")
]
Renames = Annotated[list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename or drop a label column.")]
MatchOn = Annotated[list[str] | None, typer.Option(metavar="COLUMNS", help="Find a row's document by these values.")]
DateOrderOption = Annotated[DateOrder | None, typer.Option(case_sensitive=False, help="For dates that are left open.")]
Steps = Annotated[int | None, typer.Option(min=1, help="Training steps.", show_default="by the data's size")]
Workers = Annotated[int, typer.Option(min=1, help="Ray Train workers, each with a GPU if there is one.")]
OutOption = Annotated[str, typer.Option(metavar="MODEL", help="A new folder or s3:// prefix for the model.")]
PresetOption = Annotated[Preset | None, typer.Option(help="A new StrucTexT's encoders.", show_default="small")]
TextEncoder = Annotated[str | None, typer.Option(metavar="NAME", help="Another BERT: on Hugging Face, or a folder.")]
ImageEncoder = Annotated[str | None, typer.Option(metavar="NAME", help="Another timm ResNet, a folder, or none.")]


def train(
    out: OutOption,
    source: Annotated[
        str | None, typer.Argument(metavar="SOURCE", help="The documents' folder or s3:// prefix.")
    ] = None,
    labels: Annotated[str | None, typer.Option(help="The values: JSON Lines, CSV or xlsx.")] = None,
    text: Annotated[str | None, typer.Option(help="Known text, to skip OCR: an earlier DEST or a text.jsonl.")] = None,
    fields: FieldsOption = None,
    rename: Renames = None,
    match_on: MatchOn = None,
    date_order: DateOrderOption = None,
    architecture: Annotated[ArchitectureName | None, typer.Option(show_default="that of --start-from")] = None,
    start_from: Annotated[str, typer.Option(metavar="MODEL", help="A model, bundled, or nothing.")] = "bundled",
    keep_fields: Annotated[
        bool | None,
        typer.Option(help="Keep the fields of --start-from.", show_default="unless these are other documents"),
    ] = None,
    preset: PresetOption = None,
    text_encoder: TextEncoder = None,
    image_encoder: ImageEncoder = None,
    generated: Annotated[int, typer.Option(min=0, help="Also learn pairs from so many generated documents.")] = 0,
    steps: Steps = None,
    workers: Workers = 1,
    address: Annotated[str | None, typer.Option(metavar="RAY", help="A Ray cluster: HOST:PORT, or auto.")] = None,
) -> None:
    """Train a model from documents and the values in them. After an interruption, the same command resumes.

    Exit status: 0 trained; 1 trained, but worse than the model that it started from; 2 the run could not go on.
    """
    with need_extra("train"):
        from pipeline.training import api
    from pipeline.labels.label import parse_renames

    with stage_bars() as progress:
        training = api.train(
            source,
            labels,
            out,
            text=text,
            fields=fields,
            rename=parse_renames(rename or []),
            match_on=match_on or (),
            date_order=date_order,
            architecture=architecture,
            start_from=start_from,
            keep_fields=keep_fields,
            preset=preset,
            text_encoder=text_encoder,
            image_encoder=image_encoder,
            generated=generated,
            steps=steps,
            workers=workers,
            address=address,
            progress=progress,
        )
    show_training(training, out)
    if training.verdict and not training.verdict.passed:
        raise typer.Exit(1)


def show_training(training: "Training", out: str) -> None:
    from pipeline.storage.store import open_store
    from pipeline.training.gate import FEWEST_DOCUMENTS

    show_problems(_problems(training), "label", out)
    _report(training, console())
    if verdict := training.verdict:
        if verdict.documents >= FEWEST_DOCUMENTS:
            show_verdict(verdict, console())
        console().print(plain(verdict.summary), soft_wrap=True, style=None if verdict.passed else "bold red")
    console().print(f"Model {training.model.version}: {open_store(out).uri}", soft_wrap=True)


def show_problems(problems: list[str], noun: str, out: str) -> None:
    from pipeline.storage.store import open_store

    screen, problems = console(), [plain(line) for line in problems]
    if problems:
        screen.print(f"Not used for training: {count(len(problems), noun)}.")
        screen.print("\n".join(f"  {line}" for line in problems[:LISTED]), soft_wrap=True)
    if len(problems) > LISTED:
        open_store(out).write(PROBLEMS, "\n".join([*problems, ""]).encode())
        screen.print(f"  All of them are in {open_store(out).locate(PROBLEMS)}", soft_wrap=True)


def _problems(training: "Training") -> list[str]:
    absent = [
        f"Row {miss.row}, {miss.document}: {miss.field} {miss.value!r} was not found on its pages."
        for miss in training.not_found
        if miss.field not in training.dropped
    ]
    return training.unused + absent


def _report(training: "Training", screen: Console) -> None:
    manifest, missed = training.model.manifest, Counter(miss.field for miss in training.not_found)
    for note in training.notes:
        screen.print(plain(note), soft_wrap=True)
    if training.dropped:
        screen.print(plain(f"Left out, as the pages mostly do not show them: {', '.join(training.dropped)}."))
    numbers = (Column(name, justify="right") for name in ("not found", "exact F1", "value F1"))
    table = Table("field", "type", "mode", *numbers, box=None)
    rows: list[tuple[str, str, str]] = [(entry.field.path, entry.type, entry.mode) for entry in manifest.fields]
    for path, type_, mode in rows + [("pairs", "text", "link")] * manifest.links:
        found = manifest.validation.get(path)
        scores = (f"{100 * found.exact_f1:.1f}", f"{100 * found.value_f1:.1f}") if found else ("-", "-")
        table.add_row(plain(path), type_, mode, str(missed[path]), *scores)
    screen.print(table)
    record = manifest.trained_on
    scored = (
        f"scored on {record.validation_documents} more" if record.validation_documents else "too few to hold any out"
    )
    screen.print(f"Trained on {count(record.documents, 'document')}; {scored}.")
