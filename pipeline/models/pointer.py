"""A registry's `current` pointer, which extraction reads and promotion moves."""

from datetime import datetime

from pydantic import BaseModel, Field, ValidationError

from pipeline.core.errors import TcpnError
from pipeline.core.versions import FORMAT_VERSION, check_version
from pipeline.files.base import Store

POINTER = "current.json"
VERSION_PATTERN = r"^[0-9a-f]{16}$"


class Pointer(BaseModel):
    format_version: int = FORMAT_VERSION
    version: str = Field(pattern=VERSION_PATTERN)
    moved_at: datetime
    earlier: list[str] = []
    """What was current before, oldest first. A rollback takes the last."""

    @classmethod
    def parse(cls, data: bytes, location: str) -> "Pointer":
        try:
            pointer = cls.model_validate_json(data)
        except ValidationError:
            raise TcpnError(f"{location} is damaged or from a later release: upgrade, or restore the file.") from None
        check_version(pointer.format_version, location)
        return pointer


def read_pointer(store: Store) -> Pointer | None:
    """None where the store is no registry, or an empty one."""
    return Pointer.parse(store.read(POINTER), store.locate(POINTER)) if store.stat(POINTER) else None


def version_folder(version: str) -> str:
    return f"versions/{version}"
