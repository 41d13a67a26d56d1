"""Writes flat tables as CSV, xlsx and Parquet, a batch at a time."""

import csv
import re
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa

from pipeline.storage.cells import amount_text, csv_cell, without_controls
from pipeline.storage.current import Current, rows_of
from pipeline.storage.view_sql import copy

SHEET_ROWS = 1_048_575
"""What Excel holds below a header."""

# Text that Excel would turn into another number or into a date: 007, twelve digits, 12E3, 1.10, 3-4, 2024/11.
_ALTERED = re.compile(r"0\d+|\d{12,}|\d+[eE][-+]?\d+|\d+[.,]\d*0|\d{1,4}[-/]\d{1,2}(?:[-/]\d{1,4})?|\d{1,2}[-/]\d{4}")
_EXCEL_DIGITS = 15
_FIRST_EXCEL_DAY = date(1900, 3, 1)


def write_csv(path: Path, current: Current, sql: str) -> int:
    """Returns the number of rows, as `write_parquet` does."""
    rows, count = current.stream(sql), 0
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel tells UTF-8 only by its mark.
        writer = csv.writer(file)
        writer.writerow(map(csv_cell, rows.schema.names))
        for row in rows_of(rows):
            writer.writerow(map(_excel_text, row))
            count += 1
    return count


def write_parquet(path: Path, current: Current, sql: str) -> int:
    return copy(current.connection, sql, path)


def write_workbook(path: Path, sheets: Iterable[tuple[str, pa.RecordBatchReader]]) -> None:
    from openpyxl import Workbook  # Slow to import.
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    for title, rows in sheets:
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "A2"
        header = [_filled(WriteOnlyCell(sheet), name) for name in rows.schema.names]
        for number, (column, cell) in enumerate(zip(rows.schema, header, strict=True), 1):
            cell.font = Font(bold=True)
            # Excel shows #### for a date or number that does not fit.
            width = 28 if pa.types.is_string(column.type) else 20 if pa.types.is_timestamp(column.type) else 16
            sheet.column_dimensions[get_column_letter(number)].width = max(width, len(column.name) + 2)
        sheet.append(header)
        for row in rows_of(rows):
            sheet.append([None if value is None else _filled(WriteOnlyCell(sheet), value) for value in row])
    book.save(path)


def _excel_text(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    return f"'{value}" if isinstance(value, str) and _ALTERED.fullmatch(value) else csv_cell(value)


def _filled(cell: Any, value: object) -> Any:
    """What Excel cannot hold exactly as a number or a date is written as text."""
    match value:
        case datetime():
            cell.value, cell.number_format = value.replace(tzinfo=None, microsecond=0), "yyyy-mm-dd hh:mm:ss"
        case date() if value >= _FIRST_EXCEL_DAY:
            cell.value, cell.number_format = value, "yyyy-mm-dd"
        case Decimal() if len(f"{value:f}".replace(".", "").strip("-0")) <= _EXCEL_DIGITS:
            cell.value, cell.number_format = value, "#,##0.00####"
        case int():
            cell.value = value
        case _:
            text = amount_text(value) if isinstance(value, Decimal) else without_controls(str(value))
            cell.value = re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", text)  # Excel reads _x0041_ as A.
            cell.data_type, cell.number_format = "s", "@"  # No formula or error, now or when it is edited.
    return cell
