from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Extraction, Field, FieldType, FieldValue
from pipeline.storage import index, results
from pipeline.storage.lease import Lease, LeaseLostError
from pipeline.storage.result_writer import CHANGED_CONTENT, ResultWriter
from pipeline.storage.results import Failure, Result, read_extractions
from pipeline.storage.store import open_store

NOW = datetime(2026, 1, 2, tzinfo=UTC)
TOTAL = Field("total", FieldType.AMOUNT)


def value(typed):
    return FieldValue("as read", typed, "read", 0.9, 1, (0.1, 0.2, 0.3, 0.4))


def result(name, sha256="1", **values):
    extraction = Extraction({field: value(typed) for field, typed in (values or {"total": Decimal(9)}).items()})
    return Result(f"/in/{name}", name, f"v{sha256}", sha256, 1, 1, "model", NOW, extraction)


def select(dest, columns):
    sql = f"SELECT {columns} FROM read_parquet(?, union_by_name = true) ORDER BY source, sha256"
    return duckdb.execute(sql, [f"{dest.uri}/documents/**/*.parquet"]).fetchall()


@pytest.fixture
def dest(tmp_path):
    return open_store(str(tmp_path))


@pytest.fixture
def lease(dest):
    with Lease(dest) as held:
        yield held


def test_fields_of_any_name_and_type_come_back_as_they_went_in(dest, lease):
    fields = [
        Field("Fällig am", FieldType.DATE),
        Field('no. "1"', FieldType.IDENTIFIER),
        Field("fields", FieldType.CURRENCY),
        Field("amount", FieldType.AMOUNT, group="items"),
    ]
    extraction = Extraction(
        {
            "Fällig am": value(date(2026, 3, 4)),
            'no. "1"': FieldValue("7", "7", "predicted", 0.5, None, None),
            "fields": None,
        },
        {"items": [{"amount": value(Decimal("-4.5"))}, {"amount": None}]},
        ("unsure",),
    )
    ResultWriter(dest, lease, fields).commit_results([replace(result("a"), extraction=extraction)])
    assert read_extractions(dest.uri) == (fields, {"a": extraction})
    assert select(dest, 'fields."Fällig am".value, fields.items[1].amount.box.y1, needs_review, pairs') == [
        (date(2026, 3, 4), 0.4, True, None)
    ]


def test_amounts_that_do_not_fit_are_rounded_or_keep_only_their_text(dest, lease):
    rows = [result("a", total=Decimal("0.12345678")), result("b", total=Decimal("9" * 40))]
    ResultWriter(dest, lease, [TOTAL]).commit_results(rows)
    assert select(dest, "fields.total.value, fields.total.text") == [
        (Decimal("0.123457"), "as read"),
        (None, "as read"),
    ]


def test_two_writers_that_both_believe_they_hold_the_lease_repeat_no_row(dest, lease):
    one, other = ResultWriter(dest, lease, [TOTAL]), ResultWriter(dest, lease, [TOTAL])
    one.commit_results([result("a"), result("b"), result("b")])
    assert [row.document for row in other.commit_results([result("b"), result("c")])] == ["c"]
    assert one.commit_results([result("c")]) == []
    assert select(dest, "document") == [("a",), ("b",), ("c",)]


def test_a_writer_that_lost_its_lease_commits_nothing(dest, lease):
    ledger = ResultWriter(dest, lease, [TOTAL])
    dest.delete("_state/lease.json")
    with Lease(dest), pytest.raises(LeaseLostError):
        ledger.commit_results([result("a")])
    assert list(dest.list("documents/")) == []


def test_new_content_under_an_old_name_is_added_flagged_and_read_as_the_latest(dest, lease):
    ResultWriter(dest, lease, [TOTAL]).commit_results([result("a")])
    ResultWriter(dest, lease, [TOTAL]).commit_results([result("a", "2", total=Decimal(5))])
    assert select(dest, "review_reasons") == [([],), ([CHANGED_CONTENT],)]
    assert read_extractions(dest.uri)[1]["a"].fields["total"].value == 5


def test_added_fields_are_accepted_and_changed_types_refused(dest, lease):
    ResultWriter(dest, lease, [TOTAL]).commit_results([result("a")])
    ledger = ResultWriter(dest, lease, [TOTAL, Field("shop", FieldType.TEXT)])
    ledger.commit_results([result("b", shop="Acme")])
    ledger.save_index()
    assert select(dest, "fields.total.value, fields.shop.value") == [(9, None), (None, "Acme")]
    for changed in (Field("Shop", FieldType.IDENTIFIER), Field("x", FieldType.TEXT, group="total")):
        with pytest.raises(TcpnError, match="use a new --out, with --text"):
            ResultWriter(dest, lease, [changed])


def test_the_saved_index_spares_reading_but_the_result_files_decide(dest, lease, monkeypatch):
    ledger = ResultWriter(dest, lease, [TOTAL])
    ledger.commit_results([result("a")])
    ledger.commit_failures(
        [Failure("/in/x", "x", "v", "empty", "", NOW), Failure("/in/y", "y", "v", "access_denied", "", NOW)]
    )
    ledger.save_index()
    ledger.commit_results([result("b")])
    read = []
    monkeypatch.setattr(index, "read_table", lambda *args: read.append(args[1]) or results.read_table(*args))
    loaded = index.Index(dest)
    assert read == [index.KEY, "documents/000000/000000001.parquet"]
    assert loaded.has_version("/in/a", "v1") and loaded.has_content("/in/b", "1")
    assert loaded.has_failed("/in/x", "v") and not loaded.has_failed("/in/y", "v")

    dest.delete("documents/000000/000000000.parquet")
    assert not index.Index(dest).has_source("/in/a")
    dest.write(index.KEY, b"damaged")
    assert index.Index(dest).has_source("/in/b")


def test_newer_and_damaged_result_files_are_refused(dest, lease, tmp_path, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(results, "FORMAT_VERSION", 2)
        dest.write("documents/x.parquet", results.encode_results([result("a")], [TOTAL]))
    assert pq.read_table(tmp_path / "documents")["format_version"].to_pylist() == [2]
    with pytest.raises(TcpnError, match="upgrade"):
        ResultWriter(dest, lease, [TOTAL])
    dest.write("documents/x.parquet", b"PAR1")
    with pytest.raises(TcpnError, match=r"x\.parquet is damaged"):
        read_extractions(dest.uri)


@given(st.lists(st.integers(0, 999)), st.lists(st.integers(0, 999)))
def test_packed_facts_behave_as_a_set(first, later):
    facts = index._Facts()
    for numbers in (first, later):
        for number in numbers:
            facts.add(str(number))
        facts = index._Facts(facts.packed())
    assert {number for number in range(1000) if facts.has(str(number))} == {*first, *later}
