"""The page in Chromium, as one or two clerks use it."""

import re
import shutil
import socket
import subprocess
import sys
from datetime import date
from decimal import Decimal
from functools import partial
from pathlib import Path

import pytest
from playwright.sync_api import expect

from pipeline.core.fields import Extraction, FieldValue
from pipeline.extraction.extractor import Extractor
from pipeline.storage.decisions import read_decisions
from pipeline.storage.reviewing import Reviewer
from pipeline.storage.store import open_store
from pipeline.synthetic.fields import ALL_FIELDS, FIELDS
from tests.support.browser import browser, review  # noqa: F401
from tests.support.inbox import MARKUP, add_document, current, fill_inbox
from tests.support.office import Office
from tests.support.results import add_results, result, subject
from tests.support.s3 import s3  # noqa: F401

pytestmark = pytest.mark.servers

LINES = "[i.description.value || ' ' || i.amount.value::INT FOR i IN fields.items]"
TOOLS = (("Café Müller",), ("Subtotal", "100.00"), ("Tax", "20.00"), ("Total", "120.00"), ("Paid", "50.00"))


def amount(text, confidence, row):
    """Where the right cell of a row of `TOOLS` is printed."""
    return FieldValue(text, Decimal(text), "read", confidence, 1, (0.8, 0.1 + 0.12 * row, 0.94, 0.16 + 0.12 * row))


@pytest.fixture(scope="module")
def inbox(tmp_path_factory):
    """The queue is bakery.pdf, scans.pdf, garage.pdf, tools.pdf. clear.pdf is cleared, and looks like garage.pdf."""
    root = tmp_path_factory.mktemp("inbox")
    fill_inbox(root)
    items = [{"description": name, "amount": Decimal(cost)} for name, cost in (("Saw", 10), ("Axe", 30), ("Awl", 60))]
    values = {"document_type": "invoice", "vendor_name": "Café Müller", "invoice_number": "T-1", "items": items}
    sums = {"subtotal": amount("100.00", 0.9, 1), "tax": amount("20.00", 0.9, 2), "total": amount("120.00", 0.8, 3)}
    rivals = {"total": (amount("50.00", 0.1, 4),)}
    add_document(root, "tools.pdf", [TOOLS], values, reasons=["low_confidence:total"], doubts=sums, rivals=rivals)
    return root


@pytest.fixture
def root(tmp_path, inbox):
    shutil.copytree(inbox / "out", tmp_path / "out")
    return tmp_path


@pytest.fixture
def office(browser, root):  # noqa: F811
    with Office(browser, f"{root}/out") as opened:
        yield opened


def stored(root):
    return [line.action for line in read_decisions(open_store(f"{root}/out"))]


def cell(clerk, line, label="Amount"):
    return clerk.block("items").get_by_label(label).nth(line)


def edit_cell(clerk, line, text):
    cell(clerk, line).fill(text)
    clerk.press("Tab")


def split(clerk, ranges):
    clerk.press("Alt+s")
    clerk.type(ranges)
    clerk.press("Enter")


def listed(clerk):
    clerk.wait()
    return clerk.page.locator("#queue .file").all_text_contents()


def test_correcting_and_confirming_with_the_real_command(root, review):  # noqa: F811
    ana = review(root / "out", "--reviewer", "ana")
    assert ana.document == "bakery.pdf"
    ana.press("Control+Enter")
    expect(ana.toast).to_contain_text("Settle Date")
    expect(ana.block("date")).to_contain_text("4 Mar 2024")
    ana.click("3 Apr 2024")

    ana.field("total").click()
    ana.word("19.80").click()
    expect(ana.block("total")).to_contain_text("Understood as 19.80")
    ana.field("vendor_name").click()
    ana.word("Corner").drag_to(ana.word("Bakery"))
    ana.word("Ltd").click(modifiers=["Shift"])
    ana.click("Mark PO number absent")
    ana.correct("tax", "1.234")
    expect(ana.block("tax")).to_contain_text("Which is meant?")
    ana.correct("tax", "1,8o")
    expect(ana.block("tax")).to_contain_text("This is not a number")
    assert current(root, "bakery.pdf", "fields.total.value, fields.tax") == [(Decimal("19.8"), None)]
    ana.field("tax").fill("1,80")
    ana.press("Enter")
    expect(ana.toast).to_contain_text("Saved Tax")

    items = ana.block("items")
    ana.click("+ Add a line", items)
    for text in ("Seed cake", "2", "9", "18"):
        ana.type(text)
        ana.press("Tab")
    items.get_by_role("button", name="Remove line").first.click()
    ana.confirm()
    assert ana.document == "scans.pdf"
    names = ("vendor_name.value", "date.value", "po_number", "tax.value", "total.page")
    assert current(root, "bakery.pdf", f"needs_review, {LINES}, fields.{', fields.'.join(names)}") == [
        (False, ["Seed cake 18"], "Corner Bakery Ltd", date(2024, 4, 3), None, Decimal("1.8"), 1)
    ]
    ana.press("Alt+u")
    assert ana.document == "bakery.pdf"
    assert current(root, "bakery.pdf", "needs_review, reviewer") == [(True, "ana")]

    stranger = ana.page.context.new_page()
    stranger.goto(ana.url.partition("#")[0])
    expect(stranger.locator("#empty")).to_contain_text("Open the whole address")


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sys.executable, "-m", "pipeline", "review", tmp_path, "--port", str(taken.getsockname()[1])]
        ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 2
    assert "already in use" in ended.stderr


def test_a_page_can_be_turned_split_and_read_without_its_source(tmp_path, browser):  # noqa: F811
    Path(fill_inbox(tmp_path)["garage"].source).unlink()
    with Office(browser, f"{tmp_path}/out") as office:
        ana = office.clerk("ana", "scans.pdf")
        ana.press("ArrowRight")
        expect(ana.word("Garage")).to_be_visible()
        width = ana.word("Garage").bounding_box()["width"]
        ana.press("Alt+=")
        assert ana.word("Garage").bounding_box()["width"] == pytest.approx(1.25 * width, rel=0.02)
        ana.press("Alt+0", "Alt+r", "Alt+v")
        assert ana.word("Garage").bounding_box()["height"] > ana.word("Garage").bounding_box()["width"]
        ana.word("Hill").drag_to(ana.word("Garage"))
        expect(ana.field("vendor_name")).to_have_value("Hill Garage")

        ana.press("Escape", "Alt+s")
        ana.click("Page 2")
        expect(ana.page.locator("#ranges")).to_have_value("1, 2-3")
        ana.click("Split file")
        assert ana.document == "scans.pdf, p. 1"
        ana.click("Not an invoice")
        assert current(tmp_path, "scans.pdf", "first_page, last_page") == [(2, 3)]

        ana.open("garage.pdf")
        expect(ana.page.locator("#no-picture")).to_contain_text("moved or deleted")
        expect(ana.field("vendor_name")).to_have_value(MARKUP)
        expect(ana.page.locator("#queue")).to_contain_text(MARKUP)
        ana.find("scans.pdf, p. 1")
        expect(ana.page.locator("#notes")).to_contain_text("Rejected")


class TestTwoClerks:
    def test_the_last_copy_of_a_duplicate_stays_with_two_servers_on_s3(self, browser, s3):  # noqa: F811
        fill_inbox(s3)
        with Office(browser, f"{s3}/out") as one, Office(browser, f"{s3}/out") as other:
            ana, ben = one.clerk("ana"), other.clerk("ben")
            assert (ana.document, ben.document) == ("bakery.pdf", "scans.pdf")
            ana.find("garage.pdf")
            ben.find("clear.pdf")
            expect(ben.page.locator("#panes img")).to_have_count(2)
            ana.press("Alt+d", "Enter")
            expect(ana.toast).to_contain_text("Rejected garage.pdf")
            for _ in range(3):  # One of these only brings a warning, once the page has heard that no copy is left.
                ben.click("Duplicate")
            expect(ben.toast).to_contain_text("ana has rejected garage.pdf as a duplicate, so this is the last copy")
        assert [current(s3, name, "1") for name in ("garage.pdf", "clear.pdf")] == [[], [(1,)]]

    @pytest.mark.parametrize("action", ["reject", "split", "edit"])
    def test_a_confirmation_is_not_overridden_unseen(self, root, office, action):
        ana, ben = office.clerk("ana", "scans.pdf"), office.clerk("ben", "scans.pdf")
        expect(ben.page.locator("#colleague")).to_contain_text("ana has this document open")
        ana.confirm()
        if action == "reject":  # Not even when the page has heard of it by itself.
            ben.page.locator("#finished").check()
            expect(ben.page.locator("#notes")).to_contain_text("ana confirmed it meanwhile")
            ben.click("Not an invoice")
        elif action == "split":
            split(ben, "1, 2-3")
        else:
            ben.correct("total", "7")
            expect(ben.block("total")).to_contain_text("Your change is not saved")
        expect(ben.toast).to_contain_text("ana confirmed it meanwhile. Yours was not stored")
        assert stored(root) == ["correct"]

    def test_a_slow_refusal_brings_its_document_back(self, root, office):
        ana = office.clerk("ana", "scans.pdf")
        office.clerk("ben", "scans.pdf").correct("total", "7")
        ana.look()
        with office.slow("correct"):
            ana.page.keyboard.press("Control+Enter")
            expect(ana.page.locator("#document")).not_to_have_text("scans.pdf")
            expect(ana.page.locator("#status")).to_have_text("Saving…")
            ana.type("12")
        ana.wait()
        expect(ana.toast).to_contain_text("ben changed Total meanwhile")
        assert (ana.document, ana.field("total").input_value(), stored(root)) == ("scans.pdf", "7", ["correct"])

    def test_a_split_is_not_undone_under_a_confirmed_part(self, root, office):
        ana = office.clerk("ana", "scans.pdf")
        split(ana, "1, 2-3")
        ben = office.clerk("ben", "scans.pdf, p. 2–3")
        ben.confirm()
        ana.press("Alt+u")
        expect(ana.toast).to_contain_text("Nothing was undone, since ben confirmed it (p. 2–3)")
        assert current(root, "scans.pdf", "needs_review") == [(True,), (False,)]

    def test_work_is_handed_out_and_a_correction_keeps_its_place(self, office):
        ana, ben = office.clerk("ana"), office.clerk("ben")
        assert (ana.document, ben.document) == ("bakery.pdf", "tools.pdf")
        expect(ben.page.locator("#queue")).to_contain_text("Open with")
        before = listed(ana)
        ana.press("ArrowDown", "Enter")
        assert listed(ana) == before
        ana.press("Enter")
        ben.confirm()
        assert (ana.document, ben.document) == ("scans.pdf", "garage.pdf")
        ana.confirm()
        expect(ana.page.locator("#empty")).to_contain_text("Nothing is left for you")
        ben.page.goto("about:blank")
        ana.click("Refresh")
        expect(ana.page.locator("#document")).to_have_text("garage.pdf")

    def test_use_mine_keeps_the_other_cells_of_a_colleague(self, root, office):
        ana, ben = office.clerk("ana", "tools.pdf"), office.clerk("ben", "tools.pdf")
        cell(ana, 2).fill("69")
        ben.block("items").get_by_role("button", name="Remove line").first.click()
        edit_cell(ben, 0, "31")
        ana.press("Tab")
        expect(ana.block("items")).to_contain_text("Stored now: Axe")
        ana.click("Use mine")
        assert current(root, "tools.pdf", LINES) == [(["Axe 31", "Awl 69"],)]
        expect(cell(ana, 0)).to_have_value("31")

        ben.field("total").fill("122")
        ana.correct("total", "121")
        ben.press("Tab")
        ben.click("Keep theirs")
        expect(ben.field("total")).to_have_value("121")


class TestKeys:
    def test_words_outside_a_field_decide_nothing(self, root, office):
        ana = office.clerk("ana", "garage.pdf")
        ana.correct("total", "251")
        for word in ("Aldi", "Netto", "Dussmann und Sohn", "0"):
            ana.press("Alt+d" if " " in word else "Escape")
            ana.type(word)
            ana.press("Enter")
            expect(ana.toast).to_contain_text(f"“{word}” was typed outside any field")
        ana.page.locator("#finished").check()
        ana.press("Enter", "Control+Enter")
        assert (ana.document, stored(root)) == ("garage.pdf", ["correct"])

    def test_what_is_typed_while_a_document_loads_is_kept_and_not_confirmed(self, root, office):
        ana = office.clerk("ana", "garage.pdf")
        ana.look()
        with office.slow("correct"):
            for key in ("Control+Enter", "Alt+e", "1", "2", "1", "Enter"):
                ana.page.keyboard.press(key)
            expect(ana.page.locator("#document")).to_have_text("tools.pdf")
            expect(ana.page.locator("#confirm")).to_be_enabled()
            ana.page.keyboard.press("Enter")
            expect(ana.page.locator("#status")).to_have_text("Saving…")
        ana.wait()
        expect(ana.field("total")).to_have_value("121")
        assert (ana.document, stored(root)) == ("tools.pdf", ["correct"])
        ana.type(".5")
        ana.press("Enter")
        assert current(root, "tools.pdf", "fields.total.value, needs_review") == [(Decimal("121.5"), True)]

    def test_a_second_click_or_key_does_nothing_unseen(self, root, office):
        ana = office.clerk("ana", "tools.pdf")
        ana.page.locator(".box.active").wait_for()
        tax = ana.page.locator("#boxes .box").evaluate_all("boxes => boxes.map(box => box.style.top)").index("34%")
        ana.page.locator("#boxes .box").nth(tax).click(force=True)
        expect(ana.field("tax")).to_be_focused()
        expect(ana.field("total")).to_have_value("120.00")

        ana.block("items").get_by_role("button", name="Remove line").first.dblclick()
        ana.wait()
        assert current(root, "tools.pdf", LINES) == [(["Axe 30", "Awl 60"],)]

        ana.open("scans.pdf")
        ana.page.locator("#confirm").click()
        ana.look()
        ana.page.mouse.down(click_count=2)
        ana.page.mouse.up(click_count=2)
        ana.wait()
        assert ana.document == "garage.pdf"
        # An Enter that comes with the very first frame of the next document.
        ana.page.evaluate("""new MutationObserver(() => document.activeElement.dispatchEvent(
            new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true, bubbles: true }))
        ).observe(document.querySelector("#document"), { childList: true })""")
        ana.confirm()
        assert (ana.document, stored(root)) == ("tools.pdf", ["correct"] * 3)

    def test_a_check_that_an_edit_breaks_is_shown_before_it_is_confirmed(self, root, office):
        ana = office.clerk("ana", "tools.pdf")
        ana.type("1200")
        expect(ana.page.locator("#checks")).to_contain_text(re.compile(r"120\b.*1\D?200\b.*1\D?080\b"))
        assert stored(root) == []
        ana.press("Control+Enter")
        expect(ana.toast).to_contain_text("Not confirmed")
        assert current(root, "tools.pdf", "needs_review") == [(True,)]
        ana.confirm()

    def test_the_usual_document_takes_two_or_three_keys(self, root, office):
        ana = office.clerk("ana", "garage.pdf")
        ana.press("Enter", "Enter")
        assert ana.document == "tools.pdf"
        expect(ana.field("total")).to_be_focused()
        expect(ana.page.locator(".box.active")).to_be_in_viewport(ratio=1)
        ana.press("ArrowDown")
        expect(ana.field("total")).to_have_value("50.00")
        ana.press("ArrowDown", "Enter", "Enter")
        assert current(root, "tools.pdf", "fields.total.value, needs_review") == [(120, False)]
        ana.press("ArrowDown", "Enter", "Enter")
        assert current(root, "bakery.pdf", "fields.date.value IS NOT NULL, needs_review") == [(True, False)]

    def test_keys_lead_through_pages_and_fields(self, office):
        ana = office.clerk("ana", "scans.pdf")
        page = ana.page.locator("#page-number")
        expect(ana.field("invoice_number")).to_be_hidden()
        ana.press("Alt+i", "PageDown")
        expect(ana.field("invoice_number")).to_be_focused()
        expect(page).to_have_text("Page 2 of 3")
        ana.press("Shift+PageDown")
        ana.word("Garage").wait_for()
        ana.press(*["Alt+="] * 4, "PageUp")
        expect(page).to_have_text("Page 3 of 3")
        for key in ("?", "F1"):
            ana.press(key)
            expect(ana.page.locator("#keys").get_by_text("Alt T")).to_be_visible()
            ana.press("Escape")
        ana.press("/")
        ana.type("muller")
        ana.press("Enter")
        expect(ana.field("vendor_name")).to_have_value("Café Müller")


class TestWhatThePageSays:
    def test_an_undo_does_what_it_says_or_nothing(self, root, office):
        ana = office.clerk("ana", "garage.pdf")
        ana.confirm()
        edit_cell(ana, 0, "11")
        edit_cell(ana, 1, "33")
        history = ana.page.locator("#history li")
        expect(history.last).to_contain_text("Items, line 1: Amount: 10 → 11")
        ana.click("Undo", history.last)
        expect(ana.toast).to_contain_text("Nothing was undone")
        ana.press("Alt+u")
        expect(ana.toast).to_contain_text("Undone: Saved Items of tools.pdf")
        assert current(root, "tools.pdf", LINES) == [(["Saw 11", "Axe 30", "Awl 60"],)]

        edit_cell(office.clerk("ben", "tools.pdf"), 2, "66")
        ana.press("Alt+u", "Alt+u")
        expect(ana.toast).to_contain_text("Nothing was undone, since ben changed Items")
        assert current(root, "garage.pdf", "needs_review") == [(False,)]

    def test_lines_removed_on_a_slow_server_stay_removed(self, root, office):
        ana = office.clerk("ana", "tools.pdf")
        remove = ana.block("items").get_by_role("button", name="Remove line").first
        with office.slow("correct"):
            remove.click()
            expect(ana.page.locator("#status")).to_have_text("Saving…")
            remove.click()
            ana.block("items").get_by_role("button", name="+ Add a line").click()
        ana.wait()
        assert current(root, "tools.pdf", LINES) == [(["Awl 60"],)]
        expect(cell(ana, 0)).to_have_value("60")

    def test_no_value_is_cut_off_and_the_items_are_in_view(self, tmp_path, browser):  # noqa: F811
        large = Decimal("-1234567.90")
        line = {"description": "Turbine " * 9, "quantity": Decimal(18000), "unit_price": large, "amount": large}
        more = {"code": "AB-1234567", "unit": "pcs", "tax_rate": Decimal(19)}
        values = [{"iban": "MT84" * 8, "total": large, "items": [each]} for each in (line, line | more)]
        rows = [result(f"{at}.pdf", each, reasons=["no_text"]) for at, each in enumerate(values)]
        add_results(tmp_path / "out", rows, ALL_FIELDS)
        with Office(browser, f"{tmp_path}/out") as office:
            ana = office.clerk("ana")
            for _ in rows:
                is_cut = "nodes => nodes.filter(n => n.scrollWidth > n.clientWidth).map(n => n.value ?? n.className)"
                assert ana.page.locator("#sheet :is(input, textarea, .table)").evaluate_all(is_cut) == []
                expect(cell(ana, 0)).to_be_in_viewport(ratio=1)
                ana.press("Alt+j")

    def test_a_part_is_shown_beside_its_duplicates_before_it_is_confirmed(self, office, monkeypatch):
        def read(self, text, *_):
            number = text.pages[0].lines[2].text
            cell = partial(FieldValue, origin="read", confidence=0.9, page=1, box=None)
            return Extraction({"vendor_name": cell(MARKUP, MARKUP), "invoice_number": cell(number, number)})

        monkeypatch.setattr(Extractor, "settle", read)
        ana = office.clerk("ana", "scans.pdf")
        split(ana, "1, 2, 3")
        expect(ana.page.locator("#twin-desk")).to_be_hidden()
        ana.open("scans.pdf, p. 3")
        for other in ("garage.pdf", "scans.pdf, p. 2"):
            expect(ana.page.locator("#notes")).to_contain_text(f"same invoice as {other}")
        own, twin = (ana.page.locator(f"#{pane} img") for pane in ("desk", "twin-desk"))
        assert own.bounding_box()["x"] < twin.bounding_box()["x"]
        expect(ana.page.locator("#twin-facts .doubt")).to_have_text(["25 Dec 2018", "250.00"])

    def test_a_remembered_value_and_a_row_that_is_not_counted_say_so(self, tmp_path, browser):  # noqa: F811
        values = {"vendor_name": "Acme Ltd", "invoice_number": "A-1", "date": date(2024, 1, 2), "total": Decimal(5)}
        other = {"vendor_name": "Acme Ltd", "invoice_number": "B-22", "total": Decimal(7)}
        rows = [result("a.pdf", values | {"currency": "EUR"}), result("b.pdf", other, reasons=["missing:currency"])]
        add_results(tmp_path / "out", [*rows, result("quote.pdf", values | {"document_type": "quote"})])
        Reviewer("ben", open_store(f"{tmp_path}/out"), FIELDS).correct(subject(rows[0]), {}, confirm=True)
        with Office(browser, f"{tmp_path}/out") as office:
            ana = office.clerk("ana", "b.pdf")
            expect(ana.field("currency")).to_have_value("EUR")
            expect(ana.block("currency").get_by_title("Remembered from a.pdf")).to_be_visible()
            ana.find("quote.pdf")
            expect(ana.page.locator("#notes")).to_contain_text("Not counted")

    def test_the_type_is_one_of_its_choices_and_sets_the_signs(self, root, office):
        ana = office.clerk("ana", "tools.pdf")
        ana.correct("document_type", "Aldi")
        expect(ana.block("document_type")).to_contain_text("not one of the choices")
        assert stored(root) == []
        ana.correct("document_type", "credit note")
        expect(ana.field("total")).to_have_value("-120.00")
        columns = "fields.document_type.value, fields.tax.value, fields.total.value, fields.items[1].amount.value"
        assert current(root, "tools.pdf", columns) == [("credit note", -20, -120, -10)]
        ana.correct("document_type", "invoce")
        assert current(root, "tools.pdf", columns) == [("invoice", 20, 120, 10)]

    def test_search_and_filters_and_a_reload_that_keeps_them(self, office):
        ana = office.clerk("ana", "garage.pdf")
        ana.click("Duplicate")
        ana.page.locator("#search").fill("g77")
        assert listed(ana) == ["clear.pdf", "garage.pdf"]
        expect(ana.page.locator("#queue li").last).to_contain_text(re.compile("250.00G-7725 Dec 2018.*Rejected"))
        ana.page.locator("#search").fill("cafe muller")
        assert listed(ana) == ["tools.pdf"]
        ana.page.locator("#search").fill("")
        ana.page.get_by_label("Vendor", exact=True).select_option(label="Corner (1)")
        assert listed(ana) == ["bakery.pdf"]
        ana.page.get_by_label("Vendor", exact=True).select_option("")
        ana.page.get_by_label("Reason").select_option("several_documents")
        ana.open("scans.pdf")

        ana.page.reload()
        assert (listed(ana), ana.document) == (["scans.pdf"], "scans.pdf")
        expect(ana.page.locator("#reviewer")).to_have_value("ana")
        ana.press("Alt+u")
        expect(ana.toast).to_contain_text("Undone: Rejected garage.pdf")
