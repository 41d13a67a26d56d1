"""`DEST/erasures/`: the journal of `tcpn forget`.

An erasure is written down before anything is deleted, so the view drops all its rows at once, and a killed one can be
finished. When it is done, its entry gives way to one that holds only its time and size.
"""

import json
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime

from pydantic import AwareDatetime, BaseModel

from pipeline.core.versions import FORMAT_VERSION
from pipeline.files.base import Store
from pipeline.storage.records import read_record

ERASURES = "erasures/"

_PENDING = ".pending"


class Erasure(BaseModel):
    format_version: int = FORMAT_VERSION
    id: str
    erased_at: AwareDatetime
    contents: list[str]
    sources: list[str]
    """Those whose failures and skips go too."""


def journal(dest: Store) -> list[str]:
    """The keys of its entries. They differ after any erasure has begun or ended."""
    return sorted(entry.key for entry in dest.list(ERASURES))


def pending_erasures(dest: Store, keys: Iterable[str]) -> list[Erasure]:
    return [read_record(Erasure, dest, key, "run that tcpn forget again") for key in keys if key.endswith(_PENDING)]


def begin_erasure(dest: Store, contents: Iterable[str], sources: Iterable[str]) -> Erasure:
    now = datetime.now(UTC)
    id_ = f"{now:%Y%m%dT%H%M%S%f}-{secrets.token_hex(6)}"
    erasure = Erasure(id=id_, erased_at=now, contents=sorted(contents), sources=sorted(sources))
    dest.write(f"{ERASURES}{id_}{_PENDING}", erasure.model_dump_json().encode())
    return erasure


def end_erasure(dest: Store, erasure: Erasure) -> None:
    record = erasure.model_dump(mode="json", exclude={"contents", "sources"}) | {"documents": len(erasure.contents)}
    dest.write(f"{ERASURES}{erasure.id}.json", json.dumps(record).encode())
    dest.delete(f"{ERASURES}{erasure.id}{_PENDING}")
