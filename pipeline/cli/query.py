"""`tcpn query`."""

import csv
import io
import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from enum import StrEnum
from itertools import islice
from typing import Annotated

import typer
from rich import box
from rich.table import Table

from pipeline.cli import display
from pipeline.storage.cells import cell_text, csv_cell, exact_json

Rows = Iterator[tuple[object, ...]]

_ROWS_SHOWN = 200
_CHARACTERS_SHOWN = 300
_NARROWEST_COLUMN = 12


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def query(
    dest: Annotated[str, typer.Argument(metavar="DEST", help="Where tcpn extract wrote its results.")],
    sql: Annotated[str, typer.Argument(metavar="SQL", help="DuckDB SQL, or - to read it from standard input.")],
    form: Annotated[
        Format | None,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="json is one object a line.",
            show_default="table on a terminal, else csv",
        ),
    ] = None,
) -> None:
    """Run SQL on the views invoices, items, vendors, duplicates, other_documents, pairs, failures and skipped.

    For example: SELECT fields.currency.value, sum(fields.total.value) FROM invoices GROUP BY ALL
    """
    from pipeline.storage.current import open_current, rows_of

    form = form or (Format.TABLE if sys.stdout.isatty() else Format.CSV)
    write = {Format.TABLE: _show_table, Format.CSV: _write_csv, Format.JSON: _write_json}[form]
    with open_current(dest) as current:
        result = current.stream(sys.stdin.read() if sql == "-" else sql)
        if result.schema.names:
            write(result.schema.names, rows_of(result))


def _write_csv(names: Sequence[str], rows: Rows) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Data must not lose letters to the locale.
        sys.stdout.reconfigure(encoding="utf-8")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(csv_cell, names))
    writer.writerows(map(csv_cell, row) for row in rows)


def _write_json(names: Sequence[str], rows: Rows) -> None:
    for row in rows:
        print(exact_json(dict(zip(names, row, strict=True))))


def _show_table(names: Sequence[str], rows: Rows) -> None:
    """Too many columns for the screen are shown one below the other."""
    screen = display.console()
    shown = list(islice(rows, _ROWS_SHOWN))
    if len(names) * _NARROWEST_COLUMN > screen.width:
        table = Table(box=None, show_header=False, pad_edge=False)
        table.add_column(style="bold", overflow="fold")
        table.add_column(overflow="fold")
        for row in shown:
            for name, value in zip(names, row, strict=True):
                table.add_row(display.plain(name), _readable(value))
            table.add_row()
    else:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for at, name in enumerate(names):
            is_number = any(type(row[at]) in (int, float, Decimal) for row in shown)
            table.add_column(display.plain(name), justify="right" if is_number else "left", overflow="fold")
        for row in shown:
            table.add_row(*map(_readable, row))
    screen.print(table)
    more = next(rows, None) is not None
    screen.print(f"The first {_ROWS_SHOWN} rows; --format csv gives all." if more else display.count(len(shown), "row"))


def _readable(value: object) -> str:
    text = _values_only(value)
    return display.plain(text if len(text) <= _CHARACTERS_SHOWN else text[:_CHARACTERS_SHOWN] + "...")


def _values_only(value: object) -> str:
    """A field is shown by its value, without its box and confidence."""
    match value:
        case {"text": str(text), "value": found, "origin": str()}:
            return f"{text} (as read)" if found is None else cell_text(found)
        case dict():
            return ", ".join(f"{name}: {_values_only(item)}" for name, item in value.items() if item is not None)
        case list():
            return "[" + "; ".join(map(_values_only, value)) + "]"
    return cell_text(value)
