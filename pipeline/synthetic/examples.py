"""Writes the sample documents and their labels: `python -m pipeline.synthetic.examples examples`."""

import argparse
import json
from datetime import date
from itertools import count
from pathlib import Path
from typing import NamedTuple

from pipeline.synthetic.fields import FIELDS
from pipeline.synthetic.generate import Sample, generate
from pipeline.synthetic.render import to_images, to_pdf
from pipeline.synthetic.scope import Scope


class Example(NamedTuple):
    name: str
    document_type: str
    language: str
    pages: int
    first_seed: int
    """Where the search for a suitable document starts."""


EXAMPLES = [
    Example("invoice-en.pdf", "invoice", "en", 1, 708),
    Example("invoice-de-two-pages.pdf", "invoice", "de", 2, 2631),
    Example("invoice-fr.png", "invoice", "fr", 1, 354),
    Example("invoice-es.tiff", "invoice", "es", 1, 5034),
    Example("receipt-en.jpg", "receipt", "en", 1, 895),
]
_SEED_OFFSET = 10**9
"""Far above the seeds that training uses, so the bundled model has not seen these documents."""


def _suits(sample: Sample, example: Example) -> bool:
    """Of the right size, with the main fields, and with dates that can be read in one way only."""
    needed = ["vendor_name", "vendor_address", "invoice_number", "date", "currency", "subtotal", "tax", "total"]
    if example.document_type == "invoice":
        needed += ["customer_name", "due_date"]
    dates = {name: value for name, value in sample.values.items() if isinstance(value, date)}
    return (
        len(sample.sheets) == example.pages
        and (sample.sheets[0].width < 400) == (example.document_type == "receipt")
        and all(sample.fields.get(name) for name in needed)
        and all(day.day > 12 and 2022 < day.year < 2026 for day in dates.values())
        and all(str(day.year) in str(sample.fields[name]) for name, day in dates.items())
        and len(sample.groups["items"]) > 2
        and sample.values["tax"] != 0
    )


def _save(sample: Sample, path: Path) -> None:
    if path.suffix == ".pdf":
        path.write_bytes(to_pdf(sample))
    else:
        options = {"compression": "tiff_adobe_deflate"} if path.suffix == ".tiff" else {"optimize": True}
        dpi = 200 if path.suffix == ".jpg" else 150
        to_images(sample, dpi)[0].save(path, None, dpi=(dpi, dpi), **options)


def write_examples(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    labels = []
    for example in EXAMPLES:
        scope = Scope([field.path for field in FIELDS], [example.document_type], [example.language], kinds=())
        samples = (generate(seed, noise=False, scope=scope) for seed in count(_SEED_OFFSET + example.first_seed))
        sample = next(sample for sample in samples if _suits(sample, example))
        _save(sample, folder / example.name)
        fields = sample.fields | {name: str(value) for name, value in sample.values.items()} | sample.groups
        labels.append(json.dumps({"document": example.name, "fields": fields}, ensure_ascii=False) + "\n")
    (folder / "labels.jsonl").write_text("".join(labels), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write the sample documents and their labels.")
    parser.add_argument("folder", type=Path)
    write_examples(parser.parse_args().folder)
