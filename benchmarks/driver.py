"""How many actors one driver keeps busy. A sleep stands in for the OCR and the model; all else is the real job.

python -m benchmarks.driver [--slots 80] [--documents 80000]
"""

import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import typer

import pipeline
from benchmarks.queries import row
from benchmarks.scale import add_empty_files
from pipeline.batch import job, ray_pool
from pipeline.cluster.session import ray_session
from pipeline.storage.store import open_store

SECONDS = 0.27
"""What a scanned receipt takes."""


class SleepingStep(job.ExtractStep):
    """Fetches, hashes and writes as ever, with a row of five line items for each document. Notes when it sleeps."""

    def __init__(self, settings, source, dest, model, *_):
        self._settings, self._source, self._dest, self._model = settings, source, dest, model
        self._maker = SleepingMaker(Path(dest.uri).with_name("naps") / str(os.getpid()))
        self._cuts = {}


class SleepingMaker:
    reader = None

    def __init__(self, naps):
        self._naps, self._row = naps, row(1)

    def known_text(self, *_):
        return None

    def rows(self, names, *_):
        with self._naps.open("a") as naps:
            print(time.time(), file=naps)
        time.sleep(SECONDS)
        return [replace(self._row, **names._asdict())]


def main(slots: int = 80, documents: int = 80_000) -> None:
    ray_pool._SECONDS_TO_START = 3600  # So many actors start slowly on a few cores.
    with (
        tempfile.TemporaryDirectory() as root,
        ray_session(cores=slots),
        patch.object(job, "ExtractStep", SleepingStep),
    ):
        add_empty_files(open_store(f"{root}/in"), range(documents))
        Path(root, "naps").mkdir()
        started, before, at_first_outcome = time.time(), time.process_time(), []

        def note(finished: int, _: int) -> None:
            if finished and not at_first_outcome:
                at_first_outcome.append(time.process_time())

        with patch.object(job, "load_model", without_graphs):
            summary = pipeline.extract(f"{root}/in", f"{root}/out", progress=note)
        ended, after = time.time(), time.process_time()
        naps = [list(map(float, file.read_text().split())) for file in Path(root, "naps").iterdir()]
    first = min(map(min, naps))
    print(f"{summary.done:,} documents on {len(naps)} of {slots} slots; the first began after {first - started:.0f} s")
    print(
        f"From then to the last commit, {ended - first:.0f} s: busy {documents * SECONDS / slots / (ended - first):.1%}"
    )
    print(f"Driver: {1000 * (after - before) / documents:.3f} ms a document in all, ", end="")
    print(f"{1000 * (after - at_first_outcome[0]) / documents:.3f} ms from the first outcome on")


def without_graphs(location):
    """The step runs none, and hundreds of copies would not fit on one machine."""
    from pipeline.models.file_names import MANIFEST
    from pipeline.models.folder import Model
    from pipeline.storage.models import load_model

    return Model({MANIFEST: load_model(location).files[MANIFEST]})


if __name__ == "__main__":
    typer.run(main)
