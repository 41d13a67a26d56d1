"""Takes a file apart in memory, within the limits on depth, members and size."""

import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import count

from pipeline.core.errors import DocumentError
from pipeline.documents import skips
from pipeline.documents.containers.archives import is_zip, zip_entries
from pipeline.documents.containers.doubts import body_amounts
from pipeline.documents.containers.entries import Entry
from pipeline.documents.containers.mail import is_mail, mail_entries
from pipeline.documents.containers.members import Member
from pipeline.documents.containers.outlook import is_compound_file, outlook_entries
from pipeline.documents.containers.pdf_attachments import may_have_attachments, pdf_entries
from pipeline.documents.einvoice import is_e_invoice
from pipeline.documents.formats import classify, is_pdf, promises_a_document, suffix_of
from pipeline.documents.limits import MAX_BYTES, MAX_DEPTH, MAX_MEMBERS

Opener = Callable[[bytes], Iterable[Entry]]

_NOUNS: dict[Opener, str] = {zip_entries: "zip archive", mail_entries: "mail", outlook_entries: "Outlook message"}
_IMAGE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|II[*+]\0|MM\0[*+]|GIF8|BM.{4}\0{4}|RIFF.{4}WEBP|.{4}ftyp(?:he|avi|m[is]f)|.{4}jP  ",
    re.DOTALL,
)
_LEAST_SIDE, _LEAST_PIXELS = 100, 60_000
"""No receipt can be read in less."""
_PHOTO_PIXELS = 1_500_000
_MOST_BESIDE = 3
"""With more documents attached, a mail's text is not compared with them."""
_LOGO = "The picture is taken for a logo or a part of the mail's layout, since it {}."
_COVER = "The mail's text only accompanies the documents that are attached to it."


def needs_unpacking(name: str, data: bytes) -> bool:
    """A quick look that parses nothing."""
    return _opener(name, data) is not None


def unpack(name: str, data: bytes, only: str | None = None) -> list[Member]:
    """Every file inside, or else the file itself. The same bytes always give the same paths.

    With `only`, nothing is read that does not lead to the member of that path. Raises DocumentError if the file as a
    whole is past a limit. For a PDF it uses PDFium, which serves one thread at a time.
    """
    try:
        return _Unpacker(only).members("", name, data, 0)
    except _LimitError as error:
        raise DocumentError("too_large", f"{error} Unpack it, or split it.") from None


class _LimitError(Exception):
    pass


class _Unpacker:
    def __init__(self, only: str | None) -> None:
        self._only = only
        self._count = self._bytes = 0

    def members(self, path: str, name: str, content: bytes | list[Entry], depth: int) -> list[Member]:
        opener = mail_entries if isinstance(content, list) else _opener(name, content)
        itself = [_leaf(path, name, content)] if isinstance(content, bytes) and opener in (None, pdf_entries) else []
        if opener is None or (itself and (depth >= MAX_DEPTH or path == self._only)):
            return itself
        if depth >= MAX_DEPTH:
            return [Member(path, b"", "too_large", f"It lies more than {MAX_DEPTH} mails or archives deep.")]
        try:
            inside = list(self._inside(path, content if isinstance(content, list) else opener(content), depth))
        except _LimitError:
            raise
        except Exception as error:  # Parsers raise many kinds on damaged input.
            return itself or [_refused(path, _NOUNS[opener], error)]
        if itself:
            return inside if self._only else _with_attachments(itself[0], inside)
        if opener is zip_entries:
            has_files = any(member.reason != skips.SYSTEM_FILE for member in inside)
            return inside if has_files else [Member(path, b"", skips.NO_DOCUMENT, "The archive is empty."), *inside]
        return inside

    def _inside(self, path: str, entries: Iterable[Entry], depth: int) -> Iterator[Member]:
        if isinstance(entries, list):  # Refused before anything is unpacked.
            self._check(len(entries), sum(entry.size for entry in entries if classify(entry.name) == "document"))
        taken: set[str] = set()
        found: list[Member] = []
        for entry in entries:
            self._count += 1
            self._check(0, 0)
            name = _free_name(entry.name, taken)
            inner = f"{path}/{name}" if path else name
            if self._only is None or f"{self._only}/".startswith(f"{inner}/"):
                members = _body(inner, entry, found) if entry.role == "body" else self._read(inner, entry, depth)
                found += members
                yield from members

    def _read(self, path: str, entry: Entry, depth: int) -> list[Member]:
        if (kind := classify(entry.name or "attachment")) != "document":
            return [Member(path, b"", *skips.by_name(kind, entry.name))]
        self._check(0, entry.size)
        try:
            content = entry.read()
        except Exception as error:
            return [_refused(path, "file", error)]
        if isinstance(content, bytes):
            self._bytes += len(content)
            self._check(0, 0)
            if entry.role != "file" and _IMAGE.match(content):
                return [_picture(path, content, entry.role == "inline")]
        return self.members(path, entry.name, content, depth + 1)

    def _check(self, members: int, size: int) -> None:
        if self._count + members > MAX_MEMBERS:
            raise _LimitError(f"The file holds more than the limit of {MAX_MEMBERS:,} files.")
        if self._bytes + size > MAX_BYTES:
            raise _LimitError(f"The file unpacks to more than the limit of {MAX_BYTES:,} bytes.")


def _opener(name: str, data: bytes) -> Opener | None:
    """The PDF comes last, since the others may show one within their first bytes."""
    if is_zip(data):
        return zip_entries
    if is_compound_file(data):
        return outlook_entries
    if is_mail(data, suffix_of(name) in ("eml", "msg")):
        return mail_entries
    return pdf_entries if is_pdf(data) and may_have_attachments(data) else None


def _leaf(path: str, name: str, data: bytes) -> Member:
    """What is named as a document goes to the reader, which says what is wrong with it."""
    suffix = suffix_of(name)
    if is_pdf(data) or _IMAGE.match(data) or is_e_invoice(data):
        return Member(path, data)
    if suffix in ("eml", "msg", "zip") and data:
        return Member(path, b"", "unreadable", f"It is not a .{suffix} file, or its start is damaged.")
    if suffix == "xml":
        return Member(path, b"", skips.NOT_A_DOCUMENT, "The XML is not an e-invoice in UBL or CII.")
    if promises_a_document(name) or not path:
        return Member(path, data)
    return Member(path, b"", skips.NOT_A_DOCUMENT, "It is not a PDF, an image, an e-invoice, a mail or a zip archive.")


def _refused(path: str, noun: str, error: Exception) -> Member:
    if isinstance(error, DocumentError):
        return Member(path, b"", error.reason, error.message)
    return Member(path, b"", "unreadable", f"The {noun} is damaged or cut short: {str(error).rstrip('.')}.")


def _free_name(name: str, taken: set[str]) -> str:
    """A relative path that is valid Unicode, and that no file before it in this container has."""
    spelled = "".join("_" if unicodedata.category(each) in ("Cc", "Cs") else each for each in name)
    steps = (step.strip() for step in re.split(r"[/\\]", unicodedata.normalize("NFC", spelled)))
    clean = "/".join(step for step in steps if step.strip("."))[-1000:].strip("/") or "attachment"
    stem = clean[: -len(suffix) - 1] if (suffix := suffix_of(clean)) else clean
    numbered = (f"{stem} ({number}){clean[len(stem) :]}" for number in count(len(taken) + 1))
    free = next(each for each in numbered if each not in taken) if clean in taken else clean
    taken.add(free)
    return free


def _picture(path: str, data: bytes, is_inline: bool) -> Member:
    """Phones put photos within the text too, so a picture there is a logo only if it is small or shows no amount."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "GIF", "BMP", "WEBP")) as image:
            width, height = image.size
    except Exception:
        return Member(path, data)
    if min(width, height) < _LEAST_SIDE or width * height < _LEAST_PIXELS:
        return Member(path, b"", skips.LOGO, _LOGO.format(f"has only {width} x {height} pixels"))
    is_from_a_signature = is_inline or re.search(r"(?:^|/)(?:image\d{3}\b|Outlook-)[^/]*$", path)
    if is_from_a_signature and width * height < _PHOTO_PIXELS:
        return Member(path, data, skips.LOGO, _LOGO.format("shows no amount"), is_doubtful=True)
    return Member(path, data)


def _body(path: str, entry: Entry, attached: list[Member]) -> list[Member]:
    """The text of a mail with attachments is listed only if it might have been a document."""
    data = entry.read()
    assert isinstance(data, bytes)
    if not body_amounts(data):
        is_alone = all(member.reason == skips.LOGO for member in attached)
        return [Member(path, b"", skips.NO_DOCUMENT, "The mail's text shows no amount.")] * is_alone
    beside = tuple(member.path for member in attached if member.is_read and member.reason != skips.LOGO)
    if len(beside) > _MOST_BESIDE or any(member.reason not in {None, *skips.REASONS} for member in attached):
        return [Member(path, b"", skips.COVER, _COVER)]
    return [Member(path, data, skips.COVER, _COVER, True, beside) if beside else Member(path, data)]


def _with_attachments(pdf: Member, inside: list[Member]) -> list[Member]:
    """A PDF's only e-invoice is read into its own row, and the standard makes all else an annex to that invoice."""
    inside = [each for each in inside if suffix_of(each.path) != "joboptions"]  # Distiller's settings.
    unique = {member.data or member.path: member for member in reversed(inside)}  # A paper clip may repeat a file.
    inside = [member for member in inside if unique[member.data or member.path] is member]
    start = len(pdf.path) + 1 if pdf.path else 0
    own = [member for member in inside if "/" not in member.path[start:] and is_e_invoice(member.data)]
    if len(own) == 1:
        annex = "It is attached to an e-invoice, which has its own row."
        return [pdf, *(Member(each.path, b"", skips.SUPPORTING, annex) for each in inside if each is not own[0])]
    if any(member.is_read for member in inside):
        cover = "The PDF's own page shows no amount, and is taken for a cover of the files that are attached to it."
        pdf = replace(pdf, reason=skips.COVER, message=cover, is_doubtful=True)
    return [pdf, *inside]
