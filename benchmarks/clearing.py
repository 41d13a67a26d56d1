"""How many rows are cleared, how many of those are wrong, and whether confidence means what it says."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import typer
from matplotlib.figure import Figure

from benchmarks.sets import SETS, Bench
from pipeline.core.fields import Extraction
from pipeline.extraction import flags
from pipeline.extraction.extractor import Extractor
from pipeline.labels.label import Label
from pipeline.labels.scoring import same_value
from pipeline.labels.targets import LabelReader
from pipeline.storage.models import load_model

BOOKED = ("vendor_name", "invoice_number", "date", "currency", "total")
THRESHOLDS = (0.0, 0.3, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.93, 0.95)


def main(data: Path, work: Path = Path("work"), model: str | None = None, plot: Path | None = None) -> None:
    bench, extractor, curves = Bench(data, work), Extractor(load_model(model)), {}
    for name in ("mixed", "zugferd", "sroie-bundled"):
        chosen = SETS[name]
        documents = bench.documents(chosen, chosen.test)
        proposed = [(each.text, extractor.propose(each.text)) for each in documents]
        judge = Judge(extractor, [each.label for each in documents], chosen.date_order)
        judge.show(name, [extractor.settle(*each, chosen.date_order) for each in proposed])
        curves[chosen.test.folder] = {}
        for threshold in THRESHOLDS:
            with patch.object(flags, "CLEAR", threshold):
                cleared, wrong = judge.cleared([extractor.settle(*each, chosen.date_order) for each in proposed])
            print(f"  at {threshold}: {cleared} cleared, {wrong} wrong")
            if cleared:
                curves[chosen.test.folder][threshold] = 100 * cleared / len(documents), 100 * wrong / cleared
    if plot:
        draw(curves, plot)


def draw(curves: dict[str, dict[float, tuple[float, float]]], plot: Path) -> None:
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, points in curves.items():
        (line,) = axes.plot(*zip(*points.values(), strict=True), marker=".", label=name)
        if flags.CLEAR in points:
            axes.plot(*points[flags.CLEAR], marker="o", markersize=10, fillstyle="none", color=line.get_color())
    axes.set(xlabel="Rows cleared, %", ylabel="Of those, wrong in a required field, %", xlim=(0, 100))
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left")
    figure.savefig(plot, metadata={"Date": None})


class Judge:
    def __init__(self, extractor: Extractor, labels: Sequence[Label], date_order) -> None:
        self._fields = [field for field in extractor.manifest.schema_fields if not field.group]
        self._labels, self._reader = labels, LabelReader(labels, self._fields, date_order)

    def verdicts(self, extraction: Extraction, label: Label) -> dict[str, bool]:
        """Whether each labelled field is right."""
        return {
            field.name: same_value(field, extraction.fields[field.name], label.fields[field.name], self._reader)
            for field in self._fields
            if field.name in label.fields
        }

    def are_right(self, extractions: Sequence[Extraction], names: Sequence[str]) -> list[bool]:
        verdicts = map(self.verdicts, extractions, self._labels)
        return [all(each.get(name, True) for name in names) for each in verdicts]

    def cleared(self, extractions: Sequence[Extraction]) -> tuple[int, int]:
        """The cleared rows, and those of them with a wrong required field."""
        right = self.are_right(extractions, (*BOOKED, "tax", "document_type"))
        cleared = [is_right for each, is_right in zip(extractions, right, strict=True) if not each.review_reasons]
        return len(cleared), cleared.count(False)

    def show(self, name: str, extractions: Sequence[Extraction]) -> None:
        sure = [
            (found.confidence, is_right)
            for extraction, label in zip(extractions, self._labels, strict=True)
            for field, is_right in self.verdicts(extraction, label).items()
            if (found := extraction.fields[field]) and found.value is not None and found.confidence >= 0.9
        ]
        cleared, wrong = self.cleared(extractions)
        types = [found.value for each in extractions if (found := each.fields["document_type"])]
        print(f"{name}: of {len(extractions)}, {sum(self.are_right(extractions, BOOKED))} have {BOOKED} right")
        print(f"  cleared: {cleared}, of which {wrong} are wrong in a required field")
        print(f"  {len(sure)} values at 0.9 or more: mean confidence {mean(chance for chance, _ in sure):.1%},", end="")
        print(f" right {mean(is_right for _, is_right in sure):.1%}")
        print("  types:", {kind: types.count(kind) for kind in sorted(set(types))})


if __name__ == "__main__":
    typer.run(main)
