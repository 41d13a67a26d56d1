"""Documents joined with their labels, and the share of them that is held out."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from pipeline.core.text import DocumentText
from pipeline.labels.label import Label

VALIDATION_ONE_IN = 10


@dataclass(frozen=True, slots=True)
class Labelled:
    sha256: str
    text: DocumentText
    """Of the pages that the label covers."""
    label: Label
    guessed: bool = False
    """The label is a model's answer. It is trained on, but gives no known values and is never scored."""
    reviewed: frozenset[str] = frozenset()
    """The fields whose labels a reviewer gave."""

    @property
    def held_out(self) -> bool:
        """Decided by content alone, so a document and its copies stay on one side, for every model."""
        return int(self.sha256[:8], 16) % VALIDATION_ONE_IN == 0


def join(
    labels: Iterable[Label], texts: Mapping[str, tuple[str, DocumentText]], unread: Mapping[str, str]
) -> tuple[list[Labelled], list[str]]:
    """The documents that can be trained on, and a sentence for each label that cannot."""
    documents, problems = [], []
    for label in labels:
        where = f"Row {label.row}, {label.document}"
        if label.document is None or label.document not in texts:
            problems.append(f"{where}: " + unread.get(label.document or "", "There is no such document."))
            continue
        sha256, text = texts[label.document]
        first, last = label.pages or (1, len(text.pages))
        pages = text.pages[first - 1 : last]
        if last > len(text.pages):
            problems.append(f"{where}: The label is for pages {first} to {last}, but the file has {len(text.pages)}.")
        elif not any(line.text.strip() for page in pages for line in page.lines):
            problems.append(f"{where}: The document shows no text.")
        else:
            documents.append(Labelled(sha256, DocumentText(pages), replace(label, pages=None)))
    return documents, problems


def data_hash(documents: Sequence[Labelled]) -> str:
    """Changes with any document or value, but not with their order or names."""
    entries = sorted(repr((each.sha256, each.label.fields, each.label.groups, each.label.pairs)) for each in documents)
    return hashlib.sha256("\n".join(entries).encode()).hexdigest()[:16]
