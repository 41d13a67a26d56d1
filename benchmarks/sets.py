"""The benchmark sets, and a work folder in which their text and models are made once."""

import time
from dataclasses import dataclass, field
from pathlib import Path

import pipeline
from pipeline.fields.schema import DateOrder
from pipeline.fields.scoring import Report
from pipeline.training.api import train
from pipeline.training.corpus import Labelled
from pipeline.training.sources import LabelledSource


@dataclass(frozen=True)
class Part:
    folder: str
    rows: slice


@dataclass(frozen=True)
class Set:
    train: Part | None
    """None measures the bundled model."""
    test: Part
    vendor: str
    """The field that tells a known vendor from a new one."""
    date_order: DateOrder | None = None
    given_text: bool = False
    rename: dict[str, str] = field(default_factory=dict)


ALL = slice(None)
SROIE = Part("sroie/train", ALL), Part("sroie/validation", ALL)
SETS = {
    "sroie": Set(*SROIE, "company"),
    "sroie-given": Set(*SROIE, "company", given_text=True),
    "sroie-bundled": Set(
        None, SROIE[1], "vendor_name", DateOrder.DMY, rename={"company": "vendor_name", "address": "vendor_address"}
    ),
    "deepform": Set(Part("invoices_deepform", slice(110)), Part("invoices_deepform", slice(110, None)), "advertiser"),
    "katana": Set(Part("invoices_katana", slice(150)), Part("invoices_katana", slice(150, None)), "seller"),
    "zugferd": Set(
        None,
        Part("invoices_zugferd", ALL),
        "vendor_name",
        rename={"issue_date": "date", "net_total": "subtotal", "tax_total": "tax", "gross_total": "total"}
        | {"seller_name": "vendor_name", "buyer_name": "customer_name"},
    ),
}


@dataclass(frozen=True)
class Bench:
    data: Path
    work: Path

    def source(self, chosen: Set, part: Part) -> LabelledSource:
        """The part's documents, with its share of the labels and its text, which is read on first use."""
        folder = self.data / part.folder
        labels = self.work / "labels" / f"{part.folder}-{part.rows.start}-{part.rows.stop}.jsonl"
        labels.parent.mkdir(parents=True, exist_ok=True)
        labels.write_bytes(b"\n".join((folder / "labels.jsonl").read_bytes().splitlines()[part.rows]))
        text = folder / "text.jsonl"
        if not chosen.given_text:
            text = self.work / "text" / part.folder
            if not text.exists():
                pipeline.extract(folder / "documents", text)
        return LabelledSource(str(folder / "documents"), str(labels), str(text), chosen.rename)

    def documents(self, chosen: Set, part: Part) -> list[Labelled]:
        source = self.source(chosen, part)
        return source.read_documents(source.read_labels(), [], None, None)[0]

    def model(self, name: str, source: LabelledSource, **options: object) -> str:
        """Trains as `tcpn train` does, unless the work folder has this model already."""
        folder = self.work / "models" / name
        if not (folder / "manifest.json").exists():
            started = time.monotonic()
            training = train(source.source, source.labels, str(folder), text=source.text, **options)
            steps, minutes = training.model.manifest.trained_on.steps, (time.monotonic() - started) / 60
            print(f"{name}: {steps} steps in {minutes:.1f} minutes, {len(training.not_found)} labels not found")
        return str(folder)


def show(title: str, report: Report) -> None:
    """Exact and value F1, overall and by field."""
    scores = {"all": report.overall, **report.fields}
    figures = [f"{path} {100 * found.exact.f1:.1f}/{100 * found.value.f1:.1f}" for path, found in scores.items()]
    figures += [f"{group} rows wholly right {found.value.recall:.1%}" for group, found in report.rows.items()]
    print(f"{title} ({report.documents}): {', '.join(figures)}", flush=True)
