"""`tcpn extract` against RapidOCR's defaults on the same receipts, each with a process per core, start-up included."""

import multiprocessing
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import typer

from pipeline.batch.local_ray import usable_cores


def main(documents: Path, count: int = 300, model: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        source.mkdir()
        files = [shutil.copy(file, source) for file in sorted(documents.iterdir())[:count]]
        ours, memory = _time_tcpn(source, Path(scratch, "results"), model)
        print(f"tcpn extract: {len(files)} documents in {ours:.1f} s; at most {memory / 1e6:.0f} MB per actor")
        started = time.monotonic()
        cores = usable_cores()
        with multiprocessing.get_context("spawn").Pool(cores, _start_rapidocr) as pool:
            lines = sum(pool.imap_unordered(_read_with_rapidocr, files))
        theirs = time.monotonic() - started
    print(f"RapidOCR, OCR alone: {lines} lines in {theirs:.1f} s")
    print(f"{theirs / ours:.2f} times faster on {cores} cores; {len(files) / ours / cores * 3600:,.0f} per core-hour")


def _time_tcpn(source: Path, out: Path, model: str | None) -> tuple[float, int]:
    """Seconds, and the most resident bytes that an actor and its reader held together."""
    command = [
        sys.executable,
        "-m",
        "pipeline",
        "extract",
        source,
        "--out",
        out,
        *(["--model", model] if model else []),
    ]
    started, most = time.monotonic(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            for child in process.children(recursive=True):
                if "MapWorker" in " ".join(child.cmdline()):
                    most = max(most, sum(each.memory_info().rss for each in (child, *child.children())))
        with suppress(psutil.TimeoutExpired):
            psutil.Process.wait(process, 1)
    if not list(out.glob("documents/**/*.parquet")) or list(out.glob("failures/**/*.parquet")):
        raise SystemExit("tcpn extract did not finish every document.")
    return time.monotonic() - started, most


def _start_rapidocr() -> None:
    """One thread, since there is a process per core. Everything else is as it comes."""
    from rapidocr import RapidOCR

    global engine
    threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    engine = RapidOCR(params={**threads, "Global.log_level": "error"})


def _read_with_rapidocr(file: str) -> int:
    return len(engine(file).txts or ())


if __name__ == "__main__":
    typer.run(main)
