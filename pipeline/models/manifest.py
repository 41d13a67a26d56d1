"""What a model says about itself, stored as manifest.json."""

from enum import StrEnum
from typing import Self

from pydantic import BaseModel, model_validator

from pipeline.core.fields import DateOrder, Field, FieldType, Mode

FORMAT_VERSION = 2
"""A TCPN of format 1 takes fewer inputs, and tells a document's type from its first tile."""


class ArchitectureName(StrEnum):
    TCPN = "tcpn"
    STRUCTEXT = "structext"


class Shape(BaseModel):
    """The sizes of a StrucTexT's network."""

    vocabulary: int
    layers: int
    width: int
    heads: int
    feed: int
    picture: int
    """The side of the page image that it takes, in pixels, or 0 if it takes none."""
    roles: list[str] = []
    """The roles that it gives to words, if it links keys to values."""
    int8: bool = False


class ModelField(BaseModel):
    name: str
    type: FieldType
    mode: Mode = Mode.TAG
    group: str | None = None
    expected: bool = False
    """Nearly every training document has it, so a document without it needs review."""
    optional: bool = False
    """The user said that documents may lack it, so its absence never sends one to review."""
    choices: list[str] = []
    """For a category that pages do not print, the values that it takes."""
    known_values: list[str] = []
    """Training labels that may replace a close reading."""
    confidence_bias: float = 0.0

    @property
    def field(self) -> Field:
        return Field(self.name, self.type, self.mode, self.group)


class Calibration(BaseModel):
    """Weights of the logistic regression that turns evidence into a confidence."""

    span: float = 0.7
    """On the log odds that the network gives the value."""
    doubt: float = -2.0
    """On the reader's doubt about the value's least certain character."""
    length: float = 0.0
    """On the logarithm of the value's length."""
    known: float = 0.0
    """On the value being one of the field's known values."""
    proven: float = 1.0
    """On the value taking part in a check that passes."""
    text_doubt: float = 0.0
    """On the root of that doubt, for names and addresses alone, whose letters no format or sum constrains."""
    corroborated: float = 0.0
    """On a party's name having a legal form, or matching a web or mail domain."""


class Scores(BaseModel):
    exact_f1: float
    value_f1: float


class TrainingRecord(BaseModel):
    documents: int = 0
    validation_documents: int = 0
    steps: int = 0
    data_hash: str = ""
    """A hash of the documents' hashes and their labels."""
    started_from: str | None = None
    """The version of the model whose weights training began with."""
    description: str = ""


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    architecture: ArchitectureName = ArchitectureName.TCPN
    structext: Shape | None = None
    fields: list[ModelField]
    vocabulary: str
    ocr_engine: str = ""
    date_order: DateOrder | None = None
    """The order in which the training documents print their dates, where their labels show it."""
    calibration: Calibration = Calibration()
    trained_on: TrainingRecord = TrainingRecord()
    validation: dict[str, Scores] = {}
    """By field, on the held-out share."""
    files: dict[str, str] = {}
    """The SHA-256 of each other file in the folder."""

    @model_validator(mode="after")
    def _has_its_shape(self) -> Self:
        if (self.architecture is ArchitectureName.STRUCTEXT) != (self.structext is not None):
            raise ValueError("a StrucTexT, and only that, has a member structext")
        return self

    @property
    def shape(self) -> Shape:
        assert self.structext is not None
        return self.structext

    @property
    def links(self) -> bool:
        """Whether the model gives keys and values as pairs."""
        return bool(self.structext and self.structext.roles)

    @property
    def needs_images(self) -> bool:
        """Whether the model takes pictures of the pages."""
        return bool(self.structext and self.structext.picture)

    @property
    def schema_fields(self) -> list[Field]:
        return [entry.field for entry in self.fields]

    @property
    def choices(self) -> list[tuple[int, str]]:
        """The field number and the value behind each of the encoder's choice scores."""
        return [(number, choice) for number, entry in enumerate(self.fields) for choice in entry.choices]

    @property
    def copy_fields(self) -> list[int]:
        return [number for number, entry in enumerate(self.fields) if entry.mode is Mode.COPY and not self.structext]
