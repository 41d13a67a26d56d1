"""Cut files, e-invoices and mail in review and retraining, from one real run."""

import shutil
from contextlib import closing
from datetime import date
from decimal import Decimal
from xml.etree.ElementTree import fromstring

import pytest
from playwright.sync_api import expect

import pipeline
from pipeline.core.errors import TcpnError
from pipeline.extraction.splitting import cuts
from pipeline.labels.field_settings import NO_SETTINGS
from pipeline.labels.label import Label
from pipeline.review.app import create_app
from pipeline.review.rows import Rows
from pipeline.storage.models import load_model
from pipeline.storage.reviewing import Reviewer, Subject
from pipeline.storage.store import open_store
from pipeline.training import xml_labels
from pipeline.training.merge_labels import LabelMerger
from pipeline.training.registry import Registry
from pipeline.training.retraining import FROM_XML, retrain
from tests.support.browser import browser  # noqa: F401
from tests.support.containers import mail, zipped
from tests.support.e_invoices import IBAN, OTHER_IBAN, a4, attached, cii, printed, ubl
from tests.support.inbox import current
from tests.support.office import Office

MARKUP = "<script>alert(1)</script> & 王"
RECEIPT = "Receipt from Rail Co\nDate: 14 March 2025\nTicket     19.80\nTotal paid     EUR 19.80"
KEY = {"Authorization": "Bearer secret"}


@pytest.fixture(scope="module")
def extracted(tmp_path_factory):
    """The batch is cut before each page, and the cut before page 3 is unsure."""
    root = tmp_path_factory.mktemp("inbox")
    files = {
        "batch.pdf": a4(*(printed(f"B-100{number}") for number in range(1, 5))),
        "bare.xml": ubl(number="X-2001", seller=MARKUP.replace("&", "&amp;").replace("<", "&lt;"), code="999"),
        "hybrid.pdf": attached(a4(printed("H-3001")), invoice=cii(number="H-3001")),
        "later.pdf": attached(a4(printed("H-3002")), invoice=cii(number="H-3002")),
        "tampered.pdf": attached(a4(printed("H-3003")), invoice=cii(number="H-3003", iban=OTHER_IBAN)),
        "portal.zip": zipped({"member.pdf": a4(printed("Z-4001"))}),
        "ticket.eml": mail(text=RECEIPT).as_bytes(),
    }
    inbox = open_store(f"{root}/in")
    for name, data in files.items():
        inbox.write(name, data)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pipeline.batch.steps.has_ray", lambda: False)  # Ray's workers would not see the next line.
        patch.setattr(cuts, "start_chance", lambda before, page: 0.7 if page.shows("B-1003") else 1)
        pipeline.extract(root / "in", root / "out")
    return root


@pytest.fixture
def root(extracted, tmp_path):
    shutil.copytree(extracted / "out", tmp_path / "out")
    return tmp_path


def subject(root, document, pages=(1, 1)):
    return Subject(document, current(root, document, "sha256")[0][0], pages)


def batch(root):
    return current(
        root, "batch.pdf", "first_page, last_page, fields.invoice_number.value, 'unsure_cut' IN review_reasons"
    )


def test_a_bare_xml_and_a_mail_are_drawn_as_text_and_a_member_from_its_archive(root):
    with closing(Rows(f"{root}/out")) as rows:
        http = create_app(rows, load_model(), "ana", "secret", {"localhost"}).test_client()

        def picture(document):
            return http.get(f"/api/pages/{subject(root, document).sha256}/1/picture", headers=KEY)

        sheet, body = (fromstring(picture(name).data) for name in ("bare.xml", "ticket.eml/body.html"))
        assert {MARKUP, "X-2001", "Oak planks", "144.00", "Thank you."} <= set(sheet.itertext())
        assert {node.tag.rpartition("}")[2] for node in sheet} == {"rect", "text"}
        assert {"Total paid", "EUR 19.80"} <= set(body.itertext())
        assert picture("portal.zip/member.pdf").mimetype == "image/jpeg"
    assert current(root, "ticket.eml/body.html", "fields.total.value") == [(Decimal("19.80"),)]


def test_a_part_cannot_be_split_as_if_it_were_the_file(root):
    ana = Reviewer("ana", open_store(f"{root}/out"), load_model().fields)
    for pages in ((1, 1), (2, 2)):
        with pytest.raises(TcpnError, match="split the whole file"):
            ana.split(subject(root, "batch.pdf", pages), {pages: {}})


@pytest.mark.servers
def test_a_reviewer_removes_moves_and_restores_cuts(root, browser):  # noqa: F811
    as_cut = [(number, number, f"B-100{number}", number in (2, 3)) for number in range(1, 5)]
    assert batch(root) == as_cut
    with Office(browser, f"{root}/out") as office:
        ana = office.clerk("ana", "batch.pdf, p. 4")
        ana.click("Not an invoice")
        ana.find("batch.pdf, p. 3")
        ana.page.locator("#notes button", has_text="cut before page 3").click()
        ana.click("Page 3")
        expect(ana.page.locator("#ranges")).to_have_value("1, 2-3, 4")
        ana.click("Split file")
        assert ana.document == "batch.pdf, p. 2–3"
        assert ana.field("invoice_number").input_value() in ("B-1002", "B-1003")
        assert batch(root) == [as_cut[0], (2, 3, None, False)]
        ana.press("Alt+s")
        ana.type("1-4")
        ana.click("Join pages")
        assert (ana.document, batch(root)) == ("batch.pdf", [(1, 4, None, False)])
        for _ in range(3):
            ana.press("Alt+u")
        assert batch(root) == as_cut

        ana.find("bare.xml")
        assert ana.page.locator("#picture img").evaluate("image => image.naturalWidth") == 595
        ana.confirm()
        assert current(root, "bare.xml", "fields.vendor_name.value, needs_review") == [(MARKUP, False)]


def merged(root, old=(), labels=()):
    merger = LabelMerger(f"{root}/out", old, load_model().fields)
    if labels:
        merger.add_file(list(labels), NO_SETTINGS, ["invoice_number"], None)
    merger.add_reviews()
    return {(record.document, record.pages): record for record in merger.records}


def test_an_embedded_xml_labels_what_its_pages_print_unless_they_contradict_it(root, monkeypatch):
    records = merged(root)
    assert records.keys() == {("hybrid.pdf", None), ("later.pdf", None)}
    label = records["hybrid.pdf", None].label
    assert label.fields == {
        "document_type": "invoice",
        "vendor_name": "Harbour Timber Ltd",
        "invoice_number": "H-3001",
        "iban": IBAN,
        "currency": "EUR",
        "date": "2025-03-14",
        "total": "144",
        "subtotal": "120",
        "tax": "24",
    }
    assert label.groups["items"][1] == {
        "description": "Brass screws",
        "quantity": "2",
        "unit_price": "10",
        "amount": "20",
    }
    assert merged(root, records.values()) == records
    monkeypatch.setattr(xml_labels, "PER_VENDOR", 1)
    assert len(merged(root)) == 1


def test_reviewers_beat_the_xml_and_ledger_rows_find_parts_and_members(root):
    ana = Reviewer("ana", open_store(f"{root}/out"), load_model().fields)
    ana.correct(subject(root, "hybrid.pdf"), {"date": date(2025, 3, 15)})
    ana.reject(subject(root, "later.pdf"), "not_invoice")
    ana.correct(subject(root, "bare.xml"), {"po_number": "7"})
    ana.correct(subject(root, "batch.pdf", (4, 4)), {"po_number": "7"})
    ledger = [Label(None, {"invoice_number": number}) for number in ("B-1002", "Z-4001", "X-2001")]
    records = merged(root, labels=ledger)
    assert records.keys() == {
        *(("hybrid.pdf", None), ("portal.zip/member.pdf", None)),
        *(("batch.pdf", (2, 2)), ("batch.pdf", (4, 4))),
    }
    assert records["hybrid.pdf", None].label.fields["date"] == "2025-03-15"

    result = retrain(f"{root}/out", f"{root}/models", min_new=1)
    assert (result.new_labels, result.notes) == (2, [FROM_XML.format(1)])
    assert Registry(f"{root}/models").texts.find("", subject(root, "hybrid.pdf").sha256)
