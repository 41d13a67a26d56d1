"""What the same generated invoices cost as files, as mail and in one zip, and what a redo of them costs.

python -m benchmarks.containers [--documents 400]
"""

import os
import tempfile
import time

import typer

import pipeline
from benchmarks.scale import invoice
from pipeline.storage.store import open_store
from tests.support.containers import mail, zipped


def timed(what: str, root: str, **options: object) -> None:
    """The processor time includes the readers' processes. It leaves out a Ray's, which large runs start."""
    wall, cpu = time.monotonic(), sum(os.times()[:4])
    summary = pipeline.extract(f"{root}/in", f"{root}/out", **options)
    seconds = f"{time.monotonic() - wall:.2f} s ({sum(os.times()[:4]) - cpu:.2f} s of CPU)"
    print(f"{what}: {summary.done:,} extracted and {summary.redone:,} redone in {seconds}", flush=True)


def main(documents: int = 400) -> None:
    files = {f"{number}.pdf": invoice(number) for number in range(documents)}
    forms = {
        "Warming up": {"a.pdf": invoice(0)},
        "Files": files,
        "Mail": {f"{name}.eml": bytes(mail({name: data})) for name, data in files.items()},
        "One zip": {"all.zip": zipped(files)},
    }
    for form, inbox in forms.items():
        with tempfile.TemporaryDirectory() as root:
            for name, data in inbox.items():
                open_store(f"{root}/in").write(name, data)
            timed(form, root)
            timed("  again", root)
            if form == "One zip":
                timed("  redone", root, redo=True, date_order="DMY")
                timed("  redone again", root, redo=True, date_order="DMY")


if __name__ == "__main__":
    typer.run(main)
