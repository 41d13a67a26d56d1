"""How often a quote or an order is taken for an invoice, and an invoice for one of them. None was trained on."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import typer

from benchmarks.sets import SETS, Bench
from pipeline.extraction.extractor import Extractor
from pipeline.extraction.invoices.titles import LOOK_ALIKES
from pipeline.storage.models import load_model
from pipeline.training.corpus import Labelled
from pipeline.training.generated import generated_documents

BOOKED = ("invoice", "receipt", "credit note")
UNSEEN_SEEDS = 2 * 10**9


def main(data: Path, work: Path = Path("work"), generated: int = 600) -> None:
    extractor, mixed = Extractor(load_model()), SETS["mixed"]
    show("generated", extractor, (each for each, _ in generated_documents(generated, 0, UNSEEN_SEEDS)))
    show("invoices_mixed", extractor, Bench(data, work).documents(mixed, mixed.test))


def show(name: str, extractor: Extractor, documents: Iterable[Labelled]) -> None:
    outcomes: Counter[str] = Counter()
    for document in documents:
        extraction, truth = extractor.extract(document.text), document.label.fields.get("document_type", "invoice")
        if found := extraction.fields["document_type"]:
            flagged = ", flagged" if extraction.review_reasons else ""
            outcomes[f"{_kind(truth)} as {_kind(found.value)}{flagged}"] += 1
    print(name, *(f"  {outcome}: {count}" for outcome, count in sorted(outcomes.items())), sep="\n")


def _kind(document_type: object) -> str:
    return "look-alike" if document_type in LOOK_ALIKES else "booked" if document_type in BOOKED else "other"


if __name__ == "__main__":
    typer.run(main)
