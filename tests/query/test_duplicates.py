"""Each invoice counts once, and what is no invoice does not count."""

from datetime import date
from decimal import Decimal as D

from pipeline import export, query
from pipeline.extraction.invoices.titles import LOOK_ALIKES
from tests.support.books import IBAN, OTHER_IBAN, books, clerk, column, confirm, invoice
from tests.support.results import add_results, subject

SAME = {"invoice_number": "RE-1001", "total": D("295.12")}
TWIN = ["possible_duplicate"]


def test_a_scan_of_a_pdf_counts_once_in_either_order(tmp_path):
    pdf = invoice("a.pdf", is_pdf=True, **SAME)
    scan = invoice("a.jpg", vendor_name="ACME GMBH", invoice_number="RE 1OO1", total=SAME["total"])
    for dest, rows in ((tmp_path / "one", [pdf, scan]), (tmp_path / "other", [scan, pdf])):
        for row in rows:
            add_results(dest, [row])
        sql = """SELECT document, copies, needs_review, (SELECT list((document, duplicate_of.document)::VARCHAR)
            FROM duplicates) AS others FROM invoices"""
        found = {"document": "a.pdf", "copies": 2, "needs_review": False, "others": ["(a.jpg, a.pdf)"]}
        assert query(dest, sql).to_pylist() == [found]


def test_the_row_that_was_cleared_first_stands_for_all(tmp_path):
    doubted, booked = invoice("doubted", unsure=["currency"], **SAME), invoice("booked", day=1, **SAME)
    add_results(tmp_path, [doubted, booked, invoice("later", is_pdf=True, day=2, **SAME)])
    confirm(tmp_path, doubted)
    assert column(books(tmp_path), "duplicate_of") == {"doubted": "booked", "later": "booked"}
    clerk(tmp_path).reject(subject(booked), "duplicate")
    assert column(books(tmp_path), "duplicate_of") == {"doubted": "later"}


def test_nothing_is_dropped_on_a_guess(tmp_path):
    misses = {
        "total": {"total": D("295.72")},
        "date": {"date": date(2025, 9, 1)},
        "number": {"invoice_number": "RE-1007"},
        "no number": {"invoice_number": None},
        "unsure number": {"unsure": ["invoice_number"]},
        "vendor": {"vendor_name": "Ajax Ltd"},
        "currency": {"currency": "CHF"},
        "several": {"reasons": ["several_documents"]},
    }
    for at, (name, miss) in enumerate(misses.items()):
        own = {"vendor_name": f"Vendor {name}", "date": date(2025, 1, 1 + at)} | SAME
        add_results(tmp_path, [invoice(name, **own), invoice(f"{name} again", **own | miss)])
    rows = books(tmp_path)
    assert {name: (row["view"], row["reasons"][-1:]) for name, row in rows.items()} == dict.fromkeys(
        rows, ("invoices", TWIN)
    )
    assert rows["total"]["notes"] == {
        "possible_duplicate": "It may be the same invoice as total again (number RE-1001, 2025-01-01, 295.72 EUR)."
    }
    assert [(each["document"], each["reason"]) for each in rows["total"]["related"]] == [("total again", *TWIN)]


def test_a_copy_with_another_account_is_no_duplicate(tmp_path):
    add_results(tmp_path, [invoice("a", iban=IBAN, **SAME), invoice("forged", iban=OTHER_IBAN, day=3, **SAME)])
    assert column(books(tmp_path), "reasons") == {"a": TWIN, "forged": [*TWIN, "new_iban"]}


def test_invoices_that_only_resemble_each_other_are_left_alone(tmp_path):
    rows = [
        invoice("a", **SAME),
        invoice("same order", invoice_number="RE-2450", total=SAME["total"]),
        invoice("next month", invoice_number="RE-1002", total=SAME["total"], date=date(2025, 2, 9)),
        invoice("its credit note", document_type="credit note", invoice_number="RE-1001", total=-SAME["total"]),
        invoice("next year", invoice_number="RE-1001", date=date(2026, 1, 9)),
        invoice("other vendor", vendor_name="Ajax Ltd", invoice_number="RE-1001"),
        *(invoice(f"seat {n}", invoice_number=f"S-50{n}", total=D(49)) for n in range(6)),
    ]
    add_results(tmp_path, rows)
    assert {(row["view"], *row["reasons"]) for row in books(tmp_path).values()} == {("invoices",)}


def test_a_decision_about_one_of_two_settles_the_other(tmp_path):
    misread = invoice("scan", invoice_number="RE-1001", total=D("295.72"))
    add_results(tmp_path, [invoice("a", **SAME), misread])
    decision = confirm(tmp_path, misread)
    assert column(books(tmp_path), "reasons") == {"a": TWIN}
    clerk(tmp_path).undo(subject(misread), decision)
    clerk(tmp_path).correct(subject(misread), {"total": SAME["total"]})
    rows = books(tmp_path)
    assert sorted(row["view"] for row in rows.values()) == ["duplicates", "invoices"]
    assert not column(rows, "reasons")


def test_a_look_alike_leaves_only_if_its_type_is_beyond_doubt(tmp_path):
    doubted = invoice("doubted", document_type="order", unsure=["document_type"])
    mistaken = invoice("mistaken", document_type="statement")
    batch = invoice("batch", document_type="delivery note", reasons=["several_documents"])
    others = [invoice(kind, document_type=kind, **SAME) for kind in LOOK_ALIKES]
    add_results(tmp_path, [invoice("a", **SAME), doubted, mistaken, batch, *others])

    def names(view):
        return set(query(tmp_path, f"SELECT document FROM {view}")["document"].to_pylist())

    assert names("invoices WHERE needs_review") == {"doubted", "batch"}
    confirm(tmp_path, doubted)
    confirm(tmp_path, mistaken, document_type="invoice")
    assert names("other_documents") == {"doubted", *LOOK_ALIKES}
    written = [export(tmp_path, tmp_path / "all.csv", as_labels=as_labels)[0].rows for as_labels in (False, True)]
    assert written == [3, 10]
