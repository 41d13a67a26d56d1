import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal as D

import pytest

from pipeline import TcpnError, query
from pipeline.core.fields import Field, FieldType, FieldValue
from pipeline.storage.decisions import Cell, Decision, append_decision, read_decisions
from pipeline.storage.label_files import read_labels
from pipeline.storage.reviewing import Reviewer
from pipeline.storage.store import open_store
from pipeline.synthetic.fields import FIELDS
from tests.support.results import add_failure, add_results, result, subject

LONG = D("12345678901234567890123456.123456")
ITEMS = [{"description": "Nails", "amount": D(4)}, {"description": "Glue", "amount": D(6)}]
VALUES = {"vendor_name": 'A "value":1, B', "po_number": "7", "subtotal": LONG, "total": D(10), "items": ITEMS}
A = result("a.pdf", VALUES, pages=4, reasons=["low_confidence:total"])
COPY = result("0 copy.pdf", VALUES, content="a.pdf", day=1, pages=4)
B = result("b.pdf", {"total": D(5)})
TOTALS = "SELECT document, first_page, fields.total.value, needs_review FROM invoices ORDER BY ALL"


def rows(dest, sql):
    return list(zip(*(column.to_pylist() for column in query(dest, sql).columns), strict=True))


def reviewer(dest, name="ana", fields=FIELDS):
    return Reviewer(name, open_store(str(dest)), fields)


@pytest.fixture
def dest(tmp_path):
    dest = tmp_path / "it's [a] *=? dest"
    add_results(dest, [A, B])
    add_results(dest, [COPY])
    return dest


def test_equal_content_counts_once_and_a_reused_name_hides_nothing(dest, tmp_path, monkeypatch):
    scratch = tmp_path / "o'[d]d=1"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    add_results(dest, [result("b.pdf", {"total": D(7)}, content="new", day=2)])
    assert rows(dest, "SELECT document, fields.total.value, copies FROM invoices ORDER BY ALL") == [
        ("a.pdf", 10, 2),
        ("b.pdf", 5, 1),
        ("b.pdf", 7, 1),
    ]
    items = rows(dest, "SELECT document, line, description.value, amount.value FROM items ORDER BY line")
    assert items == [("a.pdf", 1, "Nails", 4), ("a.pdf", 2, "Glue", 6)]
    assert rows(dest, "SELECT reason FROM failures") == []
    assert not list(scratch.iterdir())


def test_per_field_the_latest_wins_and_the_rest_is_untouched(dest):
    one = "SELECT fields FROM invoices WHERE document = 'a.pdf'"
    [(before,)] = rows(dest, one)
    box = {"x0": 0.5, "y0": 0.5, "x1": 0.6, "y1": 0.6}
    clicked = Cell(text="2.1.25", value=date(2025, 1, 2), page=2, box=box)
    reviewer(dest).correct(subject(A), {"total": D(11), "date": clicked, "po_number": None})
    reviewer(dest, "ben").correct(subject(COPY), {"total": LONG.copy_negate(), "items": [{"description": "Ça\nva"}]})
    [(after,)] = rows(dest, one)
    reviewed = {"origin": "reviewed", "confidence": 1, "page": None, "box": None}
    item = {"description": reviewed | {"text": "Ça\nva", "value": "Ça\nva"}}
    assert after == before | {
        "total": reviewed | {"text": f"-{LONG}", "value": LONG.copy_negate()},
        "date": reviewed | {"text": "2.1.25", "value": date(2025, 1, 2), "page": 2, "box": box},
        "po_number": None,
        "items": [item | {"quantity": None, "unit_price": None, "amount": None}],
    }
    assert rows(dest, "SELECT reviewer FROM invoices WHERE needs_review") == [("ben",)]


def test_confirming_clears_a_row_and_undo_brings_it_back(dest):
    ana = reviewer(dest)
    ana.correct(subject(A), {"total": D(11)})
    decision = ana.correct(subject(A), {"total": D(12), "items": []}, confirm=True)
    assert rows(dest, TOTALS)[0] == ("a.pdf", 1, 12, False)
    assert rows(dest, "SELECT (SELECT count(*) FROM items), max(len(review_reasons)) FROM invoices") == [(0, 0)]
    undo = ana.undo(subject(A), decision)
    assert rows(dest, TOTALS)[0] == ("a.pdf", 1, 11, True)
    for gone in (decision, undo):
        with pytest.raises(TcpnError, match="still stands"):
            ana.undo(subject(A), gone)


def test_rejecting_a_source_leaves_its_copy_and_rejecting_content_leaves_none(dest):
    reviewer(dest).reject(subject(A), "duplicate", source=A.source)
    assert [row[0] for row in rows(dest, TOTALS)] == ["0 copy.pdf", "b.pdf"]
    reviewer(dest).reject(subject(A), "not_invoice")
    add_results(dest, [result("later.pdf", VALUES, content="a.pdf", day=5, pages=4)])
    assert [row[0] for row in rows(dest, TOTALS)] == ["b.pdf"]


def test_a_split_replaces_its_file_with_parts_that_are_reviewed_apart(dest):
    ana = reviewer(dest)
    ana.correct(subject(A), {"total": D(99)}, confirm=True)
    ana.split(subject(A), {(1, 1): {"total": D(1)}, (2, 2): {}, (3, 4): {"total": D(3)}})
    ana.correct(subject(A, (2, 2)), {"total": D(2)}, confirm=True)
    ana.reject(subject(A, (3, 4)), "not_invoice")
    first = [("a.pdf", 1, 1, True), ("a.pdf", 2, 2, False), ("b.pdf", 1, 5, False)]
    assert rows(dest, TOTALS) == first
    assert rows(dest, "SELECT count(*) FROM items") == [(0,)]
    with pytest.raises(TcpnError, match="whole file"):
        ana.split(subject(A, (3, 4)), {(3, 3): {}, (4, 4): {}})
    again = ana.split(subject(A), {(1, 3): {"total": D(6)}, (4, 4): {"total": D(4)}}, confirm=True)
    assert rows(dest, TOTALS)[:-1] == [("a.pdf", 1, 6, False), ("a.pdf", 4, 4, False)]
    ana.undo(subject(A), again)
    assert rows(dest, TOTALS) == first
    ana.reject(subject(A), "duplicate")
    assert rows(dest, TOTALS) == first[-1:]


def test_reviewers_at_once_lose_nothing_and_a_fast_clock_does_not_win(dest):
    names = ["vendor_name", "po_number", "iban", "customer_name"]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda name: reviewer(dest, name).correct(subject(B), {name: name}), names))
    about = {"document": "b.pdf", "sha256": B.sha256, "pages": (1, 1), "reviewer": "cy", "action": "correct"}
    cells = {"total": Cell(text="1", value=D(1))}
    ahead = Decision(id="x", decided_at=datetime(2999, 1, 1, tzinfo=UTC), cells=cells, **about)
    append_decision(open_store(str(dest)), [ahead])
    reviewer(dest).correct(subject(B), {"total": D(2)})
    [(fields,)] = rows(dest, "SELECT fields FROM invoices WHERE document = 'b.pdf'")
    assert [fields[name]["value"] for name in [*names, "total"]] == [*names, 2]


def test_stored_lines_are_labels(dest, tmp_path):
    answers = {"total": D("1.234"), "date": date(2025, 1, 2), "iban": None, "items": [{"amount": D("-4.5")}]}
    reviewer(dest).correct(subject(B), answers)
    reviewer(dest).split(subject(A), {(1, 1): {"po_number": "007"}, (2, 4): {"items": []}})
    reviewer(dest).reject(subject(B), "duplicate")
    joined = tmp_path / "all.jsonl"
    joined.write_bytes(b"".join(path.read_bytes() for path in dest.joinpath("labels").rglob("*.jsonl")))
    assert {(label.document, label.pages): (label.fields, label.groups) for label in read_labels(str(joined))} == {
        ("b.pdf", (1, 1)): ({"total": "1.234", "date": "2025-01-02", "iban": None}, {"items": [{"amount": "-4.50"}]}),
        ("a.pdf", (1, 1)): ({"po_number": "007"}, {}),
        ("a.pdf", (2, 4)): ({}, {"items": []}),
    }


@pytest.mark.parametrize(
    "answers",
    [
        {"total": "9.00"},
        {"total": D("NaN")},
        {"total": D("1e32")},
        {"total": D("0.1234567")},
        {"date": datetime(2025, 1, 1)},
        {"currency": "€"},
        {"iban": " "},
        {"iban": "\ud800"},
        {"nothing": "x"},
        {"items": "x"},
        {"items": [{"total": D(1)}]},
    ],
    ids=ascii,
)
def test_a_value_that_does_not_fit_is_refused_and_not_stored(dest, answers):
    with pytest.raises(TcpnError):
        reviewer(dest).correct(subject(B), answers)
    assert read_decisions(open_store(str(dest))) == []


@pytest.mark.parametrize("ranges", [[(1, 3)], [(1, 2), (2, 4)], [(1, 2), (3, 5)], [(2, 1), (3, 4)]])
def test_bad_splits_are_refused(dest, ranges):
    with pytest.raises(TcpnError, match="two or more ranges"):
        reviewer(dest).split(subject(A), {pages: {} for pages in ranges})


def test_models_with_different_and_odd_fields(tmp_path):
    odd = ["value", "select", 'a "b".c', "it's/$ü", "source"]
    old = [Field("total", FieldType.AMOUNT), Field("amount", FieldType.AMOUNT, group="items")]
    new = [*(Field(name, FieldType.TEXT) for name in odd), Field("sku", FieldType.TEXT, group="items")]
    first = result("1", {"total": D(1), "items": [{"amount": D(1)}]})
    add_results(tmp_path, [first], old)
    add_results(tmp_path, [result("2", dict.fromkeys(odd, "read") | {"items": [{"sku": "x"}]})], new)
    reviewer(tmp_path, fields=old + new).correct(subject(first), dict.fromkeys(odd, "typed"))
    found = [fields for (fields,) in rows(tmp_path, "SELECT fields FROM invoices ORDER BY document")]
    assert [{fields[name]["value"] for name in odd} for fields in found] == [{"typed"}, {"read"}]
    assert rows(tmp_path, "SELECT fields.total.value, amount.value, sku.value FROM items ORDER BY document") == [
        (1, 1, None),
        (None, None, "x"),
    ]


def test_no_rows_yet_and_no_items(tmp_path):
    with pytest.raises(TcpnError, match="holds no results"):
        query(tmp_path, "SELECT 1")
    add_failure(tmp_path, "x.pdf", "password")
    assert rows(tmp_path, TOTALS) == []
    assert rows(tmp_path, "SELECT document, reason FROM failures") == [("x.pdf", "password")]
    add_results(tmp_path, [B], [Field("total", FieldType.AMOUNT)])
    assert rows(tmp_path, "SELECT document, line FROM items") == []


def test_newer_and_damaged_files_are_named(dest):
    label = dest / "labels" / "x.jsonl"
    label.parent.mkdir()
    for text, message in (
        (json.dumps({"format_version": 2}), "upgrade tcpn"),
        ("{", r"dest/labels/x.jsonl is damaged"),
    ):
        label.write_text(text)
        with pytest.raises(TcpnError, match=message):
            query(dest, TOTALS)
    label.unlink()
    (dest / "documents" / "x.parquet").write_text("no")
    with pytest.raises(TcpnError, match=r"dest/documents/x\.parquet is damaged"):
        query(dest, TOTALS)


def test_no_extension_is_fetched(dest, tmp_path):
    settings = "SELECT current_setting('autoinstall_known_extensions'), current_setting('autoload_known_extensions')"
    assert rows(dest, settings) == [(False, False)]
    with pytest.raises(TcpnError, match="Only SELECT"):
        query(dest, f"SELECT 1; INSTALL '{tmp_path}/none.duckdb_extension'")


def test_rivals_and_notes_are_shown_and_a_confirmation_ends_the_notes(tmp_path):
    rival = FieldValue("9,50", D("9.5"), "read", 0.25, 2, (0.1, 0.2, 0.3, 0.4))
    doubts = {"rivals": {"total": (rival,), "tax": ()}, "review_notes": {"low_confidence:total": "It may be 9.50."}}
    add_results(tmp_path, [replace(A, extraction=replace(A.extraction, **doubts))])
    sql = "SELECT map_keys(rivals), rivals.total[1].value, rivals.total[1].page, map_values(review_notes) FROM invoices"
    assert rows(tmp_path, sql) == [(["total"], "9.50", 2, ["It may be 9.50."])]
    reviewer(tmp_path).correct(subject(A), {}, confirm=True)
    assert rows(tmp_path, sql) == [(["total"], "9.50", 2, [])]
