"""A store in a folder."""

import errno
import fcntl
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from operator import attrgetter
from pathlib import Path

from pipeline.files.base import DeniedError, FileInfo, NotFoundError, Store, StoreError

_PARTIAL = ".tcpn-partial"
_LOCK = ".tcpn-lock"
_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.ENOSYS)


class FolderStore(Store):
    def __init__(self, root: str) -> None:
        self._root = Path(root).expanduser().resolve()
        self.uri = str(self._root)

    def read_versioned(self, key: str) -> tuple[bytes, str]:
        with self._explained("read", key), (self._root / key).open("rb") as file:
            # Taken first, so that a file still being copied shows as changed to the next run.
            version = _version(os.fstat(file.fileno()))
            return file.read(), version

    def list(self, prefix: str = "", skip: tuple[str, ...] = ()) -> Iterator[FileInfo]:
        """Follows links, except those that lead back to a folder above."""
        folder = prefix[: prefix.rfind("/") + 1]
        return self._walk(folder, prefix, skip, (os.path.realpath(self._root / folder),))

    def stat(self, key: str) -> FileInfo | None:
        with suppress(NotFoundError), self._explained("read", key):
            status = (self._root / key).stat()
            if stat.S_ISREG(status.st_mode):
                return FileInfo(key, status.st_size, _version(status))
        return None

    def write(self, key: str, data: bytes) -> None:
        with self._staged(key, data) as (partial, path):
            partial.replace(path)

    def create(self, key: str, data: bytes) -> bool:
        with self._staged(key, data) as (partial, path):
            try:
                os.link(partial, path)
            except FileExistsError:
                return False
            except OSError as error:
                if error.errno not in _NO_HARD_LINKS:
                    raise
                with _locked(path.parent):  # exFAT drives and some network shares.
                    if path.exists():
                        return False
                    partial.replace(path)
            return True

    def swap(self, key: str, expected: bytes, data: bytes) -> bool:
        with self._staged(key, data) as (partial, path), _locked(path.parent):
            if not path.exists() or path.read_bytes() != expected:
                return False
            partial.replace(path)
            return True

    def delete(self, key: str) -> None:
        with self._explained("delete", key):
            (self._root / key).unlink(missing_ok=True)

    def _walk(self, folder: str, prefix: str, skip: tuple[str, ...], above: tuple[str, ...]) -> Iterator[FileInfo]:
        """`above` has the real paths of the folders on the way to this one, and its own last."""
        children: list[os.DirEntry[str]] = []
        with suppress(NotFoundError), self._explained("list", folder), os.scandir(above[-1]) as found:
            children = sorted((it for it in found if (folder + it.name).startswith(prefix)), key=attrgetter("name"))
        for child in children:
            key = folder + child.name
            try:
                status = child.stat()
            except OSError as error:
                if error.errno in (errno.ENOENT, errno.ELOOP):  # Deleted meanwhile, or a broken link.
                    continue
                raise StoreError(f"Cannot list {self.locate(key)}: {error.strerror}.") from error
            if stat.S_ISREG(status.st_mode):
                if not key.endswith((_PARTIAL, _LOCK)) and not key.startswith(skip):
                    yield FileInfo(key, status.st_size, _version(status))
            elif stat.S_ISDIR(status.st_mode) and not (f"{key}/".startswith(skip) or _is_private_system_folder(child)):
                path = os.path.realpath(child) if child.is_symlink() else child.path
                if path not in above:
                    yield from self._walk(f"{key}/", prefix, skip, (*above, path))

    @contextmanager
    def _staged(self, key: str, data: bytes) -> Iterator[tuple[Path, Path]]:
        """The data safely on disk under a hidden name that no glob of results matches, and the path it is for."""
        path = self._root / key
        partial = path.with_name(f".{secrets.token_hex(8)}{_PARTIAL}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            yield partial, path
        except OSError as error:
            cause = "a file is in the place of one of its folders" if error.errno == errno.EEXIST else error.strerror
            raise StoreError(f"Cannot write {path}: {cause}.") from error
        finally:
            with suppress(OSError):
                partial.unlink()

    @contextmanager
    def _explained(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, NotADirectoryError) as error:
            raise NotFoundError(f"{self.locate(key)} does not exist.") from error
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:  # A name from inside a mail or an archive may be.
                raise NotFoundError(f"{self.locate(key)} does not exist.") from error
            kind = DeniedError if isinstance(error, PermissionError) else StoreError
            raise kind(f"Cannot {verb} {self.locate(key)}: {error.strerror}.") from error


def _is_private_system_folder(child: os.DirEntry[str]) -> bool:
    """The root of a drive holds folders that only the system may open."""
    system = child.name.startswith((".", "$")) or child.name in ("lost+found", "System Volume Information")
    return system and not os.access(child, os.R_OK | os.X_OK)


def _version(status: os.stat_result) -> str:
    return f"{status.st_size}-{status.st_mtime_ns}"


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """NFS shares only a regular file's lock between machines. The folder's own is the one that release 0.1 takes."""
    with ExitStack() as held:
        for path, flags in ((folder, os.O_RDONLY), (folder / _LOCK, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW)):
            descriptor = os.open(path, flags, 0o666)
            held.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        with suppress(OSError):  # It stays empty, and whoever may write in the folder must be able to lock it.
            os.fchmod(descriptor, 0o666)
        yield
