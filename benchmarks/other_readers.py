"""Open peers, each on one thread, from a file to its lines. Tesseract and Poppler must be installed."""

import csv
import os
import subprocess
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from pipeline.core.text import Line, Page

_COLUMN_GAP = 1.0
"""In line heights."""


def tesseract(file: Path) -> Page:
    """Its rows are cut at wide gaps, as a detector's lines are."""
    command, one_thread = ["tesseract", file, "-", "tsv"], os.environ | {"OMP_THREAD_LIMIT": "1"}
    table = subprocess.run(command, env=one_thread, check=True, capture_output=True, text=True).stdout
    page, *words = csv.DictReader(table.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    rows = defaultdict(list)
    for word in (each for each in words if (each["text"] or "").strip()):
        left, top, width, height = (int(word[side]) for side in ("left", "top", "width", "height"))
        runs = rows[word["block_num"], word["par_num"], word["line_num"]]
        if not runs or left - runs[-1][-1][3] > _COLUMN_GAP * height:
            runs.append([])
        runs[-1].append((word["text"], left, top, left + width, top + height))
    lines = []
    for texts, lefts, tops, rights, bottoms in (zip(*run, strict=True) for runs in rows.values() for run in runs):
        lines.append(Line.evenly_spaced(" ".join(texts), (min(lefts), min(tops), max(rights), max(bottoms)), "given"))
    return Page(int(page["width"]), int(page["height"]), tuple(lines))


def rapidocr(tuned: bool) -> Callable[[Path], Page]:
    """Tuned, it runs on OpenVINO, detects at 960 pixels at most, and neither turns nor batches lines."""
    from rapidocr import EngineType, RapidOCR

    settings = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    if tuned:
        settings |= {f"{part}.engine_type": EngineType.OPENVINO for part in ("Det", "Rec")}
        settings |= {"EngineConfig.openvino.inference_num_threads": 1, "Global.use_cls": False}
        settings |= {"Det.limit_type": "max", "Det.limit_side_len": 960, "Rec.rec_batch_num": 1}
    engine = RapidOCR(params=settings | {"Global.log_level": "error"})

    def read(file: Path) -> Page:
        found = engine(file)
        if not found.txts:
            return Page(1, 1, ())
        boxes = [(*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()) for corners in found.boxes]
        lines = (Line.evenly_spaced(text, box, "given") for text, box in zip(found.txts, boxes, strict=True))
        return Page(found.img.shape[1], found.img.shape[0], tuple(lines))

    return read


def pdftotext(file: Path) -> None:
    subprocess.run(["pdftotext", "-bbox", file, "-"], check=True, capture_output=True)
