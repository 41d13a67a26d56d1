"""Which files are documents, judged by name so that a listing needs no download."""

import mimetypes
from functools import cache
from typing import Literal

_SYSTEM_NAMES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "_success"}
_SYSTEM_FOLDERS = {"__macosx", "@eadir", "$recycle.bin", ".trash", ".trashes", ".git"}
_DOCUMENT_SUFFIXES = "pdf jpg jpeg jpe jfif png tif tiff webp heic heif avif bmp gif jp2"
_OTHER_SUFFIXES = (
    "7z bak crdownload db docx gz ini jsonl lnk log md msg numbers ods odt pages parquet part pptx rar rtf tgz tmp "
    "toml url xlsm xlsx yaml yml"
)


@cache
def _other_suffixes() -> frozenset[str]:
    """Python's own table, not the system's, so that every machine lists the same files."""
    known = {suffix[1:] for suffix in mimetypes.MimeTypes().types_map[True] if not suffix[1:].isdigit()}
    return frozenset(known.union(_OTHER_SUFFIXES.split()).difference(_DOCUMENT_SUFFIXES.split()))


def classify(key: str) -> Literal["document", "ignored", "other"]:
    """Sort a path or object key into documents, files that systems leave behind, and the user's other files.

    Only a known extension makes a file `other`: `scan`, `fax.001` and `Invoice 3.2.2024` are documents, and their
    content decides how they are read.
    """
    *folders, name = key.lower().replace("\\", "/").split("/")
    stem, _, suffix = name.rpartition(".")
    if not name or name in _SYSTEM_NAMES or name.endswith("$folder$") or _SYSTEM_FOLDERS.intersection(folders):
        return "ignored"
    if name.startswith(("._", "~$")) or (name.startswith(".") and suffix not in _DOCUMENT_SUFFIXES.split()):
        return "ignored"
    return "other" if stem and suffix in _other_suffixes() else "document"


def is_pdf(data: bytes) -> bool:
    """Viewers accept a kilobyte in front of the header."""
    return b"%PDF-" in data[:1024]
