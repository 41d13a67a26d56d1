"""Processor time and peak memory of reading a DEST, as reviews and runs pile up. All input is generated.

python -m benchmarks.queries [CASE ...] [--keep FOLDER]

The first sum finds no snapshot, and each command after it does. Some follow one more run and decision, and so have to
bring it up to date. With `--keep`, each DEST is built once and stays. The case `s3` counts the requests to a local
SeaweedFS.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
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


@dataclass(frozen=True)
class Case:
    """A quarter of the rows have a doubt that confirmations can settle."""

    rows: int
    files: int
    confirmations: int
    is_uneven: bool = False
    """One of 701 vendors has three rows in ten, each has a tax number and an IBAN, a third of the names are in doubt,
    and the confirmed rows lie in all files. A run has 100 documents, one a duplicate, and ten decisions follow it."""


CASES = {
    "small": Case(1000, 1, 1000),
    "hourly": Case(10_000, 2000, 100),
    "large": Case(100_000, 10, 1000),
    "million": Case(1_000_000, 100, 50_000),
    "uneven": Case(100_000, 10, 5000, is_uneven=True),
    "uneven-million": Case(1_000_000, 100, 50_000, is_uneven=True),
}
SUM = "SELECT sum(fields.total.value) FROM invoices"
OPEN_REVIEW = "import sys; from pipeline.review.rows import Rows; Rows(sys.argv[1]).close()"
MODELS = 1000
"""Rows are copies of this many, each with its own name, hash and number, and with a later date in each round."""
FIRST_DAY = date(2023, 1, 2)


def vendor(number: int, is_uneven: bool) -> dict:
    if not is_uneven:
        return {"vendor_name": f"Vendor {number % 97}"}
    serial = 0 if number % 10 < 3 else number % MODELS
    account = f"37040044{serial:010d}"
    iban = f"DE{98 - int(f'{account}131400') % 97:02d}{account}"
    return {"vendor_name": f"Vendor {serial}", "vendor_tax_id": f"DE{800_000_000 + 1111 * serial}", "iban": iban}


def values(number: int, is_uneven: bool) -> dict:
    item = {"description": "Copy paper, A4", "quantity": Decimal(2), "amount": Decimal(number + 1)}
    names = vendor(number, is_uneven) | {"invoice_number": str(number), "currency": "EUR"}
    return names | {"date": FIRST_DAY, "total": Decimal(number + 1), "items": [item] * 5}


def row(number: int, is_uneven: bool) -> Result:
    def cells(bare: dict) -> dict:
        return {
            name: FieldValue(str(value), value, "read", 0.9, 1, (0.1, 0.2, 0.3, 0.4)) for name, value in bare.items()
        }

    single = values(number, is_uneven)
    items = list(map(cells, single.pop("items")))
    name = f"{number}.pdf"
    fields, reasons = cells(single), [] if number % 4 else ["low_confidence:total"]
    if is_uneven and number % 3 == 0:
        fields["vendor_name"] = replace(fields["vendor_name"], confidence=0.4)
        reasons.append("low_confidence:vendor_name")
    extraction = Extraction(fields, {"items": items}, tuple(reasons))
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
    clues = Clues(False, f"{single['vendor_name']} Invoice {number}", list(DateOrder), ["EUR"], amounts)
    return Result(f"/in/{name}", name, "1", digest(number), 1, 1, "m", datetime.now(UTC), extraction, clues=clues)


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
    clues = table["clues"].combine_chunks()
    clues = with_member(clues, "letterhead", pc.binary_join_element_wise(clues.field("letterhead"), texts, " "))
    for name, column in (own | {"fields": fields, "clues": clues}).items():
        table = table.set_column(table.column_names.index(name), name, [column])
    return table


def day(number: int) -> date:
    return FIRST_DAY + timedelta(number // MODELS)


def digest(number: int) -> str:
    return sha256(f"{number}.pdf".encode()).hexdigest()


def fill(dest: str, case: Case) -> None:
    store, each = open_store(dest), case.rows // case.files
    rows = (row(number, case.is_uneven) for number in range(min(case.rows, MODELS)))
    models = pq.read_table(pa.BufferReader(encode_results(rows, FIELDS)))
    confirmed = (
        random.Random(0).sample(range(case.rows), case.confirmations) if case.is_uneven else range(case.confirmations)
    )
    for number in range(case.files):
        data = encode_table(copies(models, range(number * each, (number + 1) * each)), FIELDS)
        store.write(f"{DOCUMENTS}{number // 1000:06d}/{number:09d}.parquet", data)
    with tempfile.TemporaryDirectory() as scratch:
        ana, lines = Reviewer("ana", open_store(scratch), FIELDS), {}
        for number in {number % MODELS for number in confirmed}:
            ana.correct(subject(number), values(number, case.is_uneven), confirm=True)
        for file in decision_files(ana.dest):
            line = json.loads(ana.dest.read(file.key))
            lines[int(line["fields"]["invoice_number"])] = line
    for number in confirmed:
        line = lines[number % MODELS] | {"document": f"{number}.pdf", "sha256": digest(number)}
        line["id"] = f"{line['id'][:-12]}{number:012x}"
        for name, value in (("invoice_number", str(number)), ("date", day(number).isoformat())):
            line["fields"][name] = line["cells"][name]["text"] = line["cells"][name]["value"] = value
        store.write(f"labels/{line['sha256'][:3]}/{line['sha256']}.{line['id']}.jsonl", json.dumps(line).encode())


def subject(number: int) -> Subject:
    return Subject(f"{number}.pdf", digest(number), (1, 1))


def run_and_decide(dest: str, case: Case) -> None:
    store = open_store(dest)
    file = len(table_files(store, DOCUMENTS))
    numbers = [10**9 + file * MODELS + number for number in range(100 if case.is_uneven else 1)]
    rows = [row(number, case.is_uneven) for number in numbers]
    if case.is_uneven:
        rows[-1] = replace(rows[-1], extraction=row(file % MODELS, True).extraction)
    store.write(f"{DOCUMENTS}{file // 1000:06d}/{file:09d}.parquet", encode_results(rows, FIELDS))
    for number in numbers[:10]:
        Reviewer("ana", store, FIELDS).correct(subject(number), values(number, case.is_uneven), confirm=True)


@contextmanager
def vendor_renamed(dest: str) -> Iterator[None]:
    """A reviewer respells the largest vendor's name, which changes all its rows. A DEST that is kept gets it back."""
    ana = Reviewer("ana", open_store(dest), FIELDS)
    decision = ana.correct(subject(0), {"vendor_name": "VENDOR 0"}, confirm=True)
    yield
    ana.undo(subject(0), decision)


def cost(*arguments: str) -> str:
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    return "failed" if status else f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1000:,.0f} MB"


def measure(dest: str, case: Case, scratch: Path) -> None:
    def show(title: str, *arguments: str) -> None:
        print(f"  {title + ':':48}", cost(*arguments), flush=True)

    tcpn, labels = ("-m", "pipeline"), scratch / "labels.csv"
    labels.write_text("document,total\n1.pdf,2\n2.pdf,3\n")
    commands = {
        "A sum": (*tcpn, "query", dest, SUM),
        "A start of review": ("-c", OPEN_REVIEW, dest),
        "A Parquet export": (*tcpn, "export", dest, "--to", str(scratch / "export.parquet")),
    }
    drop_snapshot(open_store(dest))
    show("The first sum", *commands["A sum"])
    show("A sum", *commands["A sum"])
    show("A start of review", *commands["A start of review"])
    show("Evaluating two labels", *tcpn, "evaluate", dest, "--labels", str(labels))
    show("Status", *tcpn, "status", dest)
    for title, command in commands.items():
        run_and_decide(dest, case)
        show(f"{title} after a run and a decision", *command)
    with vendor_renamed(dest):
        show("A sum after the largest vendor is renamed", *commands["A sum"])


def count_requests() -> None:
    from tests.support.proxy import s3_proxy
    from tests.support.s3 import BUCKET, server

    server()
    fill(dest := f"s3://{BUCKET}/queries", case := Case(1500, 300, 300))
    print(case, "on S3")
    with s3_proxy() as proxy:
        for title in ("The first sum", "A sum", "A sum after a run and a decision"):
            if "after" in title:
                run_and_decide(dest, case)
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
                build = f"import {__spec__.name} as b; b.fill({dest!r}, b.CASES[{name!r}])"
                subprocess.run([sys.executable, "-c", build], check=True)
            print(CASES[name])
            measure(dest, CASES[name], Path(scratch))


if __name__ == "__main__":
    typer.run(main)
