"""What learning from review clears: SROIE's receipts arrive in six batches, and a clerk confirms the flagged ones.

python -m benchmarks.clerk DATA/sroie/validation --unscored DATA/sroie/train [--model MODEL] [--text DEST ...]

Score only receipts that the model has not trained on: the bundled model has trained on sroie/train. The scored ones are
spread over the last three batches, or over all six if there are no others. Unscored ones fill the batches up, and the
clerk treats them like the rest. A batch is scored as it arrives, before the clerk sees it. The clerk types the label's
vendor, date and total, and the currency and type that all these receipts have, lets every other value stand, and never
looks at a cleared row.
"""

import argparse
import json
import random
import shutil
import tempfile
from collections import Counter
from datetime import date
from decimal import Decimal
from pathlib import Path

import pipeline
from pipeline.core.fields import DateOrder, FieldType
from pipeline.storage.current import open_current
from pipeline.storage.reviewing import Reviewer, Subject
from pipeline.storage.store import open_store
from pipeline.values.conventions import Conventions
from pipeline.values.parsing import parse, text_key

BATCHES = 6
ROWS = """SELECT document, sha256, first_page, last_page, review_reasons, remembered, fields,
    sha256 IN (SELECT sha256 FROM documents WHERE NOT needs_review) AS is_clear_alone FROM invoices"""
SCORED = {
    "vendor_name": ("company", FieldType.TEXT),
    "date": ("date", FieldType.DATE),
    "total": ("total", FieldType.AMOUNT),
}

Truth = dict[str, str | date | Decimal]


def read_truths(folders: list[Path]) -> dict[Path, Truth]:
    malaysian = Conventions(decimal_mark=".", date_order=DateOrder.DMY)
    truths = {}
    for folder in folders:
        for label in map(json.loads, (folder / "labels.jsonl").read_text().splitlines()):
            texts = {name: (type_, label["fields"].get(key) or "") for name, (key, type_) in SCORED.items()}
            values = {name: parse(type_, text, malaysian) for name, (type_, text) in texts.items()}
            truths[folder / "documents" / label["document"]] = {n: v for n, v in values.items() if v is not None}
    return truths


def in_batches(scored: list[Path], unscored: list[Path], seed: int) -> list[list[Path]]:
    shuffle, half = random.Random(seed), (len(scored) + len(unscored)) // 2
    files = [file for part in (unscored, scored) for file in shuffle.sample(sorted(part), len(part))]
    return [part[number :: BATCHES // 2] for part in (files[:half], files[half:]) for number in range(BATCHES // 2)]


def mistakes(row: dict, truth: Truth) -> list[str]:
    """Names are compared by their letters and digits."""
    found = {name: (row["fields"][name] or {}).get("value") for name in truth}
    return [
        f"{name} {found[name]} for {value}"
        for name, value in truth.items()
        if (text_key(found[name] or "") != text_key(value) if isinstance(value, str) else found[name] != value)
    ]


def review(dest: Path, truths: dict[str, Truth], scored: set[str], met: set[str]) -> Counter[str]:
    """Scores a batch's rows, and then confirms the flagged ones as the review page does: with every value.

    `met` holds the vendors that the clerk has confirmed.
    """
    with open_current(str(dest)) as current:
        rows = [row for row in current.stream(ROWS).read_all().to_pylist() if row["document"] in truths]
    clerk = Reviewer("clerk", open_store(str(dest)), current.fields)
    counts: Counter[str] = Counter()
    for row in rows:
        if row["document"] in scored:
            counts += score(row, truths[row["document"]], met)
    for row in rows:
        if row["review_reasons"]:
            truth = truths[row["document"]]
            met.add(vendor_of(truth))
            shown = {f.name: (row["fields"][f.name] or {}).get("value") for f in current.fields if not f.group}
            subject = Subject(row["document"], row["sha256"], (row["first_page"], row["last_page"]))
            clerk.correct(subject, shown | truth | {"currency": "MYR", "document_type": "receipt"}, confirm=True)
            counts["confirmed"] += 1
    return counts


def vendor_of(truth: Truth) -> str:
    return text_key(str(truth.get("vendor_name")))


def score(row: dict, truth: Truth, met: set[str]) -> Counter[str]:
    counts = Counter(["rows", *(f"reason {reason}" for reason in row["review_reasons"])])
    counts.update(alone=row["is_clear_alone"])
    if vendor_of(truth) in met:
        counts.update(met=1, met_cleared=not row["review_reasons"])
    wrong = mistakes(row, truth)
    changed = {name for name, _ in row["remembered"] if (row["fields"][name] or {}).get("origin") == "known"}
    for name in changed & truth.keys():
        counts.update(known=1, known_right=not any(each.startswith(name) for each in wrong))
    if not row["review_reasons"]:
        counts.update(cleared=1, right=not wrong)
        if wrong:
            print(f"    {row['document']}: {'; '.join(wrong)}; remembered: {', '.join(dict(row['remembered']))}")
    return counts


def report(title: str, counts: Counter[str]) -> None:
    rows, cleared, right = counts["rows"], counts["cleared"], counts["right"]
    figures = (
        f"{cleared} of {rows} scored are cleared ({cleared / max(rows, 1):.0%}; {counts['alone']} without memory), "
        f"and {right} of those are right ({right / max(cleared, 1):.1%}). "
    )
    print(f"{title}: {figures * bool(rows)}The clerk confirms {counts['confirmed']}.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scored", nargs="+", type=Path, help="folders, each with documents/ and labels.jsonl")
    parser.add_argument("--unscored", nargs="+", type=Path, default=[])
    parser.add_argument("--model")
    parser.add_argument("--text", nargs="+", default=[], help="for each folder in turn, a DEST that holds its text")
    parser.add_argument("--seed", type=int, default=0, help="of the order in which the receipts arrive")
    given = parser.parse_args()
    folders, scored, unscored = given.scored + given.unscored, read_truths(given.scored), read_truths(given.unscored)
    truths, texts = scored | unscored, dict(zip(folders, given.text, strict=False))
    print(f"Scoring the {len(scored)} receipts of {', '.join(map(str, given.scored))}, among {len(truths)}.")
    late: Counter[str] = Counter()
    met: set[str] = set()
    with tempfile.TemporaryDirectory() as work:
        for number, batch in enumerate(in_batches(list(scored), list(unscored), given.seed), 1):
            for at, folder in enumerate(folders):
                if files := [file for file in batch if file.is_relative_to(folder)]:
                    (inbox := Path(work, f"{number}-{at}")).mkdir()
                    for file in files:
                        shutil.copyfile(file, inbox / file.name)
                    pipeline.extract(inbox, Path(work, "dest"), model=given.model, text=texts.get(folder))
            names = {file.name for file in batch if file in scored}
            counts = review(Path(work, "dest"), {file.name: truths[file] for file in batch}, names, met)
            report(f"Batch {number}", counts)
            late += counts if number > BATCHES // 2 else Counter()
    report("The last three", late)
    print(f"Of those from a vendor that the clerk had confirmed, {late['met_cleared']} of {late['met']} are cleared.")
    print(f"Of the scored values that memory has changed, {late['known_right']} of {late['known']} are right.")
    print("Their reasons:", ", ".join(f"{name[7:]} {n}" for name, n in late.most_common() if name.startswith("reason")))


if __name__ == "__main__":
    main()
