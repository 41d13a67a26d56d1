"""A labelled document as the network learns from it: tiles, and the spans that show each value."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pipeline.core.fields import Field, FieldType
from pipeline.core.text import Box, DocumentText
from pipeline.labels.alignment import Aligner, Place, TileText, assign_rows
from pipeline.labels.label import Label
from pipeline.labels.targets import LabelReader
from pipeline.models.common.lattice import build_lattices
from pipeline.models.common.spans import KINDS_OF_TYPE
from pipeline.models.common.vocabulary import Vocabulary
from pipeline.models.manifest import Manifest

T = TypeVar("T")

MAX_TILES = 6
"""Of a long document, training takes the tiles that show the most values."""

Roles = Mapping[str, Sequence[tuple[int, Box]]]
"""Pages and boxes where a value is printed as that field, by `total` or `items.0.amount`. Generators know these."""


class Target(NamedTuple):
    field: int
    places: list[Place]
    """Any one of these is right."""
    tolerated: list[Place]
    """The same value in another role: it counts neither as right nor as wrong."""
    spelling: NDArray[np.int32]
    """What the decoder should write. Empty for the span as it stands."""


@dataclass(frozen=True, slots=True)
class Example(Generic[T]):
    tiles: list[T]
    targets: list[Target]
    supervised: list[int]
    """The fields that the label speaks of. One without a target is absent."""
    choices: list[int]
    """Indices into the manifest's choices."""
    ignored: Sequence[int] = ()
    """Fields left out of the tags' softmax. One that is merely unsupervised may take over the tag "none"."""


@dataclass(slots=True)
class Alignment:
    """Where one document shows its labels."""

    targets: list[Target] = field(default_factory=list)
    supervised: list[int] = field(default_factory=list)
    not_found: list[tuple[str, str]] = field(default_factory=list)
    """Field path and label."""


class LabelledPages:
    """One document's lattices, aligned with its label."""

    def __init__(
        self, text: DocumentText, label: Label, manifest: Manifest, reader: LabelReader, roles: Roles | None = None
    ) -> None:
        self.label, self._manifest, self._reader, self._roles = label, manifest, reader, roles or {}
        self.text = text
        self._vocabulary = Vocabulary(manifest.vocabulary)
        self.lattices = build_lattices(text)
        self.aligner = Aligner([TileText(each.text, each.spans[:, :2], _allowed(each.spans)) for each in self.lattices])
        self.alignment = Alignment()
        groups: dict[str, dict[int, Field]] = {}
        for number, entry in enumerate(manifest.fields):
            if entry.group in label.groups:
                groups.setdefault(entry.group, {})[number] = entry.field
            elif not entry.group and not entry.choices and entry.name in label.fields:
                self._align_single(number, entry.field)
        for group, members in groups.items():
            self._align_group(group, members)

    def box(self, place: Place) -> tuple[int, Box]:
        lattice = self.lattices[place.tile]
        return lattice.page, lattice.box(*lattice.spans[place.span, :2].tolist())

    def training_tiles(self, also: Sequence[Place] = ()) -> list[int]:
        """The numbers of the lattices to train on, in order."""
        places = [*(place for target in self.alignment.targets for place in target.places[:3]), *also]
        shown = np.bincount([place.tile for place in places], minlength=len(self.lattices))
        return sorted(np.argsort(-shown, kind="stable")[:MAX_TILES].tolist())

    def example_of(self, numbers: Sequence[int], tiles: list[T]) -> Example[T]:
        """`tiles` are those lattices as some network takes them."""
        targets, new_number = self.alignment.targets, {tile: i for i, tile in enumerate(numbers)}

        def renumbered(places: list[Place]) -> list[Place]:
            return [Place(new_number[tile], span) for tile, span in places if tile in new_number]

        narrowed = [t._replace(places=renumbered(t.places), tolerated=renumbered(t.tolerated)) for t in targets]
        said = {
            (number, str(self.label.fields.get(entry.name)).casefold())
            for number, entry in enumerate(self._manifest.fields)
        }
        return Example(
            tiles=tiles,
            targets=[target for target in narrowed if target.places],
            supervised=self.alignment.supervised,
            choices=[i for i, choice in enumerate(self._manifest.choices) if choice in said and 0 in new_number],
        )

    def _align_single(self, number: int, field: Field) -> None:
        text = self.label.fields[field.name]
        if text is not None:
            anywhere = self._find(field, text)
            places = self._in_role(anywhere, field.name)
            if not places:
                self.alignment.not_found.append((field.path, text))
                return
            others = [place for place in anywhere if place not in places]
            self.alignment.targets.append(Target(number, places, others, self._spelling(field, text)))
        self.alignment.supervised.append(number)

    def _align_group(self, group: str, members: dict[int, Field]) -> None:
        """A member is supervised only if every row's value is found, or the other rows would count as wrong."""
        items = self.label.groups[group]
        found = [dict(self._item_places(f"{group}.{i}", item, members)) for i, item in enumerate(items)]
        rows = {place: self._row(place) for item in found for places in item.values() for place in places}
        assigned = assign_rows(found, rows)
        for number, member in members.items():
            pairs = [
                (text, a[member.name])
                for item, a in zip(items, assigned, strict=True)
                if (text := item.get(member.name))
            ]
            missed = [(member.path, text) for text, places in pairs if not places]
            self.alignment.not_found += missed
            if not missed and all(member.name in item for item in items):
                self.alignment.supervised.append(number)
                self.alignment.targets += [Target(number, places, [], self._spelling(member, t)) for t, places in pairs]

    def _item_places(
        self, role: str, item: Mapping[str, str | None], members: dict[int, Field]
    ) -> Iterator[tuple[str, list[Place]]]:
        for member in members.values():
            if text := item.get(member.name):
                yield member.name, self._in_role(self._find(member, text), f"{role}.{member.name}")

    def _find(self, field: Field, text: str) -> list[Place]:
        return self.aligner.find(field.type, text, self._reader.values(field, text))

    def _in_role(self, places: list[Place], role: str) -> list[Place]:
        if role not in self._roles:
            return places
        return [place for place in places if any(_holds(area, self.box(place)) for area in self._roles[role])]

    def _row(self, place: Place) -> int:
        lattice = self.lattices[place.tile]
        return lattice.page * 1_000_000 + lattice.row(lattice.spans[place.span, 0])

    def _spelling(self, field: Field, text: str) -> NDArray[np.int32]:
        """Dates and amounts are copied as printed, whatever form the books keep them in."""
        return self._vocabulary.encode(" ".join(text.split()) if field.type is FieldType.TEXT else "")


def _allowed(spans: NDArray[np.int32]) -> dict[FieldType, NDArray[np.intp]]:
    return {type_: np.flatnonzero(np.isin(spans[:, 2], kinds)) for type_, kinds in KINDS_OF_TYPE.items()}


def _holds(area: tuple[int, Box], place: tuple[int, Box]) -> bool:
    (x0, y0, x1, y1), box = area[1], place[1]
    return area[0] == place[0] and box[0] < x1 and x0 < box[2] and y0 <= (box[1] + box[3]) / 2 <= y1
