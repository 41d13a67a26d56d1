"""Trains with default settings, extracts the test documents and scores them. Figures are exact F1/value F1."""

import time
from pathlib import Path

import typer

from benchmarks.sets import SETS, Bench, Set, show
from pipeline.core.fields import Extraction, Field, FieldType, Mode
from pipeline.core.text import DocumentText
from pipeline.extraction.extractor import Extractor
from pipeline.labels.label import Label
from pipeline.labels.scoring import Score, same_value, score
from pipeline.labels.targets import LabelReader
from pipeline.models.common.examples import LabelledPages
from pipeline.models.folder import Model
from pipeline.ocr.settings import Ocr
from pipeline.storage.models import load_model
from pipeline.training.corpus import Labelled
from pipeline.training.examples import erase
from pipeline.values.parsing import text_key


def main(data: Path, names: list[str], work: Path = Path("work"), modes: bool = False, ocr: Ocr = Ocr.FAST) -> None:
    """NAMES are among sroie, sroie-given, sroie-bundled, deepform, katana, mixed, zugferd and zh_vat."""
    bench = Bench(data, work, ocr)
    for name in names:
        chosen = SETS[name]
        location = chosen.train and bench.trained(name, chosen)
        model = load_model(location)
        documents = bench.documents(chosen, chosen.test, model.manifest.needs_images)
        # From the page alone: an embedded XML or a payment code would give the answers away.
        extractor, fields, labels = Extractor(model), list(model.fields), bench.labels(chosen, chosen.test)
        blank = extractor.extract(DocumentText(()))
        extractions = {label.document: blank for label in labels}
        extractions |= {each.label.document: extractor.extract(each.text, chosen.date_order) for each in documents}
        report = score(extractions, labels, fields, chosen.date_order)
        show(name, report)
        core = [f.path for f in fields if not f.group and f.type not in (FieldType.TEXT, FieldType.CURRENCY)]
        header = [f.path for f in fields if not f.group and f.name != "document_type"]
        for title, paths in (("header", header), ("numbers, dates, amounts", core)):
            found = sum((report.fields[path] for path in paths if path in report.fields), Score())
            print(f"  {title}: value F1 {100 * found.value.f1:.1f}")
        if chosen.train:
            seen = {_vendor(chosen, label) for label in bench.labels(chosen, chosen.train)}
            for title, known in (("known vendors", True), ("new vendors", False)):
                share = [label for label in labels if (_vendor(chosen, label) in seen) == known]
                show(f"  {title}", score(extractions, share, fields, chosen.date_order))
        show_cleared(chosen, extractions, labels, fields)
        if "total" in report.fields:
            show_erased(chosen, model, documents)
        if modes:
            _show_modes(chosen, model, documents)


def _vendor(chosen: Set, label: Label) -> str:
    return text_key(label.fields.get(chosen.vendor) or "")


def show_cleared(chosen: Set, extractions: dict[str, Extraction], labels: list[Label], fields: list[Field]) -> None:
    reader = LabelReader(labels, fields, chosen.date_order)
    cleared = [label for label in labels if not extractions[label.document].review_reasons]
    right = [
        same_value(field, extractions[label.document].fields[field.name], label.fields[field.name], reader)
        for label in cleared
        for field in fields
        if field.type in (FieldType.DATE, FieldType.AMOUNT) and not field.group and field.name in label.fields
    ]
    print(f"  not flagged: {len(cleared)} of {len(labels)} rows; {sum(right)} of {len(right)} dates and amounts right")


def show_erased(chosen: Set, model: Model, documents: list[Labelled]) -> None:
    """Every place that shows the total is taken out of the text."""
    extractor, reader = Extractor(model), LabelReader([each.label for each in documents], model.fields)
    empty = flagged = tried = 0
    for each in documents:
        pages = LabelledPages(each.text, Label("", {"total": each.label.fields.get("total")}), model.manifest, reader)
        if areas := [pages.box(place) for target in pages.alignment.targets for place in target.places]:
            extraction = extractor.extract(erase(each.text, areas), chosen.date_order)
            tried += 1
            empty += extraction.fields["total"] is None
            flagged += extraction.fields["total"] is not None and bool(extraction.review_reasons)
    print(f"  total erased: of {tried}, {empty} give none and {flagged} more are flagged")


def _show_modes(chosen: Set, model: Model, documents: list[Labelled]) -> None:
    """Each mode alone, without known values. Time is that of one core, from stored text to values."""
    names = [field.name for field in model.fields if not field.group]
    for title, copied in [("Tag", []), ("Copy-or-Predict", names), *((f"only {n} copied", [n]) for n in names)]:
        manifest = model.manifest.model_copy(deep=True)
        for entry in manifest.fields:
            entry.mode, entry.known_values = Mode.COPY if entry.field.path in copied else Mode.TAG, []
        extractor = Extractor(Model.build(manifest, model.files))
        extractor.extract(documents[0].text)
        started = time.process_time()
        extractions = {each.label.document: extractor.extract(each.text, chosen.date_order) for each in documents}
        speed = len(documents) / (time.process_time() - started)
        report = score(extractions, [each.label for each in documents], model.fields, chosen.date_order)
        show(f"  {title}, {speed:.0f} documents a second", report)


if __name__ == "__main__":
    typer.run(main)
