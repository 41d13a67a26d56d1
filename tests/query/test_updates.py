"""A snapshot that has been updated change by change shows exactly what one built from nothing does."""

import json
import os
from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import count

import pytest

from pipeline.storage import layers, packs, view_update
from pipeline.storage.current import open_inputs, query
from pipeline.storage.decisions import read_decisions
from pipeline.storage.layers import Layers
from pipeline.storage.parties import remember_parties
from pipeline.storage.store import open_store
from pipeline.storage.vendor_lists import Vendor
from pipeline.storage.view_tables import ViewTables, connect
from tests.support.books import confirm, invoice
from tests.support.changes import COMPANY, Branch
from tests.support.results import START, add_results, subject

SEEDS, ROUNDS = map(int, os.environ.get("TCPN_TEST_UPDATES", "1,3").split(","))
BRANCHES = 20


def shown(tables):
    """Every table that a command reads, whatever the order of its rows."""
    queries = tables.tables() | {"_queue": tables.layers.table("_queue")}
    queries["_merged"] = f"SELECT * EXCLUDE (stored_id) FROM ({queries['_merged']})"
    names = [*view_update.SHOWN, "_merged", "_queue", "vendors"]
    with connect(tables.inputs) as connection:
        rows = {name: connection.sql(f"SELECT to_json(own) FROM ({queries[name]}) AS own").fetchall() for name in names}
    return Counter((name, row) for name, found in rows.items() for (row,) in found)


def cells(rows):
    records = [(table, json.loads(row)) for table, row in rows]
    return {
        (table, str(row.get("document")), name, str(value)) for table, row in records for name, value in row.items()
    }


def compare(tables):
    """Returns the documents that the last update worked on."""
    with connect(tables.inputs) as connection:
        anew = ViewTables(tables.inputs, view_update.update(connection, tables.inputs, Layers()))
        updated = connection.sql(tables.layers.updated("_rows")).to_arrow_table()["document"].to_pylist()
    found, expected = shown(tables), shown(anew)
    wrong, missing = (cells(rows) for rows in (found - expected, expected - found))
    assert found == expected, f"{sorted(wrong - missing)} for {sorted(missing - wrong)}"
    return updated


def check(dest):
    with open_inputs(str(dest)) as inputs:
        return compare(ViewTables.of(inputs, with_all=True))


@pytest.fixture(autouse=True)
def never_from_nothing(monkeypatch):
    monkeypatch.setattr(view_update, "SMALL", 0)
    monkeypatch.setattr(view_update, "MOST_SHARE", 10)
    monkeypatch.setattr(layers, "_FEW_ROWS", 0)
    monkeypatch.setattr(layers, "_GROWTH", 1)
    monkeypatch.setattr(packs, "_FEW_ROWS", 0)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_changes(tmp_path, seed):
    """Each round makes a change in each branch. TCPN_TEST_UPDATES=SEEDS,ROUNDS runs more of them."""
    store, branches = open_store(str(tmp_path)), [Branch(tmp_path, number, seed) for number in range(BRANCHES)]
    for branch in branches:
        branch.run(20)
        for _ in range(branch.number % 6):
            branch.confirm()
    for round_ in range(ROUNDS + 1):
        for branch in branches:
            branch.change()
        remember_parties(store, [COMPANY], [vendor for branch in branches for vendor in branch.vendors])
        updated = check(tmp_path)
        assert not round_ or len(updated) < 0.8 * sum(len(branch.rows) for branch in branches)
        if round_ % 20 == 1:
            branches[round_ % BRANCHES].forget()
            check(tmp_path)


def ways():
    """By name, the rows that a DEST has and those that then arrive and are confirmed, with the reviewer's changes.

    The first row is one that the arrivals change, and each case does so in one way only.
    """
    serials = count(1)

    def doc(vendor, **values):
        serial = next(serials)
        own = {"date": date(2025, 1, 1) + timedelta(serial % 50), "total": Decimal(serial)}
        return invoice(f"{serial}.pdf", **own | {"vendor_name": vendor, "invoice_number": f"N{serial}"} | values)

    def bill(vendor, due, read, **values):
        return doc(vendor, page=f"Total {due}.00\nCash {due + 7}.00", total=Decimal(read), **values)

    def unmarked(vendor):
        return doc(vendor, currency=None, reasons=["missing:currency"])

    def odd(vendor):
        return doc(vendor, vendor_tax_id="DE123456780", reasons=["tax_id_mismatch"])

    def iban(number):
        return f"DE{98 - int(f'{number:018d}131400') % 97:02d}{number:018d}"

    ibans, early = sorted(iban(10**9 + number) for number in range(7)), date(2024, 1, 1)
    marks, free = {"vendor_tax_id": "DE555555555", "iban": iban(10**10)}, {"total": Decimal(0)}
    same = {"invoice_number": "7", "date": date(2025, 1, 1)}
    saved = doc("Pine", day=1)
    return {
        "spelling": ([doc("Beta")], [doc("Beta GmbH", date=early)]),
        "name": ([doc("Acme"), (doc("Acme"), {})], [(doc("ACME"), {})]),
        "tax ids": (
            [doc("ELM", vendor_tax_id="DE111111111"), (doc("Elm"), {})],
            [(doc("Elm", vendor_tax_id="DE999999999"), {})],
        ),
        "customer": (
            [doc("Zeta", unsure=["vendor_name"], **marks), (doc("Fjord", **marks), {})],
            [doc("Any", customer_name="Zeta")],
        ),
        "listed": ([doc("Listed")], []),
        "listed by another": ([doc("Gamma")], [doc("Gamma", vendor_tax_id="DE777777777")]),
        "habit": (
            [
                doc("Iris", invoice_number=None, reasons=["missing:invoice_number"]),
                (doc("Iris", invoice_number=None), {}),
            ],
            [(doc("Iris"), {})],
        ),
        "odd tax id": ([odd("Juno"), (doc("Juno", vendor_tax_id="DE123456780"), {})], [(odd("Juno"), {})]),
        "place": ([bill("Kite", 200, 200, unsure=["total"]), (doc("Kite"), {})], [(bill("Kite", 300, 300), {})]),
        "correction": (
            [bill("Lark", 400, 407), (doc("Lark"), {})],
            [(bill("Lark", 500, 507), {"total": Decimal(500)})],
        ),
        "home currency": (
            [unmarked("Moss"), *((unmarked(f"Shop {chr(97 + n) * 5}"), {"currency": "EUR"}) for n in range(22))],
            [(unmarked("Last Shop"), {"currency": "USD"})],
        ),
        "account": (
            [doc("Nile", iban=ibans[1], day=2), (doc("Nile", iban=ibans[0]), {})],
            [doc("Nile", iban=ibans[1], date=early)],
        ),
        "usual account": (
            [doc("Opal", iban=ibans[4], day=2), (doc("Opal", iban=ibans[3]), {})],
            [doc("Opal", iban=ibans[2], date=early)],
        ),
        "earliest account": ([doc("Reed", iban=ibans[6])], [doc("Reed", iban=ibans[5], date=early)]),
        "duplicate": ([doc("Sage", **same, total=Decimal(900))], [doc("Sage", **same, total=Decimal(900), day=1)]),
        "duplicate for nothing": (
            [doc("Teal", **same, **free)],
            [doc("Teal", **same, **free, document_type="receipt", day=1)],
        ),
        "saved again": (
            [replace(saved, sha256="0" * 64, page_hashes=("a",), extracted_at=START)],
            [replace(doc("Quay", day=1), source=saved.source, page_hashes=("a", "b"), last_page=2)],
        ),
    }


def test_each_way_in_which_a_document_bears_on_an_older_one(tmp_path):
    def add(entries):
        add_results(tmp_path, [entry[0] if isinstance(entry, tuple) else entry for entry in entries])
        for row, changes in (entry for entry in entries if isinstance(entry, tuple)):
            confirm(tmp_path, row, **changes)

    def changed_rows():
        rows = {row["sha256"]: row for row in query(tmp_path, "FROM invoices").to_pylist()}
        return {name: rows.get(old[0].sha256) for name, (old, _) in cases.items()}

    cases, store, vendors = ways(), open_store(str(tmp_path)), [Vendor(id="V1", names=["G"], tax_ids=["DE777777777"])]
    add([entry for old, _ in cases.values() for entry in old])
    add([invoice("bystander.pdf", vendor_name="Acme Two")])
    remember_parties(store, None, vendors)
    before = changed_rows()
    add([entry for _, new in cases.values() for entry in new])
    remember_parties(store, None, [*vendors, Vendor(id="V2", names=["Listed"])])
    assert [name for name, row in changed_rows().items() if row == before[name]] == []
    assert "bystander.pdf" not in check(tmp_path)


def test_a_lost_result_file_a_past_moment_and_a_review_pages_own_decisions(tmp_path):
    branches = [Branch(tmp_path, number, seed=0) for number in range(4)]
    for branch in branches:
        branch.run(8)
        branch.confirm()
    moment = datetime.now(UTC)
    for branch in branches:
        branch.copy()
        branch.confirm()
    query(tmp_path, "SELECT 1")
    (tmp_path / "documents/000000/000000000.parquet").unlink()
    with open_inputs(str(tmp_path)) as inputs:
        compare(tables := ViewTables.of(inputs, with_all=True))
        assert compare(tables.as_of(moment))
        decision = branches[1].clerk.reject(subject(row := branches[1].rows[0]), "duplicate")
        lines = [line for line in read_decisions(inputs.snapshot.local.dest) if line.id == decision]
        with connect(inputs) as connection:
            assert row.document in compare(tables.with_lines(lines, connection))
