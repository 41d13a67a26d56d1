"""Where one core's time goes, from a file's bytes to its values."""

import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from pipeline.documents import images
from pipeline.extraction.document import extract_document
from pipeline.extraction.extractor import Extractor
from pipeline.ocr import detector, recogniser, slim
from pipeline.ocr.settings import OcrSettings
from pipeline.ocr.stored import StoredText
from pipeline.ocr.stored_reader import StoredReader
from pipeline.storage.models import load_model

STAGES = {
    "decoding": (images, "_decode"),
    "finding the ink": (detector, "find_ink"),
    "detector": (detector, "text_map"),
    "slim recogniser": (slim.SlimRecogniser, "__call__"),
    "accurate recogniser": (recogniser.Recogniser, "__call__"),
    "packing the text": (StoredText, "encode"),
    "settling the values": (Extractor, "settle"),
}
WARM_UP = 10


def show_stages(files: list[Path], model: str | None, ocr: OcrSettings) -> None:
    reader, extractor, seconds = StoredReader(ocr), Extractor(load_model(model)), Counter()
    stages = STAGES | {"model": (extractor, "propose")}

    def timed(stage, function):
        def call(*arguments):
            started = time.process_time()
            result = function(*arguments)
            seconds[stage] += time.process_time() - started
            return result

        return call

    with ExitStack() as patches:
        for stage, (owner, name) in stages.items():
            patches.enter_context(patch.object(owner, name, timed(stage, getattr(owner, name))))
        for number, file in enumerate(files):
            if number == WARM_UP:
                seconds.clear()
                started = time.process_time()
            extract_document(file.read_bytes(), reader, extractor)
    total = time.process_time() - started
    for stage, spent in [
        *((stage, seconds[stage]) for stage in stages),
        ("the rest", total - seconds.total()),
        ("all", total),
    ]:
        print(f"  {stage:<26}{1000 * spent / (len(files) - WARM_UP):6.1f} ms a document", flush=True)
