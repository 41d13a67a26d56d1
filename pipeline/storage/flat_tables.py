"""The view `chosen` as flat tables: one of invoices, one for each repeated group, and one of pairs."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pipeline.core.fields import Field
from pipeline.labels.rows import PAIR_KEY, PAIR_VALUE, PAIRS
from pipeline.storage.current import Current
from pipeline.storage.view_sql import literal, quoted

INVOICES = "invoices"

_KEYS = {name: name for name in ("first_page", "last_page", "sha256")}
_STATUS = {"needs_review": "needs_review", "review_reasons": "nullif(array_to_string(review_reasons, ', '), '')"}
_ORIGIN = {name: name for name in ("reviewer", "reviewed_at", "extracted_at", "model", "source", "vendor_id")}
_LABEL_KEYS = {"pages": "CASE WHEN is_part THEN first_page || '–' || last_page END"}  # Excel takes 1-2 for a date.
_BESIDE_ITEMS = ("vendor_name", "invoice_number", "date", "currency")


@dataclass(frozen=True, slots=True)
class _List:
    """A list in each invoice, which becomes a table of its own."""

    name: str
    sql: str
    counter: str
    """The header of the column that numbers its rows."""
    columns: dict[str, str]
    """By header, from a row named `item`."""


class FlatTables:
    """`first` gives further columns for each table to begin with, by header."""

    def __init__(self, current: Current, *, as_labels: bool = False, first: dict[str, str] | None = None) -> None:
        self._current, self._as_labels = current, as_labels
        self._first = (first or {}) | {"document": "document"}
        self._lists = _lists(current)
        after = _LABEL_KEYS if as_labels else _STATUS | _KEYS | _ORIGIN
        self._values = _values(current.fields, [*self._first, *after])
        self._columns = self._values | after

    def queries(self, separator: str = ".") -> dict[str, str]:
        """Each table's, by a name that suits a sheet or a file. `separator` stands between a group and its member."""
        tables = {INVOICES: _select(self._first | self._columns)}
        beside = {name: self._values[name] for name in _BESIDE_ITEMS if name in self._values}
        first, keys = (self._first, _LABEL_KEYS) if self._as_labels else (self._first | beside, _KEYS)
        for each in self._lists:
            members = {} if self._as_labels else {each.counter: "line"}
            for header, value in each.columns.items():
                members[_free(header.replace(".", separator), [*first, *members, *keys], "field_")] = value
            # The invoices are sorted before their lists are unpacked, which is far quicker than sorting the lines.
            line = ", ".join(f"{quoted(header)}: {value}" for header, value in members.items())
            invoices = _select(first | {"_lines": f"[{{{line}}} FOR item, line IN {each.sql}]"} | keys, each.sql)
            name = _free(re.sub(r"\W", "_", each.name)[:24], tables, "_")
            before, after = (", ".join(map(quoted, headers)) for headers in (first, keys))
            tables[name] = f"SELECT {before}, unnest(_lines, max_depth := 2), {after} FROM ({invoices})"
        return tables

    def counts(self) -> dict[str, int]:
        """The rows of each table, in one pass."""
        sums = "".join(f", coalesce(sum(len({each.sql})), 0)" for each in self._lists)
        [counts] = self._current.connection.execute(f"SELECT count(*){sums} FROM chosen").fetchall()
        return dict(zip(self.queries(), counts, strict=True))

    def digest_sql(self) -> str:
        """A hash of all that the tables hold of an invoice. A new field that it lacks does not change it."""
        lists = (
            f"nullif(array_to_string([{_spelled(each.columns)} FOR item IN {each.sql}], ';'), '')"
            for each in self._lists
        )
        return f"md5(concat_ws(';', {', '.join([_spelled({'document': 'document'} | self._columns), *lists])}))"


def _values(fields: Sequence[Field], taken: Collection[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for field in fields:
        if field.group is None:
            values[_free(field.name, [*taken, *values], "field_")] = f"fields.{quoted(field.name)}.value"
    return values


def _spelled(columns: dict[str, str]) -> str:
    cells = (
        f"{literal(header + '=')} || replace(({value})::VARCHAR, ';', ';;')"
        for header, value in sorted(columns.items())
    )
    return f"concat_ws(';', '', {', '.join(cells)})"


def _free(name: str, taken: Collection[str], prefix: str) -> str:
    while name.lower() in map(str.lower, taken):
        name = prefix + name
    return name


def _select(columns: dict[str, str], with_list: str | None = None) -> str:
    listed = ", ".join(f"{expression} AS {quoted(header)}" for header, expression in columns.items())
    rows = f"chosen WHERE len({with_list}) > 0" if with_list else "chosen"
    return f"SELECT {listed} FROM {rows} ORDER BY chosen.document, chosen.sha256, chosen.first_page"


def _lists(current: Current) -> list[_List]:
    """Line items first, and pairs last. It depends on the whole DEST, so a narrower export leaves no file stale."""
    lists = []
    for group in sorted(dict.fromkeys(f.group for f in current.fields if f.group), key=lambda group: group != "items"):
        columns = {field.path: f"item.{quoted(field.name)}.value" for field in current.fields if field.group == group}
        lists.append(_List(group, f"fields.{quoted(group)}", "line", columns))
    if current.connection.execute("SELECT 1 FROM _stored WHERE len(pairs) > 0 LIMIT 1").fetchall():
        lists.append(_List(PAIRS, "pairs", "pair", {PAIR_KEY: "item.key.text", PAIR_VALUE: "item.value.text"}))
    return lists
