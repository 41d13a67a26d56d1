"""The form in which a document's text is stored and sent between processes."""

import gzip
import json
from base64 import b64decode, b64encode
from dataclasses import asdict, dataclass
from itertools import accumulate, pairwise
from typing import Any

from pipeline.core.e_invoice import EInvoice
from pipeline.core.text import Code, DocumentText, Line, Page, Picture
from pipeline.core.versions import FORMAT_VERSION
from pipeline.ocr.settings import SUCCESSORS

_STEPS_PER_UNIT = 100
_CONFIDENCE_STEPS = 1000


@dataclass(frozen=True, slots=True)
class StoredText:
    """A document's text in its stored form. Models see only `decode()`, so stored and fresh text give equal results."""

    reader: str
    """The version of the reader that made it, or `given`."""
    data: bytes

    @classmethod
    def encode(cls, text: DocumentText, reader: str) -> "StoredText":
        content = {"format_version": FORMAT_VERSION, "reader": reader, "pages": [_pack(page) for page in text.pages]}
        if text.e_invoice:
            content["e_invoice"] = asdict(text.e_invoice)
        return cls(reader, gzip.compress(json.dumps(content, separators=(",", ":")).encode(), 6, mtime=0))

    @property
    def is_outdated(self) -> bool:
        """Whether a faulty reader made it. It then serves only where the document itself cannot be had."""
        return self.reader in SUCCESSORS

    def decode(self) -> DocumentText:
        content = json.loads(gzip.decompress(self.data))
        stated = content.get("e_invoice")
        return DocumentText(tuple(_unpack(page) for page in content["pages"]), stated and EInvoice(**stated))


def _pack(page: Page) -> dict[str, Any]:
    """Numbers become whole steps, and edges their differences, which compress well."""
    lines = [
        {
            "text": line.text,
            "origin": line.origin,
            "box": [round(x * _STEPS_PER_UNIT) for x in line.box],
            "edges": [b - a for a, b in pairwise([0, *(round(x * _STEPS_PER_UNIT) for x in line.edges)])],
            "confidences": [round(c * _CONFIDENCE_STEPS) for c in line.confidences],
        }
        for line in page.lines
    ]
    to_display = page.to_display and [float(x) for x in page.to_display]
    packed: dict[str, Any] = {
        "width": float(page.width),
        "height": float(page.height),
        "to_display": to_display,
        "lines": lines,
    }
    if page.picture:
        packed["picture"] = {"jpeg": b64encode(page.picture.jpeg).decode(), "box": list(map(float, page.picture.box))}
    if page.codes:
        packed["codes"] = [{"text": code.text, "box": [round(x, 4) for x in code.box]} for code in page.codes]
    return packed


def _unpack(page: dict[str, Any]) -> Page:
    lines = []
    for line in page["lines"]:
        x0, y0, x1, y1 = (x / _STEPS_PER_UNIT for x in line["box"])
        edges = tuple(x / _STEPS_PER_UNIT for x in accumulate(line["edges"]))
        confidences = tuple(c / _CONFIDENCE_STEPS for c in line["confidences"])
        lines.append(Line(line["text"], (x0, y0, x1, y1), edges, confidences, line["origin"]))
    drawn = page.get("picture")
    picture = drawn and Picture(b64decode(drawn["jpeg"]), tuple(drawn["box"]))
    codes = tuple(Code(code["text"], tuple(code["box"])) for code in page.get("codes", ()))
    to_display = page["to_display"] and tuple(page["to_display"])
    return Page(page["width"], page["height"], tuple(lines), to_display, picture, codes)
