"""What the network says of each token."""

from typing import NamedTuple

from pipeline.models.manifest import Manifest

TAG_WEIGHT = 0.3
"""How much of each token's tag odds goes into the score of a span that holds it."""


class Columns(NamedTuple):
    starts: slice
    """Per field: its value starts here."""
    ends: slice
    tags: slice
    """Per field and then "none"."""
    roles: slice
    """No role, and then each of the manifest's roles."""
    begins: int
    """A key or value begins here."""

    @classmethod
    def of(cls, manifest: Manifest) -> "Columns":
        fields = len(manifest.fields)
        end = 3 * fields + 2 + len(manifest.shape.roles)
        edges = (0, fields), (fields, 2 * fields), (2 * fields, 3 * fields + 1), (3 * fields + 1, end)
        starts, ends, tags, roles = (slice(*each) for each in edges)
        return cls(starts, ends, tags, roles, end)

    @property
    def width(self) -> int:
        return self.begins + 1
