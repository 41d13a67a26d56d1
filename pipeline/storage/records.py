"""Reads the JSON files of a DEST that carry a `format_version`."""

import json
from typing import TypeVar

from pydantic import BaseModel

from pipeline.core.errors import TcpnError
from pipeline.core.versions import check_version
from pipeline.files.base import Store

_Record = TypeVar("_Record", bound=BaseModel)


def read_record(kind: type[_Record], dest: Store, key: str, advice: str) -> _Record:
    """`advice` says what to do after a damaged file has been moved away."""
    try:
        record = json.loads(dest.read(key))
        check_version(record["format_version"], dest.locate(key))
        return kind.model_validate(record)
    except (ValueError, KeyError, TypeError) as error:
        cause = "is damaged or was not written by tcpn"
        raise TcpnError(f"{dest.locate(key)} {cause}: move it away, and {advice}.") from error
