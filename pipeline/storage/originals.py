"""The files that a DEST's rows were extracted from, as they are now."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from pipeline.core.errors import DocumentError, TcpnError
from pipeline.documents.limits import MAX_BYTES
from pipeline.files.base import FileInfo, NotFoundError, Store, StoreError
from pipeline.storage.store import is_s3, open_parent


def read_original(sha256: str, sources: Sequence[str]) -> bytes:
    """From the first source that still holds this content. One inside a PDF needs PDFium, and so its lock."""
    problems = []
    for source in sources:
        try:
            data = read_source(source)
        except NotFoundError:
            problems.append(f"{source} has been moved or deleted.")
        except StoreError as error:
            problems.append(str(error))
        else:
            if data is not None and hashlib.sha256(data).hexdigest() == sha256:
                return data
            problems.append(f"{source} has changed since it was extracted.")
    raise TcpnError(problems[0])


def label_names(rows: Iterable[tuple[str, str, str]], with_shared: bool = False) -> dict[str, str]:
    """The sha256 that each name in a label stands for, from each row's source, document and sha256, oldest first.

    A name is the path under SOURCE. Where different files of several SOURCEs share one, each is named by its full path;
    `with_shared` then lets the shared name stand for the latest of them too.
    """
    contents: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for source, document, sha256 in rows:
        contents[document][source].append(sha256)
    names: dict[str, str] = {}
    for document, sources in contents.items():
        held = {source: _held(source, versions) for source, versions in sources.items()}
        is_shared = len(set(held.values())) > 1
        if is_shared:
            names |= held
        if with_shared or not is_shared:
            names[document] = next(reversed(held.values()))
    return names


def _held(source: str, versions: list[str]) -> str:
    """A file that goes back to an earlier content adds no row, so only the file itself can tell."""
    if len(set(versions)) > 1:
        with suppress(StoreError):
            if (data := read_source(source)) is not None and (sha256 := hashlib.sha256(data).hexdigest()) in versions:
                return sha256
    return versions[-1]


def read_source(source: str) -> bytes | None:
    """What a row's source holds now. None for a file that is too large to be one that was extracted."""
    store, file, path = find_file(source)
    if file.size > MAX_BYTES:
        return None
    if not path:
        return store.read(file.key)
    from pipeline.documents.containers.unpacking import unpack

    with suppress(DocumentError):
        for member in unpack(file.key, store.read(file.key), only=path):
            if member.path == path and member.is_read:
                return member.data
    raise NotFoundError(source)


def find_file(source: str) -> tuple[Store, FileInfo, str]:
    """The file that a source names or leads through, and the rest of the path."""
    steps = source.split("/")
    for end in range(len(steps), 3 if is_s3(source) else 0, -1):
        outer = "/".join(steps[:end])
        # Results spell the bytes of a name that are not UTF-8 as \xe9.
        on_disk = re.sub(r"\\x([89a-f][0-9a-f])", lambda byte: os.fsdecode(bytes.fromhex(byte[1])), outer)
        for name in filter(None, dict.fromkeys((outer, on_disk))):
            store, key = open_parent(name)
            if entry := store.stat(key):
                return store, entry, "/".join(steps[end:])
    raise NotFoundError(f"{source} does not exist.")
