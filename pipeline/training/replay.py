"""Keeps a model from forgetting what its base knew and its new labels do not speak of."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pipeline.core.fields import Field
from pipeline.labels.label import label_columns
from pipeline.labels.targets import LabelReader
from pipeline.models.common.examples import Example
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest
from pipeline.synthetic.fields import FIELDS
from pipeline.synthetic.scope import Scope
from pipeline.training.architecture import Architecture
from pipeline.training.architectures import architecture_class
from pipeline.training.corpus import Labelled
from pipeline.training.examples import ExampleBuilder
from pipeline.training.generated import generated_documents
from pipeline.values.parsing import text_key

SLOWEST, MANY_DOCUMENTS = 0.2, 1000
MOST_GENERATED = 2000
GENERATED_PER_STEP = 2
"""A step takes about four, so each is seen twice. A few that are seen many times would be learnt by heart."""


def inherit(manifest: Manifest, base: Manifest) -> None:
    """Copies what the base had settled, with its calibration, which a few held-out documents could not rebuild."""
    manifest.date_order, manifest.calibration = base.date_order, base.calibration.model_copy()
    old = {entry.field.path: entry for entry in base.fields}
    for entry in manifest.fields:
        if before := old.get(entry.field.path):
            entry.choices = sorted({*entry.choices, *before.choices})
            entry.optional, entry.confidence_bias = before.optional, before.confidence_bias
            spellings = {text_key(value): value for value in before.known_values + entry.known_values}
            entry.known_values = sorted(spellings.values())


def knows_generated_fields(manifest: Manifest) -> bool:
    types = {field.path: field.type for field in manifest.schema_fields}
    shared = [field for field in FIELDS if field.path in types]
    knows = 2 * len(shared) > len(FIELDS) and all(types[field.path] is field.type for field in shared)
    return knows and architecture_class(manifest).replays_generated


def with_replay(
    architecture: Architecture,
    manifest: Manifest,
    examples: list[Example[Any]],
    twins: Mapping[str, str | None],
    steps: int | None,
) -> tuple[list[Example[Any]], int]:
    """Adds as many generated examples again, so that the model does not forget other layouts. Also gives the steps.

    On a generated document, a field of the user's has its twin's value or is absent. Without such labels, the model
    would invent it on other layouts.
    """
    steps = steps or architecture.default_steps(2 * examples)
    count = min(max(len(examples), GENERATED_PER_STEP * steps), MOST_GENERATED)
    scope = Scope.of(manifest)
    generated = {field.path for field in FIELDS}.union(path for path in scope.fields if not twins.get(path))
    own = {name: twin for name, twin in twins.items() if name not in generated}
    builder, as_printed = ExampleBuilder(manifest, architecture), LabelReader([], manifest.schema_fields)
    for document, roles in generated_documents(count, held_out_below=0, scope=scope):
        given = document.label.fields
        fields = given | {name: twin and given[twin] for name, twin in own.items() if twin is None or twin in given}
        roles = {**roles, **{name: roles[twin] for name, twin in own.items() if twin and twin in roles}}
        builder.add(replace(document, label=replace(document.label, fields=fields)), as_printed, roles, erased_share=0)
    foreign = {number for number, field in enumerate(manifest.schema_fields) if field.path not in scope.fields}
    replayed = [replace(each, ignored=sorted(foreign.difference(each.supervised))) for each in builder.examples]
    return examples * max(round(count / len(examples)), 1) + replayed, steps


def lr_multiplier(novelty: float, documents: int) -> float:
    """Large steps wear away what the base knew, so they are for much that is new, or for many documents."""
    return min(max(SLOWEST, novelty, documents / MANY_DOCUMENTS), 1.0)


def unlabelled_fields(documents: Sequence[Labelled], fields: Sequence[Field], base: Model) -> list[Field]:
    """The base's fields that no training label gives."""
    labelled = set(label_columns(each.label for each in documents if not each.held_out))
    old = {field.path for field in base.fields}
    return [field for field in fields if field.path in old and (field.group, field.name) not in labelled]
