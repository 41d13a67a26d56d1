"""An e-invoice laid out as a person would expect to read it, for one that comes without pages."""

from itertools import zip_longest

from pipeline.core.e_invoice import EInvoice
from pipeline.core.text import XML
from pipeline.documents.typesetter import COLUMNS, Cell, Typesetter

_HALF = COLUMNS // 2
_CAPTION = 20
_FACTS = {
    "invoice_number": "Number",
    "date": "Date",
    "due_date": "Due date",
    "po_number": "Order number",
    "period_start": "Period from",
    "period_end": "Period to",
    "currency": "Currency",
}
_PAYMENT = {"iban": "IBAN", "payment_reference": "Payment reference", "payment_terms": "Payment terms"}
_TABLES = {
    "items": {
        "code": ("Code", 0, 13),
        "description": ("Description", 15, 29),
        "quantity": ("Quantity", 45, 11),
        "unit": ("Unit", 58, 4),
        "unit_price": ("Unit price", 63, 12),
        "tax_rate": ("Tax %", 76, 6),
        "amount": ("Amount", 83, 13),
    },
    "taxes": {"rate": ("Tax %", 0, 10), "base": ("Base", 12, 16), "amount": ("Tax", 30, 16)},
}
"""Each member's heading, first column and width."""
_TEXTS = ("code", "description", "unit")


def lay_out(invoice: EInvoice) -> Typesetter:
    """A value's key is its field's name, or its group, row number and member."""
    sheet, fields = Typesetter(XML), invoice.fields
    sheet.row(Cell((fields["document_type"] or "").capitalize()), size=2)
    sheet.row(Cell("This sheet is drawn from the XML of an e-invoice."))
    sheet.skip()
    parties = (_party(invoice, "vendor", "From", 0), _party(invoice, "customer", "To", _HALF + 2))
    for left, right in zip_longest(*parties, fillvalue=()):
        sheet.row(*left, *right)
    sheet.skip()
    for name, caption in _FACTS.items():
        _fact(sheet, caption, fields.get(name), name)
    _table(sheet, invoice, "items")
    sheet.skip()
    _sums(sheet, invoice)
    _table(sheet, invoice, "taxes")
    sheet.skip()
    for name, caption in _PAYMENT.items():
        _fact(sheet, caption, fields.get(name), name)
    others = [["Other account", each] for each in invoice.accounts[1:]]
    for caption, text in (*others, *(["Direct debit from", each] for each in invoice.debited_accounts)):
        _fact(sheet, caption, text)
    for caption, text in invoice.details:
        _fact(sheet, caption, text)
    return sheet


def _party(invoice: EInvoice, role: str, caption: str, column: int) -> list[tuple[Cell, ...]]:
    captions = {f"{role}_name": caption, f"{role}_address": "", f"{role}_tax_id": "Tax ID"}
    return [
        (Cell(caption, column, 6), Cell(text, column + 8, _HALF - 10, key=name))
        for name, caption in captions.items()
        if (text := invoice.fields.get(name))
    ]


def _fact(sheet: Typesetter, caption: str, text: str | None, key: str | None = None) -> None:
    if text:
        sheet.row(Cell(caption, 0, _CAPTION - 2), Cell(text, _CAPTION, COLUMNS - _CAPTION, key=key))


def _table(sheet: Typesetter, invoice: EInvoice, group: str) -> None:
    if not (rows := invoice.groups.get(group)):
        return
    columns = _TABLES[group]
    sheet.skip()
    sheet.row(*(Cell(*column, is_right=name not in _TEXTS) for name, column in columns.items()))
    for number, row in enumerate(rows):
        sheet.row(*(Cell(row[name], *columns[name][1:], name not in _TEXTS, (group, number, name)) for name in row))


def _sums(sheet: Typesetter, invoice: EInvoice) -> None:
    def amount(caption: str, text: str | None, key: str | None = None) -> None:
        if text:
            sheet.row(Cell(caption, 20, 56, is_right=True), Cell(text, 78, COLUMNS - 78, is_right=True, key=key))

    for caption, text in invoice.charges:
        amount(caption, text)
    for name in ("subtotal", "tax", "total"):
        amount(name.capitalize(), invoice.fields.get(name), name)
    for caption, text in invoice.settlements:
        amount(caption, text)
    amount("Amount due", invoice.fields.get("amount_due"), "amount_due")
