"""Internet mail, as in `.eml` files."""

import base64
import email
import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from email import policy
from email.header import decode_header
from email.message import Message
from email.utils import collapse_rfc2231_value, parsedate_to_datetime
from functools import cache, partial

from pipeline.documents.containers.entries import Entry, body_entry, decode_text

_BOM = b"\xef\xbb\xbf"
_HEAD = 1 << 17
_START = re.compile(rb"(?:From [^\n]*\n)?[A-Za-z][\w.-]*:")
_USUAL_HEADER = re.compile(rb"^(from|to|date|subject|received|message-id|mime-version):", re.IGNORECASE | re.MULTILINE)
_FORWARDED = ("message/rfc822", "message/global")
_OF_THE_MAIL_ITSELF = ("application/applefile", "application/pgp-signature", "application/pkcs7-signature")


def is_mail(data: bytes, is_named_so: bool = False) -> bool:
    """By its headers, since mail servers and Amazon SES store mail with no extension."""
    head = data[:_HEAD].removeprefix(_BOM).lstrip()
    if not _START.match(head):
        return False
    headers = re.split(rb"\n\r?\n", head, maxsplit=1)[0]
    return len({name.lower() for name in _USUAL_HEADER.findall(headers)}) >= (1 if is_named_so else 3)


def mail_entries(data: bytes) -> list[Entry]:
    # The older policy accepts any header, however malformed, and is several times as quick.
    return _entries(email.message_from_bytes(data.removeprefix(_BOM).lstrip(), policy=policy.compat32))


def _entries(mail: Message) -> list[Entry]:
    entries, texts = [], {"text/html": "", "text/plain": ""}
    for part in _leaves(mail):
        kind, name, disposition = part.get_content_type(), _file_name(part), part.get_content_disposition()
        if kind in _FORWARDED:
            entries.append(Entry(name or "forwarded.eml", 0, partial(_forwarded, part), "attachment"))
        elif kind in texts and not name and disposition != "attachment":
            texts[kind] += decode_text(_payload(part), part.get_content_charset())
        elif kind.replace("/x-", "/") not in _OF_THE_MAIL_ITSELF:
            is_inline = disposition == "inline" or (disposition is None and "Content-ID" in part)
            name = name or f"attachment{_suffixes().guess_extension(kind) or ''}".removesuffix(".bin")
            entries.append(Entry(name, 0, partial(_payload, part), "inline" if is_inline else "attachment"))
    sender, subject = _header(mail, "From"), _header(mail, "Subject")
    text = texts["text/html"] or texts["text/plain"]
    return [*entries, body_entry(text, bool(texts["text/html"]), sender, _sent(mail), subject)]


def _leaves(part: Message) -> Iterator[Message]:
    if part.get_content_maintype() == "multipart" and part.is_multipart():
        for inner in part.get_payload():
            if isinstance(inner, Message):
                yield from _leaves(inner)
    else:
        yield part


def _forwarded(part: Message) -> bytes | list[Entry]:
    inner = part.get_payload(0)
    assert isinstance(inner, Message)
    if _header(part, "Content-Transfer-Encoding").lower() == "base64" and not inner.keys():  # Against the standard.
        return base64.b64decode(str(inner.get_payload()))
    return _entries(inner)


def _payload(part: Message) -> bytes:
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


def _file_name(part: Message) -> str:
    plain = Message()  # The parser gives up on a header with raw UTF-8 in it.
    for header in ("Content-Disposition", "Content-Type"):
        plain[header] = _raw_header(part, header)
    name = plain.get_param("filename", None, "Content-Disposition") or plain.get_param("name") or ""
    return _decoded(collapse_rfc2231_value(name))


def _header(part: Message, name: str) -> str:
    return _decoded(_raw_header(part, name))


def _raw_header(part: Message, name: str) -> str:
    value = next((str(value) for key, value in part.raw_items() if key.lower() == name.lower()), "")
    return re.sub(r"\r?\n", "", decode_text(value.encode(errors="surrogateescape"), None)).strip()


def _decoded(value: str) -> str:
    """With its encoded words spelled out."""
    with suppress(email.errors.MessageError, ValueError):
        pieces = decode_header(value)
        return "".join(p if isinstance(p, str) else decode_text(p, cs or "raw-unicode-escape") for p, cs in pieces)
    return value


def _sent(mail: Message) -> str:
    try:
        return f"{parsedate_to_datetime(_raw_header(mail, 'Date')):%Y-%m-%d %H:%M:%S}"
    except (ValueError, OverflowError):
        return ""


@cache
def _suffixes() -> mimetypes.MimeTypes:
    """Python's own table, so that every machine gives the same names."""
    return mimetypes.MimeTypes()
