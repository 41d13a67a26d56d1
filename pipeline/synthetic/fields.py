"""The fields that generated documents are labelled with."""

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
"""Those that every bundled model has."""

ALL_FIELDS: list[Field] = [
    *(field for field in FIELDS if not field.group),
    *(Field(name, FieldType.AMOUNT) for name in ("amount_due", "discount", "shipping")),
    Field("payment_reference", FieldType.IDENTIFIER),
    Field("payment_terms", FieldType.TEXT),
    Field("customer_address", FieldType.TEXT),
    Field("customer_tax_id", FieldType.IDENTIFIER),
    *(Field(name, FieldType.DATE) for name in ("period_start", "period_end")),
    *(field for field in FIELDS if field.group),
    Field("code", FieldType.IDENTIFIER, group="items"),
    Field("unit", FieldType.TEXT, group="items"),
    Field("tax_rate", FieldType.AMOUNT, group="items"),
]
