"""How pages are read."""

from dataclasses import dataclass
from enum import StrEnum


class Ocr(StrEnum):
    FAST = "fast"
    """The slim networks find and read every line, and the accurate ones what those doubt."""
    ACCURATE = "accurate"


READER_VERSIONS = {Ocr.ACCURATE: "ppocrv6-small-2", Ocr.FAST: "ppocrv6-small-slim-4"}
"""Stored with the text, the best first. Change one whenever the same file would be read differently."""

FORMER_READERS = ["ppocrv6-small-slim-3", "ppocrv6-small-slim-2"]
"""Slower ones whose text is as good as the fast reader's, so that it is not read again."""

SUCCESSORS = {"ppocrv6-small-1": Ocr.ACCURATE, "ppocrv6-small-slim-1": Ocr.FAST}
"""Readers whose text may lack part of a page, hold hidden text or miss raised cents, and the mode that each became.

Their text is brought up to date wherever the file is at hand, and is used as it is only where the file is not.
"""


@dataclass(frozen=True, slots=True)
class OcrSettings:
    mode: Ocr = Ocr.FAST
    gpu_share: float = 0
    """Of a GPU, for each actor. With none, OCR runs on the processor."""

    @property
    def version(self) -> str:
        return READER_VERSIONS[self.mode]

    @property
    def as_good(self) -> list[str]:
        """The readers whose stored text serves in place of this one's, the outdated ones last."""
        versions = list(READER_VERSIONS.values())
        current = versions[: versions.index(self.version) + 1]
        outdated = [reader for reader, mode in SUCCESSORS.items() if READER_VERSIONS[mode] in current]
        return current + (FORMER_READERS if self.mode is Ocr.FAST else []) + outdated


DEFAULT_OCR = OcrSettings()
