"""Mail, archives and files of other kinds, from the listing to the stored rows."""

import hashlib
import os

import duckdb
import pytest

import pipeline
from flows.report import summary_markdown
from pipeline.batch import extract_step, tally
from pipeline.batch.reading import read_texts
from pipeline.storage.index import KEY
from pipeline.storage.originals import read_original
from tests.support.containers import invoice, mail, outlook, with_attachments, zipped
from tests.support.documents import encoded, receipt_image, receipt_pdf

MONTH = {f"{number}.pdf": invoice(number) for number in range(10, 18)}


def rows(dest, columns="document", table="documents"):
    found = duckdb.sql(f"SELECT {columns} FROM '{dest}/{table}/**/*.parquet' ORDER BY ALL").fetchall()
    return [row[0] if len(row) == 1 else row for row in found]


def fill(folder, files):
    folder.mkdir(exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


def forbidden(*_):
    raise AssertionError("This was not to be needed.")


def test_each_document_inside_is_a_row_and_each_other_file_is_named_once(tmp_path, monkeypatch):
    banner = encoded(receipt_image((("Corner Bakery",), ("Since 1921",), ("Fresh daily",))))
    letter = mail(
        {"Belege.zip": zipped({"4711.pdf": invoice(1), "bad.pdf": b"?", "list.xlsx": b"x"})},
        html="<p>See attached.</p>",
        inline={"logo.png": banner, "pasted.png": encoded(receipt_image())},
    )
    files = {
        "mail.eml": bytes(letter),
        "due.msg": outlook({"a.pdf": invoice(2)}, "Please pay EUR 2.80.").to_bytes(),
        "cover.pdf": with_attachments(receipt_pdf((("Your invoice is attached",),)), {"a.pdf": invoice(3)}),
        "both.pdf": with_attachments(invoice(4), {"a.pdf": invoice(5)}),
        "offer.docx": b"x",
        "meta.xml": b"<scan/>",
        ".DS_Store": b"",
    }
    source, dest = fill(tmp_path / "in", files), tmp_path / "out"
    first = pipeline.extract(source, dest)
    assert rows(dest, "document, parse_filename(container)") == [
        ("both.pdf", "both.pdf"),
        ("both.pdf/a.pdf", "both.pdf"),
        ("cover.pdf/a.pdf", "cover.pdf"),
        ("due.msg/a.pdf", "due.msg"),
        ("mail.eml/Belege.zip/4711.pdf", "mail.eml"),
        ("mail.eml/pasted.png", "mail.eml"),
    ]
    assert rows(dest, "document, reason", "failures") == [("mail.eml/Belege.zip/bad.pdf", "unreadable")]
    skipped = rows(dest, "document, reason", "skipped")
    assert skipped == [
        (".DS_Store", "system_file"),
        ("cover.pdf", "cover"),
        ("due.msg/body.html", "cover"),
        ("mail.eml/Belege.zip/list.xlsx", "not_a_document"),
        ("mail.eml/logo.png", "logo"),
        ("meta.xml", "not_a_document"),
        ("offer.docx", "not_a_document"),
    ]
    assert (first.done, first.failed, first.skip_reasons.total(), first.passed_over) == (6, 1, 7, 3)
    assert "    offer.docx: tcpn does not read .docx files. Save it as a PDF." in summary_markdown(first)
    for name, sha256 in rows(dest, "source, sha256"):
        assert hashlib.sha256(read_original(sha256, [name])).hexdigest() == sha256
    with pytest.raises(pipeline.TcpnError, match="moved or deleted"):
        read_original("0", [f"{source}/mail.eml/{'x' * 300}.pdf"])

    with monkeypatch.context() as patched:
        patched.setattr(extract_step, "fetch", forbidden)
        again = pipeline.extract(source, dest)
    assert (again.skipped, again.failed_before, again.skipped_before, again.skip_reasons) == (3, 1, 2, {})
    (dest / KEY).unlink()
    again = pipeline.extract(source, dest)
    assert (again.done, again.failed, again.skipped, again.failed_before) == (0, 0, 6, 1)
    assert rows(dest, "document, reason", "skipped") == skipped
    assert pipeline.extract(source, dest, retry_failed=True).failed == 1

    names = ["mail.eml/Belege.zip/4711.pdf", f"{source}/both.pdf/a.pdf", "both.pdf", "due.msg", "due.msg/b.pdf"]
    texts, failures = read_texts(str(source), names, str(dest))
    assert list(texts) == names[:3] and texts[names[0]][0] == hashlib.sha256(invoice(1)).hexdigest()
    assert failures["due.msg"] == "The file is no document itself. It holds a.pdf, body.html."
    assert "has no member b.pdf" in failures["due.msg/b.pdf"]
    assert "cover.pdf/a.pdf" in read_texts(str(source), None, str(dest))[0]


def test_an_archive_that_is_stopped_grown_or_changed_gives_each_member_once(tmp_path, monkeypatch):
    source, dest = fill(tmp_path / "in", {"month.zip": zipped(MONTH)}), tmp_path / "out"

    def interrupt(finished, _):
        if finished > 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pipeline.extract(source, dest, progress=interrupt)
    assert 0 < len(rows(dest)) < len(MONTH)
    with monkeypatch.context() as patched, pytest.raises(OSError, match="killed"):
        patched.setattr(tally.ResultWriter, "commit_failures", lambda *_: (_ for _ in ()).throw(OSError("killed")))
        pipeline.extract(source, dest)
    pipeline.extract(source, dest)
    assert rows(dest) == [f"month.zip/{name}" for name in MONTH]

    fill(source, {"month.zip": zipped(MONTH | {"10.pdf": invoice(99), "new.pdf": invoice(1)})})
    summary = pipeline.extract(source, dest)
    assert (summary.done, summary.skipped) == (2, 7)
    flagged = rows(dest, "'new_content_under_old_name' IN review_reasons, document")
    assert [name for is_flagged, name in flagged if is_flagged] == ["month.zip/10.pdf"]
    min(dest.glob("documents/*/*.parquet")).unlink()
    pipeline.extract(source, dest)
    assert len(set(rows(dest))) == len(MONTH) + 1


def test_an_archive_that_is_replaced_while_it_is_shared_out_is_left_to_the_next_run(tmp_path, monkeypatch):
    source, dest = fill(tmp_path / "in", {"month.zip": zipped(MONTH)}), tmp_path / "out"
    reopen = extract_step.ExtractStep._reopen

    def on_another_worker(step, listed):
        step._shared = None
        os.utime(source / "month.zip", (1, 1))
        return reopen(step, listed)

    with monkeypatch.context() as patched:
        patched.setattr(extract_step.ExtractStep, "_reopen", on_another_worker)
        assert pipeline.extract(source, dest).gone == len(MONTH)
    assert pipeline.extract(source, dest).done == len(MONTH)


def test_actors_share_an_archive_out(tmp_path, ray_session):
    source = fill(tmp_path / "in", {"month.zip": zipped(MONTH), "mail.eml": bytes(mail({"a.pdf": invoice(1)}))})
    totals = []
    assert pipeline.extract(source, tmp_path / "out", progress=lambda _, total: totals.append(total)).done == 9
    assert (totals[0], totals[-1]) == (2, 10)
    assert pipeline.extract(source, tmp_path / "out").skipped == 2


def test_the_python_calls_look_inside(tmp_path):
    one, two = bytes(mail({"a.pdf": invoice(1), "a.txt": b""})), zipped({"a.pdf": invoice(1), "b.pdf": invoice(2)})
    fill(tmp_path, {"one.eml": one, "two.zip": two, "none.eml": bytes(mail()), "a.pdf": invoice(1)})
    alone = pipeline.extract_file(tmp_path / "a.pdf")
    assert pipeline.extract_file(tmp_path / "one.eml") == pipeline.extract_file(tmp_path / "two.zip/a.pdf") == alone
    first, second = pipeline.extract_documents(tmp_path / "two.zip")
    assert (first, second.name) == (("two.zip/a.pdf", 1, 1, alone), "two.zip/b.pdf")
    for name, message in {
        "two.zip": "several documents",
        "none.eml": "no amount",
        "two.zip/c.pdf": "not exist",
    }.items():
        with pytest.raises(pipeline.TcpnError, match=message):
            pipeline.extract_file(tmp_path / name)


def test_a_source_of_other_files_names_them(tmp_path):
    with pytest.raises(pipeline.TcpnError, match=r"2 file\(s\) of other kinds: a.docx, b.rar\."):
        pipeline.extract(fill(tmp_path / "in", {"a.docx": b"", "b.rar": b""}), tmp_path / "out")


def test_a_mails_text_is_a_receipt_unless_an_attachment_says_the_same(tmp_path):
    html = "<h1>Corner Bakery Ltd</h1><table><tr><td>Date<td>25/12/2018<tr><td>Total<td>€{}.80</table>"
    terms = receipt_pdf((("Terms of sale",), ("Each reminder costs EUR 5.00",)))
    mails = {
        "alone.eml": mail(html=html.format(11)),
        "terms.eml": mail({"terms.pdf": terms}, html=html.format(12)),
        "same.eml": mail({"a.pdf": invoice(13)}, html=html.format(13)),
        "forward.eml": mail({"": mail(html=html.format(14))}, "It was €14.80."),
    }
    dest = tmp_path / "out"
    pipeline.extract(fill(tmp_path / "in", {name: bytes(each) for name, each in mails.items()}), dest)
    assert [row for row in rows(dest, "document, floor(fields.total.value)") if "terms.pdf" not in row[0]] == [
        ("alone.eml/body.html", 11),
        ("forward.eml/forwarded.eml/body.html", 14),
        ("same.eml/a.pdf", 13),
        ("terms.eml/body.html", 12),
    ]
    assert rows(dest, table="skipped") == ["forward.eml/body.html", "same.eml/body.html"]
