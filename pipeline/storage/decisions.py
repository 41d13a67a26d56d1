"""`DEST/labels/`: reviewers' decisions, one small file each, which is never changed."""

import json
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, PositiveInt, StringConstraints, model_validator

from pipeline.core.errors import TcpnError
from pipeline.core.versions import FORMAT_VERSION, check_version
from pipeline.files.base import FileInfo, Store
from pipeline.storage.cells import exact_json

LABELS = "labels/"

Pages = tuple[int, int]
Reason = Literal["duplicate", "not_invoice"]

_FILES_AT_ONCE = 16
_NAME = re.compile(rf"{LABELS}\w{{3}}/([0-9a-f]{{64}})\.(\d{{8}}T\d{{12}}-[0-9a-f]{{12}})\.jsonl")


class Cell(BaseModel):
    """A reviewed value, in the shape of a member of the results' `fields`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    text: str
    value: str | Decimal | date
    """Stored as a string that SQL casts to the field's type, and read back as that string."""
    origin: Literal["reviewed"] = "reviewed"
    confidence: float = 1.0
    page: PositiveInt | None = None
    box: dict[Literal["x0", "y0", "x1", "y1"], float] | None = None


Cells = dict[str, Cell | list[dict[str, Cell | None]] | None]
"""By field or group. None says that the document has no such field; a list replaces all of a group's rows."""


class Decision(BaseModel):
    """One line of a decision's file. A split has a line for each part, and any other decision has one."""

    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    id: str
    action: Literal["correct", "reject", "split", "undo"]
    document: str
    sha256: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
    pages: tuple[PositiveInt, PositiveInt]
    """Those of the row that it is about."""
    reviewer: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    decided_at: AwareDatetime
    cells: Cells = {}
    confirmed: bool = False
    reason: Reason | None = None
    source: str | None = None
    """The one copy that is rejected. None rejects the content under every name."""
    undoes: str | None = None
    parts: PositiveInt | None = None
    """How many lines a split has, so that a lost one is noticed."""
    read_at: AwareDatetime | None = None
    """In a confirmation, the `extracted_at` of the reading that its reviewer saw."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.action == "reject") != bool(self.reason) or (self.action == "undo") != bool(self.undoes):
            raise ValueError("a rejection has a reason, and an undo names a decision")
        return self


def append_decision(dest: Store, lines: Sequence[Decision]) -> None:
    """The name holds the decision's id, so writers need no lock and cannot replace each other's work."""
    first = lines[0]
    key = f"{_stem(first.sha256)}{first.id}.jsonl"
    data = "".join(
        exact_json(line.model_dump(mode="json") | {"fields": _label_values(line.cells)}) + "\n" for line in lines
    )
    if not dest.create(key, data.encode()):
        raise TcpnError(f"{dest.locate(key)} exists already, and a decision is never changed.")


def read_decisions(dest: Store, sha256: str | None = None) -> list[Decision]:
    """Every decision, or those about one content, oldest first. Undone ones are among them."""
    keys = _keys(dest, LABELS if sha256 is None else _stem(sha256))
    with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
        files = threads.map(lambda key: read_decision_file(dest, key), keys)
        lines = {(line.decided_at, line.id, line.pages): line for file in files for line in file}  # Copies count once.
    return [lines[key] for key in sorted(lines)]


def decision_ids(dest: Store) -> set[tuple[str, str]]:
    """The sha256 and id of every decision. Only a file that something else has renamed is opened."""
    ids: set[tuple[str, str]] = set()
    for key in _keys(dest, LABELS):
        named = _NAME.fullmatch(key)
        ids |= {(named[1], named[2])} if named else {(line.sha256, line.id) for line in read_decision_file(dest, key)}
    return ids


def decision_files(dest: Store, prefix: str = LABELS) -> list[FileInfo]:
    return [entry for entry in dest.list(prefix) if entry.key.endswith(".jsonl") and "/." not in entry.key]


def _keys(dest: Store, prefix: str) -> list[str]:
    return [entry.key for entry in decision_files(dest, prefix)]


def _stem(sha256: str) -> str:
    return f"{LABELS}{sha256[:3]}/{sha256}."


def _label_values(cells: Any) -> Any:
    """The bare values, which make a line an ordinary label."""
    if isinstance(cells, dict):
        return {name: _label_values(cell) for name, cell in cells.items()}
    if isinstance(cells, list):
        return [_label_values(row) for row in cells]
    return cells and cells.value


def read_decision_file(dest: Store, key: str) -> list[Decision]:
    try:
        records = [json.loads(line) for line in dest.read(key).splitlines() if line.strip()]
        for record in records:
            check_version(record["format_version"], dest.locate(key))
        lines = [Decision.model_validate(record) for record in records]
    except (ValueError, KeyError, TypeError) as error:
        raise TcpnError(f"{dest.locate(key)} is damaged or is not a review decision: move it away.") from error
    if not lines or (lines[0].action == "split" and len(lines) < (lines[0].parts or 2)):
        raise TcpnError(
            f"{dest.locate(key)} {'has lost a part of its split' if lines else 'is empty'}: "
            "restore it from a backup, or move it away and review its document again."
        )
    return lines
