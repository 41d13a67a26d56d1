"""Reads what training needs: a label file and the text of the documents that it names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pipeline.batch.reading import read_texts
from pipeline.core.errors import TcpnError
from pipeline.core.fields import DateOrder, Field
from pipeline.core.progress import Progress
from pipeline.core.text import DocumentText
from pipeline.labels.label import Label
from pipeline.labels.matching import match_labels
from pipeline.storage.label_files import read_labels
from pipeline.training.corpus import Labelled, join


@dataclass(frozen=True)
class LabelledSource:
    source: str
    labels: str
    text: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    match_on: Sequence[str] = ()
    pictures: bool = False

    def read_labels(self) -> list[Label]:
        labels = read_labels(self.labels, self.rename)
        nameless = next((label for label in labels if label.document is None), None)
        if nameless and not self.match_on:
            raise TcpnError(
                f"Row {nameless.row} of {self.labels} names no file: "
                "add a document column, or find the files by their text with --match-on."
            )
        return labels

    def read_documents(
        self, labels: list[Label], fields: Sequence[Field], date_order: DateOrder | None, progress: Progress | None
    ) -> tuple[list[Labelled], list[str]]:
        """The documents that can be trained on, and a sentence for each label that cannot."""
        names = [label.document for label in labels if label.document]
        wanted = names if len(names) == len(labels) else None
        texts, unread = read_texts(self.source, wanted, self.text, progress, self.pictures)
        return self.join(labels, texts, unread, fields, date_order)

    def join(
        self,
        labels: list[Label],
        texts: Mapping[str, tuple[str, DocumentText]],
        unread: Mapping[str, str],
        fields: Sequence[Field],
        date_order: DateOrder | None,
    ) -> tuple[list[Labelled], list[str]]:
        """As `read_documents`, with what `read_texts` gave."""
        problems = []
        if any(label.document is None for label in labels):
            pages = {name: text for name, (_, text) in texts.items()}
            labels, unmatched = match_labels(labels, pages, self.match_on, fields, date_order)
            problems = [str(row) for row in unmatched]
        documents, unusable = join(labels, texts, unread)
        problems += unusable
        if problems and not documents:
            raise TcpnError(f"None of the labels has a document to train on. {problems[0]}")
        return documents, problems
