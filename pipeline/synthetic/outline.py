"""The first choices for a document: its genre, its region and its kinds. They cost little, so seeds can be searched."""

from dataclasses import dataclass

from pipeline.synthetic.catalogue import GENRES, KINDS, Genre
from pipeline.synthetic.scope import Scope
from pipeline.synthetic.wording import Dice, regions


@dataclass(frozen=True, slots=True)
class Outline:
    genre: Genre
    type: str
    till: bool
    region: str
    customer_region: str
    kinds: tuple[str, ...]


def _region(dice: Dice, names: list[str]) -> str:
    return dice.choices(names, [float(regions()[name]["weight"][0]) for name in names])[0]


def _kinds(dice: Dice, scope: Scope, genre: Genre, till: bool, wanted_regions: list[str]) -> list[str]:
    chosen, taken = [], set[str]()
    for name, kind in KINDS.items():
        suits = (
            dice.chance(kind.chance)
            and name in scope.kinds
            and kind.paper in ("any", "till" if till else "page")
            and genre.name in (kind.genres or [genre.name])
            and set(kind.regions).issubset(wanted_regions)
        )
        if suits and taken.isdisjoint(kind.slots):
            chosen.append(name)
            taken.update(kind.slots)
    return chosen


def outline(seed: int, scope: Scope) -> Outline:
    dice, types = Dice(f"outline {seed}"), scope.document_types
    genres = [genre for genre in GENRES if genre.type in types or genre.otherwise in types]
    genre = dice.choices(genres, [genre.weight for genre in genres])[0]
    till = dice.chance(genre.till)
    wanted = [name for name, region in regions().items() if region["language"][0] in scope.languages]
    kinds = _kinds(dice, scope, genre, till, wanted)
    region = _region(dice, [region for name in kinds for region in KINDS[name].regions] or wanted)
    customer_region = _region(dice, wanted) if dice.chance(0.08) else region
    label = genre.type if genre.type in types else genre.otherwise
    return Outline(genre, label, till, region, customer_region, tuple(kinds))
