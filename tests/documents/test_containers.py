import base64
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pipeline.core.errors import DocumentError
from pipeline.documents.containers import unpacking
from pipeline.documents.containers.doubts import amounts_in
from pipeline.documents.containers.unpacking import unpack
from pipeline.documents.mail_body import body_file, body_rows
from tests.support.containers import E_INVOICE, invoice, mail, outlook, with_attachments, zipped
from tests.support.documents import encoded, raw_pdf, stream

A, B = invoice(1), invoice(2)
NESTED = bytes(
    mail(
        {
            "Belege.zip": zipped({"März/4711.pdf": A, "x.xml": E_INVOICE}),
            "": mail({"Weiter.msg": outlook({"Fwd": outlook({"Rückseite.pdf": B})}).to_bytes()}),
        }
    )
)


def contents(name, data):
    """Each member's bytes, or the reason why it is not read."""
    return {member.path: member.data if member.is_read else member.reason for member in unpack(name, data)}


def picture(width, height):
    return encoded(Image.new("L", (width, height), 200))


def test_documents_are_found_at_every_depth_whatever_the_outer_name():
    inside = {
        "Belege.zip/März/4711.pdf": A,
        "Belege.zip/x.xml": E_INVOICE,
        "forwarded.eml/Weiter.msg/Fwd.msg/Rückseite.pdf": B,
    }
    for data in (NESTED, NESTED.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + NESTED, b"From a@b Mon Mar 4\n" + NESTED):
        assert contents("mail.eml", data) == contents("0k3v9a1", data) == inside
    for path, data in inside.items():
        assert [(member.path, member.data) for member in unpack("mail.eml", NESTED, only=path)] == [(path, data)]
    assert contents("a.pdf", zipped({"a.pdf": A}, zipfile.ZIP_STORED)) == {"a.pdf": A}


@pytest.mark.parametrize(
    ("header", "name"),
    [
        (b'filename="=?utf-8?q?Geb=C3=BChr.pdf?="', "Gebühr.pdf"),
        (b"filename*=iso-8859-1''Geb%FChr.pdf", "Gebühr.pdf"),
        ('filename="Gebühr\r\n 1.pdf"'.encode(), "Gebühr 1.pdf"),
        (b'filename="Geb\xfchr.pdf"', "Gebühr.pdf"),
        (b'filename="C:\\\\..\\\\a.pdf"', "C:/a.pdf"),
        (b"", "attachment.pdf"),
    ],
)
def test_attachments_are_named_as_a_mail_program_shows_them(header, name):
    head = b"From: a@b\nContent-Type: application/pdf\nContent-Transfer-Encoding: base64\nContent-Disposition: inline; "
    assert contents("m.eml", head + header + b"\n\n" + base64.encodebytes(A)) == {name: A}


@pytest.mark.filterwarnings("ignore:Duplicate name")
@given(st.lists(st.text(st.sampled_from("a/\\. \n(2)é"), min_size=1, max_size=6), min_size=1, max_size=6))
def test_any_names_become_distinct_relative_paths_that_lead_back_to_their_bytes(names):
    data = zipped([(f"{name}x.pdf", b"%%PDF-%d" % number) for number, name in enumerate(names)])
    members = unpack("a.zip", data)
    assert len({member.path for member in members}) == len(names)
    for member in members:
        assert member.path.isprintable() and not {"", ".", ".."} & set(member.path.split("/"))
        assert unpack("a.zip", data, only=member.path) == [member]


def test_what_gives_no_row_has_a_reason():
    files = {"a.docx": b"x", "word": zipped({"[Content_Types].xml": b""}), "README": b"Hello", "meta.xml": b"<a/>"}
    files |= {"__MACOSX/._a.pdf": b"x", "empty.zip": zipped({}), "cut.zip": zipped({"a.pdf": A})[:200], "x.eml": b"?"}
    files |= {"link.eml": bytes(mail(text="Your invoice is in the portal. Capital: 10 000 €")), "bad.pdf": b"?"}
    assert contents("a.zip", zipped(files)) == dict.fromkeys(list(files)[:4], "not_a_document") | {
        "__MACOSX/._a.pdf": "system_file",
        "empty.zip": "no_document",
        "cut.zip": "unreadable",
        "x.eml": "unreadable",
        "link.eml/body.html": "no_document",
        "bad.pdf": b"?",
    }
    locked = bytearray(zipped({"a.pdf": A}))
    locked[locked.index(b"PK\x01\x02") + 8] |= 1
    assert contents("a.zip", bytes(locked)) == {"a.pdf": "password"}
    assert "bzip2" in unpack("a.zip", zipped({"a.pdf": A}, zipfile.ZIP_BZIP2))[0].message


def test_only_a_picture_in_a_mail_can_be_a_logo():
    inline = {"icon.png": picture(32, 32), "banner.png": picture(600, 200), "photo.png": picture(1200, 1600)}
    members = unpack("m.eml", bytes(mail({"scan.png": picture(600, 200)}, html="<p>Hi</p>", inline=inline)))
    assert [(member.path, member.reason, member.is_read) for member in members] == [
        ("icon.png", "logo", False),
        ("banner.png", "logo", True),
        ("photo.png", None, True),
        ("scan.png", None, True),
    ]
    assert unpack("a.zip", zipped({"icon.png": inline["icon.png"]}))[0].reason is None


def test_a_pdf_keeps_its_only_e_invoice_and_gives_up_other_attachments():
    hybrid = with_attachments(A, {"factur-x.xml": E_INVOICE})
    assert contents("a.pdf", hybrid) == {"": hybrid}
    assert contents("a.zip", zipped({"a.pdf": hybrid})) == {"a.pdf": hybrid}
    annexed = with_attachments(A, {"factur-x.xml": E_INVOICE, "hours.pdf": B})
    assert contents("a.pdf", annexed) == {"": annexed, "hours.pdf": "supporting"}
    folder = with_attachments(A, {"1.xml": E_INVOICE, "2.xml": E_INVOICE + b" "})
    assert list(contents("a.pdf", folder)) == ["", "1.xml", "2.xml"]
    assert unpack("a.pdf", folder, only="1.xml")[0].data == E_INVOICE
    clip = "/Annots [<< /Subtype /FileAttachment /Rect [0 0 9 9] /FS << /F (b.pdf) /EF << /F 5 0 R >> >> >>]"
    assert contents("a.pdf", raw_pdf("", stream(B.decode("latin-1")), page=clip))["b.pdf"] == B


def test_limits_are_checked_before_anything_is_unpacked(monkeypatch):
    data = A
    for _ in range(11):
        data = zipped({"a.zip": data})
    assert list(contents("a.zip", data).values()) == ["too_large"]
    monkeypatch.setattr(unpacking, "MAX_MEMBERS", 3)
    monkeypatch.setattr(unpacking, "MAX_BYTES", 10_000)
    two = zipped({"a.pdf": b"", "b.pdf": b""})
    with pytest.raises(DocumentError, match="limit of 3 files"):
        unpack("a.zip", zipped({"1.zip": two, "2.zip": two}))
    monkeypatch.setattr(zipfile.ZipFile, "open", None)
    monkeypatch.setattr(zipfile.ZipFile, "writestr", None)
    with pytest.raises(DocumentError, match="limit of 10,000 bytes"):
        unpack("a.zip", LARGE)


LARGE = zipped({"a.pdf": bytes(6000), "b.pdf": bytes(6000)})
SAMPLES = [NESTED, zipped({"a.pdf": A}), outlook({"a.pdf": A}).to_bytes(), with_attachments(A, {"b.pdf": B})]


@given(st.sampled_from(SAMPLES), st.randoms(use_true_random=False), st.booleans())
def test_a_damaged_container_is_never_an_unexpected_error_and_never_vanishes(data, dice, is_cut):
    damaged = bytearray(data[: dice.randrange(1, len(data))] if is_cut else data)
    for _ in range(dice.randrange(8)):
        damaged[dice.randrange(len(damaged))] = dice.randrange(256)
    with suppress(DocumentError):
        assert unpack("file", bytes(damaged))


def test_a_mails_text_is_laid_out_as_it_is_seen():
    html = """<html><head><style>p {}</style></head><body><div style="display: none">Preview 1.00</div>
        <table><tr><td><img alt="Café Süd"><br>Markt&nbsp;1</td></tr><tr><td><table>
        <tr><td><p>To<b>tal</b></p></td><td></td><td><p>9,80 €</p></td></tr></table></td></tr></table><!-- x -->"""
    assert body_rows(body_file(html, True, ["Subject: <b>"])) == [
        ["Café Süd"],
        ["Markt 1"],
        ["Total", "9,80 €"],
        [],
        ["Subject: <b>"],
    ]
    assert body_rows(body_file("> Tea <1>\t 2.00 <https://a.example>", False, [])) == [["Tea <1>", "2.00"]]
    assert body_rows(body_file("<head><table>" + "<tr><td>Tea<td>2.00" * 2, True, [])) == [["Tea", "2.00"]] * 2
    assert body_rows(body_file("<div>" * 3000 + "Tea", True, [])) == [["Tea"]]


def test_a_mails_text_keeps_its_hash_from_release_to_release_and_differs_by_day():
    first, second = (unpack("m.eml", bytes(mail(text="Total €9.80", day=day)))[0] for day in (2, 3))
    assert first.data.decode() == (
        '<!doctype html><meta charset="utf-8"><!-- mail body -->\n<pre>Total €9.80\n</pre>\n<!-- end of mail body -->\n'
        "<p>From: Café Süd &lt;kasse@sued.example&gt;</p><p>Sent: 2024-03-02 10:00:00</p><p>Subject: Beleg</p>"
    )
    assert first.sha256 != second.sha256
    assert unpack("m.msg", outlook(text="Total €9.80").to_bytes())[0].is_read


@pytest.mark.parametrize("line", ["Total 19.80", "1 234,50 € paid", "Paid ¥1,200 today", "Rp 45.000", "CHF 1'200.-"])
def test_amounts_are_seen(line):
    assert amounts_in([line])


@pytest.mark.parametrize("line", ["Sent 12.03.2024", "Tel. +49 30 1234 56", "VAT 19.00 %", "Version 1.2.10", "€0.00"])
def test_other_numbers_are_not_amounts(line):
    assert not amounts_in([line])
