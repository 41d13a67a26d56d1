"""`DEST/parties/`: who the user's company is, and who its vendors are. Each change is a file, and the latest counts."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from pydantic import AwareDatetime, BaseModel

from pipeline.core.versions import FORMAT_VERSION
from pipeline.files.base import Store
from pipeline.storage.records import read_record
from pipeline.storage.vendor_lists import Vendor

PARTIES = "parties/"

_EVER = datetime(1970, 1, 1, tzinfo=UTC)


class Parties(BaseModel):
    format_version: int = FORMAT_VERSION
    given_at: AwareDatetime = _EVER
    company: list[str] = []
    vendors: list[Vendor] = []


def read_parties(dest: Store, before: datetime | None = None) -> Parties:
    keys = sorted(entry.key for entry in dest.list(PARTIES) if entry.key.endswith(".json") and "/." not in entry.key)
    files = (read_record(Parties, dest, key, "give --company and --vendors again") for key in reversed(keys))
    return next((parties for parties in files if before is None or parties.given_at < before), Parties())


def remember_parties(
    dest: Store, company: Sequence[str] | None, vendors: Sequence[Vendor] | None, earlier: Store | None = None
) -> Parties:
    """What is not given stays as it was, or in a DEST that has none, as it is in the `earlier` one."""
    stored = read_parties(dest)
    known = read_parties(earlier) if earlier and stored.given_at == _EVER else stored
    parties = Parties(
        given_at=max(datetime.now(UTC), stored.given_at + timedelta(microseconds=1)),
        company=known.company if company is None else list(company),
        vendors=known.vendors if vendors is None else list(vendors),
    )
    if (parties.company, parties.vendors) != (stored.company, stored.vendors):
        dest.write(f"{PARTIES}{parties.given_at:%Y%m%dT%H%M%S%f}.json", parties.model_dump_json().encode())
    return parties
