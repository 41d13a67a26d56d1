"""The page's HTTP interface."""

import mimetypes
from collections.abc import Collection
from functools import partial

from flask import Flask, Response, abort, request
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import HTTPException

from pipeline.core.errors import TcpnError
from pipeline.models.folder import Model
from pipeline.review.desk import Desk, StaleError
from pipeline.review.guard import guard
from pipeline.review.pages import Pictures, svg, words
from pipeline.review.queue import Filter, Record, parse_id
from pipeline.review.requests import Changes, Correction, Rejection, Split, Text, Undo, entered_values
from pipeline.review.rows import Rows, UnknownError
from pipeline.review.sheets import Sheets
from pipeline.review.turns import Turn, Turns
from pipeline.review.views import checks_view, queue_view, row_view

MAX_REQUEST_BYTES = 16 * 1024**2

_ROW = "/api/rows/<sha256>/<int:first>-<int:last>"
_PAGE = "/api/pages/<sha256>/<int:number>"
_MOST_LISTED = 5000
_ACTIONS: dict[str, type[Correction | Rejection | Split | Undo]] = {
    "correct": Correction,
    "reject": Rejection,
    "split": Split,
    "undo": Undo,
}


class Question(BaseModel):
    path: str
    text: Text
    clicked: bool = False
    credit_note: bool = False


class Draft(BaseModel):
    changes: Changes


def create_app(rows: Rows, model: Model, reviewer: str, token: str, hosts: Collection[str]) -> Flask:
    """A request names a content that the DEST holds, and never a path."""
    mimetypes.add_type("text/javascript", ".js")  # Some systems say otherwise, and browsers then refuse modules.
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    guard(app, token, hosts)
    sheets, turns = Sheets(rows, model), Turns(rows)
    _add_errors(app)
    _add_queue(app, rows, reviewer)
    _add_turns(app, rows, sheets, turns)
    _add_decisions(app, rows, sheets, turns)
    _add_drafts(app, rows, sheets)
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
        rows.catch_up()
        return queue_view(rows.queue, Filter.model_validate(request.args.to_dict()), limit)

    @app.post("/api/reload")
    def reload() -> Record:
        rows.reload()
        return {}


def _add_turns(app: Flask, rows: Rows, sheets: Sheets, turns: Turns) -> None:
    @app.get(_ROW)
    def row(sha256: str, first: int, last: int) -> Record:
        return row_view(rows, sheets, sha256, (first, last))

    @app.post("/api/turn")
    def take_turn() -> Record:
        turn = Turn.model_validate_json(request.data)
        shown, ahead = turns.take(turn)
        return {
            "row": shown and row_view(rows, sheets, *parse_id(shown)),
            "ahead": [row_view(rows, sheets, *parse_id(each)) for each in ahead],
            "taken": turns.taken(turn.tab),
        }

    @app.post("/api/leave/<tab>")
    def leave(tab: str) -> Record:
        turns.leave(tab)
        return {}


def _add_decisions(app: Flask, rows: Rows, sheets: Sheets, turns: Turns) -> None:
    desk = Desk(rows, sheets)

    @app.post(f"{_ROW}/<any({', '.join(_ACTIONS)}):action>")
    def decide(sha256: str, first: int, last: int, action: str) -> tuple[Record, int]:
        """A tab that is `leaving` the row is not kept waiting for it, and learns which rows to pass over instead."""
        try:
            made = desk.decide(sha256, (first, last), _ACTIONS[action].model_validate_json(request.data))
        except StaleError as error:
            return {"error": str(error), "row": row_view(rows, sheets, sha256, (first, last))}, 409
        turns.tell(made, sha256)
        if tab := request.args.get("leaving"):
            return {"decision": made, "taken": turns.taken(tab)}, 200
        return {"decision": made, "row": row_view(rows, sheets, sha256, (first, last))}, 200


def _add_drafts(app: Flask, rows: Rows, sheets: Sheets) -> None:
    """What a reviewer is told while typing. Nothing is stored."""

    @app.post(f"{_ROW}/read")
    def read(sha256: str, first: int, last: int) -> Record:
        rows.content(sha256, (first, last))
        asked = Question.model_validate_json(request.data)
        field = next((field for field in rows.fields if field.path == asked.path), None)
        if field is None:
            abort(404, f"The results have no field {asked.path}.")
        read = partial(sheets.readings, sha256, (first, last), clicked=asked.clicked, credit_note=asked.credit_note)
        return {"readings": read(field, asked.text)}

    @app.post(f"{_ROW}/check")
    def check(sha256: str, first: int, last: int) -> Record:
        content, pages = rows.content(sha256, (first, last)), (first, last)
        changes = entered_values(Draft.model_validate_json(request.data).changes, rows.fields, pages)
        if pages not in content.rows:
            return {"checks": []}
        sheet = sheets.sheet(content, pages)
        return {"checks": checks_view(sheet, sheets.failed_checks(sha256, pages, sheet.values | changes))}


def _add_pages(app: Flask, rows: Rows, sheets: Sheets) -> None:
    pictures = Pictures()

    @app.get(f"{_PAGE}/picture")
    def picture(sha256: str, number: int) -> Response:
        sources = rows.content(sha256, (number, number)).sources
        for page in sheets.text(sha256).pages[number - 1 : number]:
            if page.is_typeset:
                return Response(svg(page), mimetype="image/svg+xml")
        return Response(pictures.jpeg(sha256, sources, number, "small" in request.args), mimetype="image/jpeg")

    @app.get(f"{_PAGE}/words")
    def page_words(sha256: str, number: int) -> Record:
        rows.content(sha256, (number, number))
        for page in sheets.text(sha256).pages[number - 1 : number]:
            return {"aspect": page.width / page.height, "words": [{"text": t, "box": box} for t, box in words(page)]}
        return {"aspect": None, "words": []}
