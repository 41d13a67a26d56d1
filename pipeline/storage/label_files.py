"""Label files and field settings by their location."""

from collections.abc import Mapping
from types import MappingProxyType

from pipeline.labels.field_settings import NO_SETTINGS, FieldSettings, parse_field_settings
from pipeline.labels.label import Label, parse_labels
from pipeline.storage.store import read_bytes


def read_labels(location: str, rename: Mapping[str, str] = MappingProxyType({})) -> list[Label]:
    return parse_labels(read_bytes(location), location, rename)


def read_field_settings(location: str | None) -> FieldSettings:
    return parse_field_settings(read_bytes(location), location) if location else NO_SETTINGS
