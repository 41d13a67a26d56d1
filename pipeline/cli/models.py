"""`tcpn models`."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.table import Column, Table

from pipeline.cli.display import console, count, plain
from pipeline.core.errors import TcpnError

if TYPE_CHECKING:
    from pipeline.training.gate import Verdict
    from pipeline.training.registry import Registry

models = typer.Typer(
    name="models", help="List, compare, promote and roll back a registry's models.", no_args_is_help=True
)

Location = Annotated[str, typer.Argument(metavar="REGISTRY", help="A folder or an s3:// prefix.")]
Version = Annotated[str, typer.Argument(help="A version, or its first characters.")]


@models.command("list")
def list_(registry: Location) -> None:
    """Show every version, oldest first."""
    opened = _open(registry)
    entries, current = opened.entries(), opened.current()
    if not entries:
        raise TcpnError(f"{registry} holds no models: start it with tcpn models add.")
    table = Table("", "version", "added (UTC)", *_numbers("labels", "value F1"), "gate", box=None)
    for entry in entries:
        verdict = entry.verdict
        table.add_row(
            "current" if entry.version == current else "",
            entry.version,
            f"{entry.added_at:%Y-%m-%d %H:%M}",
            f"{entry.labels:,}",
            _percent(verdict.overall.candidate if verdict else None),
            "-" if verdict is None else "passed" if verdict.passed else "refused",
        )
    console().print(table)


@models.command()
def add(
    registry: Location,
    model: Annotated[str | None, typer.Argument(help="A model's folder.", show_default="the bundled model")] = None,
) -> None:
    """Copy a model into the registry. The first one becomes current."""
    from pipeline.storage.models import load_model

    opened, loaded = _open(registry), load_model(model)
    opened.add(loaded)
    if opened.current() is None:
        opened.promote(loaded.version, instead_of=None)
    console().print(f"Added {loaded.version}. Current: {opened.current()}.")


@models.command()
def compare(
    registry: Location,
    candidate: Version,
    current: Annotated[str | None, typer.Argument(help="The version to compare with.", show_default="current")] = None,
) -> None:
    """Score two versions, field by field, on the labelled documents that neither trained on."""
    from pipeline.training.gate import judge, unseen
    from pipeline.training.label_checks import check_labels

    opened = _open(registry)
    versions = [opened.find(current or opened.current() or ""), opened.find(candidate)]
    by_age = [entry.version for entry in opened.entries() if entry.version in versions]
    records = {record.key: record for version in by_age for record in opened.records(version)}
    base, other = map(opened.model, versions)
    fields = list({field.path: field for field in base.fields + other.fields}.values())
    documents = unseen(opened.documents(list(records.values())))
    if not documents:
        raise TcpnError("These versions have no held-out labels to be compared on: tcpn retrain adds them.")
    verdict = judge(base, other, check_labels(documents, fields, base, None).documents, None)
    show_verdict(verdict, console())
    console().print(plain(verdict.summary), soft_wrap=True)


@models.command()
def promote(registry: Location, version: Version) -> None:
    """Make a version current, whatever the gate said of it."""
    opened = _open(registry)
    opened.promote(opened.find(version), instead_of=opened.current())
    console().print(f"Current: {opened.current()}.")


@models.command()
def rollback(registry: Location) -> None:
    """Make the version that was current before this one current again."""
    console().print(f"Current: {_open(registry).roll_back()}.")


def show_verdict(verdict: "Verdict", screen: Console) -> None:
    screen.print(f"Value F1 on {count(verdict.documents, 'held-out document')}:")
    table = Table("field", *_numbers(verdict.current[:8], verdict.candidate[:8], "better on", "worse on"), "", box=None)
    for path, change in [*verdict.fields.items(), ("overall", verdict.overall)]:
        scores = _percent(change.current), _percent(change.candidate), str(change.better), str(change.worse)
        table.add_row(plain(path), *scores, "fell" if change.fell else "")
    screen.print(table)


def _open(location: str) -> "Registry":
    from pipeline.training.registry import Registry

    return Registry(location)


def _numbers(*headers: str) -> list[Column]:
    return [Column(header, justify="right") for header in headers]


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"
