import shutil
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from pipeline.core.text import Line, Page
from pipeline.ocr import ribbon
from pipeline.ocr.detector import Detection, Detector, Region
from pipeline.ocr.networks import open_network
from pipeline.training.detector.__main__ import main as rebuild_detector
from pipeline.training.detector.network import SlimDetectorNetwork
from pipeline.training.recogniser.__main__ import main as rebuild_recogniser
from pipeline.training.recogniser.blanks import BlankFinder
from pipeline.training.recogniser.network import SlimNetwork
from pipeline.training.recogniser.transcriptions import corrected
from tests.support.documents import encoded, receipt_image


@pytest.fixture
def inputs(tmp_path):
    (tmp_path / "fonts").mkdir()
    shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), tmp_path / "fonts")
    (tmp_path / "a.png").write_bytes(encoded(receipt_image()))
    return tmp_path / "fonts", [tmp_path / "a.png"], tmp_path / "out.onnx"


def both_outputs(network, last_layer, weights, graph, height):
    image = np.asarray(receipt_image())[None, :height, :192]
    network.load_state_dict(load_file(weights))
    trained = last_layer(network.eval()(torch.tensor(image)[:, None] * (2 / 255) - 1)).detach().numpy()
    return open_network(graph, False, (1, 1, height, -1), 0)(image), trained


def test_a_rebuilt_detector_runs_as_it_was_trained(inputs, tmp_path):
    rebuild_detector(*inputs, weights=tmp_path / "w", pages=1, steps=3)
    exported, trained = both_outputs(SlimDetectorNetwork(), torch.sigmoid, tmp_path / "w", inputs[2], 64)
    assert exported == pytest.approx(trained, abs=0.01)


def test_a_rebuilt_recogniser_runs_as_it_was_trained(inputs, tmp_path):
    rebuild_recogniser(*inputs, weights=tmp_path / "w", lines=20, steps=2)
    exported, trained = both_outputs(SlimNetwork(), torch.nn.Softmax(-1), tmp_path / "w", inputs[2], ribbon.HEIGHT)
    assert exported == pytest.approx(trained, rel=0.05)


def test_only_what_says_nothing_is_learnt_as_blank():
    page, find_blanks = np.asarray(receipt_image()), BlankFinder()
    found = Detector()(page, slim=True).regions
    find_blanks._detect = lambda image, slim: Detection([*found, Region(12, 12, 20, 10, 0)], True)
    (blank,) = find_blanks(encoded(receipt_image()))
    assert (blank.classes, blank.image.shape) == ([], (ribbon.HEIGHT, 72))


@pytest.mark.parametrize(
    ("read", "transcribed", "expected"),
    [
        ("Wreless Mouse", ["WIRELESS", "MOUSE"], "Wireless Mouse"),
        ("SPEED MAPT", ["SPEED MART"], "SPEED MART"),
        ("Total GST", ["TOTAL GST:"], "Total GST:"),
        ("1 9.500", ["1", "9.50"], "1 9.50"),
        ("Thank you", ["COME AGAIN"], None),
        ("Thank you", [], None),
    ],
)
def test_a_transcription_corrects_characters_and_keeps_the_case(read, transcribed, expected):
    line = Line.evenly_spaced(read, (0, 10, 100, 20), "slim")
    words = [Line.evenly_spaced(text, (90 * i, 20, 90 * i + 80, 40), "given") for i, text in enumerate(transcribed)]
    below = Line.evenly_spaced("CASH", (0, 50, 80, 70), "given")
    assert corrected(line, Page(100, 100, (line,)), Page(200, 200, (*words, below))) == expected
