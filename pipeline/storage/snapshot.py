"""`DEST/_state/snapshot/`: a DEST's files in packs, and tables that were worked out from them.

Nothing in it is taken on trust. Each use lists the DEST. A pack counts only if every file in it is still there and
unchanged, and the tables say which packs they were made from, and by what code. So it needs no lock, and whoever cannot
write it, or finds it damaged, only has more to read.
"""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from pipeline.core.fields import Field
from pipeline.files.base import DeniedError, FileInfo, NotFoundError, Store, StoreError
from pipeline.storage.decisions import LABELS, decision_files
from pipeline.storage.erasures import journal, pending_erasures
from pipeline.storage.local_files import LocalFiles, upload
from pipeline.storage.packs import SNAPSHOT, Pack, Packed, add_files, stamp
from pipeline.storage.results import DOCUMENTS, FAILURES, REVISIONS, SKIPPED, table_files

_INDEX = f"{SNAPSHOT}index-2.json"
"""The number is that of its layout. Another release's is not read, since a snapshot can be built anew."""
LAYERS = f"{SNAPSHOT}view"
"""How the keys of the tables begin."""
_TRIES = 5
_FILES_AT_ONCE = 16

logger = logging.getLogger(__name__)


class _Index(BaseModel):
    packs: list[Pack] = []


class Snapshot:
    """A DEST as it was at one moment."""

    def __init__(self, local: LocalFiles) -> None:
        self.local, self._dest = local, local.dest
        self.journal = journal(self._dest)
        self.erasing = pending_erasures(self._dest, self.journal)
        self.may_write = not self.erasing
        # A row's decisions may be stored before the row, so they are listed after it.
        listed = {table: table_files(self._dest, table) for table in (DOCUMENTS, REVISIONS, FAILURES, SKIPPED)}
        listed[LABELS] = decision_files(self._dest)
        self._stored = self.files()
        indexed = self._read_index()
        files = {table: {stamp(file): file for file in found} for table, found in listed.items()}
        valid = self._fetch([pack for pack in indexed if all(map(files.get(pack.table, {}).get, pack.files))])
        self.packs: list[Packed] = []
        for table, stamped in files.items():
            own = [each for each in valid if each.pack.table == table]
            known = {name for each in own for name in each.pack.files}
            new = [file for name, file in stamped.items() if name not in known]
            self.packs += sorted(add_files(table, new, own, local), key=lambda each: each.pack.oldest)
        if [each.pack for each in self.packs] != indexed:
            self.write(self._write_packs)

    def paths(self, table: str) -> list[Path]:
        return [each.path for each in self.packs if each.pack.table == table]

    def fields(self) -> list[Field]:
        """Those of every model that has written to the DEST. SQL engines join them whatever the letter case."""
        known: dict[str, Field] = {}
        for field in (field for each in self.packs for field in each.pack.fields):
            known.setdefault(field.path.lower(), field)
        return list(known.values())

    def files(self) -> dict[str, FileInfo]:
        with suppress(StoreError):
            return {file.key: file for file in self._dest.list(SNAPSHOT) if file.size}
        return {}

    def write(self, write: Callable[[], None]) -> None:
        """What was read before an erasure must not outlast it, so the journal is checked before and after."""
        if not self.may_write or journal(self._dest) != self.journal:
            return
        try:
            write()
        except StoreError as error:
            logger.info("The snapshot is not kept: %s", error)
            self.may_write = False
        finally:
            if journal(self._dest) != self.journal:
                drop_snapshot(self._dest)

    def discard(self, is_unused: Callable[[str], bool]) -> None:
        """Only what was there before: anything newer may be another reader's, and goes the next time."""
        for key in [key for key in self._stored if is_unused(key)]:
            _discard(self._dest, key)
            del self._stored[key]

    def _read_index(self) -> list[Pack]:
        with suppress(StoreError, ValueError):
            return _Index.model_validate_json(self._dest.read(_INDEX)).packs
        return []

    def _fetch(self, packs: list[Pack]) -> list[Packed]:
        def fetch(pack: Pack) -> Packed | None:
            with suppress(StoreError):  # Its files are read in its place.
                return Packed(pack, self.local.fetch(pack.key, pack.version))
            return None

        with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
            return list(filter(None, threads.map(fetch, packs)))

    def _write_packs(self) -> None:
        for each in self.packs:
            if not each.pack.version:
                upload(each.path, self._dest, each.pack.key)
                file = self._dest.stat(each.pack.key)
                each.pack.version = file.version if file else "lost"
        self._dest.write(_INDEX, _Index(packs=[each.pack for each in self.packs]).model_dump_json().encode())
        used = {_INDEX, *(each.pack.key for each in self.packs)}
        self.discard(lambda key: key not in used and not key.startswith(LAYERS))


@contextmanager
def take_snapshot(dest: Store) -> Iterator[Snapshot]:
    """It begins again if documents are erased while it reads."""
    for tries_left in reversed(range(_TRIES)):
        with TemporaryDirectory(prefix="tcpn-query-") as scratch, closing(LocalFiles(dest, Path(scratch))) as local:
            try:
                snapshot = Snapshot(local)
            except NotFoundError:
                if tries_left:
                    continue
                raise
            if journal(dest) == snapshot.journal:
                yield snapshot
                return
    raise StoreError(f"Documents keep being erased from {dest.uri}: try again when tcpn forget has ended.")


def drop_snapshot(dest: Store) -> None:
    for file in list(dest.list(SNAPSHOT)):
        if file.size:
            _discard(dest, file.key)


def _discard(dest: Store, key: str) -> None:
    try:
        dest.delete(key)
    except DeniedError:  # Reading and extracting need no permission to delete.
        dest.write(key, b"")
