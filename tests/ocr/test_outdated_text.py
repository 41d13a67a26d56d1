"""Text that the first, faulty readers stored."""

import hashlib
import io
from dataclasses import replace

import pytest
from reportlab.lib.utils import ImageReader

import pipeline
from pipeline.batch.reading import read_texts
from pipeline.core.text import DocumentText
from pipeline.ocr.settings import DEFAULT_OCR, READER_VERSIONS, Ocr
from pipeline.ocr.stored import StoredText
from pipeline.storage.store import open_store
from pipeline.storage.texts import TextStore
from tests.support.documents import cells, paste_receipt, pdf, receipt_pdf, scanned, texts, type_price
from tests.support.texts import document

FAST, ACCURATE = "ppocrv6-small-slim-1", "ppocrv6-small-1"


def stored_earlier(folder, data, text, reader=FAST):
    """A source that holds the file, and a DEST's text store that holds `text` for it."""
    source, old = open_store(str(folder / "source")), TextStore(open_store(str(folder / "old")))
    source.write("file", data)
    old.put(hashlib.sha256(data).hexdigest(), StoredText.encode(text, reader))
    return source, old


def run(source, given, cache=None):
    """The text that a run leaves in its DEST."""
    cache = cache or TextStore(source.child("../new"))
    pipeline.extract(source.uri, cache.dest.uri, text=given and given.dest.uri)
    return cache.find("", hashlib.sha256(source.read("file")).hexdigest())


@pytest.mark.parametrize("route", ["same DEST", "--text"])
def test_a_text_layer_is_read_again(tmp_path, route):
    data = receipt_pdf()
    source, old = stored_earlier(tmp_path, data, document("Total 999.00"))
    kept = old if route == "same DEST" else TextStore(open_store(str(tmp_path / "new")))

    read = run(source, None if kept is old else old, kept)

    assert texts(read.decode().pages[0]) == cells()
    assert read.reader == DEFAULT_OCR.version
    assert texts(old.get(hashlib.sha256(data).hexdigest(), FAST).decode().pages[0]) == ["Total 999.00"]


def test_training_reads_it_again(tmp_path):
    stored_earlier(tmp_path, receipt_pdf(), document("Total 999.00"))
    found, _ = read_texts(str(tmp_path / "source"), None, str(tmp_path / "old"))
    assert texts(found["file"][1].pages[0]) == cells()


@pytest.mark.parametrize("form", ["image", "scanned PDF"])
def test_a_scan_keeps_its_text_and_gains_its_decimal_marks(tmp_path, reader, form):
    data = scanned(pdf(lambda canvas: (type_price(canvas, 180, 90, "$356", "99"), canvas.drawString(20, 90, "Total"))))
    if form == "scanned PDF":
        picture = ImageReader(io.BytesIO(data))
        data = pdf(lambda canvas: canvas.drawImage(picture, 0, 0, 300, 200))
    (page,) = reader.read(data).pages
    caption, price = page.lines
    undotted = replace(price, text="$35699", edges=price.edges[:4] + price.edges[5:], confidences=(1.0,) * 6)
    earlier = DocumentText((replace(page, lines=(replace(caption, text="KEPT!"), undotted)),))

    read = run(*stored_earlier(tmp_path, data, earlier, ACCURATE))

    assert texts(read.decode().pages[0]) == ["KEPT!", "$356.99"]
    assert read.reader == READER_VERSIONS[Ocr.ACCURATE]


def test_a_scan_with_a_link_is_read_again(reader):
    data = pdf(lambda canvas: (paste_receipt(canvas), canvas.linkURL("mailto:a@example.com", (0, 0, 5, 5))))
    assert texts(reader.read(data, outdated=document("")).pages[0]) == cells()


def test_without_its_file_it_still_opens_and_the_better_reading_comes_first(tmp_path):
    stored_earlier(tmp_path, b"gone", document("fast"))
    _, old = stored_earlier(tmp_path, b"gone", document("accurate"), ACCURATE)
    assert texts(old.find("", hashlib.sha256(b"gone").hexdigest()).decode().pages[0]) == ["accurate"]
