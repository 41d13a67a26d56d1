"""What each kind of container says about the files directly inside it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pipeline.documents import mail_body


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    """As the container gives it. It is never used as a path on disk."""
    size: int
    """Of the unpacked bytes, where that is known before they are read."""
    read: Callable[[], "bytes | list[Entry]"]
    """A forwarded mail has no bytes of its own, and gives its entries."""
    role: Literal["file", "attachment", "inline", "body"] = "file"
    """The last three are a mail's: an attached file, one that is shown within the text, and the text."""


def body_entry(text: str, is_html: bool, sender: str, sent: str, subject: str) -> Entry:
    headers = (("From", sender), ("Sent", sent), ("Subject", subject))
    data = mail_body.body_file(text, is_html, [f"{name}: {value}" for name, value in headers if value])
    return Entry(mail_body.NAME, len(data), lambda: data, "body")


def decode_text(data: bytes, charset: str | None) -> str:
    """Senders often name no character set or a wrong one. Those that say Latin-1 mean Windows-1252."""
    is_named = charset and charset.lower() not in ("us-ascii", "iso-8859-1")
    for encoding in (charset, "utf-8") if is_named else ("utf-8",):
        try:
            return data.decode(str(encoding))
        except (ValueError, LookupError):
            continue
    return data.decode("cp1252", "replace")
