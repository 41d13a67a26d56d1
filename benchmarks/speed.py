"""Speed, on a machine with nothing else to do. Every figure includes start-up and has a process on each core."""

import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, cycle, islice
from pathlib import Path

import psutil
import typer

from pipeline.ocr.settings import Ocr, OcrSettings
from pipeline.storage.models import load_model

app = typer.Typer()


@app.command()
def peer(folders: list[Path], count: int = 300, model: str | None = None, ocr: Ocr = Ocr.FAST, every: int = 1) -> None:
    """`tcpn extract` against RapidOCR's defaults on the first documents of FOLDERS, and our time by stage.

    With --every 5, RapidOCR reads every fifth document. Its time is multiplied, but not that of its start.
    """
    from benchmarks.stages import show_stages

    with _copies(folders, count) as (source, files):
        ours = _extract(source, "results", "--ocr", ocr, *(["--model", model] if model else []))
        print(f"tcpn extract: {_pace(count, ours)}", flush=True)
        show_stages(files[:100], model, OcrSettings(ocr))
        start, some = (_in_a_bare_loop(_start_rapidocr, _read_with_rapidocr, part)[-1] for part in ([], files[::every]))
    theirs = start + (some - start) * count / len(files[::every])
    print(f"RapidOCR, OCR alone: {_pace(count, theirs)}\n{theirs / ours:.2f} times faster")


@app.command()
def job(folders: list[Path], count: int = 1000, suffix: str = "", part: int | None = None) -> None:
    """The Ray job against the same steps in a bare loop, and the most memory that an actor and its reader hold.

    With --part, the loop reads only so many documents, and the rest at the pace of their second half. Where
    `tcpn extract` would do so few without Ray, it is timed both ways.
    """
    from pipeline.batch.steps import MOST_WITHOUT_RAY
    from tests.support.cluster import WITH_RAY

    with _copies(folders, count, suffix) as (source, files):
        times = _in_a_bare_loop(_start_steps, _run_steps, files[:part], source.parent / "bare")
        half = len(times) // 2
        bare = times[-1] + (times[-1] - times[-1 - half]) / half * (count + 1 - len(times))
        with ThreadPoolExecutor(1) as thread:
            run, most = thread.submit(_extract, source, "results", program=("-c", WITH_RAY)), 0
            while not wait([run], 3).done:
                most = max(most, _actor_memory())
        ours = run.result()
        print(f"Bare loop: {_pace(count, bare)}\nRay job: {_pace(count, ours)}, {bare / ours:.0%} of the loop's speed")
        print(f"An actor and its reader: {most / 1e6:,.0f} MB at most")
        if count <= MOST_WITHOUT_RAY:
            usual = _extract(source, "without-ray")
            print(f"tcpn extract, without Ray: {_pace(count, usual)}, {bare / usual:.0%} of the loop's speed")


def _actor_memory() -> int:
    from benchmarks.scale import kind_of

    with suppress(psutil.Error):
        actors = [each for each in psutil.Process().children(True) if kind_of(" ".join(each.cmdline())) == "actor"]
        return max((sum(p.memory_info().rss for p in (each, *each.children())) for each in actors), default=0)
    return 0


@app.command()
def cold(folder: Path, count: int = 7) -> None:
    """One document from the command line, each in a new process."""
    with _copies([folder], count) as (_, files):
        seconds = [_extract(file, f"../{file.stem}") for file in files]
    print(f"One document: {statistics.median(seconds):.2f} s in the middle, {max(seconds):.2f} s at most")


@contextmanager
def _copies(folders: list[Path], count: int, suffix: str = "") -> Iterator[tuple[Path, list[Path]]]:
    """Where there are too few documents, they come again with other bytes at the end, so that no text is reused."""
    originals = [file for folder in folders for file in sorted(folder.glob(f"*{suffix}"))]
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        source.mkdir()
        for number, file in enumerate(islice(cycle(originals), count)):
            (source / f"{number:05}{file.suffix}").write_bytes(file.read_bytes() + b"\n" * (number // len(originals)))
        yield source, sorted(source.iterdir())


def _extract(source: Path, out: str, *options: object, program: tuple[str, ...] = ("-m", "pipeline")) -> float:
    started = time.monotonic()
    command = [sys.executable, *program, "extract", source, "--out", source.parent / out, *options]
    subprocess.run(command, check=True, capture_output=True)
    return time.monotonic() - started


def _cores() -> int:
    from pipeline.cluster.session import usable_cores

    return usable_cores()


def _pace(count: int, seconds: float) -> str:
    return f"{count} documents in {seconds:.1f} s, {count / seconds / _cores() * 3600:,.0f} per core-hour"


def _in_a_bare_loop(start, work, files: list[Path], *arguments: object) -> list[float]:
    """The seconds until it has started, and until each further file is done."""
    cores, started = _cores(), time.monotonic()
    with multiprocessing.get_context("spawn").Pool(cores, start, arguments) as pool:
        pool.apply(int)  # Waits for the start even if there are no files.
        return [time.monotonic() - started for _ in chain([None], pool.imap_unordered(work, files))]


def _start_steps(out: Path) -> None:
    from pipeline.extraction.extractor import Extractor
    from pipeline.ocr.stored_reader import StoredReader
    from pipeline.storage.store import open_store
    from pipeline.storage.texts import TextStore

    global steps
    steps = StoredReader(), TextStore(open_store(str(out))), Extractor(load_model())


def _run_steps(file: Path) -> object:
    from hashlib import sha256

    from pipeline.extraction.document import extract_parts

    reader, texts, extractor = steps
    data = file.read_bytes()
    found = extract_parts(data, reader, extractor, keep=partial(texts.put, sha256(data).hexdigest()))
    return [part.extraction for part in found.parts]


def _start_rapidocr() -> None:
    from benchmarks.other_readers import rapidocr

    global engine
    engine = rapidocr(tuned=False)


def _read_with_rapidocr(file: Path) -> int:
    return len(engine(file).lines)


if __name__ == "__main__":
    app()
