"""What a caller wants of the generator."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from pipeline.models.manifest import Manifest
from pipeline.synthetic.catalogue import GENRES, KINDS
from pipeline.synthetic.fields import ALL_FIELDS
from pipeline.synthetic.wording import language_wordings, regions

_ALL = {
    "fields": tuple(field.path for field in ALL_FIELDS),
    "document_types": tuple(dict.fromkeys(genre.type for genre in GENRES)),
    "languages": tuple(dict.fromkeys(region["language"][0] for region in regions().values())),
    "kinds": tuple(KINDS),
}


@dataclass(frozen=True, slots=True)
class Scope:
    """Everything, unless it is narrowed. The fields decide what is labelled, and never what is printed."""

    fields: Collection[str] = _ALL["fields"]
    """Paths, such as `total` and `items.amount`."""
    document_types: Collection[str] = _ALL["document_types"]
    languages: Collection[str] = _ALL["languages"]
    kinds: Collection[str] = _ALL["kinds"]
    """Those that may occur. With none, every layout is plain."""

    def __post_init__(self) -> None:
        for name, known in _ALL.items():
            if unknown := sorted(set(getattr(self, name)).difference(known)):
                raise ValueError(f"The generator's {name} are {', '.join(known)}, and not {', '.join(unknown)}.")
        if not (self.document_types and self.languages):
            raise ValueError("The generator needs at least one document type and one language.")

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        """What a model knows: its fields, its document types, and the languages whose letters it has.

        A manifest does not tell which kinds of layout a model has seen, so only the plain ones are sure.
        """
        own = {(field.path, field.type) for field in manifest.schema_fields}
        choices = [choice for entry in manifest.fields if entry.name == "document_type" for choice in entry.choices]
        letters = set(manifest.vocabulary)
        return cls(
            tuple(field.path for field in ALL_FIELDS if (field.path, field.type) in own),
            tuple(name for name in _ALL["document_types"] if name in choices) or ("invoice", "credit note", "receipt"),
            tuple(name for name in _ALL["languages"] if letters.issuperset(language_wordings(name)["letters"][0])),
            kinds=(),
        )


EVERYTHING = Scope()
