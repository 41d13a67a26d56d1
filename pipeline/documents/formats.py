"""Which files are documents, judged by name so that a listing needs no download."""

import mimetypes
from functools import cache
from typing import Literal

_SYSTEM_NAMES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "_success"}
_SYSTEM_FOLDERS = {"__macosx", "@eadir", "$recycle.bin", ".trash", ".trashes", ".git"}
_DOCUMENT_SUFFIXES = "pdf jpg jpeg jpe jfif png tif tiff webp heic heif avif bmp gif jp2 xml"
_CONTAINER_SUFFIXES = "eml msg zip"
_OTHER_SUFFIXES = (
    "7z bak crdownload db docx gz ini jsonl lnk log mbox md numbers ods odt ost pages parquet part pptx pst rar rtf "
    "tgz tmp toml url xlsm xlsx yaml yml"
)
_READ_SUFFIXES = frozenset(f"{_DOCUMENT_SUFFIXES} {_CONTAINER_SUFFIXES}".split())


@cache
def _other_suffixes() -> frozenset[str]:
    """Python's own table, not the system's, so that every machine lists the same files."""
    known = {suffix[1:] for suffix in mimetypes.MimeTypes().types_map[True] if not suffix[1:].isdigit()}
    return frozenset(known.union(_OTHER_SUFFIXES.split()) - _READ_SUFFIXES)


def classify(key: str) -> Literal["document", "ignored", "other"]:
    """Sort a path or object key into documents, files that systems leave behind, and the user's other files.

    Only a known extension makes a file `other`: `scan`, `fax.001` and `Invoice 3.2.2024` are documents, and their
    content decides how they are read. Mail and archives count as documents, since they may hold some.
    """
    *folders, name = key.lower().replace("\\", "/").split("/")
    stem, _, suffix = name.rpartition(".")
    if not name or name in _SYSTEM_NAMES or name.endswith("$folder$") or _SYSTEM_FOLDERS.intersection(folders):
        return "ignored"
    if name.startswith(("._", "~$")) or (name.startswith(".") and suffix not in _READ_SUFFIXES):
        return "ignored"
    return "other" if stem and suffix in _other_suffixes() else "document"


def suffix_of(name: str) -> str:
    """In lower case and without its dot. Empty if there is none."""
    stem, _, suffix = name.rpartition("/")[2].rpartition(".")
    return suffix.lower() if stem else ""


def promises_a_document(name: str) -> bool:
    """Whether the name says that this is a PDF, an image, a mail or an archive, so that anything else is damage."""
    return suffix_of(name) in _READ_SUFFIXES - {"xml"}


def is_pdf(data: bytes) -> bool:
    """Viewers accept a kilobyte in front of the header."""
    return b"%PDF-" in data[:1024]
