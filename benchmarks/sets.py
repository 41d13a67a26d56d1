"""The benchmark sets, and a work folder in which their text and models are made once."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import pipeline
from benchmarks import zh_vat
from pipeline.core.fields import DateOrder
from pipeline.labels.label import Label
from pipeline.labels.scoring import Report
from pipeline.ocr.settings import Ocr
from pipeline.storage.label_files import read_labels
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
    preset: str | None = None
    """For a StrucTexT."""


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
    "zh_vat": Set(Part("zh_vat/train", ALL), Part("zh_vat/validation", ALL), "buyer_name", preset="multilingual"),
    "mixed": Set(None, Part("invoices_mixed", ALL), "vendor_name"),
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
    ocr: Ocr = Ocr.FAST

    def folder(self, part: Part) -> Path:
        folder = self.data / part.folder
        is_annotated = part.folder.startswith("zh_vat")
        return zh_vat.convert(folder.parent, folder.name, self.work / part.folder) if is_annotated else folder

    def labels_file(self, part: Part) -> Path:
        labels = self.work / "labels" / f"{part.folder}-{part.rows.start}-{part.rows.stop}.jsonl"
        labels.parent.mkdir(parents=True, exist_ok=True)
        labels.write_bytes(b"\n".join((self.folder(part) / "labels.jsonl").read_bytes().splitlines()[part.rows]))
        return labels

    def labels(self, chosen: Set, part: Part) -> list[Label]:
        return read_labels(str(self.labels_file(part)), chosen.rename)

    def trained(self, name: str, chosen: Set) -> str:
        """The set's TCPN, with default settings. Its training documents are read only if it must be trained."""
        folder = self.work / "models" / name
        return (
            str(folder) if (folder / "manifest.json").exists() else self.model(name, self.source(chosen, chosen.train))
        )

    def source(self, chosen: Set, part: Part) -> LabelledSource:
        """The part's documents, with its share of the labels and its text, which is read on first use."""
        folder, labels = self.folder(part), self.labels_file(part)
        text = folder / "text.jsonl"
        if not chosen.given_text:
            text = self.work / "text" / self.ocr / part.folder
            if not text.exists():
                pipeline.extract(folder / "documents", text, ocr=self.ocr)
        return LabelledSource(str(folder / "documents"), str(labels), str(text), chosen.rename)

    def documents(self, chosen: Set, part: Part, pictures: bool = False) -> list[Labelled]:
        source = replace(self.source(chosen, part), pictures=pictures)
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
