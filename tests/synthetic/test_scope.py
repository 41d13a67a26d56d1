import re

import pytest

from pipeline.models.manifest import Manifest, ModelField
from pipeline.synthetic.fields import ALL_FIELDS, FIELDS
from pipeline.synthetic.generate import generate
from pipeline.synthetic.outline import outline
from pipeline.synthetic.scope import Scope

TYPES = ["invoice", "credit note", "receipt", "other"]
PATHS = [field.path for field in FIELDS]


def manifest(fields, types, vocabulary):
    entries = [
        ModelField(name=f.name, type=f.type, group=f.group, choices=types * (f.name == "document_type")) for f in fields
    ]
    return Manifest(fields=entries, vocabulary=vocabulary)


def test_a_model_gets_only_the_fields_types_and_languages_that_it_knows():
    scope = Scope.of(manifest(FIELDS, TYPES, "abcdeäöüß"))
    samples = [generate(seed, scope=scope) for seed in range(150)]

    assert {sample.fields["document_type"] for sample in samples} == set(TYPES)
    assert {sample.language for sample in samples} == {"en", "de"}
    named = {name for sample in samples for name in [*sample.fields, *sample.values]}
    named |= {f"{group}.{name}" for s in samples for group, rows in s.groups.items() for row in rows for name in row}
    named |= {re.sub(r"\.\d+", "", path) for sample in samples for path in sample.places}
    assert named == set(PATHS)


def test_a_model_with_every_field_and_no_types_gets_only_what_is_booked():
    scope = Scope.of(manifest(ALL_FIELDS[1:], [], "e"))
    assert scope.document_types == ("invoice", "credit note", "receipt")
    assert generate(0, scope=scope).fields.keys() >= {"total"}
    assert "document_type" not in generate(0, scope=scope).fields


def test_fewer_fields_change_neither_the_page_nor_the_total():
    seeds = [seed for seed in range(300) if "previous balance" in outline(seed, Scope()).kinds]
    pairs = [(generate(seed), generate(seed, scope=Scope(fields=PATHS))) for seed in seeds]

    assert any(whole.values["amount_due"] > whole.values["total"] for whole, _ in pairs)
    for whole, narrow in pairs:
        assert narrow.text == whole.text
        assert narrow.fields == {name: text for name, text in whole.fields.items() if name in PATHS}
        assert narrow.places["total"] == whole.places["total"]


def test_only_the_kinds_that_are_asked_for_occur():
    for kinds in ([], ["boxed form", "tip"]):
        assert {kind for seed in range(400) for kind in outline(seed, Scope(kinds=kinds)).kinds} == set(kinds)


def test_a_delivery_note_is_other_to_a_caller_who_lacks_its_type():
    found = (outline(seed, Scope(document_types=TYPES)) for seed in range(400))
    assert {each.type for each in found if each.genre.name == "delivery note"} == {"other"}


@pytest.mark.parametrize(("asked", "message"), [({"languages": ["xx"]}, "and not xx"), ({"languages": []}, "at least")])
def test_what_cannot_be_drawn_is_refused(asked, message):
    with pytest.raises(ValueError, match=message):
        Scope(**asked)
