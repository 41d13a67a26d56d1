"""E-invoices: whether the two syntaxes agree, whether embedded XML gives the labels, and how fast a bare one is."""

import time
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import typer

from benchmarks.clearing import Judge
from benchmarks.sets import SETS, Bench
from pipeline.core.fields import Extraction
from pipeline.extraction.document import extract_document
from pipeline.extraction.extractor import Extractor
from pipeline.ocr.stored_reader import StoredReader
from pipeline.storage.models import load_model


def main(data: Path, work: Path = Path("work")) -> None:
    reader, extractor = StoredReader(), Extractor(load_model())

    def extract(file: Path) -> Extraction:
        return extract_document(file.read_bytes(), reader, extractor).extraction

    started = time.process_time()
    bare = {file.name: extract(file) for file in sorted((data / "e_invoices/documents").iterdir())}
    print(f"e_invoices: {len(bare)} read, {1000 * (time.process_time() - started) / len(bare):.0f} ms each")
    _show_reasons(bare)
    twins = {name: name.replace("_ubl", "_uncefact") for name in bare if "_ubl" in name}
    differing = {name: _values(bare[name]).items() ^ _values(bare[twin]).items() for name, twin in twins.items()}
    print(f"  {sum(not each for each in differing.values())} of {len(twins)} UBL files equal their CII twin")
    for name, values in differing.items():
        if values:
            print(f"  {name}: {sorted(values, key=str)}")

    chosen = SETS["zugferd"]
    labels = Bench(data, work).labels(chosen, chosen.test)
    hybrid = {label.document: extract(data / chosen.test.folder / "documents" / label.document) for label in labels}
    judge = Judge(extractor, labels, None)
    right = [label for label in labels if all(judge.verdicts(hybrid[label.document], label).values())]
    print(f"invoices_zugferd: {len(right)} of {len(labels)} right in every labelled field")
    for label in labels:
        if label not in right:
            is_signed = all(judge.verdicts(_negated(hybrid[label.document]), label).values())
            print(f"  {label.document}: {'a credit note, whose label has no sign' if is_signed else 'wrong'}")
    _show_reasons(hybrid)


def _values(extraction: Extraction) -> dict[str, object]:
    rows = {f"{group}.{number}.": row for group, rows in extraction.groups.items() for number, row in enumerate(rows)}
    cells = {"": extraction.fields} | rows
    return {path + name: found.value for path, row in cells.items() for name, found in row.items() if found}


def _negated(extraction: Extraction) -> Extraction:
    amounts = {name: found for name, found in extraction.fields.items() if found and isinstance(found.value, Decimal)}
    return Extraction(extraction.fields | {name: replace(found, value=-found.value) for name, found in amounts.items()})


def _show_reasons(extractions: dict[str, Extraction]) -> None:
    reasons = Counter(reason for each in extractions.values() for reason in each.review_reasons)
    print(f"  {sum(bool(each.review_reasons) for each in extractions.values())} need review: {dict(reasons)}")
    for name, each in extractions.items():
        for note in each.review_notes.values():
            print(f"    {name}: {note}")


if __name__ == "__main__":
    typer.run(main)
