"""Processor time and peak memory of reading a DEST, as reviews and runs pile up. All input is generated.

python -m benchmarks.queries
"""

import os
import subprocess
import sys
import tempfile
from datetime import UTC, date, datetime
from decimal import Decimal
from hashlib import sha256
from itertools import count, islice

from pipeline.core.fields import DateOrder, Extraction, FieldValue
from pipeline.extraction.parties.captions import Captioned
from pipeline.extraction.parties.clues import Clues
from pipeline.storage.results import DOCUMENTS, Result, encode_results
from pipeline.storage.reviewing import Reviewer, Subject
from pipeline.storage.store import open_store
from pipeline.synthetic.fields import FIELDS

CASES = [(1000, 1, 1000), (10_000, 500, 100), (100_000, 10, 1000)]
"""Rows, the files that hold them, and confirmations. A quarter of the rows have a doubt that these can settle."""
SUM = "SELECT sum(fields.total.value) FROM invoices"
OPEN_REVIEW = "import sys; from pipeline.review.rows import Rows; Rows(sys.argv[1]).close()"


def values(number: int) -> dict:
    item = {"description": "Copy paper, A4", "quantity": Decimal(2), "amount": Decimal(number)}
    names = {"vendor_name": f"Vendor {number % 97}", "invoice_number": str(number), "currency": "EUR"}
    return names | {"date": date(2026, 1, 2), "total": Decimal(number), "items": [item] * 5}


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
            f"amount {'total' if at == 0 else at}", str(number + at), Decimal(number + at), 1, (0.1, 0.2, 0.3, 0.4), 1
        )
        for at in range(20)
    ]
    clues = Clues(False, f"Vendor {number % 97} Invoice {number}", list(DateOrder), ["EUR"], amounts)
    return Result(f"/in/{name}", name, "1", digest, 1, 1, "m", datetime.now(UTC), extraction, clues=clues)


def fill(dest: str, rows: int, files: int, confirmations: int) -> None:
    store, results = open_store(dest), map(row, count())
    for number in range(files):
        data = encode_results(islice(results, rows // files), FIELDS)
        store.write(f"{DOCUMENTS}{number // 1000:06d}/{number:09d}.parquet", data)
    for number in range(confirmations):
        one = row(number)
        Reviewer("ana", store, FIELDS).correct(Subject(one.document, one.sha256, (1, 1)), values(number), confirm=True)


def cost(*arguments: str) -> str:
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    return "failed" if status else f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1000:,.0f} MB"


def measure(dest: str) -> None:
    print("  query: ", cost("-m", "pipeline", "query", dest, SUM))
    print("  export:", cost("-m", "pipeline", "export", dest, "--to", f"{dest}/export.parquet"))
    print("  review:", cost("-c", OPEN_REVIEW, dest), flush=True)


def main() -> None:
    for case in CASES:
        with tempfile.TemporaryDirectory() as dest:
            subprocess.run(
                [sys.executable, "-c", f"import {__spec__.name} as b; b.fill({dest!r}, *{case})"], check=True
            )
            print("{:,} rows in {:,} file(s), {:,} confirmed".format(*case))
            measure(dest)


if __name__ == "__main__":
    main()
