"""`tcpn retrain`."""

from typing import Annotated

import typer

from pipeline.cli.display import console, count, need_extra, plain
from pipeline.cli.models import show_verdict
from pipeline.cli.train import LISTED, DateOrderOption, FieldsOption, MatchOn, Renames, Steps, Workers
from pipeline.core.progress import stage_bars


def retrain(
    dest: Annotated[str, typer.Argument(metavar="DEST", help="Results, with their text and review decisions.")],
    registry: Annotated[str, typer.Option(help="The folder or s3:// prefix of the models. Made if it is new.")],
    labels: Annotated[list[str] | None, typer.Option(help="Label files, besides the review decisions.")] = None,
    fields: FieldsOption = None,
    rename: Renames = None,
    match_on: MatchOn = None,
    date_order: DateOrderOption = None,
    min_new: Annotated[int, typer.Option(min=1, help="Do nothing with fewer newly labelled documents.")] = 10,
    steps: Steps = None,
    workers: Workers = 1,
    address: Annotated[str | None, typer.Option(metavar="RAY", help="A Ray cluster: HOST:PORT, or auto.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON.")] = False,
) -> None:
    """Train on from the registry's current model, and promote the result if it is no worse.

    Exit status: 0 promoted, or nothing to do; 1 refused; 2 the run could not go on.
    """
    with need_extra("train"):
        from pipeline.training import retraining
    from pipeline.labels.label import parse_renames

    with stage_bars() as progress:
        result = retraining.retrain(
            dest,
            registry,
            labels=labels or (),
            fields=fields,
            rename=parse_renames(rename or []),
            match_on=match_on or (),
            date_order=date_order,
            min_new=min_new,
            steps=steps,
            workers=workers,
            address=address,
            progress=progress,
        )
    screen = console()
    if as_json:
        print(result.model_dump_json())
    else:
        if result.unused:
            screen.print(f"Not used for training: {count(len(result.unused), 'label')}; --json lists them all.")
            screen.print("\n".join(f"  {plain(line)}" for line in result.unused[:LISTED]), soft_wrap=True)
        for note in result.notes:
            screen.print(plain(note), soft_wrap=True)
        if result.verdict:
            show_verdict(result.verdict, screen)
        screen.print(plain(result.message), soft_wrap=True)
    raise typer.Exit(1 if result.outcome == "refused" else 0)
