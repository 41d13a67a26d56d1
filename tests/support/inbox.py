"""A small DEST to review, with real sources and their stored text, made without OCR or a model."""

import hashlib
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import partial

from pipeline.core.fields import FieldValue
from pipeline.ocr.reader import Reader
from pipeline.ocr.settings import DEFAULT_OCR
from pipeline.ocr.stored import StoredText
from pipeline.storage.current import query
from pipeline.storage.store import open_store
from pipeline.storage.texts import TextStore
from tests.support.documents import pdf, type_receipt
from tests.support.results import add_results, result

MARKUP = "<img src=x onerror=alert(1)>"
BAKERY = (("Corner Bakery Ltd",), ("Date", "03/04/2024"), ("Rye bread", "4.50"), ("Total due", "19.80"))
GARAGE = (("Hill Garage",), ("Invoice", "G-77"), ("Date", "25/12/2018"), ("Total due", "250.00"))


def add_document(root, name, pages, values, *, reasons=(), doubts=None, rivals=None):
    """Files a PDF under `root`/in and its row under `root`/out. `doubts` replaces cells of single fields."""
    inbox, dest = open_store(f"{root}/in"), open_store(f"{root}/out")
    data = pdf(*(partial(type_receipt, rows=rows) for rows in pages))
    data += f"%{name}\n".encode(errors="surrogateescape")
    inbox.write(name, data)
    row = result(name, values, pages=len(pages), reasons=reasons)
    row.extraction.fields.update(doubts or {})
    row.extraction.rivals.update(rivals or {})
    row = replace(row, source=inbox.locate(name), sha256=hashlib.sha256(data).hexdigest())
    TextStore(dest).put(row.sha256, StoredText.encode(Reader().read(data), DEFAULT_OCR.version))
    add_results(dest.uri, [row])
    return row


def fill_inbox(root):
    """The queue is bakery.pdf, scans.pdf, garage.pdf; clear.pdf needs no review. Returns the rows by stem."""
    bread = {"description": "Rye bread", "amount": Decimal("4.50")}
    bakery = {"vendor_name": "Corner", "po_number": "Rye", "total": Decimal("4.50"), "items": [bread]}
    garage = {"vendor_name": MARKUP, "invoice_number": "G-77", "date": date(2018, 12, 25), "total": Decimal(250)}
    open_date = {"date": FieldValue("03/04/2024", None, "read", 0.2, 1, (0.7, 0.2, 0.95, 0.3))}
    low_total = {"total": FieldValue("250.00", Decimal(250), "read", 0.7, 1, (0.7, 0.45, 0.95, 0.55))}
    add = partial(add_document, root)
    return {
        "garage": add("garage.pdf", [GARAGE], garage, reasons=["low_confidence:total"], doubts=low_total),
        "bakery": add("bakery.pdf", [BAKERY], bakery, reasons=["ambiguous:date"], doubts=open_date),
        "scans": add("scans.pdf", [BAKERY, GARAGE, GARAGE], {"total": Decimal(1)}, reasons=["several_documents"]),
        "clear": add("clear.pdf", [GARAGE], garage | {"vendor_name": "Hill Garage", "date": date(2018, 12, 26)}),
    }


def current(root, document, columns):
    """Columns of the current view, as a tuple for each row of a document."""
    sql = f"SELECT {columns} FROM invoices WHERE document = '{document}' ORDER BY first_page"
    return list(zip(*(column.to_pylist() for column in query(f"{root}/out", sql).columns), strict=True))
