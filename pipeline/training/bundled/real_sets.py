"""The public sets that the bundled model is trained on, and what each adds to its labels."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from pipeline.labels.label import Label
from pipeline.storage.texts import open_texts
from pipeline.synthetic.fields import ALL_FIELDS
from pipeline.training.corpus import Labelled, join
from pipeline.training.sources import LabelledSource

_PRO_FORMA = re.compile(r"pro.?forma", re.IGNORECASE)


class RealSet(NamedTuple):
    folder: str
    share: float
    """Its examples for each generated one, copies included."""
    document_type: Callable[[Labelled], str | None]
    is_training: Callable[[Label], bool] = lambda _: True
    """The other labels are for benchmarks."""
    rename: Mapping[str, str] = {}
    calibrating: int | None = None
    """The most of its documents to fit confidence on: none if its labels are unsound, and few if they are alike."""


def _as_labelled(document: Labelled) -> str | None:
    """That set calls a pro forma a quote."""
    kind, lines = document.label.fields.get("document_type"), document.text.pages[0].lines
    return "pro forma" if kind == "quote" and any(_PRO_FORMA.search(line.text) for line in lines) else kind


_KATANA_NAMES = {
    "invoice_no": "invoice_number",
    "invoice_date": "date",
    "seller_tax_id": "vendor_tax_id",
    "total_net_worth": "subtotal",
    "total_vat": "tax",
    "total_gross_worth": "total",
    "items.item_desc": "items.description",
    "items.item_qty": "items.quantity",
    "items.item_net_price": "items.unit_price",
    "items.item_net_worth": "items.amount",
}
REAL_SETS = (
    RealSet("invoices_layouts", 0.3, _as_labelled),
    RealSet("travel_receipts", 0.13, lambda each: "receipt" if "slip_" in str(each.label.document) else None),
    RealSet(
        "sroie/train",
        0.16,
        lambda _: "receipt",
        rename={"company": "vendor_name", "address": "vendor_address"},
        calibrating=150,
    ),
    RealSet("cord", 0.05, lambda _: "receipt", lambda label: str(label.document).startswith("train_"), calibrating=0),
    RealSet(
        "invoices_katana", 0.006, lambda _: "invoice", lambda label: label.row <= 150, _KATANA_NAMES, calibrating=0
    ),
)


def read_real_set(data: Path, real: RealSet, texts: Path | None) -> list[Labelled]:
    """`texts` has a DEST for each set, under the set's name. A set without documents has its text in a file."""
    folder = data / real.folder
    stored = str(texts / real.folder) if texts else None
    source = LabelledSource(str(folder / "documents"), str(folder / "labels.jsonl"), stored, real.rename)
    labels = list(filter(real.is_training, source.read_labels()))
    if Path(source.source).is_dir():
        documents, _ = source.read_documents(labels, ALL_FIELDS, None, None)
    else:
        given = open_texts(str(folder / "text.jsonl"))
        found = {name: text for label in labels if (text := given.find(name := str(label.document), ""))}
        documents, _ = join(labels, {name: (sha256(t.data).hexdigest(), t.decode()) for name, t in found.items()}, {})
    return [_typed(each, real.document_type(each)) for each in documents]


def _typed(document: Labelled, kind: str | None) -> Labelled:
    fields = document.label.fields | ({"document_type": kind} if kind else {})
    return replace(document, label=replace(document.label, fields=fields))
