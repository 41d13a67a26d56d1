"""`DEST/exports/NAME/`: what a feed of changes has sent so far, as a key and a hash for each invoice."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import duckdb
import pyarrow as pa

from pipeline.core.errors import TcpnError
from pipeline.files.base import NotFoundError, Store, StoreError
from pipeline.storage.current import open_dest
from pipeline.storage.lease import Lease
from pipeline.storage.results import encode_table, read_table

EXPORTS = "exports/"
CHANGE_COLUMNS = {"change": "change", "batch": "batch"}

_SENT = "sent"
_SCHEMA = pa.schema({"sha256": pa.string(), "first_page": pa.int32(), "last_page": pa.int32(), "digest": pa.string()})
_CHOOSE = """CREATE TABLE present AS SELECT sha256, first_page, last_page, {digest} AS digest FROM wanted;
CREATE TABLE changes AS
SELECT sha256, first_page, coalesce(present.last_page, sent.last_page) AS last_page, {batch} AS batch,
    CASE WHEN sent.last_page IS NULL THEN 'added' WHEN present.digest IS NULL THEN 'withdrawn' ELSE 'changed' END
        AS change
FROM present FULL JOIN sent USING (sha256, first_page) WHERE (present.digest = sent.digest) IS NOT true;
CREATE VIEW chosen AS
SELECT wanted.*, change, batch FROM wanted JOIN changes USING (sha256, first_page)
UNION ALL BY NAME
FROM changes LEFT JOIN (SELECT sha256, arg_min(document, (extracted_at, source)) AS document FROM _rows GROUP BY ALL)
    USING (sha256)
WHERE change = 'withdrawn'"""
_IN_DOUBT = """FROM sent ANTI JOIN changes USING (sha256, first_page)
UNION ALL SELECT sha256, first_page, last_page, NULL FROM changes"""


class Feed:
    def __init__(self, store: Store, lease: Lease) -> None:
        self._store, self._lease = store, lease
        try:
            self._sent, _, self._notes = read_table(store, _SENT)
        except NotFoundError:
            self._sent, self._notes = _SCHEMA.empty_table(), {"batch": 0, "exported_at": None}
        self._batch = self._notes["batch"] + 1

    def choose(self, connection: duckdb.DuckDBPyConnection, wanted: str, digest: str) -> dict[str, int]:
        """Makes the view `chosen` of the rows of `wanted` that differ from what was sent, and counts each change."""
        connection.register("sent", self._sent)
        connection.execute(f"CREATE VIEW wanted AS {wanted}; {_CHOOSE.format(digest=digest, batch=self._batch)}")
        counts = dict(connection.execute("SELECT change, count(*) FROM changes GROUP BY ALL").fetchall())
        return {change: counts.get(change, 0) for change in ("added", "changed", "withdrawn")}

    @contextmanager
    def sending(self, connection: duckdb.DuckDBPyConnection, has_arrived: Callable[[], bool]) -> Iterator[None]:
        """After a kill nobody knows whether the file was applied, so its rows have no hash until it is written.

        The next export then sends each of them again, as it is by then.
        """
        self._save(connection.sql(_IN_DOUBT).to_arrow_table(), self._batch, self._notes["exported_at"])
        try:
            yield
        except StoreError:
            with suppress(StoreError):
                if not has_arrived():
                    self._save(self._sent, self._batch - 1, self._notes["exported_at"])
            raise
        self._save(connection.sql("FROM present").to_arrow_table(), self._batch, datetime.now(UTC).isoformat())

    def _save(self, rows: pa.Table, batch: int, exported_at: str | None) -> None:
        data = encode_table(rows.cast(_SCHEMA), (), batch=batch, exported_at=exported_at)
        self._lease.renew()
        self._store.write(_SENT, data)


@contextmanager
def open_feed(dest: str, name: str) -> Iterator[Feed]:
    """A second export of the same name waits for the first."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise TcpnError(
            f"--changes takes a name of up to 64 letters, digits, dots and dashes, such as erp, not {name!r}."
        )
    store = open_dest(dest).child(f"{EXPORTS}{name.lower()}")
    with Lease(store) as lease:
        yield Feed(store, lease)


def last_exports(dest: Store) -> dict[str, datetime]:
    """When each feed was last exported."""
    keys = [file.key for file in dest.list(EXPORTS) if re.fullmatch(rf"{EXPORTS}[^/]+/{_SENT}", file.key)]
    times = {key.split("/")[1]: read_table(dest, key, [])[2]["exported_at"] for key in keys}
    return {name: datetime.fromisoformat(time) for name, time in times.items() if time}
