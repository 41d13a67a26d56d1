"""`pipeline.extract_file` beside the open peers: processor time on the same files in one run, and value F1.

A peer is timed for its OCR alone. The bundled model then reads its lines, which gives its F1.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from statistics import mean, median

import typer

import pipeline
from benchmarks import other_readers
from benchmarks.sets import SETS, Bench
from pipeline.core.fields import Extraction
from pipeline.core.text import DocumentText, Page
from pipeline.documents.glyphs import read_glyphs
from pipeline.documents.pdf import open_pdf
from pipeline.extraction.extractor import Extractor
from pipeline.labels.scoring import score
from pipeline.storage.models import load_model
from pipeline.training.bundled.real_sets import REAL_SETS


def is_digital(file: Path) -> bool:
    if file.suffix != ".pdf":
        return False
    with open_pdf(file.read_bytes()) as pages:
        return all(map(read_glyphs, pages))


_KATANA_NAMES = next(each.rename for each in REAL_SETS if each.folder == "invoices_katana")
KINDS = {
    "receipts": (SETS["sroie-bundled"], lambda file: True),
    "images": (SETS["mixed"], lambda file: file.suffix != ".pdf"),
    "digital": (SETS["mixed"], is_digital),
    "mixed": (SETS["mixed"], lambda file: True),
    "katana": (replace(SETS["katana"], rename=_KATANA_NAMES), lambda file: True),
}


def main(data: Path, kinds: list[str], count: int | None = None, peers: bool = True, work: Path = Path("work")) -> None:
    """KINDS are among receipts, images, digital, mixed and katana. --no-peers leaves our own two modes."""
    bench, extractor = Bench(data, work), Extractor(load_model())
    warm_up = sorted((data / "sroie/train/documents").iterdir())[:4]
    for kind in kinds:
        chosen, is_wanted = KINDS[kind]
        folder = bench.folder(chosen.test) / "documents"
        labels = [each for each in bench.labels(chosen, chosen.test) if is_wanted(folder / each.document)][:count]
        ours = partial(pipeline.extract_file, date_order=chosen.date_order)
        readers: dict[str, Callable] = {"tcpn": ours, "tcpn --ocr accurate": partial(ours, ocr="accurate")}
        if peers and kind == "digital":
            readers["pdftotext -bbox"] = other_readers.pdftotext
        elif peers:
            readers["Tesseract"] = other_readers.tesseract
            readers["RapidOCR on OpenVINO, tuned"] = other_readers.rapidocr(tuned=True)
            readers["RapidOCR's defaults"] = other_readers.rapidocr(tuned=False)
        for read, file in product(set(readers.values()) - {other_readers.pdftotext}, warm_up):
            read(file)
        # File by file, so that a change in the machine's load falls on all alike.
        runs = [{name: timed(read, folder / each.document) for name, read in readers.items()} for each in labels]
        print(f"{kind}, {len(labels)} documents")
        for name in readers:
            seconds, answers = zip(*(run[name] for run in runs), strict=True)
            line = f"  {name:<30}{1000 * mean(seconds):6.0f} ms, median {1000 * median(seconds):.0f}"
            if answers[0]:
                found = {
                    label.document: extractor.extract(DocumentText((each,)), chosen.date_order)
                    if isinstance(each, Page)
                    else each
                    for label, each in zip(labels, answers, strict=True)
                }
                report = score(found, labels, extractor.manifest.schema_fields, chosen.date_order)
                line += f", value F1 {100 * report.overall.value.f1:.1f}"
            print(line, flush=True)


def timed(read: Callable, file: Path) -> tuple[float, Extraction | Page | None]:
    """The seconds count child processes too."""
    started = sum(os.times()[:4])
    answer = read(file)
    return sum(os.times()[:4]) - started, answer


if __name__ == "__main__":
    typer.run(main)
