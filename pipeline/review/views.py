"""What the page is sent, as JSON."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date
from decimal import Decimal, InvalidOperation
from functools import partial

from pipeline.core.fields import Field, FieldValue
from pipeline.extraction.splitting.cuts import SEVERAL_DOCUMENTS, UNSURE_CUT
from pipeline.review.entries import Entry, to_page
from pipeline.review.history import history, overlap
from pipeline.review.queue import Filter, Queue, Record, row_id
from pipeline.review.rows import Content, Rows
from pipeline.review.sheets import Sheet, Sheets, blocks
from pipeline.review.signs import is_credit_note
from pipeline.review.wording import CHECKS, POSSIBLE_DUPLICATE, label, reason_paths, reason_text, row_name, spelled
from pipeline.storage.decisions import Pages

_Read = Callable[[Field, str], list[dict[str, str]]]


def queue_view(queue: Queue, wanted: Filter, limit: int) -> Record:
    (first, found), (reasons, vendors) = queue.listed(wanted, limit), queue.choices()
    return {
        "entries": list(map(_queue_entry, first)),
        "found": found,
        "open": queue.count_open(),
        "reasons": [reason | {"text": reason_text(reason["value"])} for reason in reasons],
        "vendors": sorted(vendors, key=lambda vendor: vendor["value"]),
    }


def row_view(rows: Rows, sheets: Sheets, sha256: str, pages: Pages) -> Record:
    """Pages that have been split give way to their first part. A rejected row comes without values."""
    rows.catch_up()
    content = rows.content(sha256, pages)
    if pages not in content.rows:
        pages = next((part for part in content.rows if overlap(part, pages)), pages)
    id_, decisions = row_id(sha256, pages), [line.id for line in content.decisions]
    view = {
        "id": id_,
        "sha256": sha256,
        "pages": pages,
        "file": content.document,
        "filePages": content.pages,
        "parts": _ranges(content),
        "history": history(content, pages, sheets, rows.fields),
    }
    if (row := content.rows.get(pages)) is None:
        blank: Record = {"blocks": [], "reasons": [], "checks": [], "twins": [], "copies": 0, "state": "rejected"}
        name = row_name(content.document, pages, pages != content.pages)
        return view | blank | {"document": name, "seen": {"decisions": decisions}}
    sheet = sheets.sheet(content, pages)
    if row["is_split"]:
        rows.queue.describe(id_, sheet.summary)
    alike = rows.queue.twins(id_, sheet.summary, sheet.suspects) if row["state"] != "other" else []
    twins = [_queue_entry(twin) for twin in alike if twin["state"] != "rejected"]
    read = partial(sheets.readings, sha256, pages, clicked=True, credit_note=is_credit_note(sheet.values))
    return view | {
        "document": row_name(row["document"], pages, row["is_part"]),
        "state": row["state"],
        "remembered": {name: teacher for name, teacher in row["remembered"].items() if name not in sheet.decided},
        "copies": row["copies"],
        "summary": _summary(sheet.summary),
        "twins": twins,
        "reasons": _reasons(sheet),
        "checks": checks_view(sheet, sheets.failed_checks(sha256, pages, sheet.values)),
        "blocks": _blocks(rows, sheets, sheet, read),
        "seen": {"decisions": decisions, "stamps": sheet.stamps, "twins": [twin["id"] for twin in twins]},
    }


def _ranges(content: Content) -> list[Pages]:
    """Of all the file's rows. A rejected one keeps its range, so that its pages do not fall to a neighbour."""
    ranges = list(content.rows)
    for line in reversed(content.standing):
        if line.action == "reject" and not any(overlap(line.pages, other) for other in ranges):
            ranges.append(line.pages)
    return sorted(ranges)


def checks_view(sheet: Sheet, failed: dict[str, str]) -> list[Record]:
    """The checks that have `failed` now, and those that the row was flagged for. So a sum is seen to come right."""
    flagged = [reason for reason in sheet.reasons if reason in CHECKS]
    return [
        {
            "text": failed.get(reason) or reason_text(reason),
            "paths": reason_paths(reason),
            "settled": reason not in failed,
        }
        for reason in dict.fromkeys([*flagged, *failed])
    ]


def _reasons(sheet: Sheet) -> list[Record]:
    """Without checks and duplicates, which are shown apart. One about a field is settled once a reviewer has set it."""
    return [
        {
            "text": reason_text(reason, note),
            "paths": reason_paths(reason),
            "isAboutCuts": reason in (UNSURE_CUT, SEVERAL_DOCUMENTS),
            "settled": any(path.partition(".")[0] in sheet.decided for path in reason_paths(reason)),
        }
        for reason, note in sheet.reasons.items()
        if reason not in (*CHECKS, POSSIBLE_DUPLICATE)
    ]


def _queue_entry(row: Record) -> Record:
    pages = row["first_page"], row["last_page"]
    return _summary(row) | {
        "id": row["id"],
        "sha256": row["sha256"],
        "pages": pages,
        "document": row_name(row["document"], pages, row["is_part"]),
        "state": row["state"],
        "reasons": list(map(reason_text, row["review_reasons"] or ())),
    }


def _summary(row: Record) -> Record:
    """A DEST's own fields of these names may hold any text."""
    day, total = row["date"], row["total"]
    with suppress(ValueError):
        day = day and spelled(date.fromisoformat(day))
    with suppress(InvalidOperation):
        total = total and spelled(Decimal(total), "0.00")
    total = total and " ".join(filter(None, (total, row["currency"])))
    return {"vendor": row["vendor"], "number": row["number"], "date": day, "total": total}


def _blocks(rows: Rows, sheets: Sheets, sheet: Sheet, read: _Read) -> list[Record]:
    return [
        {
            "name": name,
            "label": label(name),
            "isGroup": members[0].group is not None,
            "fields": [
                {"name": f.name, "path": f.path, "label": label(f.name), "type": f.type, "choices": sheets.choices(f)}
                for f in members
            ],
            "entry": _entry(members, sheet.values[name], read),
            "rivals": list(map(_cell, sheet.rivals.get(name, ()))),
            "decided": name in sheet.decided,
        }
        for name, members in blocks(rows.fields).items()
    ]


def _entry(members: list[Field], entry: Entry, read: _Read) -> object:
    """A cell without a value comes with its text's readings, so that the first key can choose one."""
    if isinstance(entry, list):
        return [{field.name: _entry([field], line[field.name], read) for field in members} for line in entry]
    return entry and _cell(entry) | ({"readings": read(members[0], entry.text)} if entry.value is None else {})


def _cell(found: FieldValue) -> Record:
    cell = {"text": found.text, "confidence": found.confidence, "page": found.page, "box": found.box}
    return cell | ({"value": None, "shown": found.text} if found.value is None else to_page(found.value, found.text))
