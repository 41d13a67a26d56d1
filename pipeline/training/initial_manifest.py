"""The parts of a manifest that follow from the labels, before any training."""

from collections import Counter
from collections.abc import Iterable, Sequence

from pipeline.core.fields import Field, FieldType
from pipeline.labels.label import Label
from pipeline.models.common.vocabulary import Vocabulary
from pipeline.models.manifest import Manifest, ModelField
from pipeline.ocr.settings import DEFAULT_OCR
from pipeline.training.corpus import Labelled
from pipeline.values.parsing import text_key

CATEGORY = "document_type"
"""The one field that is predicted for a document as a whole instead of read from it."""
NEARLY_ALL = 0.95


def initial_manifest(fields: Sequence[Field], documents: Sequence[Labelled], base: Manifest | None) -> Manifest:
    texts = ("".join(line.text for page in each.text.pages for line in page.lines) for each in documents)
    speaking = [each for each in documents if each.label.fields or each.label.groups]
    labels = [each.label for each in speaking if not each.guessed] or [each.label for each in speaking]
    return Manifest(
        fields=[_entry(field, labels) for field in fields],
        vocabulary=(Vocabulary(base.vocabulary) if base else Vocabulary()).extended(texts).characters,
        ocr_engine=DEFAULT_OCR.version,
    )


def known_values(field: Field, labels: Iterable[Label]) -> list[str]:
    """The commonest spelling of each of a text field's values."""
    if field.type is not FieldType.TEXT or field.group or field.name == CATEGORY:
        return []
    counts = Counter(" ".join(text.split()) for label in labels if (text := label.fields.get(field.name)))
    return sorted({text_key(text): text for text, _ in reversed(counts.most_common())}.values())


def _entry(field: Field, labels: Sequence[Label]) -> ModelField:
    entry = ModelField(name=field.name, type=field.type, mode=field.mode, group=field.group)
    if not field.group:
        said = [label.fields[field.name] for label in labels if field.name in label.fields]
        entry.expected = sum(bool(text) for text in said) >= NEARLY_ALL * max(len(labels), 1)
        if field.name == CATEGORY:
            entry.type, entry.choices = FieldType.TEXT, sorted({text.casefold() for text in said if text})
    return entry
