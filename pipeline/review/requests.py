"""The decisions that a page can send, and their values in the types of the DEST's fields."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, ConfigDict, PositiveInt, StringConstraints
from pydantic import Field as Bounds

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field, FieldValue
from pipeline.review.entries import Entry, Values, from_page
from pipeline.review.sheets import blocks
from pipeline.storage.decisions import Pages, Reason

Text = Annotated[str, StringConstraints(max_length=2000)]
Share = Annotated[float, Bounds(ge=0, le=1)]


class Entered(BaseModel):
    text: Text
    value: Text | None
    page: PositiveInt | None = None
    box: tuple[Share, Share, Share, Share] | None = None


EnteredLines = list[dict[str, Entered | None]]
Changes = dict[str, Entered | EnteredLines | None]


class Seen(BaseModel):
    """What the page showed, as the row's view gave it."""

    decisions: set[str] = set()
    stamps: dict[str, str] = {}
    twins: list[str] = []


class Signed(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reviewer: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
    seen: Seen


class Correction(Signed):
    changes: Changes = {}
    bases: dict[str, EnteredLines] = {}
    """By group, the lines that the edit started from. What a colleague has changed in them since is kept."""
    confirm: bool = False


class Rejection(Signed):
    reason: Reason


class Split(Signed):
    parts: list[tuple[PositiveInt, PositiveInt]]


class Undo(Signed):
    decision: str


def entered_values(
    changes: Mapping[str, Entered | EnteredLines | None], fields: Sequence[Field], pages: Pages
) -> Values:
    return {name: _entry(name, entered, blocks(fields).get(name, []), pages) for name, entered in changes.items()}


def _entry(name: str, entered: Entered | EnteredLines | None, members: list[Field], pages: Pages) -> Entry:
    is_group = any(field.group for field in members)
    if not members or isinstance(entered, Entered if is_group else list):
        raise TcpnError(f"The results have no field {name} of that kind.")
    if not isinstance(entered, list):
        return [] if is_group else _found(members[0], entered, pages)
    if unknown := {member for line in entered for member in line} - {field.name for field in members}:
        raise TcpnError(f"The results have no field {name}.{min(unknown)}.")
    return [{field.name: _found(field, line.get(field.name), pages) for field in members} for line in entered]


def _found(field: Field, entered: Entered | None, pages: Pages) -> FieldValue | None:
    if entered is None:
        return None
    value = None if entered.value is None else from_page(field, entered.value)
    found = FieldValue(entered.text, value, "read", 1.0, None, None)
    if entered.page is None:
        return found
    if not pages[0] <= entered.page <= pages[1]:
        raise TcpnError(f"Page {entered.page} is not one of this document's.")
    return replace(found, page=entered.page, box=entered.box)
