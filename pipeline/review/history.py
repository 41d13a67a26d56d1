"""What has been decided about a file, and which of it bears on a row."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby

from pipeline.core.fields import Field, FieldValue
from pipeline.review.entries import Entry, Line, Values, bare
from pipeline.review.lines import align
from pipeline.review.queue import Record
from pipeline.review.rows import Content
from pipeline.review.sheets import Sheets, stored_values
from pipeline.review.wording import decision_text, label, page_range, spelled
from pipeline.storage.decisions import Decision, Pages


def overlap(one: Pages, other: Pages) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]


def unseen(decisions: list[Decision], pages: Pages, seen: Collection[str]) -> list[Decision]:
    """The decisions that bear on these pages and are not among `seen`. A split bears on all of its file."""
    by_id = {line.id: line for line in decisions}

    def bears(line: Decision) -> bool:
        meant = by_id.get(line.undoes or "", line)
        return meant.action == "split" or overlap(meant.pages, pages)

    return [line for line in decisions if line.id not in seen and bears(line)]


def told(lines: Iterable[Decision], pages: Pages) -> dict[str, str]:
    """By its id, who made each decision and what it did."""
    texts = {}
    for id_, group in groupby(lines, key=lambda line: line.id):
        first, *_ = made = list(group)
        is_elsewhere = first.action in ("correct", "reject") and first.pages != pages
        where = f" (p. {page_range(*first.pages)})" if is_elsewhere else ""
        texts[id_] = f"{first.reviewer} {decision_text(made)}{where}"
    return texts


def history(content: Content, pages: Pages, sheets: Sheets, fields: Sequence[Field]) -> list[Record]:
    """The decisions about the file that stand, newest first. This row's corrections have their old and new values."""
    values = sheets.extracted(content, pages)
    changes = {}
    for line in content.standing:
        if line.pages == pages and line.cells:
            stored = stored_values(line.model_dump(mode="json")["cells"], fields)
            new: Values = {name: entry for name, entry in stored.items() if name in line.cells}
            changes[line.id] = [change for name in new for change in _changes(label(name), values[name], new[name])]
            values |= new
    times = {line.id: line.decided_at.isoformat() for line in content.standing}
    bearing = {line.id for line in unseen(content.standing, pages, ())}
    return [
        {"id": id_, "text": text, "at": times[id_], "bears": id_ in bearing, "changes": changes.get(id_, [])}
        for id_, text in reversed(told(content.standing, pages).items())
    ]


def _changes(title: str, old: Entry, new: Entry) -> Iterator[Record]:
    if isinstance(old, list) and isinstance(new, list):
        for before, after in align(old, new):
            line = f"{title}, line {1 + (before or 0 if after is None else after)}"
            if before is None or after is None:
                yield {"label": line, "old": _line_text(old, before), "new": _line_text(new, after)}
            else:
                for name, cell in new[after].items():
                    yield from _changes(f"{line}: {label(name)}", old[before][name], cell)
    elif bare(old) != bare(new):
        yield {"label": title, "old": _text(old), "new": _text(new)}


def _line_text(lines: list[Line], at: int | None) -> str | None:
    return None if at is None else " · ".join(filter(None, map(_text, lines[at].values())))


def _text(found: Entry) -> str | None:
    if not isinstance(found, FieldValue):
        return None
    return found.text if found.value is None else spelled(found.value, found.text)
