"""What people do to files and to DESTs, through the real job."""

import shutil
from dataclasses import replace
from decimal import Decimal as D
from functools import partial

import pytest

import pipeline
from pipeline.batch.reading import read_texts
from pipeline.core.fields import Field, FieldType
from pipeline.storage.carrying import Carrier
from pipeline.storage.current import open_current
from pipeline.storage.decisions import read_decisions
from pipeline.storage.label_files import read_labels
from pipeline.storage.results import read_extractions
from pipeline.storage.reviewing import Reviewer, Subject
from pipeline.storage.store import open_store
from pipeline.synthetic.fields import FIELDS
from tests.support.documents import pdf, type_receipt
from tests.support.results import add_results, result, subject

TERMS = (("Terms of sale",), ("Goods stay ours until they are paid for",))


def receipt(total):
    return (("Corner Bakery Ltd",), ("Date", "25/12/2018"), ("Total", f"{total}.80"))


def save(path, *pages):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pdf(*(partial(type_receipt, rows=rows) for rows in pages)))
    return path


def rows(dest, columns="document, first_page, fields.total.value"):
    found = pipeline.query(dest, f"SELECT {columns} FROM invoices ORDER BY ALL")
    return list(zip(*(column.to_pylist() for column in found.columns), strict=True))


def desk(dest):
    with open_current(str(dest)) as current:
        found = current.connection.sql("SELECT document, sha256, first_page, last_page FROM invoices").fetchall()
    subjects = {name: Subject(name, sha256, tuple(pages)) for name, sha256, *pages in found}
    return Reviewer("ana", open_store(str(dest)), current.fields), subjects


def test_a_page_that_is_added_replaces_the_row_and_another_invoice_does_not(tmp_path):
    for pages in ([receipt(1)], [receipt(1), TERMS], [receipt(2)]):
        pipeline.extract(save(tmp_path / "in/scan.pdf", *pages), tmp_path / "out")
    assert rows(tmp_path / "out", "last_page, fields.total.value") == [(1, D("2.8")), (2, D("1.8"))]


def test_decisions_come_along_to_a_new_dest(tmp_path):
    inbox, old, new = tmp_path / "in", tmp_path / "old", tmp_path / "new"
    for total, name in enumerate(("corrected", "rejected", "gone", "later"), 1):
        save(inbox / f"{name}.pdf", receipt(total))
    save(inbox / "split.pdf", receipt(5), receipt(6))
    pipeline.extract(inbox, old)
    ana, row = desk(old)
    ana.correct(row["corrected.pdf"], {"total": D(11)}, confirm=True)
    ana.undo(row["corrected.pdf"], ana.reject(row["corrected.pdf"], "duplicate"))
    ana.reject(row["rejected.pdf"], "not_invoice")
    ana.reject(row["gone.pdf"], "not_invoice")
    ana.split(replace(row["split.pdf"], pages=(1, 2)), {(1, 1): {"total": D(5)}, (2, 2): {"total": D(6)}}, confirm=True)
    (inbox / "gone.pdf").unlink()
    summary = pipeline.extract(inbox, new, text=old)
    assert (summary.decisions_carried, summary.decisions_left) == (5, 1)
    shown = "document, first_page, fields.total.value, needs_review, reviewer"
    assert rows(new, shown) == rows(old, shown) and len(rows(new)) == 4
    assert not list(new.rglob(f"{row['gone.pdf'].sha256}*"))

    ana.correct(row["later.pdf"], {"total": D(44)})
    assert pipeline.extract(inbox, new, text=old).decisions_carried == 1
    assert rows(new) == rows(old)


def test_a_confirmation_keeps_the_values_that_it_confirmed_unless_they_no_longer_fit(tmp_path):
    old, new = open_store(f"{tmp_path}/old"), open_store(f"{tmp_path}/new")
    a, b = result("a", {"total": D(1), "items": [{"amount": D(1)}]}), result("b", {})
    add_results(old.uri, [a, b])
    Reviewer("ana", old, FIELDS).correct(subject(a), {"po_number": "7"}, confirm=True)
    Reviewer("ana", old, FIELDS).correct(subject(b), {"po_number": "A7", "total": D(2)}, confirm=True)
    fields = [Field(f.name, FieldType.AMOUNT) if f.name == "po_number" else f for f in FIELDS]
    reread = [result(name, {"total": D(9), "tax": D(9)}, reasons=["unsure"]) for name in "ab"]
    add_results(new.uri, reread, fields)
    Carrier(old, new, fields).catch_up()
    values = "fields.total.value, fields.tax.value, fields.items[1].amount.value, fields.po_number.value, needs_review"
    assert rows(new.uri, values) == [(1, None, 1, 7, False), (2, None, None, None, True)]
    assert [line.id for line in read_decisions(new)] == [line.id for line in read_decisions(old)]


def labelled(tmp_path):
    pipeline.export(tmp_path / "out", tmp_path / "labels.csv", as_labels=True)
    return {label.document: label.fields["total"] for label in read_labels(str(tmp_path / "labels.csv"))}


def test_labels_are_of_the_file_as_it_is_now(tmp_path):
    path = save(tmp_path / "in/a.pdf", receipt(1))
    shutil.copy2(path, tmp_path / "first")
    pipeline.extract(path, tmp_path / "out")
    pipeline.extract(save(path, receipt(2)), tmp_path / "out")
    assert labelled(tmp_path) == {"a.pdf": "2.80"}
    shutil.copy2(tmp_path / "first", path)
    pipeline.extract(path, tmp_path / "out")
    assert labelled(tmp_path) == {"a.pdf": "1.80"}
    assert pipeline.export(tmp_path / "out", tmp_path / "labels.csv", as_labels=True)[0].left_out == 1
    assert read_extractions(str(tmp_path / "out"))[1]["a.pdf"].fields["total"].value == D("1.8")


def test_two_files_of_one_name_both_get_a_label_that_training_can_find(tmp_path):
    paths = [str(save(tmp_path / f"in/{month}/a.pdf", receipt(month))) for month in (1, 2)]
    for path in paths:
        pipeline.extract(path, tmp_path / "out")
    assert labelled(tmp_path) == dict(zip(paths, ["1.80", "2.80"], strict=True))
    texts, failures = read_texts(str(tmp_path / "in"), paths, str(tmp_path / "out"))
    assert not failures and ["1.80" in str(texts[path][1]) for path in paths] == [True, False]
    assert read_extractions(str(tmp_path / "out"))[1][paths[0]].fields["total"].value == D("1.8")


@pytest.mark.parametrize("other", ["results", "2024/out"])
def test_another_dest_inside_the_source_is_passed_over(tmp_path, other):
    save(tmp_path / "a.pdf", receipt(1))
    pipeline.extract(tmp_path, tmp_path / other)
    ana, row = desk(tmp_path / other)
    ana.correct(row["a.pdf"], {}, confirm=True)
    summary = pipeline.extract(tmp_path, tmp_path / "second")
    assert (summary.done, summary.failed, summary.not_documents) == (1, 0, 0)
