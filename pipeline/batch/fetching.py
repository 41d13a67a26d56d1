"""From a listed file to its bytes. A fault of the file's own is a DocumentError; an outage is not."""

import hashlib
from typing import NamedTuple

from pipeline.batch.backlog import Listed
from pipeline.core.errors import DocumentError
from pipeline.documents.limits import MAX_BYTES, refuse_above
from pipeline.files.base import DeniedError, NotFoundError, Store
from pipeline.storage.index import ACCESS_DENIED

GONE = "gone"
"""The reason of a file that was listed, and then was not there."""


class Fetched(NamedTuple):
    data: bytes
    version: str
    """The one that was downloaded, which may be newer than the listing's."""
    sha256: str


def fetch(source: Store, listed: Listed) -> Fetched:
    refuse_above(MAX_BYTES, listed.size, "bytes")
    try:
        data, version = source.read_versioned(listed.key)
    except NotFoundError:
        raise DocumentError(GONE, "The file was deleted while the others were being read.") from None
    except DeniedError as error:
        raise DocumentError(ACCESS_DENIED, str(error)) from error
    return Fetched(data, version, hashlib.sha256(data).hexdigest())
