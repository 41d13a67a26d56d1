"""Finds the contents that a change bears on, and holds them in the table `memory.scope`. See `bearings.py`."""

from dataclasses import replace

import duckdb

from pipeline.storage.bearings import LINKS, ORIGINS, STAMPS
from pipeline.storage.layers import Layers
from pipeline.storage.view_inputs import Inputs
from pipeline.storage.view_sql import define, literal


class Scope:
    """It begins with the contents whose rows or decisions are not those that the `kept` tables were made from."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, inputs: Inputs, kept: Layers, most: float) -> None:
        """It stops growing once it has more than `most` contents."""
        self._run, self._inputs, self._kept, self._most = connection.execute, inputs, kept, most
        self.size = 0
        now, before = inputs.numbers().items(), kept.top.state.packs.items()
        gone = f"pack IN (SELECT unnest({[number for _, number in before - now]}::BIGINT[]))"
        self._run(f"""CREATE TABLE scope (content UBIGINT); CREATE TABLE followed (key UBIGINT);
            CREATE TABLE added AS {ORIGINS.format(inputs.stored([number for _, number in now - before]))}""")
        origins = f"SELECT content, pack, source FROM ({kept.rows('origins')})"
        define(connection, {"old_origins": origins, "bearings": kept.rows("bearings")})
        define(connection, {"origins": f"FROM old_origins WHERE NOT {gone} UNION ALL FROM added"})
        changed = ["SELECT content FROM added", f"SELECT content FROM old_origins WHERE {gone}"]
        if inputs.decided() != kept.top.state.decisions:
            new, old = STAMPS.format(inputs.lines()), f"SELECT content, stamp FROM ({kept.rows('stamps')})"
            changed.append(f"SELECT content FROM ({_difference(new, old)})")
        if inputs.before:
            later = f"extracted_at >= {literal(inputs.before.isoformat())}::TIMESTAMPTZ"
            changed.append(f"SELECT hash(sha256) FROM ({replace(inputs, before=None).stored()}) WHERE {later}")
        self._add(" UNION ALL ".join(changed))
        self._close()

    @property
    def is_too_large(self) -> bool:
        return self.size > self._most

    def tables_sql(self) -> str:
        """Makes the tables `_stored` and `stamped_lines` with the rows of these contents."""
        packs = self._run("SELECT DISTINCT pack FROM memory.origins SEMI JOIN memory.scope USING (content)").fetchall()
        tables = {"_stored": self._inputs.stored({pack for (pack,) in packs}), "stamped_lines": self._inputs.lines()}
        # A join on the column itself lets DuckDB leave the other columns of the other rows unread.
        return "".join(
            f"""CREATE TABLE {name} AS FROM ({sql})
            WHERE sha256 IN (SELECT sha256 FROM ({sql}) WHERE hash(sha256) IN (FROM memory.scope));"""
            for name, sql in tables.items()
        )

    def grow(self) -> bool:
        """After the steps have run, it takes in the rows that their outcome bears on, and says if there were any."""
        size = self.size
        if self._follow(f"SELECT key FROM ({_difference('FROM findings', self._kept.whole('findings'))})"):
            keys = "SELECT content, unnest(keys) AS key FROM memory.bearings"
            self._add(f"SELECT content FROM ({keys}) SEMI JOIN memory.fresh USING (key)")
        if self._follow(f"SELECT unnest([{', '.join(LINKS)}]) FROM linked"):
            self._add(_having("bearings", LINKS))
        if self.size > size:
            self._close()
        return self.size > size

    def _close(self) -> None:
        """Takes in all that was linked to it before, and the other versions of its files."""
        inside = "SEMI JOIN memory.scope USING (content)"
        sources = f"SELECT source FROM memory.old_origins {inside} UNION ALL SELECT source FROM memory.added"
        links = f"SELECT unnest([{', '.join(LINKS)}]) FROM memory.bearings {inside}"
        size = 0
        while size < self.size and not self.is_too_large:
            size = self.size
            if self._follow(sources):
                self._add(_having("origins", ["source"]))
            if self._follow(links):
                self._add(_having("bearings", LINKS))

    def _follow(self, keys: str) -> bool:
        """Leaves those that have not been followed yet in the table `fresh`."""
        self._run(f"""CREATE OR REPLACE TABLE memory.fresh AS SELECT DISTINCT key
            FROM ({keys}) AS given(key) ANTI JOIN memory.followed USING (key) WHERE key IS NOT NULL""")
        return bool(self._run("INSERT INTO memory.followed FROM memory.fresh").fetchall()[0][0])

    def _add(self, contents: str) -> None:
        new = f"SELECT DISTINCT content FROM ({contents}) ANTI JOIN memory.scope USING (content)"
        self.size += self._run(f"INSERT INTO memory.scope {new}").fetchall()[0][0]


def _having(table: str, columns: list[str]) -> str:
    return " UNION ALL ".join(
        f"SELECT content FROM memory.{table} SEMI JOIN memory.fresh ON key = {c}" for c in columns
    )


def _difference(one: str, other: str) -> str:
    return f"({one} EXCEPT {other}) UNION ALL ({other} EXCEPT {one})"
