"""The tables that the current view is read from. Each is given as the query that reads it.

The steps in `sql/` compare every document with the others. What they give is kept in the snapshot: a short row for each
row that counts, and the values of those that differ from the stored ones.
"""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import duckdb

from pipeline.storage.decisions import Decision
from pipeline.storage.layers import Layers, load_layers, save_layers
from pipeline.storage.view_inputs import Inputs
from pipeline.storage.view_sql import quoted
from pipeline.storage.view_update import SHOWN, WIDE, state_of, update

_OFF = ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements")
_FOR_QUERIES = (*SHOWN, "_states", "_patched", "vendors")


class ViewTables:
    def __init__(self, inputs: Inputs, layers: Layers) -> None:
        self.inputs, self.layers = inputs, layers
        self.snapshot, self.fields = inputs.snapshot, inputs.fields

    @classmethod
    def of(cls, inputs: Inputs, *, with_all: bool = False) -> "ViewTables":
        """Brings the snapshot's tables up to date. Those that no query needs are only fetched `with_all`."""
        state = state_of(inputs)
        layers = load_layers(inputs.snapshot, state, None if with_all else _FOR_QUERIES)
        if not layers.held or layers.top.state != state:
            with connect(inputs) as connection:
                layers = update(connection, inputs, layers)
            save_layers(inputs.snapshot, layers)
        return cls(inputs, layers)

    def as_of(self, moment: datetime) -> "ViewTables":
        with connect(inputs := self.inputs.as_of(moment)) as connection:
            return ViewTables(inputs, update(connection, inputs, self.layers))

    def with_lines(self, lines: Sequence[Decision], connection: duckdb.DuckDBPyConnection) -> "ViewTables":
        """With all the decisions that were made since the snapshot was taken. Nothing is stored."""
        inputs = self.inputs.with_lines(lines)
        return ViewTables(inputs, update(connection, inputs, self.layers))

    def paths(self) -> set[Path]:
        """The private files that it has beside the snapshot's packs."""
        tables = [path for each in self.layers.held for path in each.paths.values()]
        return set(filter(None, [*tables, self.inputs.new_lines]))

    def tables(self) -> dict[str, str]:
        """The inputs, what `SHOWN` names, `vendors`, `_merged`, and `_states`, which is that without the values."""
        tables = {name: self.layers.table(name) for name in (*SHOWN, "_states")}
        values = self.inputs.values(WIDE, self.layers.paths("_patched"))
        own = {name: f"own.{name}" for name in WIDE} | {"rivals": "coalesce(own.rivals, MAP {})"}
        columns = ", ".join(f"{own.get(c, f'states.{quoted(c)}')} AS {quoted(c)}" for c in self.layers.top.columns)
        merged = f"SELECT {columns} FROM ({values}) AS own JOIN ({tables['_states']}) AS states USING (stored_id)"
        return self.inputs.tables() | tables | {"vendors": self.layers.whole("vendors"), "_merged": merged}


def connect(inputs: Inputs) -> duckdb.DuckDBPyConnection:
    spill = str(inputs.snapshot.local.new_path())
    connection = duckdb.connect(config={**dict.fromkeys(_OFF, False), "temp_directory": spill})
    connection.execute(
        "SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false; SET GLOBAL parquet_metadata_cache = true;"
        "SET enable_external_file_cache = false"
    )
    return connection
