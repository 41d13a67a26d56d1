"""Keeps a retrained model from forgetting what its new labels do not speak of."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pipeline.fields.labels import label_columns
from pipeline.fields.schema import FieldValue
from pipeline.fields.targets import LabelReader
from pipeline.fields.values import text_key
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest
from pipeline.models.tcpn.examples import Example
from pipeline.serving.extractor import Extractor
from pipeline.training.corpus import Labelled
from pipeline.training.lessons import Lessons
from pipeline.training.synthetic.corpus import generated_documents
from pipeline.training.synthetic.fields import FIELDS

SURE = 0.7
MOST_GENERATED = 2000


def inherit(manifest: Manifest, base: Manifest) -> None:
    manifest.date_order = base.date_order
    old = {entry.field.path: entry for entry in base.fields}
    for entry in manifest.fields:
        if before := old.get(entry.field.path):
            entry.choices = sorted({*entry.choices, *before.choices})
            entry.expected = entry.expected or before.expected
            spellings = {text_key(value): value for value in before.known_values + entry.known_values}
            entry.known_values = sorted(spellings.values())


def generated_examples(manifest: Manifest, count: int) -> list[Example[Any]]:
    """For a model with the bundled fields: a few vendors' corrections must not cost it all other layouts."""
    types = {field.path: field.type for field in manifest.schema_fields}
    if manifest.structext or any(types.get(field.path) is not field.type for field in FIELDS):
        return []
    lessons, as_printed = Lessons(manifest), LabelReader([], FIELDS)
    for document, roles in generated_documents(min(count, MOST_GENERATED), held_out_below=0):
        lessons.add(document, as_printed, roles, erased_share=0)
    return lessons.examples


def with_own_answers(documents: Sequence[Labelled], base: Model) -> list[Labelled]:
    """The training documents, labelled by `base` for those of its fields that no label gives, and for pairs."""
    labelled = set(label_columns(each.label for each in documents if not each.held_out))
    silent = [field for field in base.fields if (field.group, field.name) not in labelled]
    if not (silent or base.manifest.links):
        return list(documents)
    extractor, completed = Extractor(base), []
    for each in documents:
        fields, groups = dict(each.label.fields), dict(each.label.groups)
        pairs = each.label.pairs
        if not each.held_out:
            found = extractor.extract(each.text)
            if pairs is None and found.pairs is not None:
                pairs = [(pair.key.text, pair.value.text) for pair in found.pairs]
            for field in silent:
                if field.group:
                    rows = found.groups[field.group]
                    groups.setdefault(field.group, [{name: _text(v) for name, v in row.items()} for row in rows])
                elif _is_sure(value := found.fields[field.name]):
                    fields[field.name] = _text(value)
        completed.append(replace(each, label=replace(each.label, fields=fields, groups=groups, pairs=pairs)))
    return completed


def _text(found: FieldValue | None) -> str | None:
    return found.text if found else None


def _is_sure(found: FieldValue | None) -> bool:
    """A document that someone labelled is not of the type `other`, whatever the model takes it for."""
    return found is None or (found.confidence >= SURE and found.text != "other")
