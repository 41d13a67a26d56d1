"""`tcpn evaluate`: scores the results in a DEST against labels."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.table import Table

from pipeline.cli import display
from pipeline.cli.display import plain
from pipeline.core.errors import TcpnError
from pipeline.core.fields import DateOrder, Field, FieldValue
from pipeline.core.text import DocumentText
from pipeline.labels.rows import PAIRS
from pipeline.storage.cells import cell_text

if TYPE_CHECKING:
    from pipeline.labels.label import Label
    from pipeline.labels.matching import Unmatched
    from pipeline.labels.scoring import Report, Score

_SHOWN = 50


def evaluate(
    dest: Annotated[str, typer.Argument(metavar="DEST", help="Where tcpn extract wrote its results.")],
    labels: Annotated[str, typer.Option("--labels", metavar="LABELS", help="A JSON Lines, CSV or xlsx file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores and every miss as JSON.")] = False,
    rename: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Read a label column as another field. Repeatable.")
    ] = None,
    date_order: Annotated[
        DateOrder | None, typer.Option(case_sensitive=False, help="For label dates that their column leaves open.")
    ] = None,
    match_on: Annotated[
        str | None,
        typer.Option(metavar="COLUMNS", help="Find each row's document by these columns, such as number,total."),
    ] = None,
) -> None:
    """Score results against labels, per field, and list the misses."""
    from pipeline.labels.label import parse_renames
    from pipeline.labels.scoring import score
    from pipeline.storage.label_files import read_labels
    from pipeline.storage.readings import open_readings

    rows = read_labels(labels, parse_renames(rename or []))
    unmatched: list[Unmatched] = []
    with open_readings(dest) as readings:
        fields = readings.fields
        if match_on is not None:
            rows, unmatched = _match(_StoredTexts(dest, readings.names()), rows, fields, match_on, date_order)
        elif not any(row.document for row in rows):
            advice = "name one with --rename OLD=document, or use --match-on"
            raise TcpnError(f"{labels} has no document column: {advice}.")
        nameless = [f"Row {row.row} names no document." for row in rows if not row.document]
        report = score(*readings.of([row for row in rows if row.document]), fields, date_order)
        if len(report.missing) == report.documents:
            named, held = report.missing[0].document, readings.first_name()
            raise TcpnError(
                f"No labelled document is in {dest}: labels have names such as {named!r}, and results {held!r}."
            )
    if not report.fields:
        raise TcpnError(_unscored(report, fields))
    left_out = [*nameless, *map(str, unmatched)]
    if as_json:
        print(json.dumps(_as_json(report, left_out), indent=2))
    else:
        _show(report, left_out, fields)


class _StoredTexts(Mapping[str, DocumentText]):
    """The text of each document in a DEST, read when it is asked for."""

    def __init__(self, dest: str, hashes: Mapping[str, str]) -> None:
        from pipeline.storage.texts import open_texts

        self._hashes = hashes
        self._texts = open_texts(dest)

    def __getitem__(self, document: str) -> DocumentText:
        stored = self._texts.find(document, self._hashes[document])
        return stored.decode() if stored else DocumentText(())

    def __iter__(self) -> Iterator[str]:
        return iter(self._hashes)

    def __len__(self) -> int:
        return len(self._hashes)


def _match(
    texts: _StoredTexts, rows: "list[Label]", fields: Sequence[Field], columns: str, date_order: DateOrder | None
) -> "tuple[list[Label], list[Unmatched]]":
    """A column need not be a field of the results to find a document."""
    from pipeline.labels.field_settings import resolve_fields
    from pipeline.labels.matching import match_labels

    matched, unmatched = match_labels(rows, texts, [columns], [*resolve_fields(rows)[0], *fields], date_order)
    if not matched:
        raise TcpnError(f"No row of the labels matches exactly one document on {columns}: try other columns.")
    return matched, unmatched


def _unscored(report: "Report", fields: Sequence[Field]) -> str:
    sentences = []
    if columns := [path for path in report.unscored if path != PAIRS]:
        paths = ", ".join(field.path for field in fields)
        advice = f"use --rename OLD=NEW to score one as {paths}" if paths else "their model has no fields"
        sentences.append(f"The results lack the label columns {', '.join(columns)}: {advice}.")
    if PAIRS in report.unscored:
        sentences.append("The labels' pairs are not scored: no result is from a model that links keys to values.")
    return " ".join(sentences)


def _value(found: FieldValue | None) -> str | None:
    return None if found is None or found.value is None else cell_text(found.value)


def _as_json(report: "Report", left_out: list[str]) -> dict[str, Any]:
    def figures(score: "Score") -> dict[str, Any]:
        return {
            kind: {"precision": counts.precision, "recall": counts.recall, "f1": counts.f1, **asdict(counts)}
            for kind, counts in (("exact", score.exact), ("value", score.value))
        }

    return {
        "format_version": 1,
        "documents": report.documents,
        "overall": figures(report.overall),
        "fields": {path: figures(score) for path, score in report.fields.items()},
        "rows": {group: figures(score) for group, score in report.rows.items()},
        "misses": [
            {"document": m.document, "row": m.row, "field": m.field, "label": m.expected}
            | {"text": m.found and m.found.text, "value": _value(m.found)}
            for m in report.misses
        ],
        "missing": [{"document": label.document, "row": label.row} for label in report.missing],
        "left_out": left_out,
        "unscored": report.unscored,
    }


def _scores_table(report: "Report") -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    table.add_column("Field", overflow="fold")
    for header in ("Labels", "Exact\nprecision", "recall", "F1", "By value\nprecision", "recall", "F1"):
        table.add_column(header, justify="right", no_wrap=True, style="bold" if header == "F1" else "")
    rows = [(f"{group} (whole rows)", score) for group, score in report.rows.items()]
    for name, score in [*report.fields.items(), ("all fields", report.overall), *rows]:
        shares = [share for c in (score.exact, score.value) for share in (c.precision, c.recall, c.f1)]
        counted = score.value.predicted or score.value.labelled
        table.add_row(plain(name), str(score.value.labelled), *(f"{100 * x:.1f}" if counted else "-" for x in shares))
    return table


def _misses_table(report: "Report") -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for header in ("Document", "Field", "Label", "Found"):
        table.add_column(header, overflow="fold")
    for miss in report.misses[:_SHOWN]:
        found, value = miss.found.text if miss.found else "(nothing)", _value(miss.found)
        if miss.found and value != found:
            found += f" (read as {value})" if value else " (no value)"
        table.add_row(*map(plain, (miss.document, miss.field, miss.expected or "(none)", found)))
    return table


def _show(report: "Report", left_out: list[str], fields: Sequence[Field]) -> None:
    """The scores come last, where they stay on the screen."""
    console = display.console()

    def heading(title: str, count: int) -> None:
        console.print(f"{title}: {count}" + f" (the first {_SHOWN}; --json lists all)" * (count > _SHOWN), style="bold")

    if report.misses:
        heading("Misses by value", len(report.misses))
        console.print(_misses_table(report), "")
    missing = [f"Row {label.row}: {label.document}" for label in report.missing]
    for title, lines in (("Documents with no result, counted as missed", missing), ("Rows not scored", left_out)):
        if lines:
            heading(title, len(lines))
            console.print(*map(plain, [*lines[:_SHOWN], ""]), sep="\n", soft_wrap=True)
    console.print(f"Documents scored: {report.documents}", style="bold")
    console.print(_scores_table(report))
    if report.unscored:
        console.print("", plain(_unscored(report, fields)), sep="\n", soft_wrap=True)
