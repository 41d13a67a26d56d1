"""Where one core's time goes, from a file's bytes to its values."""

import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from pipeline.documents import images
from pipeline.extraction.extractor import Extractor
from pipeline.ocr import detector, recogniser, slim
from pipeline.ocr.reader import Reader
from pipeline.ocr.settings import DEFAULT_OCR, OcrSettings
from pipeline.ocr.stored import StoredText
from pipeline.storage.models import load_model

STAGES = {
    "decoding": (images, "_decode"),
    "finding the ink": (detector, "find_ink"),
    "detector": (detector.Detector, "_text_map"),
    "slim recogniser": (slim.SlimRecogniser, "__call__"),
    "accurate recogniser": (recogniser.Recogniser, "__call__"),
    "packing the text": (StoredText, "encode"),
    "model": (Extractor, "extract"),
    "finding the values' lines": (Extractor, "value_lines"),
}
WARM_UP = 10


def read_closely(data: bytes, reader: Reader, extractor: Extractor) -> StoredText:
    """As the job reads a new document."""
    stored = StoredText.encode(reader.read(data), DEFAULT_OCR.version)
    text = stored.decode()
    places = extractor.value_lines(text)
    return StoredText.encode(reader.reread_lines(data, text, places), stored.reader) if places else stored


def show_stages(files: list[Path], model: str | None, ocr: OcrSettings) -> None:
    reader, extractor, seconds = Reader(ocr), Extractor(load_model(model)), Counter()

    def timed(stage, function):
        def call(*arguments):
            started = time.process_time()
            result = function(*arguments)
            seconds[stage] += time.process_time() - started
            return result

        return call

    with ExitStack() as patches:
        for stage, (owner, name) in STAGES.items():
            patches.enter_context(patch.object(owner, name, timed(stage, getattr(owner, name))))
        for number, file in enumerate(files):
            if number == WARM_UP:
                seconds.clear()
                started = time.process_time()
            extractor.extract(read_closely(file.read_bytes(), reader, extractor).decode())
    total = time.process_time() - started
    for stage, spent in [
        *((stage, seconds[stage]) for stage in STAGES),
        ("the rest", total - seconds.total()),
        ("all", total),
    ]:
        print(f"  {stage:<26}{1000 * spent / (len(files) - WARM_UP):6.1f} ms a document", flush=True)
