"""From a file to the documents in it, for the job, the Python calls and training alike."""

from collections.abc import Callable, Mapping
from functools import partial

from pipeline.core.errors import DocumentError
from pipeline.core.text import DocumentText
from pipeline.documents.containers.doubts import repeats_attachments, shows_a_document
from pipeline.documents.containers.members import Member
from pipeline.documents.containers.unpacking import needs_unpacking, unpack
from pipeline.documents.skips import NO_DOCUMENT
from pipeline.ocr.isolated import IsolatedReader


def members_of(name: str, data: bytes, reader: IsolatedReader | None = None) -> dict[str, Member]:
    """By path. With a `reader`, its child does the parsing."""
    members = reader.call(partial(unpack, name), data) if reader and needs_unpacking(name, data) else unpack(name, data)
    return {member.path: member for member in members}


def named_member(members: Mapping[str, Member], path: str) -> Member:
    if path not in members:
        examples = ", ".join(list(members)[:3]) + (" and more" if len(members) > 3 else "")
        lacks = f"has no member {path}" if path else "is no document itself"
        raise DocumentError(NO_DOCUMENT, f"The file {lacks}." + (f" It holds {examples}." if examples else ""))
    return members[path]


def refuse_unread(member: Member, members: Mapping[str, Member], text_of: Callable[[Member], DocumentText]) -> None:
    """Raises DocumentError for a member that is known to give no row before it is read."""
    if not member.is_read or (member.beside and repeats_attachments(member, lambda path: text_of(members[path]))):
        raise DocumentError(str(member.reason), member.message)


def refuse_read(member: Member, text: DocumentText) -> None:
    """Raises DocumentError for a member whose text shows it to be a logo or a cover."""
    if member.is_doubtful and not member.beside and not shows_a_document(member, text):
        raise DocumentError(str(member.reason), member.message)
