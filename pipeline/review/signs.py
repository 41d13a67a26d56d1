"""Keeps the amounts' signs in step with the document's type, by the rule that extraction follows."""

from dataclasses import replace
from decimal import Decimal

from pipeline.core.fields import Field, FieldType, FieldValue
from pipeline.extraction.invoices.credit_notes import sign_credit_note
from pipeline.review.entries import TYPE, Entry, Line, Values, as_extraction, bare
from pipeline.values.parsing import readings

_CREDIT_NOTE = FieldValue("credit note", "credit note", "read", 1.0, None, None)


def is_credit_note(values: Values) -> bool:
    return bare(values.get(TYPE)) == bare(_CREDIT_NOTE)


def turns_negative(field: Field) -> bool:
    """Whether a credit note's values of this field are negative."""
    one: Line = {field.name: FieldValue("1", Decimal(1), "read", 1.0, None, None)}
    values: Values = {field.group: [one]} if field.group else dict(one)
    return field.type is FieldType.AMOUNT and any(bare(_signed(values)[name]) != bare(values[name]) for name in values)


def turned(before: Values, after: Values) -> Values:
    """The entries whose sign changes because the row has become a credit note, or has ceased to be one."""
    if is_credit_note(before) == is_credit_note(after):
        return {}
    if is_credit_note(after):
        signed = _signed(after)
    elif _is_printed_negative(after.get("total")):
        return {}
    else:
        signed = _negated(_signed(_negated(after)))
    return {name: signed[name] for name in after if name != TYPE and bare(signed[name]) != bare(after[name])}


def negated(found: FieldValue) -> FieldValue:
    return replace(found, value=-found.value) if isinstance(found.value, Decimal) else found


def _signed(values: Values) -> Values:
    signed = sign_credit_note(as_extraction(values | {TYPE: _CREDIT_NOTE}))
    return {**signed.fields, **signed.groups}


def _negated(values: Values) -> Values:
    return {
        name: [{key: cell and negated(cell) for key, cell in line.items()} for line in entry]
        if isinstance(entry, list)
        else entry and negated(entry)
        for name, entry in values.items()
    }


def _is_printed_negative(total: Entry) -> bool:
    amounts = readings(FieldType.AMOUNT, total.text) if isinstance(total, FieldValue) else ()
    return any(isinstance(amount, Decimal) and amount < 0 for amount in amounts)
