"""Takes rows out of a DEST's tables for good."""

from collections.abc import Iterator, Set
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.files.base import Store
from pipeline.storage.lease import Lease
from pipeline.storage.parcels import delete_parcels
from pipeline.storage.results import DOCUMENTS, FAILURES, REVISIONS, SKIPPED, encode_table, read_table, table_files

_INDEXES = "_state/index"
_FILES_AT_ONCE = 16


def erase_rows(dest: Store, lease: Lease, contents: Set[str], sources: Set[str] = frozenset()) -> int:
    """Removes every row of these contents, and the failures and skips of their files and of `sources`.

    Returns how many rows `DOCUMENTS` has lost. Each file is replaced whole and none is deleted, so no number is used
    twice. `DOCUMENTS` comes last, so after a kill the same call finds all that is left.
    """
    hashes = pa.array(sorted(contents), pa.string())
    names, containers = set(sources), set(sources)
    for _, rows in _matches(dest, DOCUMENTS, {"sha256": hashes}):
        names.update(rows["source"].to_pylist())
        containers.update(filter(None, rows["container"].to_pylist() if "container" in rows.column_names else ()))
    lease.renew()
    delete_parcels(dest)
    for file in list(dest.list(_INDEXES)):
        dest.delete(file.key)
    named, given, around = (pa.array(sorted(each), pa.string()) for each in (names, sources, containers))
    erased = 0
    for table, wanted in (
        (SKIPPED, {"source": named, "container": around}),
        (FAILURES, {"source": named, "container": given}),
        (REVISIONS, {"sha256": hashes}),
        (DOCUMENTS, {"sha256": hashes}),
    ):
        for key, matched in _matches(dest, table, wanted):
            rows, fields, _ = read_table(dest, key)
            lease.renew()
            dest.write(key, encode_table(rows.filter(pc.invert(_is_among(rows, wanted))), fields))
            erased += matched.num_rows * (table == DOCUMENTS)
    return erased


def _matches(dest: Store, table: str, wanted: dict[str, pa.Array]) -> Iterator[tuple[str, pa.Table]]:
    """Each file that has such rows, with their names."""

    def match(key: str) -> pa.Table:
        rows = read_table(dest, key, ["source", "sha256", "container"])[0]
        return rows.filter(_is_among(rows, wanted))

    keys = [file.key for file in table_files(dest, table)]
    with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
        found = list(threads.map(match, keys))
    return ((key, rows) for key, rows in zip(keys, found, strict=True) if rows.num_rows)


def _is_among(rows: pa.Table, wanted: dict[str, pa.Array]) -> pa.ChunkedArray:
    first, *others = (pc.is_in(rows[name], values) for name, values in wanted.items() if name in rows.column_names)
    return pc.or_(first, others[0]) if others else first
