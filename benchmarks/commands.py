"""The wall time of each command and Python call that needs no server or training, on generated digital invoices.

python -m benchmarks.commands [--documents 5 --documents 1000]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

from pipeline.synthetic.generate import generate
from pipeline.synthetic.render import to_pdf

SUM = "SELECT fields.currency.value, sum(fields.total.value) FROM invoices GROUP BY ALL"
COMMANDS = {
    "--help": ["--help"],
    "extract": ["extract", "in", "--out", "out"],
    "extract, nothing new": ["extract", "in", "--out", "out"],
    "extract --redo, with another option": ["extract", "in", "--out", "out", "--redo", "--date-order", "DMY"],
    "query, the first": ["query", "out", SUM],
    "query, again": ["query", "out", SUM],
    "status": ["status", "out"],
    "explain": ["explain", "out", "0.pdf"],
    "export to CSV": ["export", "out", "--to", "a.csv"],
    "export to Excel": ["export", "out", "--to", "a.xlsx"],
    "export --changes": ["export", "out", "--to", "a.parquet", "--changes", "books"],
    "evaluate": ["evaluate", "out", "--labels", "labels.jsonl"],
    "forget": ["forget", "out", "--where", "document = '1.pdf'", "--yes"],
}
CALLS = {
    "import pipeline": "",
    "pipeline.extract_file, the first": "pipeline.extract_file('in/0.pdf')",
    "pipeline.extract_documents, the first": "pipeline.extract_documents('in/0.pdf')",
    "pipeline.query": f"pipeline.query('out', {SUM!r})",
}


def main(documents: list[int] | None = None) -> None:
    runs = {f"tcpn {title}": ["-m", "pipeline", *arguments] for title, arguments in COMMANDS.items()}
    runs |= {title: ["-c", f"import pipeline; {call}"] for title, call in CALLS.items()}
    for count in documents or (5, 1000):
        print(f"{count:,} documents")
        with tempfile.TemporaryDirectory() as root:
            fill(Path(root), count)
            for title, arguments in runs.items():
                started = time.monotonic()
                subprocess.run([sys.executable, *arguments], cwd=root, check=True, capture_output=True)
                print(f"  {title:<45}{time.monotonic() - started:6.2f} s", flush=True)


def fill(root: Path, count: int) -> None:
    (root / "in").mkdir()
    with (root / "labels.jsonl").open("w") as labels:
        for number in range(count):
            sample = generate(number, noise=False)
            (root / f"in/{number}.pdf").write_bytes(to_pdf(sample))
            print(json.dumps({"document": f"{number}.pdf", "fields": sample.fields}), file=labels)


if __name__ == "__main__":
    typer.run(main)
