"""A registry: versions that never change, the data behind each, and a pointer to the current one."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import BaseModel, ValidationError

from pipeline.core.errors import TcpnError
from pipeline.core.versions import FORMAT_VERSION, check_version
from pipeline.files.base import NotFoundError
from pipeline.models.file_names import MANIFEST
from pipeline.models.folder import Model
from pipeline.models.pointer import POINTER, Pointer, version_folder
from pipeline.storage.models import load_model, save_model
from pipeline.storage.store import open_store
from pipeline.storage.texts import TextStore
from pipeline.training.corpus import Labelled
from pipeline.training.gate import Verdict
from pipeline.training.records import LabelRecord, dump_records, labelled, parse_records

ENTRY, LABELS = "entry.json", "labels.jsonl"


class Entry(BaseModel):
    """A version's entry.json. It is written after the version's other files, so only a whole version has one."""

    format_version: int = FORMAT_VERSION
    version: str
    added_at: datetime
    labels: int
    verdict: Verdict | None = None
    """The gate's, for a version that retraining made."""


class Registry:
    def __init__(self, location: str) -> None:
        self.store = open_store(location)
        self.texts = TextStore(self.store)
        """Of every document that a version was trained or scored on, so that old labels outlive their DEST."""
        if self.store.stat(MANIFEST):
            raise TcpnError(f"{location} is a model, not a registry: put it in one with tcpn models add.")

    def entries(self) -> list[Entry]:
        """Oldest first."""
        keys = [file.key for file in self.store.list(version_folder("")) if file.key.endswith(f"/{ENTRY}")]
        return sorted(map(self._entry, keys), key=lambda entry: entry.added_at)

    def find(self, prefix: str) -> str:
        """The version that begins so."""
        matches = [entry.version for entry in self.entries() if entry.version.startswith(prefix)]
        if len(matches) != 1:
            raise TcpnError(f"{self.store.uri} has {len(matches) or 'no'} versions that begin with {prefix!r}.")
        return matches[0]

    def current(self) -> str | None:
        pointer = self._pointer()[0]
        return pointer.version if pointer else None

    def location(self, version: str) -> str:
        """A model folder like any other."""
        return self.store.locate(version_folder(version))

    def model(self, version: str) -> Model:
        return load_model(self.location(version))

    def records(self, version: str) -> list[LabelRecord]:
        key = f"{version_folder(version)}/{LABELS}"
        return parse_records(self.store.read(key), self.store.locate(key))

    def documents(self, records: Sequence[LabelRecord]) -> list[Labelled]:
        return labelled(records, self.texts, self.store.uri)

    def add(self, model: Model, records: Sequence[LabelRecord] = (), verdict: Verdict | None = None) -> None:
        """A version that is there already stays as it is."""
        folder = version_folder(model.version)
        if not self.store.stat(f"{folder}/{ENTRY}"):
            save_model(model, self.location(model.version))
            self.store.write(f"{folder}/{LABELS}", dump_records(records))
            entry = Entry(version=model.version, added_at=datetime.now(UTC), labels=len(records), verdict=verdict)
            self.store.create(f"{folder}/{ENTRY}", entry.model_dump_json(indent=1).encode())

    def promote(self, version: str, instead_of: str | None) -> None:
        """Makes a version current, provided that `instead_of` still is."""
        self.model(version)
        pointer, data = self._pointer()
        if (pointer.version if pointer else None) != instead_of:
            raise self._moved()
        if version != instead_of:
            self._move(data, version, [*pointer.earlier, pointer.version] if pointer else [])

    def finish_promotion(self) -> None:
        """Promotes a version that passed the gate just before its run was killed."""
        pointer, entries = self._pointer()[0], self.entries()
        if pointer and entries and pointer.moved_at < entries[-1].added_at:
            verdict = entries[-1].verdict
            if verdict and verdict.passed and verdict.current == pointer.version:
                self.promote(verdict.candidate, instead_of=verdict.current)

    def roll_back(self) -> str:
        pointer, data = self._pointer()
        if pointer is None or not pointer.earlier:
            raise TcpnError(f"{self.store.uri} has no earlier version to go back to.")
        self._move(data, pointer.earlier[-1], pointer.earlier[:-1])
        return pointer.earlier[-1]

    def _pointer(self) -> tuple[Pointer | None, bytes | None]:
        try:
            data = self.store.read(POINTER)
        except NotFoundError:
            return None, None
        return Pointer.parse(data, self.store.locate(POINTER)), data

    def _move(self, expected: bytes | None, version: str, earlier: list[str]) -> None:
        data = Pointer(version=version, moved_at=datetime.now(UTC), earlier=earlier).model_dump_json(indent=1).encode()
        if not (self.store.create(POINTER, data) if expected is None else self.store.swap(POINTER, expected, data)):
            raise self._moved()

    def _moved(self) -> TcpnError:
        return TcpnError(f"The current version of {self.store.uri} changed meanwhile, so it was left alone.")

    def _entry(self, key: str) -> Entry:
        try:
            entry = Entry.model_validate_json(self.store.read(key))
        except ValidationError:
            raise TcpnError(f"{self.store.locate(key)} is damaged or from a later release.") from None
        check_version(entry.format_version, self.store.locate(key))
        return entry
