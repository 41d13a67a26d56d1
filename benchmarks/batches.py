"""Scanner batches, joined at random from the stored text of single documents: how many cuts are found.

The weights are fitted on `invoices_layouts`, `travel_receipts` and generated documents. `invoices_mixed` only reports.
A cut is judged from text alone, so it does not help that pages of different files differ in size.
"""

import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer

from benchmarks.sets import ALL, Bench, Part, Set
from pipeline.core.text import DocumentText, Page
from pipeline.extraction.document import Steps
from pipeline.extraction.extractor import Extractor
from pipeline.extraction.splitting.cuts import SEVERAL_DOCUMENTS, UNSURE_CUT, find_ranges
from pipeline.extraction.splitting.pages import PageFacts, Propose
from pipeline.extraction.splitting.starts import evidence, may_start
from pipeline.storage.models import load_model
from pipeline.synthetic.generate import generate

ROUNDS = 10
"""How often each document is put in a batch."""
GENERATED = 700
_STAYS = ("delivery note", "other")


class Single(NamedTuple):
    pages: tuple[Page, ...]
    type: str | None
    number: str | None


def main(data: Path, work: Path = Path("work"), fit: bool = False, model: str | None = None) -> None:
    bench, extractor = Bench(data, work), Extractor(load_model(model))
    proposals = cache(lambda pages: extractor.propose(DocumentText(pages)))

    def propose(text: DocumentText):
        return proposals(text.pages)

    tuning = _real(bench, "invoices_layouts") + _real(bench, "travel_receipts")
    if fit:
        _fit([(tuning, 3.0), (_generated(), 1.0)], propose)
        return
    for name, singles in (
        ("invoices_layouts and travel_receipts", tuning),
        ("invoices_mixed", _real(bench, "invoices_mixed")),
    ):
        singles = [each for each in singles if each.type not in _STAYS]
        print(f"{name}: {len(singles)} documents, {sum(len(each.pages) > 1 for each in singles)} of several pages")
        _show("alone", [[each] for each in singles], propose)
        _show("joined at random", list(_batches(singles)), propose)
        _show(
            "followed by itself under the next number",
            [[each, twin] for each in singles if (twin := _twin(each))],
            propose,
        )
        _show_cost(singles, extractor)


def _real(bench: Bench, folder: str) -> list[Single]:
    part = Part(folder, ALL)
    return [
        Single(each.text.pages, each.label.fields.get("document_type"), each.label.fields.get("invoice_number"))
        for each in bench.documents(Set(None, part, "vendor_name"), part)
    ]


def _generated() -> list[Single]:
    """Most have one page, and so say little about pages that start nothing. Only a quarter of those is kept."""
    samples = (generate(10_000_000 + seed) for seed in range(GENERATED))
    singles = (Single(each.text.pages, *map(each.fields.get, ("document_type", "invoice_number"))) for each in samples)
    return [each for at, each in enumerate(singles) if len(each.pages) > 1 or each.type in _STAYS or at % 4 == 0]


def _batches(singles: Sequence[Single], rounds: int = ROUNDS) -> Iterator[list[Single]]:
    dice = random.Random(0)
    for _ in range(rounds):
        left = dice.sample(singles, len(singles))
        while left:
            size = dice.randint(2, 12)
            yield left[:size]
            del left[:size]


def _twin(single: Single) -> Single | None:
    """The same vendor, day and amount."""
    if not (number := single.number) or len(number) < 4 or not number[-1].isdigit():
        return None
    next_ = number[:-1] + str((int(number[-1]) + 1) % 10)
    pages = tuple(
        replace(page, lines=tuple(replace(line, text=line.text.replace(number, next_)) for line in page.lines))
        for page in single.pages
    )
    return None if pages[0] == single.pages[0] else Single(pages, single.type, next_)


def _show(title: str, batches: Sequence[Sequence[Single]], propose: Propose) -> None:
    counts: Counter[str] = Counter()
    for batch in batches:
        starts = set(np.cumsum([1, *(len(each.pages) for each in batch[:-1])]).tolist()) - {1}
        ranges = find_ranges(DocumentText(tuple(page for each in batch for page in each.pages)), propose)
        counts.update(cuts=len(starts), rows=len(ranges), flagged=sum(bool(each.notes) for each in ranges))
        for each in ranges:
            is_unsure = f"page {each.first}," in each.notes.get(UNSURE_CUT, "")
            missed = sum(each.first < start <= each.last for start in starts)
            counts["found"] += each.first in starts
            counts["missed, flagged" if SEVERAL_DOCUMENTS in each.notes else "missed"] += missed
            counts["wrong, flagged" if is_unsure else "wrong"] += each.first not in {1, *starts}
    if counts["cuts"]:
        print(f"  {title}: {counts['found']} of {counts['cuts']} cuts found ({counts['found'] / counts['cuts']:.1%})")
        print(f"    missed: {counts['missed, flagged']} flagged as such, {counts['missed']} not")
    else:
        print(f"  {title}:")
    print(f"    wrong cuts: {counts['wrong, flagged']} flagged as unsure, {counts['wrong']} not")
    print(f"    rows flagged for their pages: {counts['flagged']} of {counts['rows']}", flush=True)


def _show_cost(singles: Sequence[Single], extractor: Extractor) -> None:
    searching = settling = 0.0
    for text in (DocumentText(each.pages) for each in singles):
        steps, started = Steps(extractor), time.process_time()
        ranges = steps.cut(text)
        searching += time.process_time() - started
        started = time.process_time()
        for each in ranges:
            steps.settle(text, each)
        settling += time.process_time() - started
    each = 1000 / len(singles)
    print(f"  a single document takes {searching * each:.1f} ms to search, and {settling * each:.1f} ms to settle")


def _examples(singles: Sequence[Single], propose: Propose) -> Iterator[tuple[dict[str, float], bool, float]]:
    """Each with its weight. A document's later pages count as often as its first."""
    dice, rounds = random.Random(1), 3
    facts = cache(lambda single: [PageFacts(page, propose) for page in single.pages if page.lines])
    documents = [each for each in singles if each.type not in _STAYS and facts(each)]
    cases = []
    for each in documents:
        pages = facts(each)
        cases += [
            (facts(other), pages[0], True, 1 / rounds) for other in dice.sample(documents, rounds) if other != each
        ]
        cases += [(pages[:number], pages[number], False, 2) for number in range(1, len(pages))]
        if twin := _twin(each):
            cases += [(pages, facts(twin)[0], True, 0.3), (pages, pages[0], False, 0.1)]
    for letter in (each for each in singles if each.type == "other" and facts(each)):
        cases.append((facts(dice.choice(documents)), facts(letter)[0], False, 1))
    for before, page, starts, weight in cases:
        if may_start(before, page):
            yield evidence(before, page), starts, weight


def _fit(sets: Sequence[tuple[Sequence[Single], float]], propose: Propose) -> None:
    """By Newton's method, with a penalty on large weights."""
    rows = [(seen, starts, own * share) for singles, share in sets for seen, starts, own in _examples(singles, propose)]
    inputs = np.array([list(seen.values()) for seen, _, _ in rows], float)
    targets, shares = (np.array([row[column] for row in rows], float) for column in (1, 2))
    weights, penalty = np.zeros(inputs.shape[1]), 1.0
    for _ in range(30):
        chances = 1 / (1 + np.exp(-inputs @ weights))
        curvature = (inputs.T * shares * chances * (1 - chances)) @ inputs + penalty * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, inputs.T @ (shares * (chances - targets)) + penalty * weights)
    print(f"{targets.sum():.0f} pages that start a document, and {(1 - targets).sum():.0f} that do not")
    print("\n".join(f'    "{name}": {weight:.2f},' for name, weight in zip(rows[0][0], weights, strict=True)))


if __name__ == "__main__":
    typer.run(main)
