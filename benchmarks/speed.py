"""Speed, on a machine with nothing else to do. Every figure includes start-up and has a process on each core."""

import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import typer

from pipeline.core.fields import Mode
from pipeline.models.folder import Model
from pipeline.ocr.settings import Ocr, OcrSettings
from pipeline.storage.models import load_model, save_model

app = typer.Typer()


@app.command()
def peer(folders: list[Path], count: int = 300, model: str | None = None, ocr: Ocr = Ocr.FAST) -> None:
    """`tcpn extract` against RapidOCR's defaults on the first documents of FOLDERS, and our time by stage."""
    from benchmarks.stages import show_stages

    with _copies(folders, count) as (source, files):
        ours = _extract(source, "results", "--ocr", ocr, *(["--model", model] if model else []))
        print(f"tcpn extract: {_pace(count, ours)}", flush=True)
        show_stages(files[:: max(count // 100, 1)], model, OcrSettings(ocr))
        theirs = _in_a_bare_loop(_start_rapidocr, _read_with_rapidocr, files)
    print(f"RapidOCR, OCR alone: {_pace(count, theirs)}\n{theirs / ours:.2f} times faster")


@app.command()
def job(folders: list[Path], model: str, count: int = 1000) -> None:
    """The Ray job against the same steps in a bare loop, and then MODEL over the stored text in each mode."""
    with _copies(folders, count) as (source, files):
        bare = _in_a_bare_loop(_start_steps, _run_steps, files, source.parent / "bare")
        ours = _extract(source, "results")
        print(f"Bare loop: {_pace(count, bare)}\nRay job: {_pace(count, ours)}, {bare / ours:.0%} of the loop's speed")
        loaded = load_model(model)
        for mode in Mode:
            manifest = loaded.manifest.model_copy(deep=True)
            for entry in manifest.fields:
                entry.mode = mode
            folder = source.parent / f"{mode}-model"
            save_model(Model.build(manifest, loaded.files), str(folder))
            options = "--model", folder, "--text", source.parent / "results"
            seconds = _extract(source, mode, *options)
            print(f"--text, {mode}: {_pace(count, seconds)}")


@app.command()
def cold(folder: Path, count: int = 7) -> None:
    """One document from the command line, each in a new process."""
    with _copies([folder], count) as (_, files):
        seconds = [_extract(file, f"../{file.stem}") for file in files]
    print(f"One document: {statistics.median(seconds):.2f} s in the middle, {max(seconds):.2f} s at most")


@contextmanager
def _copies(folders: list[Path], count: int) -> Iterator[tuple[Path, list[Path]]]:
    """Where there are too few documents, they come again with other bytes at the end, so that no text is reused."""
    originals = [file for folder in folders for file in sorted(folder.iterdir())]
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        source.mkdir()
        for number, file in enumerate(islice(cycle(originals), count)):
            (source / f"{number:05}{file.suffix}").write_bytes(file.read_bytes() + b"\n" * (number // len(originals)))
        yield source, sorted(source.iterdir())


def _extract(source: Path, out: str, *options: object) -> float:
    started = time.monotonic()
    command = [sys.executable, "-m", "pipeline", "extract", source, "--out", source.parent / out, *options]
    subprocess.run(command, check=True, capture_output=True)
    return time.monotonic() - started


def _cores() -> int:
    from pipeline.cluster.session import usable_cores

    return usable_cores()


def _pace(count: int, seconds: float) -> str:
    return f"{count} documents in {seconds:.1f} s, {count / seconds / _cores() * 3600:,.0f} per core-hour"


def _in_a_bare_loop(start, work, files: list[Path], *arguments: object) -> float:
    cores, started = _cores(), time.monotonic()
    with multiprocessing.get_context("spawn").Pool(cores, start, arguments) as pool:
        list(pool.imap_unordered(work, files))
    return time.monotonic() - started


def _start_steps(out: Path) -> None:
    from pipeline.extraction.extractor import Extractor
    from pipeline.ocr.stored_reader import StoredReader
    from pipeline.storage.store import open_store
    from pipeline.storage.texts import TextStore

    global steps
    steps = StoredReader(), TextStore(open_store(str(out))), Extractor(load_model())


def _run_steps(file: Path) -> object:
    from hashlib import sha256

    from pipeline.extraction.document import extract_document

    reader, texts, extractor = steps
    data = file.read_bytes()
    return extract_document(data, reader, extractor, keep=partial(texts.put, sha256(data).hexdigest())).extraction


def _start_rapidocr() -> None:
    """One thread, since there is a process per core. Everything else is as it comes."""
    from rapidocr import RapidOCR

    global engine
    threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    engine = RapidOCR(params={**threads, "Global.log_level": "error"})


def _read_with_rapidocr(file: Path) -> int:
    return len(engine(file).txts or ())


if __name__ == "__main__":
    app()
