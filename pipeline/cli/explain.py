"""`tcpn explain`."""

from collections.abc import Iterator
from dataclasses import asdict
from decimal import Decimal, InvalidOperation
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from pipeline.cli import display
from pipeline.cli.display import plain
from pipeline.cli.layout import moment, plain_table
from pipeline.core.errors import TcpnError
from pipeline.storage.cells import cell_text, exact_json

if TYPE_CHECKING:
    from pipeline.review.explanation import Explanation

Record = dict[str, Any]

_VIEWS = {
    "other_documents": "It is in other_documents, and is not booked.",
    "rejected": "It was rejected. These are the model's values.",
    "replaced": "A later version of the file has replaced it. These are the model's values.",
}


def explain(
    dest: Annotated[str, typer.Argument(metavar="DEST", help="Where tcpn extract wrote its results.")],
    document: Annotated[
        str, typer.Argument(metavar="DOCUMENT", help="Its name, its full path, or the start of its sha256.")
    ],
    picture: Annotated[
        str | None, typer.Option(metavar="FILE", help="Draw the pages with their values and rivals, as a .png file.")
    ] = None,
    text: Annotated[bool, typer.Option("--text", help="Also show the text that was read from the pages.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print it all as JSON.")] = False,
) -> None:
    """Show why a document has its values: their rivals, the checks that they pass or fail, and who changed them."""
    from pipeline.review.explanation import explain as find

    if picture is not None and not picture.lower().endswith(".png"):
        raise TcpnError(f"--picture takes a name that ends with .png, not {picture!r}.")
    found, console = find(dest, document), display.console()
    pages = [[line.text for line in page.lines] for page in found.text.pages] if text and found.text else None
    if as_json:
        rows = [row | {"checks": list(map(asdict, row["checks"]))} for row in found.rows]
        about = {"document": found.name, "sha256": found.sha256, "sources": found.sources, "unread": found.unread}
        print(exact_json({"format_version": 1, **about, "earlier": found.earlier, "rows": rows, "text": pages}))
    else:
        _show(found, console)
        for number, lines in enumerate(pages or (), 1):
            _section(f"Text of page {number}", lines, console)
        if text and found.rows and pages is None:
            console.print("\nDEST has no stored text for it.")
    if picture is not None:
        _draw(found, picture, display.console(stderr=as_json))
    elif found.rows and not (as_json or text):
        console.print("\n--picture FILE.png marks these on the pages, and --text shows what was read.", style="dim")


def _draw(found: "Explanation", to: str, console: Console) -> None:
    from pipeline.review.marked_pages import draw_pages
    from pipeline.storage.store import open_parent

    if not found.rows:
        raise TcpnError(f"{found.name} has no row, so there is nothing to draw.")
    (store, key), drawn = open_parent(to), draw_pages(found)
    store.write(key, drawn.png)
    source = f" from the stored text: {drawn.problem}" if drawn.problem else "."
    console.print("\n" + plain(f"Drew {store.locate(key)}{source}"), soft_wrap=True)


def _show(found: "Explanation", console: Console) -> None:
    from pipeline.review.wording import reason_text, row_name

    if found.unread:
        line = f"{found.name} gave no row ({found.unread['reason']}): {found.unread['message']}"
        console.print(plain(line) + "\nThis is what it held before.\n" * bool(found.rows), soft_wrap=True)
    for at, row in enumerate(found.rows):
        console.print("\n" * bool(at) + plain(row_name(found.name, row["pages"], row["is_part"])), style="bold")
        console.print(*map(plain, _about(found, row)), sep="\n", soft_wrap=True)
        reasons = [f"{reason}: {note or reason_text(reason)}" for reason, note in row["reasons"].items()]
        _section("Reasons for review", reasons, console)
        _values(row, console)
        checks = [
            f"{'passed' if check.passed else 'FAILED'}  {check.text}"
            + " The model's reading failed this when it was made." * (check.passed and check.name in row["reasons"])
            for check in row["checks"]
        ]
        _section("Checks", checks, console)
        decisions = [f"{moment(each['decided_at'])}  {each['reviewer']} {each['text']}" for each in row["decisions"]]
        _section("Decisions", decisions, console)


def _about(found: "Explanation", row: Record) -> Iterator[str]:
    if row["view"] == "invoices":
        state = "needs review" if row["needs_review"] else "is confirmed" if row["is_confirmed"] else "is cleared"
        yield f"It is in invoices, and {state}." + f" Its vendor is {row['vendor_id']}." * bool(row["vendor_id"])
    else:
        yield _VIEWS.get(row["view"]) or f"It is a duplicate of {row['duplicate_of']}, and is not booked."
    read = "read it again" if row["revised_at"] else "read it"
    yield f"Model {row['model']} {read} on {moment(row['revised_at'] or row['extracted_at'])}."
    yield from (f"Source: {source}" for source in found.sources)
    yield f"sha256: {found.sha256}"
    if found.earlier:
        yield f"Earlier contents of this name: {', '.join(sha256[:12] for sha256 in found.earlier)}"


def _values(row: Record, console: Console) -> None:
    table, missing = plain_table("Field", "Value", "Sure", "From"), []
    for name, field in row["fields"].items():
        found, read = field["found"], field["read"]
        if not (found or read or field["rivals"]):
            missing.append(name)
            continue
        teacher = f", as on {field['remembered_from']}" if field["remembered_from"] else ""
        table.add_row(*map(plain, (name, *_cell(found)[:2], _cell(found)[2] + teacher)))
        others = [("  the model's", read)] if (read and read["value"]) != (found and found["value"]) else []
        for title, cell in others + [("  or", rival) for rival in field["rivals"]]:
            table.add_row(*map(plain, (title, *_cell(cell))), style="dim")
    console.print()
    if table.row_count:
        console.print(table)
    if missing:
        console.print(plain(f"Not found: {', '.join(missing)}"))
    for name, lines in (row["groups"] | ({"pairs": row["pairs"]} if row["pairs"] else {})).items():
        members = [member for member in lines[0] if any(line[member] for line in lines)]
        table = plain_table(*map(plain, (name, *members)))
        for number, line in enumerate(lines, 1):
            cells = ("{} {}".format(*_cell(line[member], False)) if line[member] else "" for member in members)
            table.add_row(str(number), *map(plain, cells))
        console.print()
        console.print(table)


def _cell(cell: Record | None, with_text: bool = True) -> tuple[str, str, str]:
    """The value, with its text if that differs, its confidence, and where it is from."""
    if cell is None:
        return "(none)", "", ""
    value = cell_text(cell["value"])
    if cell["value"] is None:
        value = f'"{cell["text"]}" (no single reading)'
    elif with_text and not _is_same(value, cell["text"]):
        value += f' ("{cell["text"]}")'
    return value, f"{cell['confidence']:.0%}", cell["origin"] + (f", p. {cell['page']}" if cell["page"] else "")


def _is_same(value: str, text: str) -> bool:
    try:
        return value == text or Decimal(value) == Decimal(text)
    except InvalidOperation:
        return False


def _section(title: str, lines: list[str], console: Console) -> None:
    if lines:
        console.print(f"\n{title}", style="bold")
        console.print(*(f"  {plain(line)}" for line in lines), sep="\n", soft_wrap=True)
