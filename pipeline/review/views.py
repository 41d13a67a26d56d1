"""What the page is sent, as JSON."""

from decimal import Decimal
from itertools import groupby

from pipeline.core.fields import FieldValue
from pipeline.extraction.invoices.checks import failed_checks
from pipeline.review.entries import to_page
from pipeline.review.rows import Content, Record, Rows
from pipeline.review.sheets import Entry, Sheet, Sheets, blocks
from pipeline.review.wording import decision_text, label, page_range, reason_text, spelled
from pipeline.storage.decisions import Pages

_CHECKS = ("sum_mismatch", "items_mismatch", "iban_mismatch")


def queue_entry(row: Record) -> Record:
    total = row["total"]
    if total and total.lstrip("-").replace(".", "", 1).isdecimal():
        total = spelled(Decimal(total), "0.00")
    pages = row["first_page"], row["last_page"]
    return {
        "id": _row_id(row["sha256"], pages),
        "document": _name(row["document"], pages, row["is_split"]),
        "vendor": row["vendor"],
        "total": total and " ".join(filter(None, (total, row["currency"]))),
        "state": row["state"],
        "certainty": row["certainty"],
        "reasons": list(map(reason_text, row["review_reasons"] or ())),
    }


def row_view(rows: Rows, sheets: Sheets, sha256: str, pages: Pages) -> Record:
    """Pages that have been split give way to their first part. A rejected row comes without values."""
    content = rows.content(sha256)
    if pages not in content.rows:
        pages = next((part for part in content.rows if part[0] <= pages[1] and pages[0] <= part[1]), pages)
    view = {
        "id": _row_id(sha256, pages),
        "sha256": sha256,
        "pages": pages,
        "filePages": content.pages,
        "parts": list(content.rows),
        "history": _history(content, pages),
    }
    if (row := content.rows.get(pages)) is None:
        blank: Record = {"blocks": [], "reasons": [], "lookalikes": [], "copies": 0}
        return view | blank | {"document": _name(content.document, pages, pages != content.pages), "state": "rejected"}
    sheet = sheets.sheet(content, pages)
    return view | {
        "document": _name(row["document"], pages, row["is_split"]),
        "state": "open" if row["needs_review"] else "reviewed" if row["reviewer"] else "cleared",
        "copies": row["copies"],
        "lookalikes": list(map(queue_entry, rows.lookalikes(sha256, pages))),
        "reasons": _reasons(sheet),
        "blocks": _blocks(rows, sheets, sheet),
    }


def _row_id(sha256: str, pages: Pages) -> str:
    return f"{sha256}/{pages[0]}-{pages[1]}"


def _name(document: str, pages: Pages, is_part: bool) -> str:
    return f"{document}, p. {page_range(*pages)}" if is_part else document


def _blocks(rows: Rows, sheets: Sheets, sheet: Sheet) -> list[Record]:
    stamps = sheet.stamps
    return [
        {
            "name": name,
            "label": label(name),
            "isGroup": members[0].group is not None,
            "fields": [
                {"name": f.name, "path": f.path, "label": label(f.name), "type": f.type}
                | {"choices": sheets.choices.get(f.path, [])}
                for f in members
            ],
            "entry": _entry(sheet.values[name]),
            "stamp": stamps[name],
            "decided": name in sheet.decided,
        }
        for name, members in blocks(rows.fields).items()
    ]


def _entry(entry: Entry) -> object:
    if isinstance(entry, list):
        return [{name: _entry(found) for name, found in line.items()} for line in entry]
    return entry and _cell(entry)


def _cell(found: FieldValue) -> Record:
    cell = {"text": found.text, "confidence": found.confidence, "page": found.page, "box": found.box}
    return cell | ({"value": None, "shown": found.text} if found.value is None else to_page(found.value, found.text))


def _reasons(sheet: Sheet) -> list[Record]:
    """The checks are made again on the values as they are now, so a reviewer sees a sum come right, or go wrong."""
    failed = list(failed_checks(sheet.extraction))
    reasons = []
    for reason in dict.fromkeys([*sheet.reasons, *failed]):
        path = reason.partition(":")[2]
        settled = reason not in failed if reason in _CHECKS else path.partition(".")[0] in sheet.decided
        reasons.append({"text": reason_text(reason), "path": path, "settled": settled})
    return reasons


def _history(content: Content, pages: Pages) -> list[Record]:
    """The decisions about the file that stand, newest first."""
    history = []
    for id_, group in groupby(content.standing, key=lambda line: line.id):
        first, *_ = lines = list(group)
        where = "" if first.action == "split" or first.pages == pages else f" (p. {page_range(*first.pages)})"
        text = f"{first.reviewer} {decision_text(lines)}{where}"
        history.append({"id": id_, "text": text, "at": first.decided_at.isoformat()})
    return history[::-1]
