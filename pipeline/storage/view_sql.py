"""The SQL of the current view, which the files in `sql/` hold step by step."""

from collections.abc import Sequence
from importlib.resources import files

from pipeline.core.fields import Field
from pipeline.extraction.flags import LIKELY
from pipeline.storage.decisions import Decision
from pipeline.storage.parties import Parties

_FILES = sorted(files("pipeline.storage").joinpath("sql").iterdir(), key=lambda file: file.name)
STEPS = {file.name[3:-4]: file.read_text("utf-8") for file in _FILES if file.name.endswith(".sql")}
"""In order, and by name without the number: `files`, `comparing` and so on."""

_FROM_CONFIRMATIONS = ("known_vendors", "places", "habits", "learning")


def view_sql(decisions: Sequence[Decision], parties: Parties) -> str:
    """Without the steps that would have nothing to do, since planning them takes longer than most queries."""
    idle = [] if any(line.confirmed for line in decisions) else [*_FROM_CONFIRMATIONS]
    idle += [] if parties.vendors else ["vendor_list"]
    return "\n".join(sql for name, sql in STEPS.items() if name not in idle)


def items_sql(fields: Sequence[Field]) -> str:
    """`doubtful` names the cells of a line that are unsure or have no single reading, until its row is confirmed."""
    members = [field.name for field in fields if (field.group or "").lower() == "items"]
    if not members:
        return "CREATE VIEW items AS SELECT *, 0::BIGINT AS line, []::VARCHAR[] AS doubtful FROM invoices WHERE false"
    doubts = ", ".join(
        f"CASE WHEN {cell} IS NOT NULL AND ({cell}.confidence < {LIKELY} OR {cell}.value IS NULL) THEN {name} END"
        for cell, name in ((f"item.{quoted(name)}", literal(name)) for name in members)
    )
    return f"""CREATE VIEW items AS
        SELECT * EXCLUDE (item, duplicate_of, view, decided, is_confirmed), unnest(item),
            list_filter([{doubts}], lambda name: name IS NOT NULL AND NOT is_confirmed) AS doubtful
        FROM (SELECT *, generate_subscripts(fields.items, 1) AS line, unnest(fields.items) AS item
            FROM _readings WHERE view = 'invoices')"""


def quoted(name: str) -> str:
    """A name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
