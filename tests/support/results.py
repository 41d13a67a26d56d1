"""DESTs with chosen values, written through the storage layer with no OCR or model."""

import hashlib
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from pipeline.batch.steps import call_here
from pipeline.core.fields import Extraction, FieldValue, Pair
from pipeline.storage.parcels import write_parcel
from pipeline.storage.result_writer import Staged
from pipeline.storage.results import (
    DOCUMENTS,
    FAILURES,
    REVISIONS,
    Failure,
    Result,
    encode_failures,
    encode_results,
    table_files,
)
from pipeline.storage.reviewing import Subject
from pipeline.storage.store import open_store
from pipeline.synthetic.fields import FIELDS

START = datetime(2025, 3, 1, 12, tzinfo=UTC)


def result(document, values, *, content=None, day=0, pages=1, reasons=(), pairs=None):
    """`values` holds bare values, and a list of rows for each group. Rows with equal `content` are copies."""

    def cells(row):
        return {name: FieldValue(str(v), v, "read", 0.9, 1, (0.1, 0.2, 0.3, 0.4)) for name, v in row.items()}

    groups = {name: list(map(cells, rows)) for name, rows in values.items() if isinstance(rows, list)}
    single = cells({name: value for name, value in values.items() if name not in groups})
    sha256 = hashlib.sha256((content or document).encode()).hexdigest()
    extraction = Extraction(single, groups, tuple(reasons), pairs and linked(pairs))
    return Result(f"/in/{document}", document, "1", sha256, 1, pages, "m1", START + timedelta(day), extraction)


def reading(document, totals, *, at=START, hashes=None, **more):
    """A file's rows, from the total of each range of pages. `hashes` has a letter for each page."""
    return [
        replace(
            result(document, {"total": Decimal(total)}, **more),
            first_page=first,
            last_page=last,
            extracted_at=at,
            page_hashes=hashes and tuple(hashes[first - 1 : last]),
        )
        for (first, last), total in totals.items()
    ]


def linked(pairs):
    return [Pair(*(FieldValue(text, text, "read", 0.8, 1, (0.1, 0.2, 0.3, 0.4)) for text in pair)) for pair in pairs]


def subject(row, pages=None):
    return Subject(row.document, row.sha256, pages or (row.first_page, row.last_page))


def add_results(dest, results, fields=FIELDS):
    _add(dest, DOCUMENTS, encode_results(results, fields))


def add_revisions(dest, results, fields=FIELDS):
    _add(dest, REVISIONS, encode_results(results, fields))


def add_failure(dest, document, reason, table=FAILURES, day=0):
    failure = Failure(f"/in/{document}", document, "1", reason, "It is bad.", START + timedelta(day))
    _add(dest, table, encode_failures([failure]))


def _add(dest, table, data):
    store = open_store(str(dest))
    store.write(f"{table}000000/{len(table_files(store, table)):09d}.parquet", data)


def commit(writer, results):
    """As a run does: through a parcel. Returns the sources of the rows that were new."""
    parcel = write_parcel(writer.dest, results, writer.fields)
    rows = [Staged(parcel, row.source, row.source_version, row.sha256, 1, False) for row in results]
    return [row.source for row in writer.commit_results(rows, call_here)[0]]
