"""The fields that generated documents are labelled with, which are those of the bundled model."""

from pipeline.core.fields import Field, FieldType

FIELDS: list[Field] = [
    Field("document_type", FieldType.TEXT),
    Field("vendor_name", FieldType.TEXT),
    Field("vendor_address", FieldType.TEXT),
    Field("vendor_tax_id", FieldType.IDENTIFIER),
    Field("customer_name", FieldType.TEXT),
    Field("invoice_number", FieldType.IDENTIFIER),
    Field("po_number", FieldType.IDENTIFIER),
    Field("date", FieldType.DATE),
    Field("due_date", FieldType.DATE),
    Field("currency", FieldType.CURRENCY),
    Field("subtotal", FieldType.AMOUNT),
    Field("tax", FieldType.AMOUNT),
    Field("total", FieldType.AMOUNT),
    Field("iban", FieldType.IDENTIFIER),
    *(Field(name, FieldType.AMOUNT, group="taxes") for name in ("rate", "base", "amount")),
    Field("description", FieldType.TEXT, group="items"),
    *(Field(name, FieldType.AMOUNT, group="items") for name in ("quantity", "unit_price", "amount")),
]
