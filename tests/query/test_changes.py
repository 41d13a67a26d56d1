"""Feeds of changes, and the published view."""

import csv
from collections import defaultdict
from decimal import Decimal as D
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pipeline import TcpnError, export
from pipeline.core.fields import Field, FieldType
from pipeline.storage import export as exporting
from pipeline.storage.publishing import publish
from pipeline.synthetic.fields import FIELDS
from tests.support.books import clerk, invoice
from tests.support.results import add_results, add_revisions, subject

ACTS = ["twin", "near miss", "redo", "total", "items", "confirm", "reject", "undo"]
ROUNDS = st.lists(st.lists(st.tuples(st.sampled_from(ACTS), st.integers(0, 3)), min_size=2), min_size=2, max_size=3)


def tables(path):
    """By invoice, its row and its items, without the columns of a change. Then each invoice's change."""
    rows, changes = defaultdict(list), {}
    for file in (path, path.with_suffix(".items.parquet")):
        for row in pq.read_table(file).to_pylist():
            changes[row["sha256"], row["first_page"]] = row.pop("change", None)
            row.pop("batch", None)
            rows[row["sha256"], row["first_page"]].append(row)
    return rows, changes


class Office:
    def __init__(self, dest):
        self.dest, self.numbers, self.decided = dest, count(1), []
        items = [{"description": "Paper", "amount": D(1)}]
        self.rows = [invoice(name, invoice_number=f"{name * 4}", total=D(5), items=items) for name in "abcd"]
        self.rows[0] = invoice("a", invoice_number="aaaa", total=D(5), reasons=["sum_mismatch"])
        add_results(dest, self.rows)

    def act(self, act, at):
        row, number, ana = self.rows[at], next(self.numbers), clerk(self.dest)
        like = {"invoice_number": row.document * 4, "day": number}
        if act in ("twin", "near miss"):
            add_results(self.dest, [invoice(f"new {number}", total=D(5 if act == "twin" else 6), **like)])
        elif act == "redo":
            add_revisions(self.dest, [invoice(row.document, total=D(number), **like)])
        elif act == "undo" and self.decided:
            ana.undo(*self.decided.pop())
        elif act == "reject":
            self.decided.append((subject(row), ana.reject(subject(row), "not_invoice")))
        else:
            answers = {"total": {"total": D(number)}, "items": {"items": [{"amount": D(number)}] * at}}.get(act, {})
            self.decided.append((subject(row), ana.correct(subject(row), answers, confirm=act == "confirm")))


@settings(max_examples=3)
@given(ROUNDS, st.booleans())
@example([[("twin", 1), ("reject", 2)], [("reject", 1), ("items", 3)], [("undo", 0), ("undo", 0)]], False)
def test_the_change_files_in_order_give_the_current_view(rounds, cleared):
    with TemporaryDirectory() as scratch:
        office, held = Office(Path(scratch, "dest")), {}
        for number, acts in enumerate(rounds):
            for act in acts:
                office.act(*act)
            export(office.dest, path := Path(scratch, f"{number}.parquet"), changes="erp", cleared=cleared)
            rows, changes = tables(path)
            for key, change in changes.items():
                assert (key in held) == (change != "added") and held.pop(key, None) != rows[key]
                held |= {} if change == "withdrawn" else {key: rows[key]}
            export(office.dest, path := Path(scratch, "whole.parquet"), cleared=cleared)
            assert held == tables(path)[0]


def test_no_change_is_lost_to_an_old_file_a_failure_or_a_kill(tmp_path, monkeypatch):
    def sent(name, feed="erp"):
        export(dest, tmp_path / name, changes=feed)
        with (tmp_path / name).open(encoding="utf-8-sig") as file:
            return [(row["change"], row["batch"], row["document"]) for row in csv.DictReader(file)]

    def kill_after(path, store, key, upload=exporting.upload):
        upload(path, store, key)
        if key == "3.csv":
            raise KeyboardInterrupt

    dest, rows = tmp_path / "dest", [invoice(name) for name in "ab"]
    add_results(dest, rows[:1])
    (tmp_path / "file").touch()
    with pytest.raises(TcpnError, match="Cannot write"):
        sent("file/1.csv")
    assert sent("1.csv") == [("added", "1", "a")]
    with pytest.raises(TcpnError, match="exists"):
        sent("1.csv")
    add_results(dest, [invoice("c")], [*FIELDS, Field("contract", FieldType.TEXT)])
    assert sent("2.csv") == [("added", "2", "c")]
    add_results(dest, rows[1:])
    monkeypatch.setattr(exporting, "upload", kill_after)
    with pytest.raises(KeyboardInterrupt):
        sent("3.csv")
    clerk(dest).reject(subject(rows[1]), "not_invoice")
    assert sent("4.csv") == [("withdrawn", "4", "b")]
    assert sent("5.csv") == []
    assert sent("6.csv", "bi") == [("added", "1", "a"), ("added", "1", "c")]
    for options in ({"changes": "../labels"}, {"changes": ""}, {"changes": "erp", "since": "2025-01-01"}):
        with pytest.raises(TcpnError, match="--changes"):
            export(dest, tmp_path / "7.csv", **options)


def test_publishing_gives_a_folder_with_one_flat_file_for_each_table(tmp_path):
    add_results(tmp_path, [invoice("a", total=D(7), items=[{"amount": D(3)}, {"amount": D(4)}])])
    assert publish(str(tmp_path), str(tmp_path / "bi")) == publish(str(tmp_path), str(tmp_path / "bi")) == 1
    assert pq.read_table(tmp_path / "bi/invoices")["total"].to_pylist() == [7]
    assert pq.read_table(tmp_path / "bi/items")["items_amount"].to_pylist() == [3, 4]
    assert pq.read_table(tmp_path / "bi/vendors")["vendor"].to_pylist() == ["Acme GmbH"]
    with pytest.raises(TcpnError, match="part of the results"):
        publish(str(tmp_path), str(tmp_path / "documents"))
