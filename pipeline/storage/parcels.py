"""`DEST/_state/parcels/`: rows that workers have written and the run has not committed yet."""

import secrets
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import IntEnum
from functools import partial

import pyarrow as pa

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field
from pipeline.files.base import DeniedError, NotFoundError, Store
from pipeline.storage.results import Result, encode_results, encode_table, read_table

PARCELS = "_state/parcels/"
CHANGED_CONTENT = "new_content_under_old_name"

_FILES_AT_ONCE = 16


class Pick(IntEnum):
    """What a commit does with a row."""

    DROP = 0
    KEEP = 1
    FLAG_AS_CHANGED = 2


def write_parcel(dest: Store, results: Iterable[Result], fields: Sequence[Field]) -> str:
    """Returns its key, which no glob of Parquet files matches."""
    key = PARCELS + secrets.token_hex(16)
    dest.write(key, encode_results(results, fields))
    return key


def merge_parcels(dest: Store, keys: Sequence[str], picks: bytes, target: str) -> bool:
    """Writes the picked rows as the file `target` if that name is free, and says whether it was."""
    try:
        with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
            tables, fields, _ = zip(*threads.map(partial(read_table, dest), keys), strict=True)
    except NotFoundError as error:
        raise TcpnError(f"Rows that a worker wrote are not in {dest.uri}: use S3 or a folder on every node.") from error
    rows = pa.concat_tables(tables)
    if Pick.FLAG_AS_CHANGED in picks:
        stored = zip(rows["review_reasons"].to_pylist(), picks, strict=True)
        reasons = [each + [CHANGED_CONTENT] * (pick == Pick.FLAG_AS_CHANGED) for each, pick in stored]
        for name, column in {"review_reasons": reasons, "needs_review": list(map(bool, reasons))}.items():
            rows = rows.set_column(rows.column_names.index(name), name, pa.array(column, rows[name].type))
    if Pick.DROP in picks:
        rows = rows.filter(list(map(bool, picks)))
    return dest.create(target, encode_table(rows.combine_chunks(), fields[0]))


def delete_parcels(dest: Store, keys: Iterable[str] | None = None) -> None:
    """Those named, or all. A killed run's are dropped, since its text is stored and they are cheap to make again."""
    if keys is None:
        keys = [file.key for file in dest.list(PARCELS) if file.size]
    with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
        list(threads.map(partial(_delete, dest), keys))


def _delete(dest: Store, key: str) -> None:
    try:
        dest.delete(key)
    except DeniedError:  # Extraction needs no permission to delete.
        dest.write(key, b"")
