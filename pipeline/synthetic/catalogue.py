"""The genres of document and the kinds of layout that the generator can draw, from catalogue.toml."""

import tomllib
from importlib.resources import files
from typing import Literal

from pydantic import BaseModel


class Genre(BaseModel, frozen=True, extra="forbid"):
    """An invoice, a quote, a purchase order. Each document is of one."""

    name: str
    type: str
    """Its `document_type`, which is its name unless the catalogue says otherwise."""
    otherwise: str = ""
    """The type that it has for a caller who does not want its own."""
    weight: float
    till: float = 0.0
    """The share that is printed on a till roll."""
    body: Literal["sale", "quantities", "statement", "reminder", "prose"] = "sale"
    payable: bool = False
    """Whether it can print an amount due."""
    captions: dict[str, str] = {}
    """The keys of the wordings that it has in place of an invoice's."""
    own_captions: float = 1.0
    """How often it uses them."""
    facts: dict[str, float]
    """The chance of each fact in its heading."""
    notes: dict[str, float] = {}
    """The chance of each sort of sentence at its end."""
    opening: str = "greeting"
    count: tuple[int, int] | None = None
    """The fewest and the most items, where they are not as usual."""
    relabel: dict[str, str] = {}
    """What an invoice's field is here: another field, or none."""
    unknown: list[str] = []
    """Fields that are a matter of opinion, and are left out of its labels."""


class Kind(BaseModel, frozen=True, extra="forbid"):
    """A way in which a document departs from the plain layouts. It can have several."""

    chance: float
    genres: list[str] = []
    """Those that can have it. All, if there are none."""
    paper: Literal["page", "till", "any"] = "page"
    slots: list[str] = []
    """Two kinds that share a slot exclude each other."""
    regions: list[str] = []
    trade: str = ""
    """The key of the wordings for what is sold."""
    count: tuple[int, int] | None = None
    """The fewest and the most items."""
    columns: list[str] = []
    """Alternatives for the columns of the items."""


_TABLES = tomllib.loads((files(__package__) / "catalogue.toml").read_text(encoding="utf-8"))
GENRES = [Genre(**{"name": name, "type": name} | table) for name, table in _TABLES["genres"].items()]
KINDS = {name: Kind(**table) for name, table in _TABLES["kinds"].items()}
