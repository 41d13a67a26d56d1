"""Whether a new model keeps the fields of its base, the model that it starts from."""

from collections.abc import Sequence

from pipeline.core.fields import Field
from pipeline.extraction.extractor import Extractor
from pipeline.extraction.flags import LIKELY
from pipeline.models.folder import Model
from pipeline.training.corpus import Labelled

SAMPLE = 40
FAMILIAR = 0.2
"""The share of the documents that the base must be able to read, for them to be of its kind."""


def is_another_kind(base: Model, documents: Sequence[Labelled], fields: Sequence[Field]) -> bool:
    """Whether the labels name none of the base's fields, and it finds its main ones on hardly any document."""
    read = [entry for entry in base.manifest.fields if not (entry.group or entry.choices)]
    if not (read and fields) or {field.path for field in fields} & {field.path for field in base.fields}:
        return False
    main = [entry.name for entry in read if entry.expected] or [entry.name for entry in read]
    extractor, sample = Extractor(base), documents[:: len(documents) // SAMPLE + 1]
    answers = (extractor.extract(each.text).fields for each in sample)
    likely = (sum(bool(found and found.confidence >= LIKELY) for found in map(each.get, main)) for each in answers)
    return sum(2 * count > len(main) for count in likely) < FAMILIAR * len(sample)


def with_base_fields(fields: Sequence[Field], base: Model) -> list[Field]:
    """The base's fields, then the new ones. One name cannot be a field and a group, so there the labels' use wins."""
    is_group = {field.group or field.name: bool(field.group) for field in fields}
    inherited = [old for old in base.fields if is_group.get(old.group or old.name) in (None, bool(old.group))]
    return list({field.path: field for field in [*inherited, *fields]}.values())
