"""Processor time and peak memory of reading a DEST, as reviews and runs pile up. All input is generated.

python -m benchmarks.queries [CASE ...] [--keep FOLDER]

The first sum finds no snapshot, and each command after it does. The last sum follows one more run and decision. With
`--keep`, each DEST is built once and stays. The case `s3` counts the requests to a local SeaweedFS.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from typing import Annotated

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import typer

from pipeline.core.fields import DateOrder, Extraction, FieldValue
from pipeline.extraction.parties.captions import Captioned
from pipeline.extraction.parties.clues import Clues
from pipeline.storage.decisions import decision_files
from pipeline.storage.results import DOCUMENTS, Result, encode_results, encode_table, table_files
from pipeline.storage.reviewing import Reviewer, Subject
from pipeline.storage.snapshot import drop_snapshot
from pipeline.storage.store import open_store
from pipeline.synthetic.fields import FIELDS

CASES = {
    "small": (1000, 1, 1000),
    "hourly": (10_000, 2000, 100),
    "large": (100_000, 10, 1000),
    "million": (1_000_000, 100, 50_000),
}
"""Rows, the files that hold them, and confirmations. A quarter of the rows have a doubt that these can settle."""
SUM = "SELECT sum(fields.total.value) FROM invoices"
OPEN_REVIEW = "import sys; from pipeline.review.rows import Rows; Rows(sys.argv[1]).close()"
MODELS = 1000
"""Rows are copies of this many, each with its own name, hash and number, and with a later date in each round."""
FIRST_DAY = date(2023, 1, 2)


def vendor(number: int) -> str:
    return f"Vendor {number % 97}"


def values(number: int) -> dict:
    item = {"description": "Copy paper, A4", "quantity": Decimal(2), "amount": Decimal(number + 1)}
    names = {"vendor_name": vendor(number), "invoice_number": str(number), "currency": "EUR"}
    return names | {"date": FIRST_DAY, "total": Decimal(number + 1), "items": [item] * 5}


def row(number: int) -> Result:
    def cells(bare: dict) -> dict:
        return {
            name: FieldValue(str(value), value, "read", 0.9, 1, (0.1, 0.2, 0.3, 0.4)) for name, value in bare.items()
        }

    single = values(number)
    items = list(map(cells, single.pop("items")))
    name = f"{number}.pdf"
    digest = sha256(name.encode()).hexdigest()
    extraction = Extraction(cells(single), {"items": items}, () if number % 4 else ("low_confidence:total",))
    amounts = [
        Captioned(
            f"amount {'total' if at == 0 else at}",
            str(number + at + 1),
            Decimal(number + at + 1),
            1,
            (0.1, 0.2, 0.3, 0.4),
            1,
        )
        for at in range(20)
    ]
    clues = Clues(False, f"{vendor(number)} Invoice {number}", list(DateOrder), ["EUR"], amounts)
    return Result(f"/in/{name}", name, "1", digest, 1, 1, "m", datetime.now(UTC), extraction, clues=clues)


def copies(models: pa.Table, numbers: range) -> pa.Table:
    """Making each row by itself would take ten minutes for a million."""

    def with_member(struct: pa.StructArray, name: str, member: pa.Array) -> pa.StructArray:
        members = [member if each.name == name else struct.field(each.name) for each in struct.type]
        return pa.StructArray.from_arrays(members, fields=list(struct.type))

    table = models.take([number % MODELS for number in numbers])
    fields, texts = table["fields"].combine_chunks(), pa.array(map(str, numbers))
    days = pa.array(map(day, numbers))
    for name, value in (("invoice_number", texts), ("date", days)):
        cell = with_member(fields.field(name), "text", pc.cast(value, pa.string()))
        fields = with_member(fields, name, with_member(cell, "value", value))
    names = [f"{number}.pdf" for number in numbers]
    own = {"document": names, "source": [f"/in/{name}" for name in names], "sha256": list(map(digest, numbers))}
    for name, column in (own | {"fields": fields}).items():
        table = table.set_column(table.column_names.index(name), name, [column])
    return table


def day(number: int) -> date:
    return FIRST_DAY + timedelta(number // MODELS)


def digest(number: int) -> str:
    return sha256(f"{number}.pdf".encode()).hexdigest()


def fill(dest: str, rows: int, files: int, confirmations: int) -> None:
    store, each = open_store(dest), rows // files
    models = pq.read_table(pa.BufferReader(encode_results(map(row, range(min(rows, MODELS))), FIELDS)))
    for number in range(files):
        data = encode_table(copies(models, range(number * each, (number + 1) * each)), FIELDS)
        store.write(f"{DOCUMENTS}{number // 1000:06d}/{number:09d}.parquet", data)
    with tempfile.TemporaryDirectory() as scratch:
        ana, lines = Reviewer("ana", open_store(scratch), FIELDS), {}
        for number in range(min(confirmations, MODELS)):
            ana.correct(Subject(f"{number}.pdf", digest(number), (1, 1)), values(number), confirm=True)
        for file in decision_files(ana.dest):
            line = json.loads(ana.dest.read(file.key))
            lines[int(line["fields"]["invoice_number"])] = line
    for number in range(confirmations):
        line = lines[number % MODELS] | {"document": f"{number}.pdf", "sha256": digest(number)}
        line["id"] = f"{line['id'][:-12]}{number:012x}"
        for name, value in (("invoice_number", str(number)), ("date", day(number).isoformat())):
            line["fields"][name] = line["cells"][name]["text"] = line["cells"][name]["value"] = value
        store.write(f"labels/{line['sha256'][:3]}/{line['sha256']}.{line['id']}.jsonl", json.dumps(line).encode())


def add_one(dest: str) -> None:
    """A run with one row, which a reviewer confirms."""
    store = open_store(dest)
    number = len(table_files(store, DOCUMENTS))
    one = row(10**9 + number)
    store.write(f"{DOCUMENTS}{number // 1000:06d}/{number:09d}.parquet", encode_results([one], FIELDS))
    Reviewer("ana", store, FIELDS).correct(Subject(one.document, one.sha256, (1, 1)), {}, confirm=True)


def cost(*arguments: str) -> str:
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    return "failed" if status else f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1000:,.0f} MB"


def measure(dest: str, scratch: Path) -> None:
    def show(title: str, *arguments: str) -> None:
        print(f"  {title + ':':34}", cost(*arguments), flush=True)

    tcpn, labels = ("-m", "pipeline"), scratch / "labels.csv"
    labels.write_text("document,total\n1.pdf,2\n2.pdf,3\n")
    drop_snapshot(open_store(dest))
    show("The first sum", *tcpn, "query", dest, SUM)
    show("A sum", *tcpn, "query", dest, SUM)
    show("A Parquet export", *tcpn, "export", dest, "--to", str(scratch / "export.parquet"))
    show("The first start of review", "-c", OPEN_REVIEW, dest)
    show("A start of review", "-c", OPEN_REVIEW, dest)
    show("Evaluating two labels", *tcpn, "evaluate", dest, "--labels", str(labels))
    show("Status", *tcpn, "status", dest)
    add_one(dest)
    show("A sum after a run and a decision", *tcpn, "query", dest, SUM)


def count_requests(rows: int = 1500, files: int = 300, confirmations: int = 300) -> None:
    from tests.support.proxy import s3_proxy
    from tests.support.s3 import BUCKET, server

    server()
    fill(dest := f"s3://{BUCKET}/queries", rows, files, confirmations)
    print(f"{rows:,} rows in {files:,} files on S3, {confirmations:,} confirmed")
    with s3_proxy() as proxy:
        for title in ("The first sum", "A sum", "A sum after a run and a decision"):
            if "after" in title:
                add_one(dest)
            proxy.requests.clear()
            command = [sys.executable, "-m", "pipeline", "query", dest, SUM]
            subprocess.run(command, env=os.environ | {"AWS_ENDPOINT_URL": proxy.url}, check=True, capture_output=True)
            kinds = Counter("LIST" if "list-type" in path else method for method, path, _ in proxy.requests)
            print(f"  {title + ':':34}", kinds.total(), "requests:", dict(kinds))


def main(cases: Annotated[list[str] | None, typer.Argument()] = None, keep: Path | None = None) -> None:
    for name in cases or [*CASES, "s3"]:
        if name == "s3":
            count_requests()
            continue
        with tempfile.TemporaryDirectory() as scratch:
            dest = str((keep or Path(scratch)) / name)
            if not Path(dest).exists():  # In another process, since a child's peak memory starts at its parent's.
                build = f"import {__spec__.name} as b; b.fill({dest!r}, *{CASES[name]})"
                subprocess.run([sys.executable, "-c", build], check=True)
            print("{:,} rows in {:,} file(s), {:,} confirmed".format(*CASES[name]))
            measure(dest, Path(scratch))


if __name__ == "__main__":
    typer.run(main)
