"""A model's own answers as labels, for fields and documents that nobody has labelled."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal

from pipeline.core.fields import Extraction, Field, FieldValue
from pipeline.labels.rows import PlainNumber
from pipeline.training.corpus import Labelled

SURE = 0.7


def with_pseudo_labels(document: Labelled, answer: Extraction, fields: Sequence[Field]) -> Labelled:
    """Labels `fields` with the model's `answer`. Doubtful values are left out, and a held-out document gets none.

    On a document that a person labelled, the answers only keep the model from forgetting, so its rows and pairs are
    taken as they are. A `guessed` document has no other label, so flagged values and doubtful rows are left out too.
    """
    if document.held_out:
        return document
    label, guessed = document.label, document.guessed
    flagged = {reason.partition(":")[2] for reason in answer.review_reasons}
    flagged |= {name for name, rivals in answer.rivals.items() if rivals and rivals[0].confidence > 1 - SURE}
    spell = _unambiguous if guessed else _printed
    values, groups, pairs = dict(label.fields), dict(label.groups), label.pairs
    for field in fields:
        if field.group:
            rows = answer.groups[field.group]
            if not guessed or all(_is_sure(found) for row in rows for found in row.values()):
                groups.setdefault(field.group, [{name: spell(found) for name, found in row.items()} for row in rows])
        else:
            found = answer.fields[field.name]
            # A document that a person labelled is not of the type `other`, whatever the model takes it for.
            doubted = field.name in flagged if guessed else _printed(found) == "other"
            if _is_sure(found) and not doubted:
                values[field.name] = spell(found)
    if not guessed and pairs is None and answer.pairs is not None:
        pairs = [(pair.key.text, pair.value.text) for pair in answer.pairs]
    return replace(document, label=replace(label, fields=values, groups=groups, pairs=pairs))


def _is_sure(found: FieldValue | None) -> bool:
    return found is None or found.confidence >= SURE


def _printed(found: FieldValue | None) -> str | None:
    return found.text if found else None


def _unambiguous(found: FieldValue | None) -> str | None:
    """The value in a form that no column's conventions can read otherwise."""
    if found is None:
        return None
    if isinstance(found.value, Decimal):
        return PlainNumber(f"{found.value:f}")
    return found.value.isoformat() if isinstance(found.value, date) else found.text
