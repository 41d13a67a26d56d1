"""The files inside a file, at any depth, and what is to become of each."""

import hashlib
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Member:
    path: str
    """Through the outermost file, as in `Belege.zip/4711.pdf`. Empty for that file itself."""
    data: bytes = b""
    reason: str | None = None
    """Why it gives no row: one of `skips.REASONS`, or else a failure's."""
    message: str = ""
    is_doubtful: bool = False
    """The reason holds only if its text bears it out. See `doubts`."""
    beside: tuple[str, ...] = ()
    """Of a mail's text: the paths of the documents that came with it."""

    @property
    def is_read(self) -> bool:
        return self.reason is None or self.is_doubtful

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    def under(self, name: str) -> str:
        """Its whole name, given the outermost file's."""
        return f"{name}/{self.path}" if self.path else name
