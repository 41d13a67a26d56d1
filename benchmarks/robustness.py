"""Whether documents and labels in the forms that people have give the results of clean ones."""

import io
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pypdfium2
import typer
from PIL import Image, ImageOps

from benchmarks.sets import SETS, Bench, show
from pipeline.core.fields import DateOrder, FieldType
from pipeline.extraction.extractor import Extractor
from pipeline.labels.field_settings import resolve_fields
from pipeline.labels.targets import LabelReader
from pipeline.ocr.reader import Reader
from pipeline.storage.models import load_model
from pipeline.synthetic.generate import generate
from pipeline.synthetic.render import to_pdf
from pipeline.training.finalize import Trial

app = typer.Typer()


def _saved(image: Image.Image, format: str, **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def _skewed(image: Image.Image, dice: random.Random) -> bytes:
    angle = dice.choice((-1, 1)) * dice.uniform(1, 8)
    return _saved(image.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white"), "JPEG", quality=90)


CHANGES: dict[str, Callable[[Image.Image, random.Random], bytes]] = {
    "turned": lambda image, dice: _saved(image.rotate(dice.choice((90, 180, 270)), expand=True), "JPEG", quality=90),
    "skewed": _skewed,
    "re-encoded": lambda image, dice: dice.choice(
        [
            lambda: _saved(image.convert("CMYK"), "JPEG", quality=75),
            lambda: _saved(image, "WEBP", quality=75, method=0),
            lambda: _saved(image, "PDF", resolution=200),
            lambda: _saved(image.convert("L"), "TIFF", compression="tiff_lzw"),
        ]
    )(),
}


@app.command()
def copies(data: Path, work: Path = Path("work")) -> None:
    """One turned, one skewed and one re-encoded copy of each validation receipt, against the clean file."""
    bench, chosen = Bench(data, work), SETS["sroie"]
    extractor = Extractor(load_model(bench.model("sroie", bench.source(chosen, chosen.train))))
    reader, documents, agreed = Reader(), bench.documents(chosen, chosen.test), Counter()

    def date_and_total(text):
        fields = extractor.extract(text).fields
        return [fields[name] and fields[name].value for name in ("date", "total")]

    for each in documents:
        image = ImageOps.exif_transpose(Image.open(data / chosen.test.folder / "documents" / each.label.document))
        clean, dice = date_and_total(each.text), random.Random(each.sha256)
        for name, change in CHANGES.items():
            agreed[name] += date_and_total(reader.read(change(image.convert("RGB"), dice))) == clean
    print(f"Date and total both agree, of {len(documents)}: {dict(agreed)}")


@app.command()
def ledger(data: Path, work: Path = Path("work")) -> None:
    """Trains on SROIE's labels rewritten as ISO dates and plain numbers, and on the labels as they are."""
    bench, chosen = Bench(data, work), SETS["sroie"]
    source = bench.source(chosen, chosen.train)
    labels = source.read_labels()
    fields, _ = resolve_fields(labels)
    reader = LabelReader(labels, fields, DateOrder.DMY)
    rows = [{"document": label.document, "fields": dict(label.fields)} for label in labels]
    for row in rows:
        for field in (field for field in fields if field.type in (FieldType.DATE, FieldType.AMOUNT)):
            values = reader.values(field, row["fields"].get(field.name) or "")
            row["fields"][field.name] = str(min(values)) if len(values) == 1 else ""
    (work / "ledger.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for name, origin in (("sroie", source), ("sroie-ledger", replace(source, labels=str(work / "ledger.jsonl")))):
        model = load_model(bench.model(name, origin))
        show(name, Trial(model, bench.documents(chosen, chosen.test), None).report(model.manifest))


@app.command()
def pages() -> None:
    """Processor time and peak memory of `tcpn extract` on a generated text PDF of 10 pages, of 100 and of 1,000."""
    with tempfile.TemporaryDirectory() as scratch:
        for count in (10, 100, 1000):
            whole = pypdfium2.PdfDocument.new()
            for seed in range(count):
                whole.import_pages(pypdfium2.PdfDocument(to_pdf(generate(seed))), [0])
            whole.save(file := Path(scratch, f"{count}.pdf"))
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            command = [sys.executable, "-m", "pipeline", "extract", file, "--out", Path(scratch, "results")]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
            print(f"{count} pages: {seconds:.1f} s, {after.ru_maxrss / 1000:.0f} MB in the largest process")


@app.command()
def pdfs(documents: Path, model: str | None = None) -> None:
    """Pages a second on one core, from bytes to values, apart for files with and without a scanned page."""
    reader, extractor, seconds, counts = Reader(), Extractor(load_model(model)), Counter(), Counter()
    for file in sorted(documents.iterdir()):
        started = time.process_time()
        text = reader.read(file.read_bytes())
        extractor.extract(text)
        scanned = any(page.lines and all(line.origin != "pdf" for line in page.lines) for page in text.pages)
        for kind in ("all", "with scans" if scanned else "without scans"):
            seconds[kind] += time.process_time() - started
            counts[kind] += len(text.pages)
    for kind, count in counts.items():
        print(f"{kind}: {count} pages, {count / seconds[kind]:.1f} a second")


if __name__ == "__main__":
    app()
