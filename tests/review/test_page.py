"""The page in Chromium, served by the real command."""

import socket
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import browser, review  # noqa: F401
from tests.support.inbox import MARKUP, current, fill_inbox

pytestmark = pytest.mark.servers


@pytest.fixture
def inbox(tmp_path):
    return fill_inbox(tmp_path)


@pytest.fixture
def start(tmp_path, inbox, review):  # noqa: F811
    return lambda name: review(tmp_path / "out", "--reviewer", name)


def test_correcting_and_confirming(tmp_path, start):
    ana = start("ana")
    assert ana.document == "bakery.pdf"
    ana.press("Enter")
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
    assert current(tmp_path, "bakery.pdf", "fields.total.value, fields.tax") == [(Decimal("19.8"), None)]
    ana.field("tax").fill("1,80")
    ana.press("Enter")
    expect(ana.toast).to_contain_text("Saved Tax")

    items = ana.block("items")
    ana.click("+ Add a line", items)
    for text in ("Seed cake", "2", "9", "18"):
        ana.page.keyboard.type(text)
        ana.page.keyboard.press("Tab")
    items.get_by_role("button", name="Remove line").first.click()
    ana.confirm()
    assert ana.document == "scans.pdf"
    names = ("vendor_name.value", "date.value", "po_number", "tax.value", "total.page")
    lines = "[[i.description.value, i.amount.value::INT::TEXT] FOR i IN fields.items]"
    assert current(tmp_path, "bakery.pdf", f"needs_review, {lines}, fields.{', fields.'.join(names)}") == [
        (False, [["Seed cake", "18"]], "Corner Bakery Ltd", date(2024, 4, 3), None, Decimal("1.8"), 1)
    ]
    ana.press("u")
    assert ana.document == "bakery.pdf"
    assert current(tmp_path, "bakery.pdf", "needs_review, reviewer") == [(True, "ana")]


def test_pages_zoom_split_and_reject(tmp_path, inbox, start):
    Path(inbox["garage"].source).unlink()
    ana = start("ana")
    ana.open("scans.pdf")
    ana.press("ArrowRight")
    expect(ana.word("Garage")).to_be_visible()
    width = ana.word("Garage").bounding_box()["width"]
    ana.press("+")
    assert ana.word("Garage").bounding_box()["width"] == pytest.approx(1.25 * width, rel=0.02)
    ana.press("0")
    ana.press("r")
    assert ana.word("Garage").bounding_box()["height"] > ana.word("Garage").bounding_box()["width"]
    ana.field("vendor_name").click()
    ana.word("Hill").drag_to(ana.word("Garage"))
    expect(ana.field("vendor_name")).to_have_value("Hill Garage")
    ana.press("Escape")

    ana.press("s")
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
    ana.press("d")
    ana.press("Enter")
    assert current(tmp_path, "garage.pdf", "source") == []


def test_two_reviewers_lose_nothing(tmp_path, start):
    ana, ben = start("ana"), start("ben")
    ana.open("garage.pdf")
    ben.open("garage.pdf")
    ben.correct("total", "260")
    ana.press("Enter")
    expect(ana.toast).to_contain_text("ben has changed Total")
    expect(ana.field("total")).to_have_value("260")

    ben.correct("po_number", "B-1")
    ana.correct("po_number", "A-1")
    expect(ana.block("po_number")).to_contain_text("meanwhile stored: B-1")
    expect(ana.field("po_number")).to_have_value("A-1")
    ana.click("Use mine")
    # Twice in haste decides nothing about the next row.
    ana.page.locator("#confirm").evaluate("button => { button.click(); button.click(); }")
    ana.wait()
    expect(ana.toast).to_contain_text("Confirmed garage.pdf")
    assert current(tmp_path, "garage.pdf", "fields.total.value, fields.po_number.value") == [(260, "A-1")]

    stranger = ben.page.context.new_page()
    stranger.goto(ben.url.partition("#")[0])
    expect(stranger.locator("#empty")).to_contain_text("Open the whole address")


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sys.executable, "-m", "pipeline", "review", tmp_path, "--port", str(taken.getsockname()[1])]
        ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 2
    assert "already in use" in ended.stderr
