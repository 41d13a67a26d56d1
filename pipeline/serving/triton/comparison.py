"""Compares a back end's answers with the embedded model's."""

from collections.abc import Iterator

from pipeline.core.fields import Extraction
from pipeline.models.backend import Backend
from pipeline.models.folder import Model
from pipeline.models.predictor import Agreement
from pipeline.serving.embedded import EmbeddedBackend


def compare_buckets(model: Model, backend: Backend) -> Iterator[Agreement]:
    """Compares the scores on made-up pages of each size."""
    return model.predictor().compare(EmbeddedBackend(model), backend)


def differing_values(expected: Extraction, given: Extraction) -> list[str]:
    """The names of the fields and groups whose text or value differs."""
    one, other = _values(expected), _values(given)
    return [name for name in one if one[name] != other[name]]


def _values(extraction: Extraction) -> dict[str, object]:
    rows = {name: [{name: found}] for name, found in extraction.fields.items()} | dict(extraction.groups)
    rows["pairs"] = [{"key": pair.key, "value": pair.value} for pair in extraction.pairs or ()]
    return {
        name: [[found and (found.text, found.value) for found in row.values()] for row in table]
        for name, table in rows.items()
    }
