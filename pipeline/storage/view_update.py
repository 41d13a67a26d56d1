"""Runs the view's steps, on all documents or on those that a change bears on, and writes what they give as a layer."""

import duckdb

from pipeline.storage import bearings, queue_rows
from pipeline.storage.layers import SCOPE, Held, Layer, Layers, State
from pipeline.storage.results import documents_schema
from pipeline.storage.scope import Scope
from pipeline.storage.view_inputs import ROW_BITS, Inputs, digest
from pipeline.storage.view_sql import copy, define, followed, read_parquet, work_sql

WIDE = ("fields", "pairs", "rivals")
SHOWN = {
    "_repeats": "FROM _repeats",
    "_rows": "SELECT * EXCLUDE (stored_id) FROM _rows",
    "_in_force": "SELECT * EXCLUDE (cells) FROM _in_force",
    "_lineages": "SELECT sha256, previous, latest, may_be_same, is_replaced FROM _lineages",
    "_parts": "FROM _parts",
    "_ranges": "FROM _ranges",
}
_PATCHED = f"""SELECT sha256, first_page, -(({{serial}}::BIGINT << {ROW_BITS}) + row_number() OVER ()) AS patch_id,
    {{wide}} FROM _merged WHERE is_patched"""
_STATES = """SELECT merged.* EXCLUDE (fields, pairs, rivals) REPLACE (coalesce(patch_id, stored_id) AS stored_id)
FROM _merged AS merged LEFT JOIN (SELECT sha256, first_page, patch_id FROM new_patched) USING (sha256, first_page)"""
_READINGS = [
    "(SELECT states.*, own.fields FROM new_states AS states JOIN _stored AS own USING (stored_id))",
    "(FROM new_states JOIN (SELECT * EXCLUDE (sha256, first_page) FROM new_patched) ON patch_id = stored_id)",
]

SMALL = 1000
"""A DEST with fewer rows and decisions is worked out whole each time, which is quicker than keeping track."""
MOST_SHARE = 1 / 3
"""So is one in which a change bears on more of the rows."""
_MEMORY = "2GB"
"""Beyond this, DuckDB works on disk."""


def state_of(inputs: Inputs) -> State:
    code = [duckdb.__version__, work_sql(), SHOWN, _PATCHED, _STATES, queue_rows.keyed_sql(_READINGS, inputs.fields)]
    code += [queue_rows.MACROS, bearings.FINDINGS, bearings.LINKED, bearings.PROFILES, bearings.OF_CONTENTS]
    columns = documents_schema(inputs.fields).serialize().to_pybytes()
    return State(
        recipe=digest(repr([*code, bearings.OF_ALL, columns, inputs.parties.company, inputs.snapshot.journal])),
        packs=inputs.numbers(),
        decisions=inputs.decided(),
        parties=digest(inputs.parties.model_dump_json()),
    )


def update(connection: duckdb.DuckDBPyConnection, inputs: Inputs, kept: Layers) -> Layers:
    """The layers that show `inputs`, of which the top one is new. The connection is to a new database."""
    connection.execute(f"SET memory_limit = '{_MEMORY}'; SET preserve_insertion_order = false")
    state, serial = state_of(inputs), kept.top.serial + 1 if kept.held else 1
    if kept.held and kept.top.can_be_updated and kept.top.state.recipe == state.recipe:
        scope = Scope(connection, inputs, kept, MOST_SHARE * inputs.size())
        while not scope.is_too_large:
            _begin(connection, inputs, {})
            connection.execute("SET threads = 1" if scope.size < SMALL else "RESET threads")  # More would only wait.
            connection.execute(scope.tables_sql())
            connection.execute(_tracking(followed(work_sql(), bearings.additions(kept))))
            if not scope.grow():
                return _write(connection, inputs, state, serial, *kept.split(scope.size), can_be_updated=True)
    _begin(connection, inputs, {"_stored": inputs.stored(), "stamped_lines": inputs.lines()})
    connection.execute("CREATE OR REPLACE TABLE memory.scope (content UBIGINT)")
    if is_large := inputs.size() >= SMALL:
        connection.execute(f"RESET threads; {_tracking(work_sql())}")
    else:
        connection.execute("SET threads = 1")
        has_confirmations = bool(connection.execute("SELECT 1 FROM _lines WHERE confirmed LIMIT 1").fetchall())
        connection.execute(work_sql(has_confirmations, bool(inputs.parties.vendors)))
    return _write(connection, inputs, state, serial, Layers(), Layers(), can_be_updated=is_large)


def _begin(connection: duckdb.DuckDBPyConnection, inputs: Inputs, views: dict[str, str]) -> None:
    connection.execute("USE memory; DETACH DATABASE IF EXISTS steps; ATTACH ':memory:' AS steps; USE steps")
    lines = "SELECT * EXCLUDE (stamp) FROM stamped_lines"
    define(connection, views | {"_lines": lines, "_given_parties": inputs.tables()["_given_parties"]})


def _tracking(steps: str) -> str:
    profile = "ALTER TABLE _others ADD profile UBIGINT"
    return f"{followed(steps, {'_others': profile})}{bearings.FINDINGS}; {bearings.LINKED}"


def _write(
    connection: duckdb.DuckDBPyConnection,
    inputs: Inputs,
    state: State,
    serial: int,
    staying: Layers,
    taken: Layers,
    *,
    can_be_updated: bool,
) -> Layers:
    """The new layer has the scope's rows, and the other rows of the layers that it takes in."""
    paths, new_path = {}, inputs.snapshot.local.new_path

    def write(table: str, rows: str) -> int:
        sql = f"SELECT *, {serial} AS serial FROM ({rows})"
        if taken.held:
            sql += f" UNION ALL BY NAME FROM ({taken.rows(table)}) ANTI JOIN memory.scope USING (content)"
        paths[table] = new_path()
        return copy(connection, sql, paths[table])

    def write_shown(table: str, rows: str) -> int:
        count = write(table, f"SELECT hash(sha256) AS content, * FROM ({rows})")
        define(connection, {f"new{table}": f"{read_parquet([paths[table]])} WHERE serial = {serial}"})
        return count

    names = "SELECT column_name FROM duckdb_columns WHERE table_name = '_merged' ORDER BY column_index"
    columns = [name for (name,) in connection.execute(names).fetchall()]
    patched = _PATCHED.format(serial=serial, wide=", ".join(WIDE if inputs.fields else WIDE[1:]))
    queue = queue_rows.keyed_sql(_READINGS, inputs.fields)
    connection.execute(queue_rows.MACROS)
    tables = SHOWN | {"_patched": patched, "_states": _STATES, "_queue": queue}
    counts = {table: write_shown(table, rows) for table, rows in tables.items()}
    write(SCOPE, "FROM memory.scope")
    whole = {"vendors": "FROM vendors"}
    if can_be_updated:
        connection.execute(bearings.PROFILES)
        for table, rows in bearings.OF_CONTENTS.items():
            write(table, rows)
        whole |= bearings.OF_ALL
    for table, rows in whole.items():
        paths[table] = new_path()
        copy(connection, rows, paths[table])
    layer = Layer(state=state, serial=serial, rows=counts["_rows"], columns=columns, can_be_updated=can_be_updated)
    return Layers((*staying.held, Held(layer, paths)))
