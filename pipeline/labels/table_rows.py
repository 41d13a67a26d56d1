"""Label rows from CSV and xlsx, as accounting systems and spreadsheets save them."""

import csv
import io
import re
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any
from zipfile import BadZipFile

from pipeline.core.errors import TcpnError
from pipeline.labels.rows import (
    PAIR_KEY,
    PAIR_VALUE,
    PAIRS,
    PLACEHOLDER,
    Namer,
    PlainNumber,
    Row,
    is_blank,
    plain_number,
    tidy,
)
from pipeline.values.amounts import amount_readings
from pipeline.values.currencies import currency_readings
from pipeline.values.dates import date_readings

Grid = list[list[str]]

_HEADER_WITHIN = 50
_KEPT_AS_TEXT = re.compile(r'="(.*)"|\'(\d[-+\d.,/eE]*|[-=+@](?s:.*))')
_SCIENTIFIC = re.compile(r"-?\d(?:[.,]\d+)?[Ee](?P<exponent>[-+]\d\d)")
_SHORTENED_FROM = 11
"""The exponent from which a spreadsheet shows, and saves, a number without its last digits."""
_DATE_COLUMN = re.compile(r"date(?:_|$)|datum|fecha")
_DAY_NUMBER = re.compile(r"([3-5]\d{4})(?:[.,]\d+)?")
_DAY_ZERO = date(1899, 12, 30)
_SUM = re.compile(r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|totaal|totale):?", re.IGNORECASE)


def csv_rows(text: str, location: str, name: Namer) -> Iterator[Row]:
    def split(delimiter: str, strict: bool) -> Any:
        return csv.reader(
            io.StringIO(text.rstrip("\x1a"), newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
        )

    def fit(delimiter: str) -> tuple[bool, int]:
        """The right delimiter shows a document column, and gives most rows one width."""
        top = list(islice(split(delimiter, strict=False), _HEADER_WITHIN))
        widths = Counter(len(row) for row in top if len(row) > 1)
        return _document_header(top, name) is not None, max(widths.values(), default=0)

    grid: Grid = []
    try:
        for row in split(max("\t;,|", key=fit), strict=True):
            grid.append([_typed_text(cell) for cell in row])
    except csv.Error as error:
        raise TcpnError(f"Row {len(grid) + 1} of {location} is not valid CSV: check its quotes ({error}).") from error
    return _rows(grid, location, name)


def _typed_text(cell: str) -> str:
    """Unwraps `="007"`, `'007` and `'-5`, with which exports keep text from becoming a number or a formula."""
    kept = _KEPT_AS_TEXT.fullmatch(cell := tidy(cell))
    return kept[kept.lastindex or 0] if kept else cell


def workbook_rows(data: bytes, location: str, name: Namer) -> Iterator[Row]:
    """Reads every visible sheet that has a document column or, failing that, the headers of the largest."""
    import openpyxl  # Slow to import.

    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions that it drops.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = {sheet.title: _grid(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    except (BadZipFile, KeyError, ValueError, OSError, SyntaxError, zlib.error) as error:
        raise TcpnError(f"{location} is damaged or is not an .xlsx workbook.") from error
    chosen = [title for title, grid in sheets.items() if _document_header(grid, name) is not None]
    if not chosen:
        headers = {title: grid[_header(grid, name)] for title, grid in sheets.items() if grid}
        largest = max(headers, key=lambda title: sum(map(any, sheets[title])), default="")
        chosen = [title for title in headers if headers[title] == headers[largest]]
    for title in chosen:
        yield from _rows(sheets[title], f"{location} (sheet {title})" if len(sheets) > 1 else location, name)


def _grid(sheet: Any) -> Grid:
    sheet.reset_dimensions()  # Many exporters state a wrong size.
    return [[_cell_text(cell.value, cell.number_format or "") for cell in row] for row in sheet.iter_rows()]


def _cell_text(value: Any, number_format: str) -> str:
    """A number keeps the zeros and per cent sign that its format shows, and every digit that it holds."""
    if isinstance(value, date):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else _typed_text(str(value))
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")  # A spreadsheet's own precision.
    pattern = re.sub(r'"[^"]*"|\[[^]]*]|[\\_*].', "", number_format.split(";")[0])
    if "%" in pattern:
        return PlainNumber(f"{number.scaleb(2):f}%")
    if re.fullmatch(r"00+", pattern) and number == int(number):
        return str(int(number)).zfill(len(pattern))
    decimals = re.search(r"\.(0+)(?![0E])", pattern)
    if decimals and number == round(number, len(decimals[1])):
        return PlainNumber(f"{number:.{len(decimals[1])}f}")
    return plain_number(number)


def _document_header(grid: Grid, name: Namer) -> int | None:
    """The fullest row with a `document` cell: a title may say the word too."""
    rows = [i for i, row in enumerate(grid[:_HEADER_WITHIN]) if any(name(cell) == "document" for cell in row)]
    return max(rows, key=lambda i: sum(map(bool, grid[i])), default=None)


def _header(grid: Grid, name: Namer) -> int:
    """Without a document column, the header is the first of the fullest rows that hold no number or date."""
    if (index := _document_header(grid, name)) is not None:
        return index
    top = grid[:_HEADER_WITHIN]
    widths = [
        0 if any(map(amount_readings, row)) or any(map(date_readings, row)) else sum(map(bool, row)) for row in top
    ]
    return widths.index(max(widths))


def _rows(grid: Grid, location: str, name: Namer) -> Iterator[Row]:
    if not any(map(any, grid)):
        return
    start = _header(grid, name)
    header = grid[start]
    if any(amount_readings(cell) for cell in header if not cell.isdigit()):
        raise TcpnError(f"{location} has no header: add a row that names each column.")
    columns = [name(cell) for cell in header]
    for column, count in Counter(filter(None, columns)).items():
        if count > 1:
            raise TcpnError(f"{location} has {count} columns named {column}: give each its own name.")
    if any(c.startswith(f"{PAIRS}.") for c in columns) and (lacking := {PAIR_KEY, PAIR_VALUE}.difference(columns)):
        raise TcpnError(f"Row {start + 1} of {location} names no column {min(lacking)}: pairs need a key and a value.")
    width = max((i + 1 for i, cell in enumerate(header) if cell), default=0)
    last = max(number for number, cells in enumerate(grid, 1) if any(cells))
    for number, cells in enumerate(grid[start + 1 :], start + 2):
        if any(cells[width:]):
            raise TcpnError(
                f"Row {number} of {location} has more cells than the header: "
                "name every column, and quote values that hold the separator."
            )
        is_units = number == start + 2 and all(map(_is_unit, cells))
        if cells == header or is_units or _is_sum(cells, columns, is_last=number == last):
            continue
        given = ((c, cell) for c, cell in zip(columns, cells, strict=False) if c and not is_blank(c, cell))
        yield Row(number, {column: _restore(cell, column, f"Row {number} of {location}") for column, cell in given})


def _is_unit(cell: str) -> bool:
    return bool(PLACEHOLDER.fullmatch(cell) or currency_readings(cell) or re.fullmatch(r"%|[(\[]\D*[)\]]", cell))


def _is_sum(cells: list[str], columns: list[str], is_last: bool) -> bool:
    """Whether a row adds up those above. Total is a vendor and a key too, so the word alone is not enough."""
    if "document" in columns[: len(cells)] and (document := cells[columns.index("document")]):
        return bool(_SUM.fullmatch(document))
    if PAIR_KEY in columns[: len(cells)] and cells[columns.index(PAIR_KEY)]:
        return False
    filled = list(filter(None, cells))
    return is_last and bool(_SUM.fullmatch(filled[0])) and all(map(amount_readings, filled[1:]))


def _restore(cell: str, column: str, where: str) -> str:
    """Undoes what a spreadsheet does to a cell with no format: dates become day numbers, and numbers 1.2E+03."""
    if (day := _DAY_NUMBER.fullmatch(cell)) and _DATE_COLUMN.search(column):
        return str(_DAY_ZERO + timedelta(int(day[1])))
    if not (scientific := _SCIENTIFIC.fullmatch(cell)):
        return cell
    if int(scientific["exponent"]) >= _SHORTENED_FROM:
        raise TcpnError(f"{where} has {cell} for {column}, whose last digits were cut off: export the column as text.")
    return plain_number(Decimal(cell.replace(",", ".")))
