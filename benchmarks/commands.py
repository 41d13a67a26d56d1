"""The wall time of each command and Python call, in a new process, on so many generated digital invoices."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import typer

from pipeline.storage.models import load_model
from pipeline.synthetic.generate import generate
from pipeline.synthetic.render import to_pdf

SUM = "SELECT fields.currency.value, sum(fields.total.value) FROM invoices GROUP BY ALL"
COMMANDS = {
    "--help": "--help",
    "extract": "extract in --out out",
    "extract, nothing new": "extract in --out out",
    "extract --redo, with another option": "extract in --out out --redo --date-order DMY",
    "query, the first": f"query out '{SUM}'",
    "query, again": f"query out '{SUM}'",
    "status": "status out",
    "explain": "explain out 0.pdf",
    "export to CSV": "export out --to a.csv",
    "export to Excel": "export out --to a.xlsx",
    "export --changes": "export out --to a.parquet --changes books",
    "evaluate": "evaluate out --labels labels.jsonl",
    "forget": "forget out --where \"document = '1.pdf'\" --yes",
}
CALLS = {
    "import pipeline": "",
    "pipeline.extract_file, the first": "pipeline.extract_file('in/0.pdf')",
    "pipeline.extract_documents, the first": "pipeline.extract_documents('in/0.pdf')",
    "pipeline.extract": "pipeline.extract('in', 'again')",
    "pipeline.export": "pipeline.export('out', 'b.csv')",
    "pipeline.query": f"pipeline.query('out', {SUM!r})",
}
_LEARNING = "--labels labels.jsonl --steps 10"
TRAINING = {
    "train": f"train in {_LEARNING} --text out --out trained",
    "retrain": f"retrain out {_LEARNING} --registry models",
    "pretrain": "pretrain in --steps 10 --text out --out pretrained",
    "distill": "distill in --steps 10 --text out --teacher trained --student tcpn --out student",
    "models add": "models add models trained",
    "models list": "models list models",
    "models compare": "models compare models {version}",
    "models promote": "models promote models {version}",
    "models rollback": "models rollback models",
}
SERVERS = {
    "triton build --cpu": "triton build --cpu --out repository",
    "triton check": "triton check {triton}",
    "extract --triton": "extract {root}/in --out served --triton {triton}",
    "submit": "submit {root}/in --out s3://tcpn/{root.name}",
    "query on S3": "query s3://tcpn/{root.name} 'SELECT count(*) FROM invoices'",
}

app = typer.Typer()


@app.command()
def daily(documents: list[int]) -> None:
    """What needs no server and no training."""
    for root in _folders(documents):
        for title, line in COMMANDS.items():
            _time_command(title, line, root)
        for title, call in CALLS.items():
            _time(title, ["-c", f"import pipeline; {call}"], root)


@app.command()
def training(documents: list[int]) -> None:
    """With ten steps each, so that what comes before and after them shows."""
    for root in _folders(documents):
        for title, line in ({"extract": "extract in --out out"} | TRAINING).items():
            version = load_model(str(root / "trained")).version if "{version}" in line else None
            _time_command(title, line.format(version=version), root)


@app.command()
def servers(stack: Path, documents: list[int]) -> None:
    """Against a `tcpn stack` in the folder STACK, whose first start downloads Triton."""
    started = time.monotonic()
    command = [sys.executable, "-m", "pipeline", "stack", stack, "--every", "86400"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as running:
        try:
            said = "".join(takewhile(lambda line: "Ready." not in line, running.stdout))
            print(f"tcpn stack, until it is ready: {time.monotonic() - started:.0f} s", flush=True)
            triton = re.search(r"grpcs://[\d.:]*\d", said)[0]
            os.environ.update(
                shlex.split(line)[1].split("=", 1) for line in (stack / "env").read_text().splitlines()[1:]
            )
            for root in _folders(documents):
                for title, line in SERVERS.items():
                    _time_command(title, line.format(root=root, triton=triton), root)
        finally:
            running.terminate()


def _folders(counts: list[int]) -> Iterator[Path]:
    for count in counts:
        print(f"{count:,} documents")
        with tempfile.TemporaryDirectory() as root:
            fill(Path(root), count)
            yield Path(root)


def _time_command(title: str, line: str, root: Path) -> None:
    """After training, status 1 says that the model is no better, which ten steps may well leave it."""
    arguments = shlex.split(line)
    _time(f"tcpn {title}", ["-m", "pipeline", *arguments], root, (0, 1) if "--steps" in arguments else (0,))


def _time(title: str, arguments: list[str], root: Path, statuses: tuple[int, ...] = (0,)) -> None:
    started = time.monotonic()
    done = subprocess.run([sys.executable, *arguments], cwd=root, capture_output=True, text=True)
    if done.returncode not in statuses:
        raise SystemExit(f"{title}: {done.stderr}")
    print(f"  {title:<45}{time.monotonic() - started:6.2f} s", flush=True)


def fill(root: Path, count: int) -> None:
    (root / "in").mkdir()
    with (root / "labels.jsonl").open("w") as labels:
        for number in range(count):
            sample = generate(number, noise=False)
            (root / f"in/{number}.pdf").write_bytes(to_pdf(sample))
            print(json.dumps({"document": f"{number}.pdf", "fields": sample.fields}), file=labels)


if __name__ == "__main__":
    app()
