"""Finds the document of each label that names none, by the values that both hold."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pipeline.core.errors import TcpnError
from pipeline.core.fields import DateOrder, Field, FieldType, Value
from pipeline.core.text import DocumentText
from pipeline.labels.label import Label, document_name
from pipeline.labels.rows import column_name
from pipeline.labels.targets import LabelReader
from pipeline.values.parsing import find, readings, text_key

_WORDS = (FieldType.TEXT, FieldType.IDENTIFIER)
# Digits part from letters, since OCR glues them. Scripts without spaces part at every character.
_TOKEN = re.compile(r"\d+|[a-zß-ԯ]+|\S")
_NAMED_DOCUMENTS = 3


@dataclass(frozen=True, slots=True)
class Unmatched:
    row: int
    documents: tuple[str, ...]
    """Some of the several that it matches; none; or one, which another row matches too."""

    def __str__(self) -> str:
        if len(self.documents) == 1:
            return f"Row {self.row} matches {self.documents[0]}, as another row does."
        if self.documents:
            return f"Row {self.row} matches several documents, among them {', '.join(self.documents)}."
        return f"Row {self.row} matches no document."


def match_labels(
    labels: Sequence[Label],
    texts: Mapping[str, DocumentText],
    columns: Sequence[str],
    fields: Sequence[Field],
    date_order: DateOrder | None = None,
) -> tuple[list[Label], list[Unmatched]]:
    """The labels that have a document, given or found, and the rows left over.

    A document matches when it shows the row's value for every column. Each text is read once, into an index.
    """
    keys = _key_fields(columns, fields, labels)
    reader = LabelReader(labels, keys, date_order)
    wanted = {
        i: tuple(reader.values(key, label.fields.get(key.name) or "") for key in keys)
        for i, label in enumerate(labels)
        if label.document is None
    }
    index = _index(texts, keys, set(wanted.values()))
    found = {values: _documents(index, values) for values in set(wanted.values())}
    claims: dict[tuple[str, ...], list[Label]] = defaultdict(list)
    for i, label in enumerate(labels):
        claims[(label.document,) if label.document else found[wanted[i]]].append(label)
    matched, unmatched = [], []
    for i, label in enumerate(labels):
        if label.document:
            matched.append(label)
        elif len(documents := found[wanted[i]]) == 1 and len(claims[documents]) == 1:
            matched.append(replace(label, document=documents[0]))
        else:
            unmatched.append(Unmatched(label.row, documents))
    return matched, unmatched


def _key_fields(columns: Sequence[str], fields: Sequence[Field], labels: Sequence[Label]) -> list[Field]:
    labelled = {name for label in labels for name in label.fields}
    single = {field.name: field for field in fields if field.group is None and field.name in labelled}
    names = [name for column in columns for part in column.split(",") if (name := column_name(part))]
    if not names or not single.keys() >= set(names):
        known = ", ".join(single) or "they have no single field, so add a document column"
        raise TcpnError(f"--match-on {','.join(columns)} must name columns of the labels: {known}.")
    return [single[name] for name in names]


def _index(
    texts: Mapping[str, DocumentText], keys: list[Field], wanted: set[tuple[frozenset[Value], ...]]
) -> list[dict[Value, set[str]]]:
    """For each key, the documents that show each wanted value. Of several copies of one text, the first stands."""
    index: list[dict[Value, set[str]]] = [{v: set() for row in wanted for v in row[k]} for k in range(len(keys))]
    words = (str(value) for key, values in zip(keys, index, strict=True) if key.type in _WORDS for value in values)
    prefixes = {word[:end] for word in words for end in range(1, len(word) + 1)}
    seen = set()
    for document in sorted(texts):
        lines = tuple(line.text for page in texts[document].pages for line in page.lines)
        if hash(lines) in seen:
            continue
        seen.add(hash(lines))
        phrases = set(_phrases(lines, prefixes))
        for key, documents in zip(keys, index, strict=True):
            for value in phrases if key.type in _WORDS else _typed_values(key.type, lines):
                if value in documents:
                    documents[value].add(document_name(document))
    return index


def _typed_values(type: FieldType, lines: Sequence[str]) -> set[Value]:
    return {value for line in lines for start, end in find(type, line) for value in readings(type, line[start:end])}


def _phrases(lines: Sequence[str], prefixes: set[str]) -> Iterator[str]:
    """The keys of runs of whole tokens, as far as they can still become a wanted one."""
    text = unicodedata.normalize("NFKC", " ".join(lines)).casefold() if prefixes else ""
    growing: list[str] = []
    for token in filter(None, map(text_key, _TOKEN.findall(text))):
        growing = [longer for phrase in [*growing, ""] if (longer := phrase + token) in prefixes]
        yield from growing


def _documents(index: list[dict[Value, set[str]]], wanted: tuple[frozenset[Value], ...]) -> tuple[str, ...]:
    """Walks the rarest value's documents only."""
    options = [[documents[value] for value in values] for documents, values in zip(index, wanted, strict=True)]
    rarest = min(options, key=lambda sets: sum(map(len, sets)))
    shown = {d for first in rarest for d in first if all(any(d in other for other in sets) for sets in options)}
    return tuple(sorted(shown)[:_NAMED_DOCUMENTS])
