"""Resolves proposals that a test gives, with no network involved."""

from pipeline.core.fields import FieldType
from pipeline.extraction.resolver import Resolver
from pipeline.models.common.candidates import Candidate, Proposals
from pipeline.models.manifest import Manifest, ModelField
from pipeline.synthetic.fields import ALL_FIELDS
from tests.support.texts import document

TYPES = {field.name: field.type for field in ALL_FIELDS} | {"name": FieldType.TEXT, "number": FieldType.IDENTIFIER}


def at(text, score=6.0, *, row=0, page=0, doubt=0.0, respelled=None):
    return Candidate(text, score, page, (row, row), (0, 24 * row, 50, 24 * row + 20), doubt, respelled)


def resolve(candidates, *, kind=None, title="x", date_order=None, require=None, **settings):
    """`title` is the page's text above the candidates'."""
    fields = []
    for path in candidates:
        group, _, name = path.rpartition(".")
        fields.append(ModelField(name=name, group=group or None, type=TYPES.get(name, FieldType.AMOUNT), **settings))
    if kind:
        fields.append(ModelField(name="document_type", type=FieldType.TEXT, choices=[kind]))
    text = document("\n".join([title, *(each.text for found in candidates.values() for each in found)]), "x")
    proposals = Proposals(candidates, {"document_type": {"receipt": 0.01} | {kind: 0.99}} if kind else {})
    return Resolver(Manifest(fields=fields, vocabulary=""), require).resolve(text, proposals, date_order).extraction


def sure(**texts):
    """One certain candidate for each field that has a text."""
    return {name: [at(text, 9)] if text else [] for name, text in texts.items()}
