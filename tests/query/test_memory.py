"""What one confirmed document teaches about its vendor's others."""

from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal as D

import pyarrow.parquet as pq

from pipeline import export, query
from pipeline.core.fields import Field, FieldType
from pipeline.storage.reviewing import Reviewer
from pipeline.storage.store import open_store
from tests.support.books import as_read, books, clerk, column, confirm, invoice
from tests.support.results import add_results, result, subject

VAT = "DE811907980"


def dated(name, text, page="", currency=None, **more):
    """Its date and its currency can each be read in several ways."""
    reasons = ["ambiguous:date", "ambiguous:currency"] if currency is None else ["ambiguous:date"]
    values = {"date": as_read(text), "currency": currency or as_read("$"), "reasons": reasons}
    return invoice(name, page=f"Date  {text}\nTotal  $9.00\n{page}", **values | more)


def till(name, total, cash, taken, **more):
    page = f"Acme GmbH\nTotal  {total}\nCash  {cash}"
    return invoice(name, page=page, total=D(taken), **more)


def test_one_confirmation_settles_name_currency_and_date_order_until_it_is_undone(tmp_path):
    first = dated("first", "03/04/2024", vendor_name="ACME GMBH", unsure=["vendor_name"])
    waiting = dated("waiting", "05/06/2024", vendor_name="ACME GMBH", unsure=["vendor_name"])
    add_results(tmp_path, [first, waiting, dated("stranger", "05/06/2024", vendor_name="Ajax Ltd")])
    before = books(tmp_path)
    decision = confirm(tmp_path, first, vendor_name="Acme GmbH", date=date(2024, 4, 3), currency="CAD")
    add_results(tmp_path, [dated("later", "07/08/2024", day=9)])
    rows = books(tmp_path)
    assert list(column(rows, "reasons")) == ["stranger"]
    for name, day in (("waiting", date(2024, 6, 5)), ("later", date(2024, 8, 7))):
        assert [rows[name][field] for field in ("vendor_name", "date", "currency")] == ["Acme GmbH", day, "CAD"]
    assert rows["waiting"]["remembered"] == dict.fromkeys(["vendor_name", "date", "currency"], "first")
    cell = rows["waiting"]["fields"]["date"]
    assert (cell["text"], cell["origin"], cell["page"]) == ("05/06/2024", "known", 1)
    assert rows["waiting"]["fields"]["total"] == before["waiting"]["fields"]["total"]
    clerk(tmp_path).undo(subject(first), decision)
    assert {name: row for name, row in books(tmp_path).items() if name != "later"} == before


def test_memory_never_overrides_what_a_page_plainly_shows(tmp_path):
    first = dated("first", "03/04/2024", vendor_tax_id=VAT)
    month_first = invoice(
        "month first", page="Date  05/06/2024\nDue  05/21/2024", date=as_read("05/06/2024", date(2024, 5, 6))
    )
    in_euros = invoice("in euros", page="Total  9.00 €", currency=as_read("€", "EUR"))
    sister = invoice("sister", is_pdf=True, vendor_name="Acme Nord GmbH", vendor_tax_id=VAT)
    namesake = invoice("namesake", vendor_tax_id="DE136695976", unsure=["vendor_name"])
    add_results(tmp_path, [first, month_first, in_euros, sister, namesake])
    before = books(tmp_path)
    confirm(tmp_path, first, date=date(2024, 4, 3), currency="CAD")
    rows = books(tmp_path)
    assert (rows["month first"]["date"], rows["in euros"]["currency"]) == (date(2024, 5, 6), "EUR")
    assert rows["sister"]["vendor_name"] == "Acme Nord GmbH"
    assert rows["namesake"]["reasons"] == before["namesake"]["reasons"]


def test_confirmations_that_disagree_teach_nothing(tmp_path):
    one, other = dated("one", "03/04/2024"), dated("other", "01/02/2024")
    add_results(tmp_path, [one, other, dated("open", "05/06/2024")])
    confirm(tmp_path, one, date=date(2024, 4, 3), currency="CAD")
    confirm(tmp_path, other, date=date(2024, 1, 2), currency="USD")
    assert books(tmp_path)["open"]["reasons"] == ["ambiguous:date", "ambiguous:currency"]


def test_a_corrected_name_is_corrected_again_and_a_misread_one_respelled(tmp_path):
    first = invoice("first", vendor_name="Thank you", vendor_tax_id=VAT, unsure=["vendor_name"])
    rows = [
        invoice("same mistake", vendor_name="Thank you", vendor_tax_id=VAT),
        invoice("misread", vendor_name="Nordlicht Burobedart GmbH", vendor_tax_id=VAT),
        invoice("no name", vendor_name=None, vendor_tax_id=VAT, reasons=["missing:vendor_name"]),
        invoice("another shop", vendor_name="Thank you", unsure=["vendor_name"]),
    ]
    add_results(tmp_path, [first, *rows])
    confirm(tmp_path, first, vendor_name="Nordlicht Bürobedarf GmbH")
    found = books(tmp_path)
    assert {name for name, row in found.items() if row["vendor_name"] == "Thank you"} == {"another shop"}
    assert len(set(column(found, "vendor_name").values())) == 2
    assert list(column(found, "reasons")) == ["another shop"]


def test_a_confirmation_shows_where_the_values_stand(tmp_path):
    first = till("first", "12.50", "20.00", "20.00", unsure=["total"])
    blurred = till("blurred", "6.10", "9.00", "9.00", unsure=["total"])
    smudged = [replace(each, legibility=0.5) for each in blurred.clues.captioned]
    rows = [
        till("right", "7.25", "10.00", "7.25", unsure=["total"]),
        till("doubted", "8.40", "50.00", "50.00", unsure=["total"]),
        till("misled", "3.30", "5.00", "5.00"),
        till("adds up", "4.00", "11.90", "11.90", subtotal=D(10), tax=D("1.90")),
        invoice("other layout", page="To pay  31.00\nTotal  26.00", total=D(31)),
        replace(blurred, clues=replace(blurred.clues, captioned=smudged)),
    ]
    add_results(tmp_path, [first, *rows])
    confirm(tmp_path, first, total=D("12.50"))
    found = books(tmp_path)
    totals = ["7.25", "8.40", "3.30", "11.90", "31", "9"]
    assert [found[row.document]["total"] for row in rows] == list(map(D, totals))
    assert list(column(found, "reasons")) == ["blurred"]
    moved = found["doubted"]["fields"]["total"]
    assert (moved["text"], moved["origin"], moved["page"]) == ("8.40", "known", 1)
    assert moved["box"]["y0"] < 0.5 < moved["box"]["x0"]


def test_a_vendors_usual_gaps_stop_flagging_but_failed_sums_do_not(tmp_path):
    odd = {"invoice_number": None, "vendor_tax_id": "DE811907981"}
    reasons = ["missing:invoice_number", "tax_id_mismatch", "sum_mismatch"]
    first, second = (invoice(name, reasons=reasons, **odd) for name in ("first", "second"))
    add_results(tmp_path, [first, second])
    confirm(tmp_path, first)
    assert books(tmp_path)["second"]["reasons"] == ["sum_mismatch"]


def test_twenty_vendors_without_a_printed_currency_settle_that_of_the_next(tmp_path):
    bare = {"currency": None, "reasons": ["missing:currency"]}
    rows = [invoice(letter, vendor_name=f"{letter * 5} Ltd", **bare) for letter in "abcdefghjkmnpqrstuvw"]
    others = [invoice("new", **bare), invoice("dollars", page="Total  $9.00", **bare)]
    add_results(tmp_path, rows + others)
    for row in rows[1:]:
        confirm(tmp_path, row, currency="MYR")
    assert books(tmp_path)["new"]["currency"] is None
    confirm(tmp_path, rows[0], currency="MYR")
    found = books(tmp_path)
    assert (found["new"]["currency"], list(column(found, "reasons"))) == ("MYR", ["dollars"])


def test_rows_without_clues_learn_only_what_they_lack(tmp_path):
    first = dated("first", "03/04/2024")
    old = [dated("open", "05/06/2024"), invoice("read", date=as_read("05/06/2024", date(2024, 5, 6)))]
    add_results(tmp_path, [first, *(replace(row, clues=None) for row in old)])
    confirm(tmp_path, first, date=date(2024, 4, 3), currency="CAD")
    rows = books(tmp_path)
    assert [(rows[name]["date"], rows[name]["currency"]) for name in ("open", "read")] == [
        (date(2024, 6, 5), "CAD"),
        (date(2024, 5, 6), "EUR"),
    ]


def test_an_export_since_takes_in_the_rows_that_another_decision_has_cleared(tmp_path):
    first, twin = dated("first", "03/04/2024"), invoice("twin", vendor_name="Ajax", invoice_number="7")
    rest = [dated("waiting", "05/06/2024"), invoice("its twin", vendor_name="Ajax", invoice_number="7")]
    add_results(tmp_path, [first, twin, *rest, invoice("exported before", vendor_name="Bolt")])
    since = datetime.now(UTC)
    confirm(tmp_path, first, date=date(2024, 4, 3), currency="CAD")
    clerk(tmp_path).reject(subject(twin), "duplicate")
    export(tmp_path, tmp_path / "new.parquet", since=since, cleared=True)
    assert pq.read_table(tmp_path / "new.parquet")["document"].to_pylist() == ["first", "its twin", "waiting"]


def test_a_model_with_other_fields_keeps_them_as_they_are(tmp_path):
    fields = [Field(name, FieldType.TEXT) for name in ("vendor_name", "date", "total")]
    rows = [result(name, {"vendor_name": "ACME", "date": "in May", "total": "1.50"}) for name in "ab"]
    add_results(tmp_path, rows, fields)
    Reviewer("ana", open_store(str(tmp_path)), fields).correct(subject(rows[0]), {"vendor_name": "Acme"}, confirm=True)
    [row] = query(tmp_path, "SELECT fields FROM invoices WHERE document = 'b'")["fields"].to_pylist()
    assert {name: cell["value"] for name, cell in row.items()} == {
        "vendor_name": "Acme",
        "date": "in May",
        "total": "1.50",
    }


def test_doubtful_cells_of_line_items_are_marked_until_their_row_is_confirmed(tmp_path):
    row = invoice("a", items=[{"description": "Nails", "amount": D(2)}, {"quantity": D(1), "amount": D(3)}])
    second = row.extraction.groups["items"][1]
    second |= {"quantity": as_read("1,000"), "amount": replace(second["amount"], confidence=0.3)}
    add_results(tmp_path, [row])
    sql = "SELECT doubtful FROM items WHERE NOT needs_review ORDER BY line"
    assert query(tmp_path, sql)["doubtful"].to_pylist() == [[], ["quantity", "amount"]]
    confirm(tmp_path, row)
    assert query(tmp_path, sql)["doubtful"].to_pylist() == [[], []]
