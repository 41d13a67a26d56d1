import gzip
import json
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.errors import TcpnError
from pipeline.core.text import DocumentText, Line, Page
from pipeline.ocr.settings import DEFAULT_OCR
from pipeline.ocr.stored import StoredText
from pipeline.storage.store import open_store
from pipeline.storage.texts import TextStore, open_texts

SHA = "ab" * 32


def text_of(words, box=(1, 2, 30, 14)):
    return DocumentText((Page(100, 200, (Line.evenly_spaced(words, box, "pdf"),), (0.01, 0, 0, 0, 0.005, 0)),))


@given(st.text(min_size=1, max_size=30), st.floats(-10, 5000), st.floats(0.1, 5000))
def test_storing_rounds_once_and_only_a_little(words, left, width):
    text = text_of(words, (left, 2, left + width, 14))
    once = StoredText.encode(text, "r").decode()
    assert StoredText.encode(once, "r").decode() == once
    (line,), (original,) = once.pages[0].lines, text.pages[0].lines
    assert (line.text, line.origin, once.pages[0].to_display) == (words, "pdf", text.pages[0].to_display)
    assert line.edges == pytest.approx(original.edges, abs=0.0051)


def test_only_text_that_is_there_is_asked_for(tmp_path):
    dest = Mock(wraps=open_store(str(tmp_path)))
    store = TextStore(dest)
    assert store.first(SHA, DEFAULT_OCR.as_good) is None
    assert [call[0] for call in dest.method_calls] == ["list"]
    store.put(SHA, text := StoredText.encode(text_of("old"), DEFAULT_OCR.as_good[-1]))
    assert store.first(SHA, DEFAULT_OCR.as_good) == text
    assert dest.read.call_count == 1


def test_an_earlier_dest_gives_the_best_text_by_content(tmp_path):
    store = TextStore(open_store(str(tmp_path)))
    store.put(SHA, StoredText.encode(text_of("old"), "older-reader"))
    texts = open_texts(str(tmp_path))
    assert texts.find("any name", SHA).reader == "older-reader"
    assert texts.find("any name", "cd" * 32) is None
    store.put(SHA, StoredText.encode(text_of("new"), DEFAULT_OCR.version))
    assert texts.find("any name", SHA).decode().pages[0].lines[0].text == "new"


def test_damaged_text_is_missing_and_newer_text_is_refused(tmp_path):
    store = TextStore(open_store(str(tmp_path)))
    store.put(SHA, StoredText("r", StoredText.encode(text_of("x"), "r").data[:-9]))
    assert store.get(SHA, "r") is None
    store.put(SHA, StoredText("r", gzip.compress(b'{"format_version": 2}')))
    with pytest.raises(TcpnError, match="upgrade"):
        store.get(SHA, "r")


def test_given_text_is_found_by_name_in_either_unicode_form(tmp_path):
    row = {"document": "cafe\u0301.jpg", "width": 400, "height": 900, "lines": [{"text": "AB", "box": [0, 5, 20, 15]}]}
    (tmp_path / "text.jsonl").write_text(json.dumps(row) + "\r\n\r\n", encoding="utf-8-sig")
    (page,) = open_texts(str(tmp_path / "text.jsonl")).find("café.jpg", SHA).decode().pages
    assert page == Page(400, 900, (Line("AB", (0, 5, 20, 15), (0, 10, 20), (1, 1), "given"),))


@pytest.mark.parametrize("row", ["{", "[]", '{"document": "a"}', '{"document":"a","width":0,"height":1,"lines":[]}'])
def test_bad_given_text_is_refused_with_its_line(tmp_path, row):
    (tmp_path / "text.jsonl").write_text("\n" + row)
    with pytest.raises(TcpnError, match="Line 2 of"):
        open_texts(str(tmp_path / "text.jsonl"))


def test_a_folder_without_text_is_refused(tmp_path):
    with pytest.raises(TcpnError, match="neither"):
        open_texts(str(tmp_path))
