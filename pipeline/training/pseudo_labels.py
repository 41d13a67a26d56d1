"""A teacher's confident values as a label."""

from datetime import date
from decimal import Decimal

from pipeline.core.fields import Extraction, FieldValue
from pipeline.labels.label import Label
from pipeline.labels.rows import PlainNumber
from pipeline.models.manifest import Manifest

SURE = 0.7


def teachers_label(manifest: Manifest, extraction: Extraction, document: str | None) -> Label:
    """Whatever the teacher is unsure of is left out, and so teaches nothing."""
    doubted = {reason.partition(":")[2] for reason in extraction.review_reasons}
    fields = {
        entry.name: _spelled(found)
        for entry in manifest.fields
        if not entry.group and entry.name not in doubted
        if (found := extraction.fields[entry.name]) is None or found.confidence >= SURE
    }
    groups = {
        group: [{name: _spelled(found) for name, found in row.items()} for row in rows]
        for group, rows in extraction.groups.items()
        if all(found.confidence >= SURE for row in rows for found in row.values() if found)
    }
    return Label(document, fields, groups)


def _spelled(found: FieldValue | None) -> str | None:
    """In a form that no column's conventions can read otherwise."""
    if found is None:
        return None
    if isinstance(found.value, Decimal):
        return PlainNumber(f"{found.value:f}")
    return found.value.isoformat() if isinstance(found.value, date) else found.text
