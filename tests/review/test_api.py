import io
import os
import re
import shutil
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import date
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlencode

import pytest
from PIL import Image

from pipeline.core.fields import Extraction, Field, FieldType, FieldValue
from pipeline.extraction.extractor import Extractor
from pipeline.review.app import create_app
from pipeline.review.rows import Rows
from pipeline.storage.current import query
from pipeline.storage.decisions import read_decisions
from pipeline.storage.models import load_model
from pipeline.storage.reviewing import Reviewer
from pipeline.storage.standing import standing
from pipeline.storage.store import open_store
from pipeline.synthetic.fields import FIELDS
from tests.support.inbox import GARAGE, add_document, current, fill_inbox
from tests.support.results import add_failure, add_results, result, subject

KEY = {"Authorization": "Bearer secret"}


class Client:
    def __init__(self, rows, name):
        self.name, self.rows = name, rows
        self.http = create_app(rows, load_model(None), name, "secret", {"localhost"}).test_client()

    def get(self, path):
        return self.http.get(f"/api/{path}", headers=KEY)

    def post(self, path, **body):
        return self.http.post(f"/api/{path}", headers=KEY, json=body)

    def queue(self, options=""):
        return [entry["document"] for entry in self.get(f"queue?{options}").json["entries"]]

    def row(self, stored, pages=None):
        first, last = pages or (1, stored.last_page)
        return self.get(f"rows/{stored.sha256}/{first}-{last}").json

    def decide(self, row, action, **body):
        return self.post(f"rows/{row['id']}/{action}", reviewer=self.name, seen=row["seen"], **body)

    def correct(self, row, **changes):
        return self.decide(row, "correct", changes=changes)

    def undo(self, row, reply):
        return self.post(f"rows/{row['id']}/undo", reviewer=self.name, seen={}, decision=reply.json["decision"])

    def turn(self, row=None, **options):
        """The row in view, and those that are loaded ahead."""
        turn = self.post("turn", tab=self.name, reviewer=self.name, row=row and row["id"], **options).json
        return turn["row"], [each["document"] for each in turn["ahead"]]


def typed(value):
    return {"text": value, "value": value}


def entry(row, name):
    return next(block["entry"] for block in row["blocks"] if block["name"] == name)


def decisions(root):
    return standing(read_decisions(open_store(f"{root}/out")))


@pytest.fixture
def connect():
    with ExitStack() as stack:
        yield lambda root, name: Client(stack.enter_context(closing(Rows(f"{root}/out"))), name)


@pytest.fixture
def inbox(tmp_path):
    return fill_inbox(tmp_path)


@pytest.fixture
def ana(tmp_path, inbox, connect):
    return connect(tmp_path, "ana")


def test_the_queue_is_least_sure_first_and_says_why(tmp_path, inbox, ana):
    assert ana.queue() == ["bakery.pdf", "scans.pdf", "garage.pdf"]
    assert ana.get("queue").json["entries"][2]["reasons"] == ["Total may be misread"]
    assert ana.queue("search=g-77") == ["garage.pdf", "clear.pdf"]
    assert ana.get("queue?limit=1").json["found"] == 3
    assert [other["document"] for other in ana.row(inbox["garage"])["twins"]] == ["clear.pdf"]
    add_document(tmp_path, "new.pdf", [GARAGE], {}, reasons=["missing:total"])
    ana.post("reload")
    assert ana.queue()[0] == "new.pdf"


def test_confirming_stores_every_value_shown_once_all_are_settled(tmp_path, inbox, ana):
    row = ana.row(inbox["bakery"])
    refused = ana.decide(row, "correct", confirm=True)
    assert refused.status_code == 422
    assert "Date has no single reading" in refused.json["error"]
    assert decisions(tmp_path) == []

    changed = ana.correct(row, date=typed("2024-04-03"), po_number=None)
    assert "bakery.pdf" in ana.queue()
    confirmed = ana.decide(changed.json["row"], "correct", confirm=True)
    cells = decisions(tmp_path)[-1].cells
    assert set(cells) == {block["name"] for block in row["blocks"]}
    assert (cells["iban"], cells["po_number"], cells["taxes"]) == (None, None, None)
    assert (cells["total"].value, cells["total"].box["x1"]) == ("4.50", 0.3)
    assert (cells["items"][0]["description"].value, cells["items"][0]["quantity"]) == ("Rye bread", None)
    assert current(tmp_path, "bakery.pdf", "fields.date.value, needs_review") == [(date(2024, 4, 3), False)]
    assert "bakery.pdf" not in ana.queue()

    assert "ana confirmed it afterwards" in ana.undo(row, changed).json["error"]
    assert ana.undo(row, confirmed).json["row"]["state"] == "open"
    assert entry(ana.undo(row, changed).json["row"], "po_number")["value"] == "Rye"


def test_checks_follow_the_corrections(inbox, ana):
    def reasons(row):
        return {reason["text"]: reason["settled"] for reason in row["reasons"] + row["checks"]}

    row = ana.correct(ana.row(inbox["garage"]), subtotal=typed("200"), tax=typed("40")).json["row"]
    assert not any(reasons(row).values())
    assert re.search("240.*250", row["checks"][0]["text"])
    assert reasons(ana.correct(row, total=typed("240")).json["row"]) == {"Total may be misread": True}


def test_a_stale_page_overwrites_nothing(tmp_path, inbox, ana, connect):
    ben = connect(tmp_path, "ben")
    stale = ana.row(inbox["garage"])
    ben.correct(ben.row(inbox["garage"]), total=typed("260"))
    for reply in (
        ana.decide(stale, "correct", confirm=True),
        ana.decide(stale, "reject", reason="not_invoice"),
        ana.correct(stale, total=typed("1")),
        ana.correct(stale, iban=typed("X1")),
    ):
        assert reply.status_code == 409
        assert "ben changed Total meanwhile" in reply.json["error"]
        assert entry(reply.json["row"], "total")["value"] == "260.00"
    fresh = ana.correct(reply.json["row"], iban=typed("X1")).json["row"]
    assert ana.decide(fresh, "correct", confirm=True).status_code == 200
    assert current(tmp_path, "garage.pdf", "fields.total.value, fields.iban.value") == [(260, "X1")]
    assert ben.row(inbox["garage"])["state"] == "reviewed"
    assert "garage.pdf" not in ben.queue()


def test_a_decision_made_between_the_check_and_the_write_stands(tmp_path, inbox, ana, monkeypatch):
    correct = Reviewer.correct

    def after_ben(self, row, answers, confirm):
        correct(replace(self, name="ben"), subject(inbox["garage"]), {"total": Decimal(260)})
        return correct(self, row, answers, confirm=confirm)

    monkeypatch.setattr(Reviewer, "correct", after_ben)
    assert ana.decide(ana.row(inbox["garage"]), "correct", confirm=True).status_code == 409
    assert current(tmp_path, "garage.pdf", "fields.total.value, needs_review") == [(260, True)]


def test_two_servers_that_reject_both_copies_at_once_keep_the_invoice(tmp_path, inbox, ana, monkeypatch):
    reject = Reviewer.reject

    def after_ben(self, row, reason):
        reject(replace(self, name="ben"), subject(inbox["clear"]), reason)
        return reject(self, row, reason)

    monkeypatch.setattr(Reviewer, "reject", after_ben)
    assert "last copy" in ana.decide(ana.row(inbox["garage"]), "reject", reason="duplicate").json["error"]
    assert current(tmp_path, "garage.pdf", "needs_review") == [(True,)]


def test_a_part_that_is_confirmed_while_its_split_is_undone_stays(tmp_path, inbox, ana, monkeypatch):
    undo, whole = Reviewer.undo, ana.row(inbox["scans"])

    def after_ben(self, row, decision):
        replace(self, name="ben").correct(subject(inbox["scans"], (2, 3)), {"total": Decimal(9)}, confirm=True)
        return undo(self, row, decision)

    split = ana.decide(whole, "split", parts=[[1, 1], [2, 3]])
    monkeypatch.setattr(Reviewer, "undo", after_ben)
    assert "The split stays" in ana.undo(whole, split).json["error"]
    assert current(tmp_path, "scans.pdf", "fields.total.value, needs_review") == [(None, True), (9, False)]


def test_servers_hand_out_different_rows_and_follow_each_other(tmp_path, inbox, ana, connect, monkeypatch):
    ben = connect(tmp_path, "ben")
    first, ahead = ana.turn()
    assert (first["document"], ahead) == ("bakery.pdf", ["scans.pdf", "garage.pdf"])
    second, ahead = ben.turn()
    assert (second["document"], ahead) == ("scans.pdf", [])
    assert ana.turn(first)[1] == ["garage.pdf"]
    ben.decide(second, "reject", reason="not_invoice")
    assert ben.turn(second, advance=True)[0]["document"] == "garage.pdf"
    assert ana.turn(first)[1] == []
    assert ana.queue() == ["bakery.pdf", "garage.pdf"]

    later = time.time() + 1000
    monkeypatch.setattr("pipeline.review.claims.time.time", lambda: later)
    assert ana.turn(first)[1] == ["garage.pdf"]
    assert len(list((tmp_path / "out/_state/review").iterdir())) == 1


def test_rows_that_were_finished_elsewhere_are_not_handed_out(tmp_path, connect, monkeypatch):
    monkeypatch.setattr("pipeline.review.turns._MOST_PASSED", 2)
    add_results(tmp_path / "out", rows := [result(f"{n}.pdf", {}, reasons=["no_text"]) for n in range(8)])
    ana = connect(tmp_path, "ana")
    for row in rows[:7]:
        Reviewer("ben", open_store(f"{tmp_path}/out"), FIELDS).correct(subject(row), {}, confirm=True)
    assert ana.turn()[0]["document"] == "7.pdf"


def test_a_confirmation_settles_the_vendors_other_rows_until_it_is_undone(tmp_path, connect):
    def sent(number):
        row = result(f"{number}.pdf", {"vendor_name": "Acme Ltd", "total": Decimal(number)}, reasons=["ambiguous:date"])
        row.extraction.fields["date"] = FieldValue(f"0{number}/04/2024", None, "read", 0.9, 1, None)
        return row

    add_results(tmp_path / "out", [first := sent(1), second := sent(2)])
    ana = connect(tmp_path, "ana")
    stale, row = ana.row(second), ana.row(first)
    date_ = {"text": "01/04/2024", "value": "2024-04-01"}
    confirmed = ana.decide(row, "correct", changes={"date": date_}, confirm=True)
    deadline = time.monotonic() + 60
    while ana.queue() and time.monotonic() < deadline:
        time.sleep(0.1)
    taught = ana.row(second)
    assert (taught["state"], entry(taught, "date")["value"]) == ("cleared", "2024-04-02")
    assert taught["remembered"] == {"date": "1.pdf"}
    assert "another document has changed Date" in ana.decide(stale, "correct", confirm=True).json["error"]
    ana.undo(row, confirmed)
    ana.rows.compare()
    assert ana.queue() == ["1.pdf", "2.pdf"]
    assert entry(ana.row(second), "date")["value"] is None


def test_rows_are_shown_as_the_current_view_counts_them(tmp_path, connect):
    values = {"vendor_name": "Acme Ltd", "invoice_number": "A-1001", "date": date(2024, 1, 2), "total": Decimal(5)}
    changes = {"a": {}, "copy": {}, "near": {"invoice_number": "A-1007"}, "reminder": {"document_type": "reminder"}}
    rows = {name: result(name, values | own, day=at) for at, (name, own) in enumerate(changes.items())}
    add_results(tmp_path / "out", rows.values())
    ana = connect(tmp_path, "ana")
    assert [ana.row(row)["state"] for row in rows.values()] == ["open", "duplicate", "open", "other"]
    assert [twin["document"] for twin in ana.row(rows["a"])["twins"]] == ["copy", "near"]

    near = ana.row(rows["near"])
    confirmed = ana.decide(near, "correct", confirm=True)
    ana.rows.compare()
    assert ana.undo(near, confirmed).json["row"]["state"] == "open"
    for name in ("near", "a"):
        assert ana.decide(ana.row(rows[name]), "reject", reason="duplicate").status_code == 200
    assert "last copy" in ana.decide(ana.row(rows["copy"]), "reject", reason="duplicate").json["error"]
    ana.rows.compare()
    assert ana.row(rows["copy"])["state"] == "cleared"


def test_what_the_first_release_stored_is_shown_whole(tmp_path, connect):
    shutil.copytree(Path(__file__).parents[1] / "released/dest", tmp_path / "out")
    ana = connect(tmp_path, "ana")
    rows = [ana.get(f"rows/{each['id']}").json for each in ana.get("queue?finished=true").json["entries"]]
    assert {line["id"] for row in rows for line in row["history"]} == {line.id for line in decisions(tmp_path)}
    sql = "SELECT format('{}/{}-{}', sha256, first_page, last_page) AS id, fields.total.value FROM invoices"
    totals = {row["id"]: row["value"] for row in query(tmp_path / "out", sql).to_pylist() if row["value"]}
    assert totals == {row["id"]: Decimal(entry(row, "total")["value"]) for row in rows if row["id"] in totals}


def test_search_takes_values_as_people_type_them(tmp_path, connect):
    values = {"vendor_name": "Straße & Søn Café", "invoice_number": "R/24-7", "date": date(2024, 3, 9)}
    add_results(tmp_path / "out", [result("a.pdf", values | {"total": Decimal("1234.5")}), result("b.pdf", {})])
    ana = connect(tmp_path, "ana")
    for text in ("CAFE strasse", "son", "r24-7", "1.234,50", "1,234.50", "2024-03-09", "09.03.2024", "9 Mar 2024"):
        assert ana.queue(urlencode({"search": text})) == ["a.pdf"], text
    assert ana.queue("search=cafe+bakery") == []


def test_a_rejected_file_can_be_found_and_brought_back(tmp_path, inbox, ana):
    row = ana.row(inbox["garage"])
    rejected = ana.decide(row, "reject", reason="duplicate")
    assert current(tmp_path, "garage.pdf", "source") == []
    assert ana.get("queue?search=garage.pdf").json["entries"][0]["state"] == "rejected"
    assert ana.row(inbox["garage"])["history"][0]["text"] == "ana rejected it as a duplicate"
    assert ana.decide(row, "correct", confirm=True).status_code == 409
    assert ana.undo(row, rejected).json["row"]["state"] == "open"


def test_a_part_is_offered_the_models_reading_which_is_stored_only_when_confirmed(tmp_path, inbox, ana, monkeypatch):
    def last_line(self, text, *_):
        found = text.pages[0].lines[-1].text
        return Extraction({"total": FieldValue(found, Decimal(found), "read", 0.9, 1, (0, 0, 1, 1))})

    monkeypatch.setattr(Extractor, "settle", last_line)
    whole = ana.row(inbox["scans"])
    assert ana.decide(whole, "split", parts=[[1, 2], [2, 3]]).status_code == 422
    split = ana.decide(whole, "split", parts=[[1, 1], [2, 3]])
    assert ana.queue("search=scans") == ["scans.pdf, p. 1", "scans.pdf, p. 2–3"]
    assert [line.cells for line in decisions(tmp_path)] == [{}, {}]
    second = ana.row(inbox["scans"], (2, 3))
    emptied = ana.correct(split.json["row"], total=None)
    assert entry(emptied.json["row"], "total") is None
    confirmed = ana.decide(second, "correct", confirm=True)
    assert current(tmp_path, "scans.pdf", "fields.total.value, fields.total.page") == [(None, None), (250, 2)]
    again = ana.decide(ana.row(inbox["scans"], (1, 1)), "split", parts=[[1, 2], [3, 3]])
    assert "would drop that part" in again.json["error"]
    assert [ana.undo(whole, made).status_code for made in (split, confirmed, emptied)] == [409, 200, 200]
    assert ana.undo(whole, split).json["row"]["pages"] == [1, 3]


def test_a_dest_with_fields_of_its_own_from_two_models(tmp_path, connect):
    old, new = Field('net "A"', FieldType.AMOUNT), Field("hours", FieldType.AMOUNT, group="shifts")
    first = result("a.pdf", {old.name: Decimal("0.000001")}, reasons=["odd_check"], pages=2)
    add_results(tmp_path / "out", [first], [old])
    add_results(tmp_path / "out", [result("b.pdf", {"shifts": [{"hours": Decimal(2)}]})], [old, new])
    ana = connect(tmp_path, "ana")
    row = ana.row(first)
    assert [reason["text"] for reason in row["reasons"]] == ["Odd check"]
    assert ana.get(f"pages/{first.sha256}/1/words").json["words"] == []
    row = ana.decide(row, "correct", changes={"shifts": [{"hours": typed("8")}]}, confirm=True).json["row"]
    assert (entry(row, old.name)["value"], entry(row, "shifts")[0]["hours"]["shown"]) == ("0.000001", "8")
    assert ana.queue() == []


def test_a_dest_with_only_failures_has_an_empty_queue(tmp_path, connect):
    add_failure(tmp_path / "out", "a.pdf", "empty")
    assert connect(tmp_path, "ana").queue("finished=true") == []


def test_bad_corrections_store_nothing(tmp_path, inbox, ana):
    row = ana.row(inbox["garage"])
    for changes in (
        {},
        {"total": typed("NaN")},
        {"total": typed("1e40")},
        {"date": typed("03/04/2024")},
        {"currency": typed("euros")},
        {"vendor_name": typed(" ")},
        {"vendor_name": typed("x" * 2001)},
        {"colour": typed("red")},
        {"document_type": typed("invoce")},
        {"total": []},
        {"items": typed("1")},
        {"items": [{"colour": typed("red")}]},
        {"total": typed("1") | {"page": 2}},
        {"total": typed("1") | {"page": 1, "box": [0, 0, 2, 2]}},
    ):
        reply = ana.correct(row, **changes)
        assert reply.status_code in (400, 422), changes
        assert reply.json["error"]
    assert decisions(tmp_path) == []


def test_words_lie_on_the_ink_of_the_picture(inbox, ana):
    page = f"pages/{inbox['scans'].sha256}/2"
    picture = Image.open(io.BytesIO(ana.get(f"{page}/picture").data)).convert("L").point(lambda grey: 255 * (grey < 99))
    words = ana.get(f"{page}/words").json["words"]
    assert [word["text"] for word in words[:2]] == ["Hill", "Garage"]
    for word in words:
        box = [round(side * size) for side, size in zip(word["box"], picture.size * 2, strict=True)]
        assert picture.crop(box).getbbox(), word
        picture.paste(0, (box[0] - 4, box[1] - 4, box[2] + 4, box[3] + 4))
    assert picture.getbbox() is None


def test_only_the_extracted_bytes_are_served(tmp_path, inbox, connect):
    bakery, garage, scans = (inbox[name] for name in ("bakery", "garage", "scans"))
    shutil.move(scans.source, os.fsdecode(os.fsencode(tmp_path) + b"/caf\xe9.pdf"))
    add_results(tmp_path / "out", [replace(scans, source=f"{tmp_path}/caf\\xe9.pdf")])
    shutil.copy(bakery.source, garage.source)
    Path(bakery.source).unlink()
    ana = connect(tmp_path, "ana")
    assert "has changed since" in ana.get(f"pages/{garage.sha256}/1/picture").json["error"]
    assert "moved or deleted" in ana.get(f"pages/{bakery.sha256}/1/picture").json["error"]
    assert ana.get(f"pages/{scans.sha256}/1/picture").mimetype == "image/jpeg"
    assert ana.correct(ana.row(bakery), total=typed("19.80")).status_code == 200
    for path in (f"{'0' * 64}/1", "../1", f"{scans.sha256}/0", f"{scans.sha256}/4"):
        assert ana.get(f"pages/{path}/picture").status_code == 404


def test_other_users_hosts_and_sites_are_refused(inbox, ana):
    def status(path, headers):
        return ana.http.get(path, headers=headers).status_code

    for path in ("/api/about", "/api/queue", f"/api/pages/{inbox['garage'].sha256}/1/picture"):
        assert status(path, KEY | {"Origin": "http://localhost"}) == 200
        assert status(path, {}) == status(path, {"Authorization": "Bearer sécret"}) == 401
        assert status(path, KEY | {"Host": "other.example"}) == 403
        for origin in ("http://other.example", "http://localhost:81", "null"):
            assert status(path, KEY | {"Origin": origin}) == 403
    assert ana.http.post("/api/reload").status_code == 401
    with ana.http.get("/") as page:
        assert page.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
        assert b"secret" not in page.data
