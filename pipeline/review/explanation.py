"""Why a document's rows are as they are: each value with its rivals, the checks, and what reviewers have decided."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Extraction, Field
from pipeline.core.text import DocumentText
from pipeline.extraction.exact.e_invoices import is_beside_the_point
from pipeline.extraction.invoices.adjustments import find_adjustments
from pipeline.extraction.invoices.arithmetic import column
from pipeline.extraction.invoices.checks import failed_checks, item_sums
from pipeline.review.queue import Record
from pipeline.review.wording import decision_text
from pipeline.storage.current import Current, open_current
from pipeline.storage.decisions import Decision, read_decisions
from pipeline.storage.results import stored_extraction
from pipeline.storage.standing import those_in
from pipeline.storage.texts import TextStore, normal_name
from pipeline.storage.view_sql import literal
from pipeline.values.conventions import infer_conventions
from pipeline.values.identifiers import is_iban, tax_number_holds

_MOST_NAMED = 5
_NAMED = """SELECT *, CASE WHEN nfc_normalize(source) = $name THEN 0 WHEN nfc_normalize(document) = $name THEN 1
    WHEN ends_with(nfc_normalize(source), '/' || $name) THEN 2 WHEN starts_with(sha256, $hash) THEN 3 END AS fit
FROM (SELECT source, document, sha256, NULL AS reason, NULL AS message, extracted_at AS seen_at FROM _rows
    UNION ALL SELECT source, document, NULL, reason, message, failed_at FROM _failures
    UNION ALL SELECT source, document, NULL, reason, message, failed_at FROM _skipped)
WHERE fit IS NOT NULL QUALIFY fit = min(fit) OVER () ORDER BY seen_at DESC"""
_STATE = ("view", "needs_review", "is_confirmed", "reviewer", "vendor_id", "copies", "revised_at")


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    """The reason for review that it gives."""
    passed: bool
    text: str


@dataclass(frozen=True, slots=True)
class Explanation:
    name: str
    sha256: str | None = None
    sources: Sequence[str] = ()
    rows: Sequence[Record] = ()
    text: DocumentText | None = None
    earlier: Sequence[str] = ()
    """The contents that the file had before."""
    unread: Record | None = None
    """The reason and the message, if the file's last attempt gave no row."""


def explain(dest: str, name: str) -> Explanation:
    """`name` is a document's name, its source, the end of that, or the start of its sha256."""
    with open_current(dest) as current:
        hashed = name.lower() if re.fullmatch(r"[0-9a-fA-F]{8,64}", name) else None
        found = _select(current, _NAMED, {"name": normal_name(name).removeprefix("./"), "hash": hashed})
        if not found:
            raise TcpnError(f"{dest} has no document {name}: give a name as the column document has it, or a sha256.")
        latest = {file["source"]: file["sha256"] or file["source"] for file in reversed(found)}
        if len(set(latest.values())) > 1:
            some = ", ".join(sorted(latest)[:_MOST_NAMED])
            raise TcpnError(f"{len(latest)} files fit {name}, such as {some}: give one of these full names.")
        last = found[0]
        unread = None if last["sha256"] else {key: last[key] for key in ("reason", "message")}
        contents = list(dict.fromkeys(file["sha256"] for file in found if file["sha256"]))
        if not contents:
            return Explanation(last["document"], sources=[last["source"]], unread=unread)
        sha256, store = contents[0], current.tables.snapshot.local.dest
        stored = TextStore(store).find("", sha256)
        text = stored.decode() if stored else None
        files = _select(current, "SELECT source FROM _rows WHERE sha256 = ? ORDER BY extracted_at DESC", [sha256])
        rows = list(_rows(current, sha256, text or DocumentText(()), read_decisions(store, sha256)))
        sources = [file["source"] for file in files]
        return Explanation(last["document"], sha256, sources, rows, text, contents[1:], unread)


def _select(current: Current, sql: str, parameters: object = None) -> list[Record]:
    rows: list[Record] = (
        current.connection.sql(sql, params=parameters).to_arrow_table().to_pylist(maps_as_pydicts="strict")
    )
    return rows


def _rows(current: Current, sha256: str, text: DocumentText, lines: list[Decision]) -> Iterator[Record]:
    select, own = partial(_select, current), f"sha256 = {literal(sha256)}"
    shown = {row["first_page"]: row for row in select(f"FROM _readings WHERE {own}")}
    stored = {row["stored_id"]: row for row in select(f"SELECT * EXCLUDE (clues) FROM _stored WHERE {own}")}
    is_replaced = bool(select(f"FROM _lineages WHERE {own} AND is_replaced"))
    standing = those_in(f"_in_force WHERE {own}", current.connection, lines)
    for part in select(f"FROM _ranges WHERE {own} ORDER BY first_page"):
        pages, read = (part["first_page"], part["last_page"]), stored[part["stored_id"]]
        if part["is_split"]:
            read = read | {"fields": None, "rivals": None, "pairs": None, "review_notes": None, "review_reasons": []}
        gone: Record = {"view": "replaced" if is_replaced else "rejected", "needs_review": False, "review_reasons": []}
        row = shown.get(pages[0]) or read | gone
        extraction, notes = stored_extraction(row, current.fields), row["review_notes"] or {}
        checks = [*_own_checks(extraction, DocumentText(text.pages[pages[0] - 1 : pages[1]])), *_other_checks(row)]
        yield {
            "pages": pages,
            "is_part": part["is_part"],
            **{name: row.get(name) for name in _STATE},
            "duplicate_of": row.get("duplicate_of") and row["duplicate_of"]["document"],
            "model": read["model"],
            "extracted_at": row["extracted_at"],
            "reasons": {reason: notes.get(reason) for reason in row["review_reasons"]},
            "fields": {field.name: _field(field, row, read) for field in current.fields if field.group is None},
            "groups": {name: row["fields"][name] for name, lines in extraction.groups.items() if lines},
            "pairs": row["pairs"],
            "checks": checks,
            "decisions": list(_decisions(standing, pages)),
        }


def _field(field: Field, row: Record, read: Record) -> Record:
    """`read` is the model's own cell, and `found` the one in force."""
    return {
        "found": (row["fields"] or {}).get(field.name),
        "read": (read["fields"] or {}).get(field.name),
        "rivals": (read["rivals"] or {}).get(field.name, []),
        "remembered_from": (row.get("remembered") or {}).get(field.name),
    }


def _own_checks(extraction: Extraction, text: DocumentText) -> Iterator[Check]:
    """Those for which the row has the values, made again on the values in force."""
    conventions = infer_conventions([line.text for page in text.pages for line in page.lines])
    failed = failed_checks(extraction, find_adjustments(text, conventions))
    has = {name for name, found in extraction.fields.items() if found and found.value is not None}
    items, tax_id = column(extraction.groups.get("items", ()), "amount"), extraction.fields.get("vendor_tax_id")
    made = {
        "sum_mismatch": {"subtotal", "total"} <= has
        and "tax" in extraction.fields
        and "Subtotal and tax lead to the total.",
        "items_mismatch": items and item_sums(extraction) and "The items add up to the net or the gross sum.",
        "due_before_date": {"date", "due_date"} <= has and "It is not due before its date.",
        "future_date": "date" in has and "Its date is not far ahead.",
        "iban_mismatch": "iban" in has and "The IBAN's check digits are right.",
        "tax_id_mismatch": tax_id and tax_number_holds(tax_id.text) and "The tax number's check digits are right.",
    }
    yield from (
        Check(name, False, sentence) for name, sentence in failed.items() if not is_beside_the_point(name, extraction)
    )
    yield from (Check(name, True, str(sentence)) for name, sentence in made.items() if sentence and name not in failed)


def _other_checks(row: Record) -> Iterator[Check]:
    """Those against other documents, which are made only for an invoice that is not confirmed."""
    if row["view"] == "invoices" and not row["is_confirmed"]:
        made = {"possible_duplicate": "No other row looks like the same invoice."}
        iban = (row["fields"] or {}).get("iban")
        if iban and row["vendor_id"] and is_iban(iban["text"]):
            made["new_iban"] = "No other account is known in place of its IBAN."
        for name, sentence in made.items():
            yield Check(name, name not in row["review_reasons"], row["review_notes"].get(name, sentence))


def _decisions(lines: list[Decision], pages: tuple[int, int]) -> Iterator[Record]:
    for id_ in dict.fromkeys(line.id for line in lines if line.pages[0] <= pages[0] <= line.pages[1]):
        own = [line for line in lines if line.id == id_]
        yield {"id": id_, "reviewer": own[0].reviewer, "decided_at": own[0].decided_at, "text": decision_text(own)}
