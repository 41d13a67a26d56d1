"""Each field's type and mode, and whether it is optional: worked out from the labels, unless a TOML file sets them."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Field, FieldType, Mode
from pipeline.core.versions import check_version
from pipeline.labels.label import Label, label_columns
from pipeline.labels.rows import column_name
from pipeline.values.parsing import infer_type

_CHOICES: dict[str, type[StrEnum]] = {"type": FieldType, "mode": Mode}
_OPTIONAL = "optional"
_SAMPLE = 2000


@dataclass(frozen=True)
class FieldSettings:
    """What a settings file says. The default says nothing."""

    location: str = ""
    """Of the file, for messages."""
    choices: tuple[tuple[str, str, Any], ...] = ()
    """The field's path, the key and the value of each setting."""

    @property
    def optional(self) -> dict[str, bool]:
        """By path, the fields that the file calls optional or not."""
        return {path: choice for path, key, choice in self.choices if key == _OPTIONAL}


NO_SETTINGS = FieldSettings()


def resolve_fields(
    labels: Sequence[Label], settings: FieldSettings = NO_SETTINGS, existing: Sequence[Field] = ()
) -> tuple[list[Field], set[str]]:
    """Every field that the labels name, and the paths of those whose mode the settings fix.

    An `existing` field keeps its type unless the settings give it another.
    """
    fields, types = {}, {field.path: field.type for field in existing}
    for group, name in label_columns(labels):
        field = Field(name, FieldType.TEXT, group=group)
        column = [text for label in labels for text in label.texts(field)]
        type_ = types.get(field.path) or infer_type(name, column[:: len(column) // _SAMPLE + 1])
        fields[field.path] = replace(field, type=type_)
    fixed_modes = set()
    for path, key, choice in settings.choices:
        if path not in fields and not (key == _OPTIONAL and path in types):
            named = ", ".join(fields) or "no fields"
            raise TcpnError(f"{settings.location} sets {path}, which the labels lack: they have {named}.")
        if key in _CHOICES:
            fields[path] = replace(fields[path], **{key: choice})
        if key == "mode":
            fixed_modes.add(path)
    return list(fields.values()), fixed_modes


def with_blanks_absent(labels: Sequence[Label], optional: Mapping[str, bool]) -> list[Label]:
    """A blank in an optional field's column says that the document has none, which a model needs to be shown."""
    absent = {name: None for group, name in label_columns(labels) if not group and optional.get(name)}
    return [replace(label, fields=absent | label.fields) for label in labels]


def parse_field_settings(data: bytes, location: str) -> FieldSettings:
    try:
        content = tomllib.loads(data.decode("utf-8-sig"))
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise TcpnError(f"{location} is not a TOML file in UTF-8: {error}.") from error
    version, fields = content.pop("format_version", 1), content.pop("fields", None)
    if isinstance(version, int):
        check_version(version, location)
    if content or not isinstance(fields, dict) or not isinstance(version, int):
        raise TcpnError(f'{location} must hold only tables such as [fields.total], with type = "amount".')
    return FieldSettings(location, tuple(_settings(fields, (), location)))


def _settings(table: dict[str, Any], names: tuple[str, ...], location: str) -> Iterator[tuple[str, str, Any]]:
    """Path, key and choice of each setting."""
    path = ".".join(map(column_name, names))
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _settings(value, (*names, key), location)
        elif key not in (*_CHOICES, _OPTIONAL) or not names:
            raise TcpnError(
                f"{location} sets {key} under [fields{path and '.'}{path}]: "
                "a field's table takes type, mode and optional."
            )
        elif key == _OPTIONAL:
            if not isinstance(value, bool):
                raise TcpnError(f"{location} gives {path} optional = {value!r}: write true or false, without quotes.")
            yield path, key, value
        elif (choice := str(value).lower()) not in list(_CHOICES[key]):
            raise TcpnError(f"{location} gives {path} the {key} {value!r}: choose from {', '.join(_CHOICES[key])}.")
        else:
            yield path, key, _CHOICES[key](choice)
