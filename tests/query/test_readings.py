"""Files that are read again, cut into several rows, or skipped."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal as D

import duckdb

from pipeline import query
from pipeline.storage.current import VIEW_SQL
from pipeline.storage.decisions import append_decision, read_decisions
from pipeline.storage.results import SKIPPED
from pipeline.storage.store import open_store
from tests.support.books import as_read, books, clerk, confirm, invoice
from tests.support.results import START, add_failure, add_results, add_revisions, reading, result, subject

WHOLE, TWO, THREE = {(1, 3): 10}, {(1, 2): 11, (3, 3): 12}, {(1, 1): 21, (2, 2): 22, (3, 3): 23}
SHOWN = "SELECT document, first_page, last_page, fields.total.value AS total, review_reasons FROM invoices"


def totals(dest):
    """By document and pages, the total and any reasons for review."""
    found = {}
    for document, first, last, total, reasons in map(dict.values, query(dest, SHOWN).to_pylist()):
        assert (first, last) not in found.setdefault(document, {})
        found[document][first, last] = (total, *reasons) if reasons else total
    return found


def now():
    return datetime.now(UTC)


def test_the_latest_reading_counts_unless_a_decision_needs_an_earlier_one(tmp_path):
    names = ["plain", "corrected", "confirmed", "undone", "cut", "kept whole", "stale"]
    first = {name: reading(name, WHOLE)[0] for name in names}
    batch = reading("batch", THREE)
    changed = reading("changed", WHOLE, reasons=["new_content_under_old_name", "sum_mismatch"])
    copy = reading("copy of cut", TWO, content="cut", at=START + timedelta(1))
    add_results(tmp_path, [*first.values(), *batch, *changed, *copy])
    ana = clerk(tmp_path)
    ana.correct(subject(first["corrected"]), {"total": D(5)})
    ana.correct(subject(first["kept whole"]), {"po_number": "7"})
    ana.correct(subject(first["confirmed"]), {}, confirm=True)
    ana.correct(subject(batch[0]), {}, confirm=True)
    undone = ana.correct(subject(first["undone"]), {}, confirm=True)
    for total in (30, 40):
        again = [reading(name, {(1, 3): total}, at=now()) for name in [*names[:4], "changed", "erased"]]
        again += [reading(name, THREE, at=now()) for name in ("cut", "kept whole")]
        again += [reading("batch", {(1, 1): total, (2, 3): total + 1}, at=now())]
        add_revisions(tmp_path, [row for rows in again for row in rows])
    add_revisions(tmp_path, reading("stale", {(1, 3): 99}, at=START - timedelta(1)))
    ana.undo(subject(first["undone"]), undone)

    assert totals(tmp_path) == {
        "plain": {(1, 3): 40},
        "corrected": {(1, 3): 5},
        "confirmed": WHOLE,
        "undone": {(1, 3): 40},
        "cut": THREE,
        "kept whole": WHOLE,
        "stale": WHOLE,
        "batch": {(1, 1): 21, (2, 3): 41},
        "changed": {(1, 3): (40, "new_content_under_old_name")},
    }
    times = "SELECT extracted_at, revised_at IS NOT NULL AS revised, copies FROM invoices WHERE document = 'cut'"
    assert query(tmp_path, times).to_pylist() == [{"extracted_at": START, "revised": True, "copies": 2}] * 3
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        direct = connection.sql(VIEW_SQL.replace("DEST/", f"{tmp_path}/") + SHOWN + " ORDER BY ALL")
        assert direct.to_arrow_table().to_pylist() == query(tmp_path, SHOWN + " ORDER BY ALL").to_pylist()


def test_a_split_keeps_the_rows_whose_pages_it_leaves_alone(tmp_path):
    files = {name: reading(name, THREE, reasons=["unsure_cut"]) for name in ("moved", "joined", "undone", "rejected")}
    add_results(tmp_path, [row for rows in files.values() for row in rows])
    ana = clerk(tmp_path)
    ana.correct(subject(files["moved"][2]), {"total": D(5)})
    ana.reject(subject(files["rejected"][1]), "not_invoice")
    ana.split(subject(files["moved"][0], (1, 3)), {(1, 2): {}, (3, 3): {}})
    split = ana.split(whole := subject(files["undone"][0], (1, 3)), {(1, 2): {}, (3, 3): {}})
    ana.undo(whole, split)
    line = read_decisions(open_store(str(tmp_path)), whole.sha256)[0]
    one = line.model_copy(update={"sha256": files["joined"][0].sha256, "pages": (1, 3), "parts": 1, "id": "x"})
    append_decision(open_store(str(tmp_path)), [one])

    unsure = {pages: (total, "unsure_cut") for pages, total in THREE.items()}
    assert totals(tmp_path) == {
        "moved": {(1, 2): (None, "split"), (3, 3): 5},
        "joined": {(1, 3): (None, "split")},
        "undone": unsure,
        "rejected": {pages: unsure[pages] for pages in [(1, 1), (3, 3)]},
    }


def test_a_batch_that_is_saved_again_counts_each_page_once(tmp_path):
    longer, later = {(1, 2): 11, (3, 3): 12, (4, 5): 13}, START + timedelta(1)
    old = {name: reading(name, TWO, hashes="abc") for name in ("untouched", "reviewed", "other")}
    add_results(tmp_path, [row for rows in old.values() for row in rows])
    clerk(tmp_path).reject(subject(old["reviewed"][1]), "not_invoice")
    for name, hashes in [("untouched", "abcde"), ("reviewed", "abcde"), ("other", "vwxyz")]:
        rows = reading(name, longer, content=f"new {name}", hashes=hashes, at=later)
        add_results(tmp_path, [replace(row, document=f"new {name}") for row in rows])

    found = totals(tmp_path)
    assert "untouched" not in found and found["new untouched"] == longer
    assert (found["reviewed"], found["new reviewed"]) == ({(1, 2): 11}, {(4, 5): 13})
    assert found["other"].keys() == TWO.keys() and found["new other"] == longer


def test_invoices_of_one_file_with_their_own_numbers_are_not_duplicates(tmp_path):
    rows = [invoice("batch", invoice_number=f"R-10{page}") for page in (1, 2)]
    add_results(tmp_path, [replace(row, first_page=page, last_page=page) for page, row in enumerate(rows, 1)])
    assert query(tmp_path, "SELECT needs_review FROM invoices")["needs_review"].to_pylist() == [False, False]


def test_nothing_remembered_changes_what_an_e_invoice_says(tmp_path):
    teacher = invoice("teacher", currency=None)
    pupils = [invoice(origin, currency=as_read("USD", "USD", origin)) for origin in ("xml", "derived")]
    add_results(tmp_path, [replace(row, clues=replace(row.clues, currencies=None)) for row in [teacher, *pupils]])
    confirm(tmp_path, teacher, currency="CAD")
    assert {name: row["currency"] for name, row in books(tmp_path).items()} == {
        "teacher": "CAD",
        "derived": "CAD",
        "xml": "USD",
    }


def test_a_skipped_file_is_listed_until_it_gives_a_row_or_a_failure(tmp_path):
    for name in ("notes.txt", "read.xml", "failed.zip", "mail.eml"):
        add_failure(tmp_path, name, "not_a_document", SKIPPED)
    add_failure(tmp_path, "notes.txt", "no_document", SKIPPED, day=1)
    add_failure(tmp_path, "failed.zip", "password", day=1)
    member = replace(result("mail.eml/a.pdf", {}, day=1), container="/in/mail.eml")
    add_results(tmp_path, [result("read.xml", {}, day=1), member])
    listed = query(tmp_path, "SELECT document, reason FROM skipped").to_pylist()
    assert listed == [{"document": "notes.txt", "reason": "no_document"}]
