"""Zip archives."""

import io
import zipfile
from functools import partial

from pipeline.core.errors import DocumentError
from pipeline.documents.containers.entries import Entry
from pipeline.documents.skips import NOT_A_DOCUMENT

_ENCRYPTED, _UTF8 = 0x1, 0x800
_OF_OFFICE_FILES = {"[Content_Types].xml", "META-INF/manifest.xml"}


def is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08"))


def zip_entries(data: bytes) -> list[Entry]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if _OF_OFFICE_FILES.intersection(archive.namelist()):
        raise DocumentError(NOT_A_DOCUMENT, "tcpn does not read office files. Save it as a PDF.")
    files = (info for info in archive.infolist() if not info.filename.endswith(("/", "\\")))
    return [Entry(_name(info), info.file_size, partial(_read, archive, info)) for info in files]


def _name(info: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 without saying so, and Windows writes its old code page."""
    if info.flag_bits & _UTF8:
        return info.filename
    try:
        return info.filename.encode("cp437").decode()
    except UnicodeError:
        return info.filename


def _read(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    if info.flag_bits & _ENCRYPTED:
        raise DocumentError("password", "The zip archive needs a password. Unpack it, or pack it without one.")
    # With other methods, zipfile unpacks past the size that the archive states.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        method = zipfile.compressor_names.get(info.compress_type, "an unknown method")  # type: ignore[attr-defined]
        raise DocumentError("unreadable", f"The file is packed with {method}. Unpack it, or pack it with deflate.")
    with archive.open(info) as file:
        return file.read(info.file_size + 1)
