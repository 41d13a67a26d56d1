"""`tcpn pretrain` and `tcpn distill`."""

from typing import Annotated

import typer

from pipeline.cli.display import console, count, need_extra
from pipeline.cli.settings import option
from pipeline.cli.train import (
    DateOrderOption,
    ImageEncoder,
    MatchOn,
    OutOption,
    PresetOption,
    Renames,
    Steps,
    TextEncoder,
    Workers,
    show_problems,
    show_training,
)
from pipeline.core.progress import stage_bars
from pipeline.models.manifest import ArchitectureName

Documents = Annotated[str, typer.Argument(metavar="SOURCE", help="The folder or s3:// prefix of the documents.")]


def pretrain(
    source: Documents,
    out: OutOption,
    text: Annotated[str | None, option("text")] = None,
    preset: PresetOption = None,
    text_encoder: TextEncoder = None,
    image_encoder: ImageEncoder = None,
    steps: Steps = None,
    workers: Workers = 1,
) -> None:
    """Pre-train a StrucTexT on documents that have no labels, for `tcpn train --start-from`."""
    with need_extra("train"):
        from pipeline.training import unlabelled

    with stage_bars() as progress:
        model, unread = unlabelled.pretrain(
            source,
            out,
            text=text,
            preset=preset,
            text_encoder=text_encoder,
            image_encoder=image_encoder,
            steps=steps,
            workers=workers,
            progress=progress,
        )
    show_problems(unread, "document", out)
    console().print(f"Pre-trained on {count(model.manifest.trained_on.documents, 'document')}.")
    console().print(f"Model {model.version}: give it to tcpn train as --start-from {out}", soft_wrap=True)


def distill(
    source: Documents,
    teacher: Annotated[str, typer.Option(metavar="MODEL", help="The model to learn from.")],
    out: OutOption,
    student: Annotated[
        ArchitectureName, typer.Option(help="A slim StrucTexT, or a TCPN.")
    ] = ArchitectureName.STRUCTEXT,
    labels: Annotated[str | None, typer.Option(help="Values for some of the documents. They also score it.")] = None,
    text: Annotated[str | None, option("text")] = None,
    rename: Renames = None,
    match_on: MatchOn = None,
    date_order: DateOrderOption = None,
    start_from: Annotated[
        str, typer.Option(metavar="MODEL", help="For a TCPN: a model, bundled, or nothing.")
    ] = "bundled",
    int8: Annotated[bool, typer.Option("--int8", help="Export a slim StrucTexT in INT8, for small machines.")] = False,
    steps: Steps = None,
    workers: Workers = 1,
) -> None:
    """Train a smaller model on what a teacher makes of every document under SOURCE, labelled or not."""
    with need_extra("train"):
        from pipeline.training import unlabelled
    from pipeline.labels.label import parse_renames

    with stage_bars() as progress:
        training = unlabelled.distill(
            source,
            teacher,
            out,
            student=student,
            labels=labels,
            text=text,
            rename=parse_renames(rename or []),
            match_on=match_on or (),
            date_order=date_order,
            start_from=start_from,
            int8=int8,
            steps=steps,
            workers=workers,
            progress=progress,
        )
    show_training(training, out)
