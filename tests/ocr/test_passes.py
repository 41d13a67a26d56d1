from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from unittest.mock import patch

import matplotlib
import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

import pipeline
from pipeline.core.errors import TcpnError
from pipeline.core.text import DocumentText, Page
from pipeline.extraction.extractor import Extractor
from pipeline.extraction.value_lines import value_lines
from pipeline.models.common.candidates import Candidate, Proposals
from pipeline.ocr import detector, networks, ribbon
from pipeline.ocr.detector_head import flatten_head
from pipeline.ocr.reader import Reader
from pipeline.ocr.recogniser import NAME, Reading
from pipeline.ocr.reread_words import Stretch, doubtful_stretches, fuse, mend
from pipeline.ocr.scan import Scanner
from pipeline.ocr.settings import READER_VERSIONS, Ocr, OcrSettings
from pipeline.ocr.slim import SlimRecogniser, decode
from pipeline.ocr.stored import StoredText
from pipeline.serving.embedded import EmbeddedBackend
from pipeline.storage.models import load_model
from pipeline.storage.store import open_store
from pipeline.storage.texts import TextStore
from tests.support.documents import RECEIPT, cells, encoded, receipt_image, texts
from tests.support.texts import document


def reading(text, unsure=(), origin="slim"):
    confidences = np.array([0.3 if i in unsure else 1.0 for i in range(len(text))])
    return Reading(text, (np.arange(len(text)) + 0.5) / max(len(text), 1), confidences, len(text) / 2, origin)


def frames(*rows):
    scores = np.zeros((len(rows), len(ribbon.ALPHABET)), np.float32)
    for frame, row in zip(scores, rows, strict=True):
        frame[[ribbon.ALPHABET.index(character) for character in row]] = list(row.values())
    return scores


def test_clean_print_is_mostly_left_to_the_slim_recogniser(reader):
    data = encoded(receipt_image())
    (fast,), (accurate,) = reader.read(data).pages, Reader(OcrSettings(Ocr.ACCURATE)).read(data).pages
    assert texts(fast) == texts(accurate) == cells()
    assert sum(line.origin == "slim" for line in fast.lines) >= 5
    assert {line.origin for line in accurate.lines} == {NAME}


def test_a_line_reads_the_same_wherever_it_falls_in_the_ribbon():
    image = Image.new("L", (300, 34), 255)
    ImageDraw.Draw(image).text((6, 3), "Invoice 2024-100457", 0, ImageFont.load_default(24))
    assert {each.text for each in SlimRecogniser()([np.asarray(image)] * 30)} == {"Invoice 2024-100457"}


def test_a_character_that_may_have_been_left_out_is_a_doubt_and_one_on_two_frames_is_none():
    assert decode(frames({"1": 0.6, "": 0.4}, {"1": 0.4, "": 0.6}, {"": 1}, {"5": 1}))[2].min() > 0.99
    assert decode(frames({"1": 1}, {"": 1}, {"": 0.6, ".": 0.4}, {"": 1}, {"5": 1}))[2].min() < 0.7


@given(st.lists(st.sampled_from(["", " ", "a", "b"]), min_size=1, max_size=12))
def test_decoding_gives_single_inner_spaces_and_a_place_for_each_character(path):
    classes, middles, confidences = decode(frames(*({each: 1} for each in path)))
    merged = "".join(each for before, each in zip([None, *path], path, strict=False) if each != before)
    assert "".join(ribbon.ALPHABET[each] for each in classes) == " ".join(merged.split())
    assert len(middles) == len(confidences) == len(classes) and (np.diff(middles) > 0).all()


@given(st.lists(st.text("ab1\ufffd", min_size=1, max_size=9), max_size=9), st.sets(st.integers(0, 60), max_size=3))
def test_every_doubt_is_read_again_and_nothing_else_changes(words, unsure):
    first = reading(" ".join(words), unsure)
    if (stretches := doubtful_stretches(first)) is not None:
        again = [
            (each, reading(first.text[each.first : each.last].replace("\ufffd", "X"), (), NAME)) for each in stretches
        ]
        mended = mend(first, again)
        assert mended.text == first.text.replace("\ufffd", "X")
        assert all(
            sure == 1 for sure, character in zip(mended.confidences, mended.text, strict=True) if character != " "
        )
        assert mended.centres == pytest.approx(first.centres, abs=1 / len(first.text))


def test_where_the_recognisers_differ_the_surer_one_stands_but_never_an_unknown():
    slim = reading("BHD M\ufffdller 8", unsure={11})
    accurate = reading("BHÒ Müller 3", unsure={2, 5}, origin=NAME)
    fused = fuse(slim.text, slim.confidences, accurate)
    assert fused.text == "BHD Müller 3"
    assert fused.confidences[2] < 0.9


@pytest.mark.parametrize("turn", [0, 90, 184])
def test_the_slim_recogniser_reads_our_accents_and_leaves_others_to_the_accurate_one(tmp_path, turn):
    rows = (("Corner Bakery Doğan Ltd",), ("Müller Straße Łódź",), ("12 Mill Road, Leeds",), *RECEIPT[1:])
    page = receipt_image(rows, font=str(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")))
    (tmp_path / "a.png").write_bytes(encoded(page.rotate(turn, Image.Resampling.BICUBIC, expand=True, fillcolor=255)))
    (result,) = pipeline.extract(tmp_path / "a.png", tmp_path / "out").first_results
    lines = TextStore(open_store(str(tmp_path / "out"))).find("", result.sha256).decode().pages[0].lines
    assert result.extraction == pipeline.extract_file(tmp_path / "a.png")
    assert result.extraction.fields["vendor_name"].text == rows[0][0]
    last_readers = {line.text: line.origin.rpartition("+")[2] for line in lines}
    assert last_readers.items() >= {rows[0][0]: NAME, "Total due": "slim"}.items()
    assert rows[1][0] in last_readers


def second_look(text, **found):
    """The lines that are read again when all are doubtful, and each field's candidate is the line of that number."""
    lines = [
        replace(line, origin="slim", confidences=(0.7,) * len(line.text)) for line in document(text).pages[0].lines
    ]
    manifest = load_model().manifest
    candidates = {field.path: [] for field in manifest.schema_fields}
    candidates |= {name: [Candidate(lines[i].text, 5, 0, (i, i), lines[i].box, 0.3)] for name, i in found.items()}
    return value_lines(manifest, Proposals(candidates, {}), DocumentText((Page(100, 100, tuple(lines)),)))


def test_only_lines_with_a_printed_value_are_looked_at_again():
    assert second_look("Thank you\nTotal 9.00", document_type=0, total=1) == {0: [1]}


def test_amounts_that_add_up_are_not_looked_at_again():
    assert second_look("10.00\n1.90\n11.90", subtotal=0, tax=1, total=2) == {}
    assert second_look("10.00\n1.90\n11.80", subtotal=0, tax=1, total=2) == {0: [0, 1, 2]}
    assert second_look("10.00\n0.00\n10.00", subtotal=0, tax=1, total=2) == {0: [0, 1, 2]}


def test_a_doubtful_word_is_cut_out_in_the_gap_beside_it():
    line = np.full((20, 200), 255, np.uint8)
    line[4:16, 5:96] = line[4:16, 104:195] = 0
    for guess in (0.48, 0.5, 0.52):
        assert np.count_nonzero(Stretch(0, 5, 0, guess).cut(line)[10] == 0) == 91


def test_the_network_does_not_run_again_when_only_confidences_have_changed():
    model, runs = load_model(), []

    class Counting(EmbeddedBackend):
        def run(self, requests, outputs):
            runs.append(outputs)
            return super().run(requests, outputs)

    extractor, sure = Extractor(model, Counting(model)), document("Corner Bakery\nTotal 9.00")
    lines = tuple(replace(line, confidences=(0.5,) * len(line.text)) for line in sure.pages[0].lines)
    unsure = DocumentText((replace(sure.pages[0], lines=lines),))
    assert [extractor.propose(each).candidates["total"][0].doubt for each in (unsure, sure)] == [0.5, 0]
    assert len(runs) == 1
    assert extractor.propose(document("Corner Bakery\nTotal 8.00")).candidates["total"][0].text == "8.00"


def test_the_slim_detector_finds_the_accurate_ones_lines():
    page = np.asarray(receipt_image())
    with patch.object(detector, "accurate_network", side_effect=AssertionError):
        slim = detector.Detector()(page, slim=True).regions
    accurate = detector.Detector()(page).regions
    assert len(slim) == len(accurate) == len(cells())
    for line in accurate:
        nearest = min(slim, key=lambda other: abs(other.x - line.x) + abs(other.y - line.y))
        assert (nearest.x, nearest.y) == pytest.approx((line.x, line.y), abs=line.height / 4)


def test_the_accurate_detector_takes_a_page_that_the_slim_one_is_unsure_of():
    page, both = np.asarray(receipt_image(RECEIPT * 2)), detector.Detector()
    both._slim = lambda: lambda images: np.full((1, *images.shape), 0.5, np.float32)
    assert both(page, slim=True) == detector.Detector()(page)


def test_the_accurate_detector_takes_a_page_whose_lines_are_illegible():
    page, scanner, find = np.asarray(receipt_image()), Scanner(OcrSettings()), detector.Detector()
    between_lines = [replace(each, y=each.y + 0.6 * each.height) for each in find(page).regions]
    scanner._detector = lambda image, slim: detector.Detection(between_lines, True) if slim else find(image)
    assert texts(scanner(page)) == cells()


def test_a_few_symbols_do_not_have_the_page_detected_again():
    page, scanner, find = receipt_image(), Scanner(OcrSettings()), detector.Detector()
    lines = find(np.asarray(page), slim=True).regions
    specks = [detector.Region(8, 10 + 20 * i, 12, 12, 0) for i in range(3)]
    scanner._detector = lambda image, slim: detector.Detection(lines + specks if slim else [], slim)
    assert texts(scanner(np.asarray(page))) == cells()


def test_the_grain_of_a_photo_is_not_taken_for_tiny_print():
    photo = np.full((2000, 1500), 255, np.uint8)
    for x, y in np.random.default_rng(0).integers(0, (1500, 2000), (4000, 2)):
        photo[y : y + 4, x : x + 4] = 150
    slip = receipt_image()
    slip = np.asarray(slip.resize((1200, 1200 * slip.height // slip.width), Image.Resampling.BICUBIC))
    photo[100 : 100 + len(slip), 150:1350] = slip
    with patch.object(detector, "text_map", wraps=detector.text_map) as looks:
        found = texts(Scanner(OcrSettings())(photo))
    assert set(cells()) <= set(found)
    assert sum(call.args[1].size for call in looks.call_args_list) < photo.size


def test_noise_is_mostly_read_as_nothing():
    grain = np.random.default_rng(0).integers(120, 255, (10, 8, 40), np.uint8)
    lines = [np.asarray(Image.fromarray(each).resize((160, 32), Image.Resampling.BICUBIC)) for each in grain]
    assert sum(not each.text for each in SlimRecogniser()(lines)) > len(lines) / 2


@pytest.mark.parametrize("former_reader", ["ppocrv6-small-slim-2", "ppocrv6-small-slim-3"])
def test_text_of_a_former_fast_reader_is_not_read_again(tmp_path, former_reader):
    (tmp_path / "a.png").write_bytes(data := encoded(receipt_image()))
    former = StoredText.encode(document("Corner Bakery\nTotal 77.00"), former_reader)
    TextStore(open_store(str(tmp_path / "out"))).put(sha256(data).hexdigest(), former)
    (result,) = pipeline.extract(tmp_path / "a.png", tmp_path / "out").first_results
    assert result.extraction.fields["total"].text == "77.00"


def test_accurate_text_serves_a_fast_run_but_not_the_reverse(tmp_path):
    def run(dest, *modes):
        for mode in modes:
            (tmp_path / f"{mode}.png").write_bytes(encoded(receipt_image()))
            pipeline.extract(tmp_path / f"{mode}.png", tmp_path / dest, ocr=mode)
        return {file.name.split(".")[1] for file in (tmp_path / dest).glob("text/*/*")}

    assert run("a", "accurate", "fast") == {READER_VERSIONS[Ocr.ACCURATE]}
    assert run("b", "fast", "accurate") == set(READER_VERSIONS.values())


def test_the_rewritten_detector_marks_the_same_pixels():
    page, file = np.asarray(receipt_image().resize((448, 256)))[None], networks.published("PP-OCRv6_det_small")
    published, rewritten = (
        networks.open_network(file, False, (1, 3, -1, -1), 0, *how)(page) for how in ([], [flatten_head])
    )
    assert (published > 0.5).sum() > 1000
    assert rewritten == pytest.approx(published, abs=0.05)


def test_the_gpu_runtime_reads_the_same_on_a_processor(monkeypatch):
    monkeypatch.setattr(networks, "GPU_PROVIDER", "CPUExecutionProvider")
    assert texts(Reader(OcrSettings(gpu_share=0.5)).read(encoded(receipt_image())).pages[0]) == cells()


def test_a_gpu_that_cannot_be_used_stops_the_run_and_blames_no_document(tmp_path):
    assert networks.GPU_PROVIDER not in onnxruntime.get_available_providers()
    (tmp_path / "a.png").write_bytes(encoded(receipt_image()))
    with pytest.raises(TcpnError, match="onnxruntime-gpu"):
        pipeline.extract(tmp_path / "a.png", tmp_path / "out", gpu_share=0.25)
    assert not list(tmp_path.glob("out/failures/**/*.parquet"))
