"""The Parquet tables of a DEST: `documents/` and `revisions/`, and `failures/` and `skipped/`."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from decimal import Context, Decimal, InvalidOperation
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Extraction, Field, FieldType, FieldValue, Mode, Pair
from pipeline.core.text import DocumentText
from pipeline.core.versions import FORMAT_VERSION, check_version
from pipeline.extraction.parties.clues import Clues
from pipeline.files.base import FileInfo, Store
from pipeline.storage.cells import cell_text
from pipeline.storage.originals import label_names
from pipeline.storage.store import open_store

DOCUMENTS = "documents/"
REVISIONS = "revisions/"
"""Later readings of a content, with the columns of `DOCUMENTS`."""
FAILURES = "failures/"
SKIPPED = "skipped/"
"""Files that give no row though nothing is wrong with them, with the columns of `FAILURES`."""

_METADATA_KEY = b"tcpn"
_NAMES = ("source", "document", "sha256")
_CORNERS = ("x0", "y0", "x1", "y1")
_TIME = pa.timestamp("us", "UTC")
_VALUE_TYPES = {FieldType.DATE: pa.date32(), FieldType.AMOUNT: pa.decimal128(38, 6)}
_IN_THOUSANDTHS = (*_CORNERS, "legibility")
"""Which take a quarter of the room."""
_CAPTIONED = pa.struct(
    [
        *((name, pa.string()) for name in ("caption", "text", "value")),
        ("page", pa.int32()),
        *((name, pa.int16()) for name in _IN_THOUSANDTHS),
    ]
)
_CLUES = pa.struct(
    [
        ("is_scanned", pa.bool_()),
        ("letterhead", pa.string()),
        *((name, pa.list_(pa.string())) for name in ("date_orders", "currencies")),
        ("captioned", pa.list_(_CAPTIONED)),
    ]
)


@dataclass(frozen=True, slots=True)
class Options:
    """Those of a run that change a row, and that DEST does not remember otherwise."""

    date_order: str | None = None
    require: list[str] | None = None


@dataclass(frozen=True, slots=True)
class Result:
    source: str
    document: str
    source_version: str
    sha256: str
    first_page: int
    last_page: int
    model: str
    extracted_at: datetime
    extraction: Extraction
    page_hashes: tuple[str, ...] | None = None
    clues: Clues | None = None
    container: str | None = None
    """The source of the outermost file, if that holds other files."""
    reader: str | None = None
    options: Options | None = None


@dataclass(frozen=True, slots=True)
class Failure:
    source: str
    document: str
    source_version: str
    reason: str
    message: str
    failed_at: datetime
    traceback: str | None = None
    container: str | None = None


def page_hashes(text: DocumentText) -> tuple[str, ...]:
    """Equal for pages that read the same, which tells a file that was saved again. Empty for a page with no text."""
    pages = ("".join(word for line in page.lines for word in line.text.split()) for page in text.pages)
    return tuple(page and hashlib.blake2b(page.encode(errors="replace"), digest_size=8).hexdigest() for page in pages)


def documents_schema(fields: Sequence[Field]) -> pa.Schema:
    """Parquet has no empty struct, so without fields `fields` has the null type, which joins any struct by name."""
    members = [(field.name, _value_struct(field.type)) for field in fields if field.group is None]
    for group, inside in _groups(fields).items():
        members.append((group, pa.list_(pa.struct([(field.name, _value_struct(field.type)) for field in inside]))))
    text = _value_struct(FieldType.TEXT)
    return pa.schema(
        [
            *((name, pa.string()) for name in ("source", "document", "source_version", "sha256")),
            *((name, pa.int32()) for name in ("first_page", "last_page", "format_version")),
            ("model", pa.string()),
            ("extracted_at", _TIME),
            ("needs_review", pa.bool_()),
            ("review_reasons", pa.list_(pa.string())),
            ("fields", pa.struct(members) if members else pa.null()),
            ("pairs", pa.list_(pa.struct([("key", text), ("value", text)]))),
            ("page_hashes", pa.list_(pa.string())),
            ("review_notes", pa.map_(pa.string(), pa.string())),
            ("rivals", pa.map_(pa.string(), pa.list_(text))),
            ("clues", _CLUES),
            *((name, pa.string()) for name in ("container", "reader")),
            ("options", pa.struct([("date_order", pa.string()), ("require", pa.list_(pa.string()))])),
        ]
    )


def failures_schema() -> pa.Schema:
    names = ("source", "document", "source_version", "reason", "message")
    later = [
        ("failed_at", _TIME),
        ("format_version", pa.int32()),
        ("traceback", pa.string()),
        ("container", pa.string()),
    ]
    return pa.schema([*((name, pa.string()) for name in names), *later])


def encode_results(results: Iterable[Result], fields: Sequence[Field]) -> bytes:
    schema = documents_schema(fields)
    return encode_table(pa.Table.from_pylist([_row(result, fields) for result in results], schema), fields)


def encode_failures(failures: Iterable[Failure]) -> bytes:
    return encode_table(pa.Table.from_pylist([_columns(failure) for failure in failures], failures_schema()), ())


def encode_table(table: pa.Table, fields: Iterable[Field], **notes: Any) -> bytes:
    """A Parquet file whose footer holds the format's version and the fields, since three types share `string`."""
    described = [{"name": f.name, "type": f.type, "mode": f.mode, "group": f.group} for f in fields]
    footer = json.dumps({"format_version": FORMAT_VERSION, "fields": described, **notes})
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, table.schema, compression="zstd", store_schema=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({_METADATA_KEY: footer})
    return bytes(sink.getvalue())


def read_table(
    dest: Store, key: str, columns: Sequence[str] | None = None
) -> tuple[pa.Table, list[Field], dict[str, Any]]:
    """A file that `encode_table` made: its rows, its fields and its whole footer."""
    data = dest.read(key)
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        footer = json.loads((file.metadata.metadata or {})[_METADATA_KEY])
        check_version(footer["format_version"], dest.locate(key))
        table = file.read(columns, use_threads=False)
    except (pa.ArrowException, OSError, KeyError) as error:
        raise TcpnError(f"{dest.locate(key)} is damaged or was not written by tcpn: move it away.") from error
    fields = [Field(f["name"], FieldType(f["type"]), Mode(f["mode"]), f["group"]) for f in footer["fields"]]
    return table, fields, footer


def table_files(dest: Store, table: str) -> list[FileInfo]:
    """The files of a table, oldest first."""
    files = (entry for entry in dest.list(table) if entry.key.endswith(".parquet") and "/." not in entry.key)
    return sorted(files, key=lambda entry: entry.key)


def read_results(dest: Store, key: str, count: int) -> list[Result]:
    """The first rows of a result file."""
    table, fields, _ = read_table(dest, key)
    names = [name for name in Result.__slots__ if name not in ("extraction", "clues", "options")]
    rows = table.slice(0, count).to_pylist()
    return [Result(**{name: row[name] for name in names}, extraction=stored_extraction(row, fields)) for row in rows]


def read_extractions(dest: str) -> tuple[list[Field], dict[str, Extraction]]:
    """Every field of a DEST, and each file's latest extraction by its name in labels. Of a cut file, the first part."""
    store = open_store(dest)
    files = table_files(store, DOCUMENTS)
    if not files:
        raise TcpnError(f"{dest} holds no results: run tcpn extract with --out {dest} first.")
    known: dict[str, Field] = {}
    extractions: dict[tuple[str, str], Extraction] = {}
    revised: dict[str, Extraction] = {}
    seen = []
    for entry in files + table_files(store, REVISIONS):
        table, fields, _ = read_table(store, entry.key, [*_NAMES, "first_page", "review_reasons", "fields", "pairs"])
        known.update((field.path, field) for field in fields)
        for row in table.to_pylist():
            if row["first_page"] > 1:
                continue
            extraction = stored_extraction(row, fields)
            if entry.key.startswith(REVISIONS):
                revised[row["sha256"]] = extraction
            else:
                extractions |= {(row[name], row["sha256"]): extraction for name in ("source", "document")}
                seen.append(itemgetter(*_NAMES)(row))
    names = label_names(seen, with_shared=True)
    return list(known.values()), {
        name: revised.get(sha256) or extractions[name, sha256] for name, sha256 in names.items()
    }


def _groups(fields: Sequence[Field]) -> dict[str, list[Field]]:
    groups: dict[str, list[Field]] = {}
    for field in fields:
        if field.group is not None:
            groups.setdefault(field.group, []).append(field)
    return groups


def _value_struct(kind: FieldType) -> pa.DataType:
    return pa.struct(
        [
            ("text", pa.string()),
            ("value", _VALUE_TYPES.get(kind, pa.string())),
            ("origin", pa.string()),
            ("confidence", pa.float64()),
            ("page", pa.int32()),
            ("box", pa.struct([(corner, pa.float64()) for corner in _CORNERS])),
        ]
    )


def _columns(record: Result | Failure) -> dict[str, Any]:
    return {name: getattr(record, name) for name in record.__slots__} | {"format_version": FORMAT_VERSION}


def _row(result: Result, fields: Sequence[Field]) -> dict[str, Any]:
    extraction = result.extraction
    members: dict[str, Any] = _cells(extraction.fields)
    for group in _groups(fields):
        members[group] = [_cells(item) for item in extraction.groups.get(group, ())] or None
    reasons, pairs = list(extraction.review_reasons), extraction.pairs
    return _columns(result) | {
        "needs_review": bool(reasons),
        "review_reasons": reasons,
        "fields": members if fields else None,
        "pairs": None if pairs is None else [_cells({"key": pair.key, "value": pair.value}) for pair in pairs],
        "review_notes": extraction.review_notes,
        "rivals": {name: list(map(_rival, others)) for name, others in extraction.rivals.items() if others},
        "clues": result.clues and _clues(result.clues),
        "options": result.options and asdict(result.options),
    }


def _clues(clues: Clues) -> dict[str, Any]:
    captioned = [
        {"caption": each.caption, "text": each.text, "value": cell_text(each.value) or None, "page": each.page}
        | {name: round(1000 * at) for name, at in zip(_IN_THOUSANDTHS, (*each.box, each.legibility), strict=True)}
        for each in clues.captioned
    ]
    return {name: getattr(clues, name) for name in clues.__slots__} | {"captioned": captioned}


def _cells(values: Mapping[str, FieldValue | None]) -> dict[str, Any]:
    return {name: _cell(found) for name, found in values.items() if found is not None}


def _cell(found: FieldValue) -> dict[str, Any]:
    return {
        "text": found.text,
        "value": _fit(found.value) if isinstance(found.value, Decimal) else found.value,
        "origin": found.origin,
        "confidence": found.confidence,
        "page": found.page,
        "box": found.box and dict(zip(_CORNERS, found.box, strict=True)),
    }


def _rival(found: FieldValue) -> dict[str, Any]:
    """The rivals of all fields share one column, so a value is a string that SQL casts to its field's type."""
    cell = _cell(found)
    return cell | {"value": None if cell["value"] is None else cell_text(cell["value"])}


def _fit(amount: Decimal) -> Decimal | None:
    """Rounded to decimal(38, 6). A longer number, such as a barcode, keeps only its text."""
    try:
        return amount.quantize(Decimal("1e-6"), context=Context(prec=38))
    except InvalidOperation:
        return None


def stored_extraction(row: dict[str, Any], fields: Sequence[Field]) -> Extraction:
    members = row["fields"] or {}
    single = {field.name: _value(members.get(field.name)) for field in fields if field.group is None}
    groups = {
        group: [{name: _value(cell) for name, cell in item.items()} for item in members.get(group) or ()]
        for group in _groups(fields)
    }
    pairs = row["pairs"] and [Pair(_found(pair["key"]), _found(pair["value"])) for pair in row["pairs"]]
    notes = dict(row.get("review_notes") or ())
    return Extraction(single, groups, tuple(row["review_reasons"]), pairs, review_notes=notes)


def _value(cell: dict[str, Any] | None) -> FieldValue | None:
    return None if cell is None else _found(cell)


def _found(cell: dict[str, Any]) -> FieldValue:
    box = cell["box"] and tuple(cell["box"][corner] for corner in _CORNERS)
    return FieldValue(cell["text"], cell["value"], cell["origin"], cell["confidence"], cell["page"], box)
