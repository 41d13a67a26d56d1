// One row's values, with the reasons for its review and its history.

import { post } from "./api.js";
import { Group, Single } from "./blocks.js";
import { $, button, element } from "./dom.js";

const STATES = {
  reviewed: "Reviewed. You can still change it.",
  cleared: "Cleared without review. You can still change it.",
  rejected: "Rejected: it counts in no sum. Undo that below to bring it back.",
};

export class Sheet {
  blocks = [];
  doubts = new Set();

  constructor(row, viewer, { onSave, onUndo, onOpen, onError }) {
    Object.assign(this, { row, viewer, onSave, onUndo, onOpen, onError });
    this.blocks = row.blocks.map((data) => new (data.isGroup ? Group : Single)(data, this));
    this.blocks.forEach((block, at) => block.load(row.blocks[at]));
    $("sheet").replaceChildren(...this.blocks.map((block) => block.node));
    $("sheet").parentElement.scrollTo(0, 0);
    this.update(row);
  }

  get editors() {
    return this.blocks.flatMap((block) => block.editors);
  }

  get active() {
    return this.editors.find((editor) => editor.isActive);
  }

  get stamps() {
    return Object.fromEntries(this.blocks.map((block) => [block.name, block.stamp]));
  }

  get isEdited() {
    return this.blocks.some((block) => block.isEdited);
  }

  dataOf(block, row) {
    return row.blocks.find((data) => data.name === block.name);
  }

  update(row) {
    this.row = row;
    this.doubts = new Set(row.reasons.filter((reason) => !reason.settled).map((reason) => reason.path));
    for (const block of this.blocks) block.update(this.dataOf(block, row));
    this.#drawNotes();
    this.#drawHistory();
    this.draw();
  }

  draw() {
    if (this.isClosed) return;
    const editors = this.editors;
    for (const part of [...editors, ...this.blocks]) part.draw();
    this.viewer.mark(
      editors
        .filter((editor) => editor.spot)
        .map((editor) => ({
          editor,
          page: editor.spot.page,
          box: editor.spot.box,
          state: editor.isActive ? "active" : editor.state,
        })),
    );
  }

  focused(editor) {
    editor.input.select();
    this.draw();
    this.viewer.reveal(editor.spot?.page);
  }

  /** Goes to the first value in doubt, of one field or of any. */
  focusDoubt(path) {
    const editors = this.editors.filter((editor) => !path || editor.field.path === path);
    (editors.find((editor) => ["unsettled", "doubtful"].includes(editor.state)) ?? editors[0])?.input.focus();
  }

  /** The values that a text can have, or nothing if the server cannot say. */
  async read(field, text, clicked) {
    const kind = this.blocks.find((block) => block.name === "document_type")?.editors[0].cell?.value;
    const question = { path: field.path, text, clicked, credit_note: kind === "credit note" };
    return post(`rows/${this.row.id}/read`, question).then((answer) => answer.readings, this.onError);
  }

  #drawNotes() {
    const { state, reasons, copies, lookalikes } = this.row;
    const note = (className, ...parts) => element("li", { className }, ...parts);
    const link = (text, action) => button(text, action, { className: "link" });
    $("notes").replaceChildren(
      ...(state in STATES ? [note("info", STATES[state])] : []),
      ...reasons.map(({ text, path, settled }) =>
        note(settled ? "settled" : "doubt", path ? link(text, () => this.focusDoubt(path)) : text),
      ),
      ...lookalikes.map((other) =>
        note(
          "doubt",
          "Same vendor and number as ",
          link(other.document, () => this.onOpen(other.id)),
        ),
      ),
      ...(copies > 1
        ? [note("info", `Filed ${copies} times and already counted once. Rejecting it drops every copy.`)]
        : []),
    );
  }

  #drawHistory() {
    const when = (at) => new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    $("history-title").hidden = !this.row.history.length;
    $("history").replaceChildren(
      ...this.row.history.map(({ id, text, at }) =>
        element(
          "li",
          {},
          element("span", {}, text),
          element("time", {}, when(at)),
          button("Undo", () => this.onUndo({ row: this.row.id, decision: id }), { className: "quiet" }),
        ),
      ),
    );
  }
}
