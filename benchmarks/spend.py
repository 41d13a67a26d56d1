"""Whether the spend query of docs/queries.md is exact, on a generated inbox with rescans, look-alikes and credit notes.

python -m benchmarks.spend [--model MODEL] [--seed N] [--vendors N] [--company]

It is scored before any review, and again after a clerk has put the flagged rows right. Cleared rows are left alone.
"""

import argparse
import re
import tempfile
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pipeline
from benchmarks.inbox import COMPANY, LOOK_ALIKES, Paper, inbox
from pipeline.storage.current import open_current
from pipeline.storage.reviewing import Reviewer, Subject
from pipeline.storage.store import open_store
from pipeline.values.parsing import text_key

DOCS = (Path(__file__).parents[1] / "docs/queries.md").read_text("utf-8")
SPEND = re.findall(r"```sql\n(.*?)```", DOCS, re.DOTALL)[0]
FLAGGED = "SELECT document, sha256, first_page, last_page FROM invoices WHERE needs_review ORDER BY ALL"


def report(title: str, dest: str, papers: dict[str, Paper]) -> None:
    """A sum is exact if the query has one row for its vendor, month and currency, with the true amount."""
    truth: dict[tuple, Decimal] = Counter()
    for paper in papers.values():
        if paper.is_spend:
            truth[text_key(paper.vendor.name), f"{paper.date:%Y-%m}", paper.vendor.currency] += paper.total
    rows = pipeline.query(dest, SPEND).to_pylist()
    found = [((text_key(row["vendor"] or ""), row["month"], row["currency"]), row["spend"]) for row in rows]
    strays = [each for each in found if each not in truth.items()]
    exact = len(truth.items() & set(found))
    print(f"{title}: {exact} of {len(truth)} sums are exact, and {len(strays)} rows of the query are wrong.")
    for view in ("invoices", "duplicates", "other_documents"):
        rows = pipeline.query(dest, f"SELECT document, review_reasons FROM {view}").to_pylist()
        strangers = [
            row for row in rows if (papers[row["document"]].type in LOOK_ALIKES) != (view == "other_documents")
        ]
        print(f"  {view}: {len(rows)}, of which {sum(bool(row['review_reasons']) for row in rows)} are flagged")
        for row in strangers:
            print(f"    {row['document']} is a {papers[row['document']].type}; {row['review_reasons'] or 'cleared'}")
    for key, spend in strays:
        print(f"  {key}: {spend} for {truth.get(key)}")


def review(dest: str, papers: dict[str, Paper]) -> int:
    """One row at a time, since a decision may clear others. Returns the number of decisions."""
    decisions = 0
    while True:
        with open_current(dest) as current:
            row = next(iter(current.connection.sql(FLAGGED).fetchall()), None)
        if row is None:
            return decisions
        paper, clerk = papers[row[0]], Reviewer("clerk", open_store(dest), current.fields)
        values = {"document_type": paper.type, "vendor_name": paper.vendor.name, "invoice_number": paper.number}
        values |= {"date": paper.date, "currency": paper.vendor.currency, "total": paper.total}
        clerk.correct(Subject(row[0], row[1], row[2:4]), values, confirm=True)
        decisions += 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--vendors", type=int, default=8, help="each sends twelve files")
    parser.add_argument("--company", action="store_true", help="give tcpn the customer's name")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        papers, dest = {}, f"{work}/dest"
        Path(work, "inbox").mkdir()
        for name, papers[name], data in inbox(given.seed, given.vendors):
            Path(work, "inbox", name).write_bytes(data)
        kinds = Counter("duplicates" if p.is_copy else "invoices" if p.is_spend else "others" for p in papers.values())
        print(
            "{invoices} invoices and credit notes, {duplicates} duplicates and {others} other documents".format(**kinds)
        )
        pipeline.extract(f"{work}/inbox", dest, model=given.model, company=COMPANY if given.company else None)
        report("Before review", dest, papers)
        report(f"After {review(dest, papers)} decision(s)", dest, papers)


if __name__ == "__main__":
    main()
