"""Outlook's `.msg` files: compound files with a stream for each property, as MS-OXMSG lays down."""

import io
import struct
from datetime import datetime, timedelta
from functools import partial

import olefile

from pipeline.core.errors import DocumentError
from pipeline.documents.containers.entries import Entry, body_entry, decode_text
from pipeline.documents.skips import NOT_A_DOCUMENT

_PROPERTIES = "__properties_version1.0"
_ATTACHMENT = "__attach_version1.0_"
_SUBJECT, _SENDER, _SENDER_ADDRESS, _CLASS = 0x0037, 0x0C1A, 0x5D01, 0x001A
_TEXT, _HTML, _SENT, _CODE_PAGE, _HTML_CODE_PAGE = 0x1000, 0x1013, 0x0039, 0x3FFD, 0x3FDE
_DATA, _NAMES, _CONTENT_ID, _HIDDEN, _FLAGS = 0x3701, (0x3707, 0x3704, 0x3001), 0x3712, 0x7FFE, 0x3714
_UNICODE, _STRING, _BINARY, _STORAGE = 0x001F, 0x001E, 0x0102, 0x000D
_SHOWN_IN_TEXT = 0x4
_HEADER_OF_FILE, _HEADER_OF_FORWARDED, _HEADER_OF_ATTACHMENT = 32, 24, 8
_CHARSETS = {20127: "us-ascii", 28591: "iso-8859-1", 28592: "iso-8859-2", 28605: "iso-8859-15", 50220: "iso-2022-jp"}


def is_compound_file(data: bytes) -> bool:
    return data.startswith(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")


def outlook_entries(data: bytes) -> list[Entry]:
    file = olefile.OleFileIO(io.BytesIO(data))
    if not file.exists(_PROPERTIES):
        if file.parsing_issues:  # type: ignore[attr-defined]
            raise ValueError("its directory is incomplete")
        raise DocumentError(NOT_A_DOCUMENT, "tcpn does not read office files. Save it as a PDF.")
    return _entries(_Object(file, [], _HEADER_OF_FILE), file.listdir(streams=False, storages=True))


class _Object:
    """A message or an attachment: a folder of the file."""

    def __init__(self, file: "olefile.OleFileIO[str]", path: list[str], header: int, code_page: int = 1252) -> None:
        self.file, self.path = file, path
        table = self._read([*path, _PROPERTIES])[header:]
        rows = struct.iter_unpack("<HH4xQ", table[: len(table) // 16 * 16])
        self.numbers = {tag: value if kind == 0x0040 else value & 0xFFFF for kind, tag, value in rows}
        """The properties of fixed size: times, and numbers that fit two bytes."""
        self.code_page = self.numbers.get(_CODE_PAGE) or code_page

    def place(self, tag: int, kind: int) -> list[str]:
        return [*self.path, f"__substg1.0_{tag:04X}{kind:04X}"]

    def binary(self, tag: int, kind: int = _BINARY) -> bytes:
        return self._read(self.place(tag, kind))

    def text(self, tag: int) -> str:
        wide = self.binary(tag, _UNICODE).decode("utf-16-le", "replace")
        return (wide or decode_text(self.binary(tag, _STRING), _charset(self.code_page))).rstrip("\0")

    def _read(self, place: list[str]) -> bytes:
        return self.file.openstream(place).read() if self.file.exists(place) else b""


def _entries(message: _Object, folders: list[list[str]]) -> list[Entry]:
    html = decode_text(message.binary(_HTML), _charset(message.numbers.get(_HTML_CODE_PAGE, 65001)))
    html = html.rstrip("\0") or message.text(_HTML)
    is_signed = message.text(_CLASS).lower().endswith(".multipartsigned")
    entries = []
    for path in folders:
        if path[:-1] == message.path and path[-1].startswith(_ATTACHMENT):
            attachment = _Object(message.file, path, _HEADER_OF_ATTACHMENT, message.code_page)
            if is_signed:  # Its one attachment is the whole mail as it was sent, less the outer headers.
                return [Entry("signed.eml", 0, partial(_signed, attachment), "attachment")]
            entries.append(_entry(attachment, folders, html))
    sender = " ".join(filter(None, (message.text(_SENDER), message.text(_SENDER_ADDRESS))))
    body = body_entry(html or message.text(_TEXT), bool(html), sender, _sent(message), message.text(_SUBJECT))
    return [*entries, body]


def _entry(attachment: _Object, folders: list[list[str]], html: str) -> Entry:
    name = next(filter(None, map(attachment.text, _NAMES)), "attachment")
    inner = attachment.place(_DATA, _STORAGE)
    if attachment.file.exists([*inner, _PROPERTIES]):
        forwarded = _Object(attachment.file, inner, _HEADER_OF_FORWARDED, attachment.code_page)
        return Entry(f"{name.removesuffix('.msg')}.msg", 0, partial(_entries, forwarded, folders), "attachment")
    numbers, content_id = attachment.numbers, attachment.text(_CONTENT_ID)
    is_inline = numbers.get(_HIDDEN) or numbers.get(_FLAGS, 0) & _SHOWN_IN_TEXT or (content_id and content_id in html)
    return Entry(name, 0, partial(_data, attachment), "inline" if is_inline else "attachment")


def _data(attachment: _Object) -> bytes:
    if not attachment.file.exists(attachment.place(_DATA, _BINARY)):
        raise DocumentError(NOT_A_DOCUMENT, "The attachment is a link or an embedded object, and not a file.")
    return attachment.binary(_DATA)


def _signed(attachment: _Object) -> list[Entry]:
    from pipeline.documents.containers.mail import mail_entries

    return mail_entries(_data(attachment))


def _sent(message: _Object) -> str:
    try:
        return f"{datetime(1601, 1, 1) + timedelta(microseconds=message.numbers[_SENT] // 10):%Y-%m-%d %H:%M:%S}"
    except (KeyError, OverflowError):
        return ""


def _charset(code_page: int) -> str:
    return _CHARSETS.get(code_page, f"cp{code_page}")
