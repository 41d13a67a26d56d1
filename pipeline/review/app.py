"""The page's HTTP interface."""

import mimetypes
from collections.abc import Callable, Collection
from typing import Any

from flask import Flask, Response, abort, request
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import HTTPException

from pipeline.core.errors import TcpnError
from pipeline.models.folder import Model
from pipeline.review.desk import Correction, Desk, Rejection, Split, StaleError, Text, Undo
from pipeline.review.entries import meanings, to_page
from pipeline.review.guard import guard
from pipeline.review.pages import Pictures, words
from pipeline.review.rows import Content, Record, Rows, UnknownError
from pipeline.review.sheets import Sheets
from pipeline.review.views import queue_entry, row_view
from pipeline.storage.decisions import Pages

MAX_REQUEST_BYTES = 16 * 1024**2

_ROW = "/api/rows/<sha256>/<int:first>-<int:last>"
_PAGE = "/api/pages/<sha256>/<int:number>"
_MOST_LISTED = 5000


class Question(BaseModel):
    path: str
    text: Text
    clicked: bool = False
    credit_note: bool = False


def create_app(rows: Rows, model: Model, reviewer: str, token: str, hosts: Collection[str]) -> Flask:
    mimetypes.add_type("text/javascript", ".js")  # Some systems say otherwise, and browsers then refuse modules.
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    guard(app, token, hosts)
    sheets = Sheets(rows, model)
    _add_errors(app)
    _add_queue(app, rows, reviewer)
    _add_rows(app, rows, sheets)
    _add_pages(app, rows, sheets)

    @app.get("/")
    def index() -> Response:
        return app.send_static_file("index.html")

    return app


def _add_errors(app: Flask) -> None:
    def invalid(error: ValidationError) -> tuple[Record, int]:
        fault = error.errors()[0]
        return {"error": f"The request is not valid: {'.'.join(map(str, fault['loc']))}: {fault['msg']}."}, 400

    app.register_error_handler(ValidationError, invalid)
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    app.register_error_handler(UnknownError, lambda error: ({"error": str(error)}, 404))
    app.register_error_handler(TcpnError, lambda error: ({"error": str(error)}, 422))


def _add_queue(app: Flask, rows: Rows, reviewer: str) -> None:
    @app.get("/api/about")
    def about() -> Record:
        return {"dest": rows.dest.uri, "reviewer": reviewer}

    @app.get("/api/queue")
    def queue() -> Record:
        limit = min(max(request.args.get("limit", 50, type=int), 1), _MOST_LISTED)
        first, found, open_ = rows.queue(request.args.get("search", "").strip(), "all" in request.args, limit)
        return {"entries": list(map(queue_entry, first)), "found": found, "open": open_}

    @app.post("/api/reload")
    def reload() -> Record:
        rows.reload()
        return {}


def _add_rows(app: Flask, rows: Rows, sheets: Sheets) -> None:
    desk = Desk(rows, sheets)
    actions: dict[str, tuple[type[BaseModel], Callable[[str, Pages, Any], str]]] = {
        "correct": (Correction, desk.correct),
        "reject": (Rejection, desk.reject),
        "split": (Split, desk.split),
        "undo": (Undo, desk.undo),
    }

    @app.get(_ROW)
    def row(sha256: str, first: int, last: int) -> Record:
        _content(rows, sha256, first, last)
        return row_view(rows, sheets, sha256, (first, last))

    @app.post(f"{_ROW}/<any({', '.join(actions)}):action>")
    def decide(sha256: str, first: int, last: int, action: str) -> tuple[Record, int]:
        _content(rows, sha256, first, last)
        kind, store = actions[action]
        try:
            outcome, status = {"decision": store(sha256, (first, last), kind.model_validate_json(request.data))}, 200
        except StaleError as error:
            outcome, status = {"error": str(error)}, 409
        return {**outcome, "row": row_view(rows, sheets, sha256, (first, last))}, status

    @app.post(f"{_ROW}/read")
    def read(sha256: str, first: int, last: int) -> Record:
        _content(rows, sha256, first, last)
        asked = Question.model_validate_json(request.data)
        field = next((field for field in rows.fields if field.path == asked.path), None)
        if field is None:
            abort(404, f"The results have no field {asked.path}.")
        conventions = sheets.conventions(sha256, (first, last))
        values = meanings(field, asked.text, conventions, clicked=asked.clicked, credit_note=asked.credit_note)
        choices = {choice.casefold(): choice for choice in sheets.choices.get(field.path, ())}
        return {"readings": [to_page(choices.get(str(value).casefold(), value), asked.text) for value in values]}


def _add_pages(app: Flask, rows: Rows, sheets: Sheets) -> None:
    pictures = Pictures()

    @app.get(f"{_PAGE}/picture")
    def picture(sha256: str, number: int) -> Response:
        sources = _content(rows, sha256, number, number).sources
        return Response(pictures.jpeg(sha256, sources, number, "small" in request.args), mimetype="image/jpeg")

    @app.get(f"{_PAGE}/words")
    def page_words(sha256: str, number: int) -> Record:
        _content(rows, sha256, number, number)
        for page in sheets.text(sha256).pages[number - 1 : number]:
            return {"aspect": page.width / page.height, "words": [{"text": t, "box": box} for t, box in words(page)]}
        return {"aspect": None, "words": []}


def _content(rows: Rows, sha256: str, first: int, last: int) -> Content:
    """A request names a content that the DEST holds, and never a path."""
    content = rows.content(sha256)
    if not content.pages[0] <= first <= last <= content.pages[1]:
        raise UnknownError(f"{content.document} has no such page.")
    return content
