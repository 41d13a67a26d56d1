"""Precision, recall and F1 of extractions against labels, both exact and by value."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from pipeline.core.fields import DateOrder, Extraction, Field, FieldType, FieldValue, Pair, Value
from pipeline.labels.label import Label, document_name, label_paths
from pipeline.labels.rows import PAIRS
from pipeline.labels.targets import LabelReader
from pipeline.values.parsing import text_key

Found = Mapping[str, FieldValue | None]
Expected = Mapping[str, str | None]

_TELLING_ROWS = 20
"""A value on more line items than this does not help to pair them."""


@dataclass(frozen=True, slots=True)
class Counts:
    right: int = 0
    predicted: int = 0
    labelled: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.right + other.right, self.predicted + other.predicted, self.labelled + other.labelled)

    @property
    def precision(self) -> float:
        """From 0 to 1, like the others; 0 where there is nothing to count."""
        return self.right / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return self.right / max(self.labelled, 1)

    @property
    def f1(self) -> float:
        return 2 * self.right / max(self.predicted + self.labelled, 1)


@dataclass(frozen=True, slots=True)
class Score:
    exact: Counts = Counts()
    value: Counts = Counts()

    def __add__(self, other: "Score") -> "Score":
        return Score(self.exact + other.exact, self.value + other.value)


@dataclass(frozen=True, slots=True)
class Miss:
    """A prediction that is wrong by value. A pair is given as one text, `key -> value`."""

    document: str
    row: int
    field: str
    expected: str | None
    found: FieldValue | None


@dataclass(frozen=True, slots=True)
class Report:
    documents: int
    fields: dict[str, Score]
    """By path, members of groups included, and then `pairs`."""
    rows: dict[str, Score]
    """By group. A line item is right when every labelled member is, so recall is the share of rows wholly right."""
    misses: list[Miss]
    missing: list[Label]
    """Labels whose document has no result. Their values count as missed."""
    unscored: list[str]
    """Label columns that are not fields of the results, and `pairs` if no result links."""

    @property
    def overall(self) -> Score:
        """The micro average of `fields`."""
        return sum(self.fields.values(), Score())


def same_exact(found: FieldValue | None, label: str | None) -> bool:
    """Equal in capitals with single spaces, or both absent."""
    if found is None or label is None:
        return found is None and label is None
    return _exact_key(found.text) == _exact_key(label)


def same_value(field: Field, found: FieldValue | None, label: str | None, reader: LabelReader) -> bool:
    """Dates, amounts and currencies equal, text equal in letters and digits, or both absent. Null is never right."""
    if found is None or label is None:
        return found is None and label is None
    return _comparable(field, found) in reader.values(field, label)


def score(
    extractions: Mapping[str, Extraction],
    labels: Sequence[Label],
    fields: Sequence[Field],
    date_order: DateOrder | None = None,
) -> Report:
    """Scores what the labels know: a field that a label leaves out is not counted, and a null one is."""
    results = {document_name(name): extraction for name, extraction in extractions.items()}
    tally = _Tally(LabelReader(labels, fields, date_order))
    members: dict[str | None, list[Field]] = defaultdict(list)
    for field in fields:
        members[field.group].append(field)
    links = any(result.pairs is not None for result in results.values())
    for label in labels:
        result = results.get(label.document or "", Extraction({}))
        tally.add(label, members[None], result.fields, label.fields)
        for group in label.groups.keys() & members.keys():
            tally.add_items(label, group, members[group], result.groups.get(group, []))
        if links and label.pairs is not None:
            tally.add_pairs(label, result.pairs or [], label.pairs)
    paths = [field.path for field in fields] + [PAIRS] * links
    return Report(
        documents=len(labels),
        fields={path: tally.fields[path] for path in paths if path in tally.fields},
        rows=dict(sorted(tally.rows.items())),
        misses=[miss for miss in tally.misses if miss.document in results],
        missing=[label for label in labels if label.document not in results],
        unscored=[path for path in label_paths(labels) if path not in paths],
    )


def _exact_key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).upper().split())


def _wrong_pairs(
    found: Sequence[Pair], expected: Sequence[tuple[str, str]]
) -> Iterator[tuple[str | None, FieldValue | None]]:
    """The pairs that only one side has by value, side by side where their keys agree."""
    unfound: dict[tuple[str, str], list[str]] = defaultdict(list)
    for key, value in expected:
        unfound[text_key(key), text_key(value)].append(f"{key} -> {value}")
    by_key: dict[str, tuple[list[str], list[FieldValue]]] = defaultdict(lambda: ([], []))
    for pair in found:
        if same := unfound.get((text_key(pair.key.text), text_key(pair.value.text))):
            same.pop()
        else:
            text = f"{pair.key.text} -> {pair.value.text}"
            by_key[text_key(pair.key.text)][1].append(replace(pair.value, text=text, value=text))
    for (key, _), texts in unfound.items():
        by_key[key][0].extend(texts)
    for sides in by_key.values():
        yield from zip_longest(*sides)


def _comparable(field: Field, found: FieldValue | None) -> Value | None:
    value = found.value if found else None
    return text_key(value) if isinstance(value, str) and field.type is not FieldType.CURRENCY else value


def _one(exact: bool, value: bool, predicted: bool, labelled: bool) -> Score:
    return Score(
        *(Counts(int(right and predicted and labelled), int(predicted), int(labelled)) for right in (exact, value))
    )


class _Tally:
    def __init__(self, reader: LabelReader) -> None:
        self._reader = reader
        self.fields: dict[str, Score] = defaultdict(Score)
        self.rows: dict[str, Score] = defaultdict(Score)
        self.misses: list[Miss] = []

    def add(self, label: Label, fields: Iterable[Field], found: Found, expected: Expected) -> tuple[bool, bool]:
        """Counts each known field. Returns whether all were right, exactly and by value."""
        all_exact = all_value = True
        for field in (field for field in fields if field.name in expected):
            prediction, text = found.get(field.name), expected[field.name]
            exact, value = same_exact(prediction, text), same_value(field, prediction, text, self._reader)
            self.fields[field.path] += _one(exact, value, prediction is not None, text is not None)
            if not value:
                self.misses.append(Miss(label.document or "", label.row, field.path, text, prediction))
            all_exact, all_value = all_exact and exact, all_value and value
        return all_exact, all_value

    def add_items(self, label: Label, group: str, members: list[Field], items: Sequence[Found]) -> None:
        rows = label.groups[group]
        names = {member.name for member in members}
        known = names & {name for row in rows for name in row} if rows else names
        if not known:
            return
        for found, expected in self._matched(members, items, rows):
            exact, value = self.add(label, members, found or {}, dict.fromkeys(known) if expected is None else expected)
            self.rows[group] += _one(exact, value, found is not None, expected is not None)

    def add_pairs(self, label: Label, found: Sequence[Pair], expected: Sequence[tuple[str, str]]) -> None:
        """In any order. A pair that is printed twice has to be found twice."""
        sides = [(pair.key.text, pair.value.text) for pair in found], expected
        counts = []
        for spelling in (_exact_key, text_key):
            one, other = (Counter((spelling(key), spelling(value)) for key, value in side) for side in sides)
            counts.append(Counts((one & other).total(), len(found), len(expected)))
        self.fields[PAIRS] += Score(*counts)
        self.misses += (Miss(label.document or "", label.row, PAIRS, *wrong) for wrong in _wrong_pairs(found, expected))

    def _matched(
        self, members: list[Field], items: Sequence[Found], rows: Sequence[Expected]
    ) -> Iterator[tuple[Found | None, Expected | None]]:
        """Pairs the line items that share most values, so that one missed row does not spoil those after it."""
        index: dict[tuple[str, Value | None], list[int]] = defaultdict(list)
        for r, row in enumerate(rows):
            for member in members:
                for value in self._reader.values(member, row.get(member.name) or ""):
                    index[member.name, value].append(r)
        shared: Counter[tuple[int, int]] = Counter()
        for i, item in enumerate(items):
            for member in members:
                if len(sharing := index[member.name, _comparable(member, item.get(member.name))]) <= _TELLING_ROWS:
                    shared.update((i, r) for r in sharing)
        free_items, free_rows = dict(enumerate(items)), dict(enumerate(rows))
        for i, r in sorted(shared, key=lambda pair: (-shared[pair], abs(pair[0] - pair[1]))):
            if i in free_items and r in free_rows:
                yield free_items.pop(i), free_rows.pop(r)
        yield from zip_longest(free_items.values(), free_rows.values())
