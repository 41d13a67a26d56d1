"""Memory as a job grows, and the time to find new documents among many that are done. All input is generated.

python -m benchmarks.scale memory
python -m benchmarks.scale pages
python -m benchmarks.scale discovery [--at s3://bucket/empty-prefix]
"""

import argparse
import hashlib
import io
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import psutil
from reportlab.pdfgen.canvas import Canvas

import pipeline
from pipeline.batch.pending import pending
from pipeline.batch.sources import Source
from pipeline.batch.steps import call_here
from pipeline.batch.summary import Summary
from pipeline.core.fields import Extraction, Field, FieldType, Mode
from pipeline.files.base import Store
from pipeline.storage import index
from pipeline.storage.lease import Lease
from pipeline.storage.parcels import write_parcel
from pipeline.storage.result_writer import ResultWriter, Staged
from pipeline.storage.results import Result
from pipeline.storage.store import open_store
from pipeline.synthetic.generate import generate
from pipeline.synthetic.render import to_images

FIELDS = [Field("total", FieldType.AMOUNT, Mode.TAG)]
NEW = 100
ROWS_PER_FILE = 1000
FOLDERS = 365


def invoice(number: int) -> bytes:
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=(300, 300))
    lines = [f"Bakery {number % 97} Ltd", f"Invoice no. {number}", "Date 25/12/2018", f"Total {number}.80"]
    for row, line in enumerate(lines):
        canvas.drawString(30, 260 - 24 * row, line)
    canvas.save()
    return file.getvalue()


def memory(root: str, documents: int) -> None:
    """Runs the command, and prints the highest resident memory of any one process of each kind."""
    source = open_store(f"{root}/in")
    for number in range(documents):
        source.write(f"{number}.pdf", invoice(number))
    main = "from pipeline.cli.main import main; main()"
    driver = psutil.Popen(
        [sys.executable, "-c", main, "extract", source.uri, "--out", f"{root}/out"], stdout=subprocess.PIPE
    )
    peaks: Counter[str] = Counter()
    while driver.poll() is None:
        with suppress(psutil.Error):
            for process in (driver, *driver.children(recursive=True)):
                kind = "driver" if process is driver else kind_of(" ".join(process.cmdline()))
                peaks[kind] = max(peaks[kind], process.memory_info().rss)
        time.sleep(0.5)
    output = driver.communicate()[0].decode()
    if f"Extracted {documents:,} documents" not in output:
        sys.exit(f"The run did not extract everything:\n{output}")
    figures = ", ".join(f"{kind} {peaks[kind] / 2**20:,.0f} MiB" for kind in ("driver", "actor", "reader"))
    print(f"{documents:,} documents: {figures}", flush=True)


def pages(root: str, count: int) -> None:
    """Scans of many sizes, all read by OCR. Prints what an actor and its reader hold together as the run goes on."""
    source, dice = open_store(f"{root}/in"), random.Random(0)
    for seed in range(count):
        page = to_images(generate(seed, noise=False), dice.choice([100, 120, 150, 200, 300]))[0]
        width, height = page.size
        share = dice.choice([1, 0.5, *[0.25] * 4])  # Most are cut short, which makes the run shorter and sizes many.
        file = io.BytesIO()
        page.crop((0, 0, round(width * dice.uniform(0.7, 1)), round(height * share * dice.uniform(0.7, 1)))).save(
            file, "JPEG"
        )
        source.write(f"{seed}.jpg", file.getvalue())
    samples: list[tuple[int, int]] = []

    def sample(done: int, total: int) -> None:
        if done % 10 == 1:
            actors = (
                each
                for each in psutil.Process().children(recursive=True)
                if kind_of(" ".join(each.cmdline())) == "actor"
            )
            samples.append((done, max(sum(p.memory_info().rss for p in (each, *each.children())) for each in actors)))

    summary = pipeline.extract(source.uri, f"{root}/out", progress=sample)
    print(f"{summary.done:,} pages, {summary.failed} failed")
    for fifth in range(5):
        most = max(held for done, held in samples if done * 5 // count == fifth)
        print(f"  up to page {(fifth + 1) * count // 5:,}: {most / 1e6:,.0f} MB at most", flush=True)


def kind_of(command: str) -> str:
    return "actor" if "ray::MapWorker" in command else "reader" if "ocr.isolated" in command else "other"


def discovery(root: str, done: int) -> None:
    """Times all that a run does before its first document: lease, index, listing and comparison."""
    source, dest = open_store(f"{root}/in"), open_store(f"{root}/out")
    add_empty_files(source, range(done))
    record_as_done(source, dest)
    add_empty_files(source, range(done, done + NEW))
    for case in ("with the index", "with the index lost"):
        wall, cpu = time.monotonic(), time.process_time()
        summary = Summary(dest.uri)
        with Lease(dest) as lease:
            found = list(pending(Source(source.uri, dest), ResultWriter(dest, lease, FIELDS), summary, False))
        seconds = f"{time.monotonic() - wall:.1f} s ({time.process_time() - cpu:.1f} s of CPU)"
        print(f"Found {len(found):,} new among {summary.skipped:,} done, {case}: {seconds}", flush=True)
        dest.delete(index.KEY)


def add_empty_files(source: Store, numbers: range) -> None:
    keys = [f"{number % FOLDERS}/{number}.pdf" for number in numbers]
    if source.uri.startswith("s3://"):
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(lambda key: source.write(key, b""), keys))
    else:  # The store would wait for the disk after each file.
        for folder in range(FOLDERS):
            Path(source.locate(str(folder))).mkdir(parents=True, exist_ok=True)
        for key in keys:
            Path(source.locate(key)).touch()


def record_as_done(source: Store, dest: Store) -> None:
    now, sha256 = datetime.now(UTC), hashlib.sha256().hexdigest()
    results = (
        Result(source.locate(e.key), e.key, e.version, sha256, 1, 1, "", now, Extraction({})) for e in source.list()
    )
    with Lease(dest) as lease:
        writer = ResultWriter(dest, lease, FIELDS)
        while some := list(islice(results, ROWS_PER_FILE)):
            parcel = write_parcel(dest, some, FIELDS)
            writer.commit_results(
                [Staged(parcel, r.source, r.source_version, sha256, 1, False) for r in some], call_here
            )
        writer.save_index()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["memory", "pages", "discovery"])
    parser.add_argument("--at", help="an empty folder or s3:// prefix to work in, which is left filled")
    parser.add_argument("--documents", type=int, nargs="+", help="default: 1,000 and 10,000; 5,000; 100,000")
    options = parser.parse_args()
    measure, sizes = {
        "memory": (memory, [1000, 10_000]),
        "pages": (pages, [5000]),
        "discovery": (discovery, [100_000]),
    }[options.what]
    with tempfile.TemporaryDirectory() as scratch:
        for size in options.documents or sizes:
            measure(f"{options.at or scratch}/{size}", size)


if __name__ == "__main__":
    main()
