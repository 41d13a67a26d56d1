"""Label files and field settings by their location."""

from collections.abc import Mapping
from types import MappingProxyType

from pipeline.labels.label import Label, parse_labels
from pipeline.storage.store import read_bytes


def read_labels(location: str, rename: Mapping[str, str] = MappingProxyType({})) -> list[Label]:
    return parse_labels(read_bytes(location), location, rename)
