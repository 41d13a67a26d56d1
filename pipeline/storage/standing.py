"""Which decisions stand. The current view alone says so, for queries, review and retraining alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import duckdb

from pipeline.storage.current import Current
from pipeline.storage.decisions import Decision, Pages
from pipeline.storage.packs import lines_table
from pipeline.storage.view_sql import statement


@dataclass(frozen=True, slots=True)
class Verdicts:
    """What reviewers say now. Lists are oldest first."""

    values: list[Decision]
    """The corrections and parts whose values count."""
    not_invoices: list[Decision]
    split: set[str]
    """The contents whose parts have taken their place."""
    reviewed: set[str]
    """The contents with any decision, though it may be undone."""


def give_lines(connection: duckdb.DuckDBPyConnection, decisions: Sequence[Decision]) -> None:
    """As the table `_lines`, which the view's steps read."""
    connection.register("given_lines", lines_table(decisions))
    connection.execute("CREATE OR REPLACE TEMP TABLE _lines AS FROM given_lines").unregister("given_lines")


def standing(decisions: Sequence[Decision]) -> list[Decision]:
    """Without the undone decisions and their undos."""
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as connection:
        give_lines(connection, decisions)
        connection.execute(statement("decisions"))
        return those_in("decisions", connection, decisions)


def verdicts(current: Current) -> Verdicts:
    connection, lines = current.connection, current.decisions
    return Verdicts(
        values=those_in("_applied WHERE action IN ('correct', 'split')", connection, lines),
        not_invoices=those_in("_in_force WHERE reason = 'not_invoice'", connection, lines),
        split={sha256 for (sha256,) in connection.execute("SELECT sha256 FROM _parts").fetchall()},
        reviewed={line.sha256 for line in lines},
    )


def those_in(rows: str, connection: duckdb.DuckDBPyConnection, decisions: Sequence[Decision]) -> list[Decision]:
    found: set[tuple[str, str, Pages]] = set(
        connection.execute(f"SELECT sha256, id, (first_page, last_page) FROM {rows}").fetchall()
    )
    return [line for line in decisions if (line.sha256, line.id, line.pages) in found]
