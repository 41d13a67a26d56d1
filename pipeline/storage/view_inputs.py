"""The files of a snapshot as the tables that the current view is made from, each given as the query that reads it."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.fields import Field
from pipeline.storage.decisions import LABELS, Decision
from pipeline.storage.packs import STAMPED_LINES, Pack, lines_table
from pipeline.storage.parties import Parties, read_parties
from pipeline.storage.results import DOCUMENTS, FAILURES, REVISIONS, SKIPPED, documents_schema, failures_schema
from pipeline.storage.snapshot import Snapshot
from pipeline.storage.view_sql import literal, read_parquet

ROW_BITS = 28
"""A `stored_id` is its pack's number, followed by this many bits for its place in the pack."""


@dataclass(frozen=True, slots=True)
class ResultPack:
    path: Path
    name: str
    number: int
    """It follows from the name, so a row keeps its `stored_id` while other packs come and go."""
    is_revision: bool


@dataclass(frozen=True, slots=True)
class Inputs:
    snapshot: Snapshot
    fields: list[Field]
    parties: Parties
    results: list[ResultPack]
    others: dict[str, list[Path]]
    """The packs of decisions, failures and skips."""
    new_lines: Path | None = None
    before: datetime | None = None

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Inputs":
        """A file without rows gives each table its columns, whatever the DEST lacks so far."""

        def empty(schema: pa.Schema) -> Path:
            return _write(pa.Table.from_batches([], schema), snapshot)

        fields = snapshot.fields() if snapshot.paths(DOCUMENTS) else _bundled_fields()
        results = {0: ResultPack(empty(documents_schema(fields)), "", 0, False)}
        for each in (each for each in snapshot.packs if each.pack.table in (DOCUMENTS, REVISIONS)):
            name = _name(each.pack)
            number = int(name, 16) % (1 << 62 - ROW_BITS)
            while number in results:
                number += 1
            results[number] = ResultPack(each.path, name, number, each.pack.table == REVISIONS)
        schemas = {LABELS: STAMPED_LINES, FAILURES: failures_schema(), SKIPPED: failures_schema()}
        others = {table: [empty(schema), *snapshot.paths(table)] for table, schema in schemas.items()}
        return cls(snapshot, fields, read_parties(snapshot.local.dest), list(results.values()), others)

    def as_of(self, moment: datetime) -> "Inputs":
        return replace(self, before=moment, parties=read_parties(self.snapshot.local.dest, moment))

    def with_lines(self, lines: Sequence[Decision]) -> "Inputs":
        """`lines` are all the decisions that were made since the snapshot was taken."""
        return replace(self, new_lines=_write(lines_table(lines, [line.id for line in lines]), self.snapshot))

    def in_order(self) -> "Inputs":
        """With a `stored_id` that is the greater, the later a row was stored."""
        return replace(self, results=[replace(each, number=number) for number, each in enumerate(self.results)])

    def size(self) -> int:
        return sum(each.pack.rows for each in self.snapshot.packs if each.pack.table not in (FAILURES, SKIPPED))

    def numbers(self) -> dict[str, int]:
        return {each.name: each.number for each in self.results}

    def decided(self) -> str:
        """Differs if the decisions may."""
        packs = [_name(each.pack) for each in self.snapshot.packs if each.pack.table == LABELS]
        return digest(repr([packs, self.new_lines, self.before]))

    def tables(self) -> dict[str, str]:
        sources = [source for erasure in self.snapshot.erasing for source in erasure.sources]
        failed = self._condition("failed_at", "source", sources)
        return {
            "_stored": self.stored(),
            "_lines": f"SELECT * EXCLUDE (stamp) FROM ({self.lines()})",
            "_failures": f"{read_parquet(self.others[FAILURES])} WHERE {failed}",
            "_skipped": f"{read_parquet(self.others[SKIPPED])} WHERE {failed}",
            "_given_parties": f"SELECT {literal(self.parties.model_dump_json())} AS content",
        }

    def stored(self, numbers: Collection[int] | None = None) -> str:
        """The rows of all packs, or of those with these numbers."""
        packs = [each for each in self.results if numbers is None or each.number in (0, *numbers)]
        condition = self._condition("extracted_at", "sha256", self._erased())
        first_revision = sum(not each.is_revision for each in packs)
        return f"""SELECT *, {_stored_id(packs)} AS stored_id, file_index >= {first_revision} AS is_revision
            {read_parquet(each.path for each in packs)} WHERE {condition}"""

    def values(self, columns: Iterable[str], patched: Iterable[Path]) -> str:
        """Columns of the stored rows, and of the rows in `patched`, which are known by their `patch_id`.

        It is one scan, since DuckDB reads every member of a struct that comes from a union.
        """
        files = read_parquet([*(each.path for each in self.results), *patched])
        return f"SELECT coalesce(patch_id, {_stored_id(self.results)}) AS stored_id, {', '.join(columns)} {files}"

    def lines(self) -> str:
        """Each with the `stamp` of its file."""
        files = read_parquet(filter(None, [*self.others[LABELS], self.new_lines]))
        return f"{files} WHERE {self._condition('decided_at', 'sha256', self._erased())}"

    def _erased(self) -> list[str]:
        return [sha256 for erasure in self.snapshot.erasing for sha256 in erasure.contents]

    def _condition(self, time: str, name: str, erased: list[str]) -> str:
        conditions = [f"{time} < '{self.before.isoformat()}'::TIMESTAMPTZ"] if self.before else []
        conditions += [f"{name} NOT IN (SELECT unnest([{', '.join(map(literal, erased))}]))"] if erased else []
        return " AND ".join(conditions) or "true"


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


def _name(pack: Pack) -> str:
    """A merged pack has a key of its own, and any other is one file."""
    return digest(f"{pack.key} {pack.files[0]}")


def _stored_id(packs: Sequence[ResultPack]) -> str:
    starts = [each.number << ROW_BITS for each in packs]
    return f"({starts}::BIGINT[])[file_index::BIGINT + 1] + file_row_number"


def _write(table: pa.Table, snapshot: Snapshot) -> Path:
    pq.write_table(table, path := snapshot.local.new_path(), store_schema=False)
    return path


def _bundled_fields() -> list[Field]:
    """So that the usual queries give no rows, and not an error, before the first result."""
    from pipeline.storage.models import load_model

    return [entry.field for entry in load_model(None).manifest.fields]
