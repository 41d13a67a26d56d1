"""Keeps what a ledger holds for its own purposes, such as short names and posting dates, from marking wrong spans."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple

from pipeline.core.fields import DateOrder, Extraction, Field, FieldType, FieldValue
from pipeline.extraction.extractor import Extractor
from pipeline.labels.alignment import TOLERANCE
from pipeline.labels.names import PrintedName, cuts_a_word, printed_name, shortens
from pipeline.labels.scoring import same_value
from pipeline.labels.targets import LabelReader
from pipeline.models.folder import Model
from pipeline.models.manifest import ModelField
from pipeline.training.corpus import Labelled
from pipeline.training.initial_manifest import CATEGORY
from pipeline.training.pseudo_labels import SURE
from pipeline.values.parsing import find, readings

HABIT = 0.2
"""The share of a column's labels from which a difference from the pages is the ledger's habit, and no slip."""
FEWEST_CASES = 2
MOST = 0.7

Changes = dict[int, str | None]
"""New labels by the number of their document. None takes the label away."""


class _Case(NamedTuple):
    number: int
    label: str
    lines: list[str]
    answers: Mapping[str, FieldValue | None]


@dataclass(frozen=True)
class CheckedLabels:
    documents: list[Labelled]
    answers: list[Extraction]
    """What the base reads in each document. Empty without a base."""
    twins: dict[str, str | None]
    """For each column that is trained on, the base's field of another name that it repeats, if any."""
    notes: list[str]
    """A sentence for each column that was not taken as it stands."""

    def novelty(self, fields: Sequence[Field], date_order: DateOrder | None) -> float:
        """The share of these fields' labels that the base does not have right already."""
        reader = LabelReader([each.label for each in self.documents], fields, date_order)
        new = [
            not same_value(field, found.fields.get(name), each.label.fields[field.name], reader)
            for each, found in zip(self.documents, self.answers, strict=True)
            for field in fields
            if not (field.group or each.held_out) and field.name in each.label.fields
            for name in [field.name if field.name in found.fields else self.twins.get(field.name) or ""]
        ]
        return sum(new) / len(new) if new else 1.0


def check_labels(
    documents: Sequence[Labelled], fields: Sequence[Field], base: Model | None, date_order: DateOrder | None
) -> CheckedLabels:
    """`base` is the model whose fields are kept. What a reviewer has decided is never changed."""
    extractor = Extractor(base) if base else None
    answers = [extractor.extract(each.text, date_order) for each in documents] if extractor else []
    old = {entry.name: entry for entry in base.manifest.fields if not entry.group} if base else {}
    reader = LabelReader([each.label for each in documents], fields, date_order)
    checked = CheckedLabels(list(documents), answers, {}, [])
    for field in (field for field in fields if not field.group):
        cases = list(_cases(field, documents, answers))
        alike = [name for name, entry in old.items() if entry.type is field.type and name != field.name]
        twin = _twin(field, cases, alike, reader)
        changes, note = _check_column(field, cases, old.get(field.name) or old.get(twin or ""), reader)
        for number, text in changes.items():
            checked.documents[number] = _relabelled(checked.documents[number], field.name, text)
        if changes:
            checked.notes.append(note)
        if any(changes.get(case.number, case.label) for case in cases):
            checked.twins[field.name] = twin
            if twin and field.name not in old:
                checked.notes.append(
                    f"{field.name} holds the same as {twin}: to teach that, add --rename {field.name}={twin}."
                )
    return checked


def _check_column(
    field: Field, cases: Sequence[_Case], twin: ModelField | None, reader: LabelReader
) -> tuple[Changes, str]:
    """The changes, and a sentence that explains them. `twin` is the base's field of that name or meaning."""
    unused: Changes = dict.fromkeys(case.number for case in cases)
    if field.name == CATEGORY:
        choices = twin.choices if twin else []
        note = f"{CATEGORY} was not used: its labels are none of {', '.join(choices)}."
        return unused if _are_codes(cases, choices) else {}, note
    if field.type is FieldType.DATE and twin and _are_posting_dates(field, cases, twin.name, reader):
        return unused, f"{field.name} was not used: as with a posting date, the documents often print another."
    if field.type in (FieldType.AMOUNT, FieldType.CURRENCY):
        converted = _converted(field, cases, reader)
        return converted, f"{field.name} was not used where it is booked in another currency than the document's."
    if field.type is FieldType.TEXT:
        names = _full_names(cases, twin.name if twin else None, twin is not None and twin.name == field.name)
        such = next(
            (f", such as {name!r} for {case.label!r}" for case in cases if (name := names.get(case.number))), ""
        )
        return names, f"{field.name} has short names, so the printed ones were taught{such}."
    return {}, ""


def _cases(field: Field, documents: Sequence[Labelled], answers: Sequence[Extraction]) -> Iterator[_Case]:
    for number, each in enumerate(documents):
        if (label := each.label.fields.get(field.name)) and not each.guessed and field.name not in each.reviewed:
            lines = [line.text for page in each.text.pages for line in page.lines]
            yield _Case(number, label, lines, answers[number].fields if answers else {})


def _twin(field: Field, cases: Sequence[_Case], alike: Sequence[str], reader: LabelReader) -> str | None:
    """The base's field that a column of another name repeats, wherever the page shows that column's value."""

    def agrees(case: _Case, found: FieldValue | None) -> bool:
        is_short = field.type is FieldType.TEXT and found is not None and shortens(case.label, found.text)
        return is_short or same_value(field, found, case.label, reader)

    shown = [case for case in cases if field.type in TOLERANCE or _is_printed(field, case, reader)]
    votes = Counter(name for case in shown for name in alike if agrees(case, case.answers[name]))
    return next((name for name, count in votes.most_common(1) if count >= MOST * len(shown)), None)


def _are_codes(cases: Sequence[_Case], choices: Sequence[str]) -> bool:
    """A ledger's own, such as `KR`, under which no credit note would be known as one."""
    return bool(cases and choices) and not any(case.label.casefold() in choices for case in cases)


def _are_posting_dates(field: Field, cases: Sequence[_Case], twin: str, reader: LabelReader) -> bool:
    """Whether the label is often nowhere on a page that plainly prints such a date. It is then found by chance only."""
    dated = [case for case in cases if _sure_text(case, twin)]
    return _is_habit(sum(not _is_printed(field, case, reader) for case in dated), len(dated))


def _converted(field: Field, cases: Sequence[_Case], reader: LabelReader) -> Changes:
    """Values that a foreign document does not print. They would count against a model that reads it rightly."""
    currencies = {case.number: found.value for case in cases if (found := case.answers.get("currency")) and found.value}
    printed = {case.number for case in cases if case.number in currencies and _is_printed(field, case, reader)}
    home = Counter(currencies[number] for number in sorted(printed)).most_common(1)
    return {number: None for number in currencies.keys() - printed if home and currencies[number] != home[0][0]}


def _is_printed(field: Field, case: _Case, reader: LabelReader) -> bool:
    meant = reader.values(field, case.label)
    meant |= {-value for value in meant if isinstance(value, Decimal)}
    return any(
        meant & readings(field.type, line[start:end]) for line in case.lines for start, end in find(field.type, line)
    )


def _full_names(cases: Sequence[_Case], twin: str | None, inherited: bool) -> Changes:
    """In a column of short names, the printed name of each, or None where there is none.

    A new field may mean just the start of a phrase, as a street does, so only words that are cut short show the habit.
    """
    names = {case.number: _printed(case, twin) for case in cases}
    longer = {case.number: name for case in cases if (name := names[case.number]) and name.text != case.label}
    read = {case.number for case in cases if inherited and shortens(case.label, _sure_text(case, twin))}
    if _is_habit(sum(name.cut or number in read for number, name in longer.items()), len(cases)):
        return {number: name and name.text for number, name in names.items() if number in longer or not name}
    # A lone label that leaves out a number is more likely a correction of the base than a short name.
    return {number: longer[number].text for number in read if not re.search(r"\d", longer[number].text)}


def _printed(case: _Case, twin: str | None) -> PrintedName | None:
    """The base's reading comes first: a logo may show the short name, and another line the full one."""
    read = _sure_text(case, twin)
    if shortens(case.label, read):
        return PrintedName(read, cuts_a_word(case.label, read))
    return printed_name(case.label, [read, *case.lines])


def _sure_text(case: _Case, name: str | None) -> str:
    found = case.answers.get(name or "")
    return found.text if found and found.confidence >= SURE else ""


def _is_habit(cases: int, of: int) -> bool:
    return cases >= max(FEWEST_CASES, HABIT * of)


def _relabelled(document: Labelled, name: str, text: str | None) -> Labelled:
    fields = {**document.label.fields, name: text}
    if text is None:
        del fields[name]
    return replace(document, label=replace(document.label, fields=fields))
