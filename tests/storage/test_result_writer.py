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
from pipeline.storage.parcels import CHANGED_CONTENT
from pipeline.storage.result_writer import ResultWriter
from pipeline.storage.results import Failure, Result, read_extractions
from pipeline.storage.store import open_store
from tests.support.results import commit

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
    commit(ResultWriter(dest, lease, fields), [replace(result("a"), extraction=extraction)])
    assert read_extractions(dest.uri) == (fields, {"a": extraction})
    assert select(dest, 'fields."Fällig am".value, fields.items[1].amount.box.y1, needs_review, pairs') == [
        (date(2026, 3, 4), 0.4, True, None)
    ]


def test_amounts_that_do_not_fit_are_rounded_or_keep_only_their_text(dest, lease):
    rows = [result("a", total=Decimal("0.12345678")), result("b", total=Decimal("9" * 40))]
    commit(ResultWriter(dest, lease, [TOTAL]), rows)
    assert select(dest, "fields.total.value, fields.total.text") == [
        (Decimal("0.123457"), "as read"),
        (None, "as read"),
    ]


def test_two_writers_that_both_believe_they_hold_the_lease_repeat_no_row(dest, lease):
    one, other = ResultWriter(dest, lease, [TOTAL]), ResultWriter(dest, lease, [TOTAL])
    commit(one, [result("a"), result("b"), result("b")])
    assert commit(other, [result("b"), result("c")]) == ["/in/c"]
    assert commit(one, [result("c")]) == []
    assert select(dest, "document") == [("a",), ("b",), ("c",)]


def test_a_writer_that_lost_its_lease_commits_nothing(dest, lease):
    writer = ResultWriter(dest, lease, [TOTAL])
    dest.delete("_state/lease.json")
    with Lease(dest), pytest.raises(LeaseLostError):
        commit(writer, [result("a")])
    assert list(dest.list("documents/")) == []


def test_new_content_under_an_old_name_is_added_flagged_and_read_as_the_latest(dest, lease):
    commit(ResultWriter(dest, lease, [TOTAL]), [result("a")])
    commit(ResultWriter(dest, lease, [TOTAL]), [result("a", "2", total=Decimal(5))])
    assert select(dest, "review_reasons") == [([],), ([CHANGED_CONTENT],)]
    assert read_extractions(dest.uri)[1]["a"].fields["total"].value == 5


def test_added_fields_are_accepted_and_changed_types_refused(dest, lease):
    commit(ResultWriter(dest, lease, [TOTAL]), [result("a")])
    writer = ResultWriter(dest, lease, [TOTAL, Field("shop", FieldType.TEXT)])
    commit(writer, [result("b", shop="Acme")])
    writer.save_index()
    assert select(dest, "fields.total.value, fields.shop.value") == [(9, None), (None, "Acme")]
    for changed in (Field("Shop", FieldType.IDENTIFIER), Field("x", FieldType.TEXT, group="total")):
        with pytest.raises(TcpnError, match="use a new --out, with --text"):
            ResultWriter(dest, lease, [changed])


def test_the_saved_index_spares_reading_but_the_result_files_decide(dest, lease, monkeypatch):
    writer = ResultWriter(dest, lease, [TOTAL])
    commit(writer, [result("a")])
    writer.commit_failures(
        [Failure("/in/x", "x", "v", "empty", "", NOW), Failure("/in/y", "y", "v", "access_denied", "", NOW)]
    )
    writer.save_index()
    commit(writer, [result("b")])
    read = []
    monkeypatch.setattr(index, "read_table", lambda *args: read.append(args[1]) or results.read_table(*args))
    loaded = index.Index(dest)
    assert read == [index.KEY, "documents/000000/000000001.parquet"]
    assert loaded.has_version("/in/a", "v1") and index.is_among(loaded.contents("/in/b"), "/in/b", "1")
    assert loaded.has_failed("/in/x", "v") and not loaded.has_failed("/in/y", "v")

    dest.delete("documents/000000/000000000.parquet")
    assert not index.Index(dest).contents("/in/a")
    dest.write(index.KEY, b"damaged")
    assert index.Index(dest).contents("/in/b")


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


HALVES = [b"\0" * 8, b"a" + b"\0" * 7, b"a" * 8, b"\xff" * 8]
DIGESTS = [first + second for first in HALVES for second in HALVES]


@given(st.sets(st.sampled_from(DIGESTS)), st.sets(st.sampled_from(DIGESTS)))
def test_facts_behave_as_a_set_whether_packed_or_recent(packed, recent):
    facts = index._Facts()
    for digest in packed:
        facts.add(digest)
    facts = index._Facts(facts.packed())
    for digest in recent:
        facts.add(digest)
    assert set(filter(facts.has, DIGESTS)) == packed | recent
    for half in HALVES:
        found = facts.starting_with(half)
        assert {found[at : at + 16] for at in range(0, len(found), 16)} == {d for d in packed | recent if d[:8] == half}
