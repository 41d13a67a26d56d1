// One row's values, and what the reviewer has seen of them.

import { post } from "./api.js";
import { Group, Single } from "./blocks.js";
import { $ } from "./dom.js";
import { doubtful } from "./doubts.js";
import { complain } from "./messages.js";
import { drawChecks, drawHistory, drawNotes, twinText } from "./notes.js";

/** In milliseconds. A key that comes sooner after a change was meant for what was there before. */
const GLANCE = 300;
const LIKELY = 0.5;

export class Sheet {
  blocks = [];
  isUnfolded = false;
  /** How many times the reviewer has had to look again. */
  looks = 0;
  /** The decisions that the reviewer knows of. The server refuses a decision that is made without one. */
  #known;
  #warned;
  #checks = [];
  #flagged = new Set();
  #draft = "{}";
  #glance = null;

  constructor(row, viewer, { onSave, onUndo, onOpen }) {
    Object.assign(this, { row, viewer, onSave, onUndo, onOpen });
    this.blocks = row.blocks.map((data) => new (data.isGroup ? Group : Single)(data, this));
    this.blocks.forEach((block, at) => block.load(row.blocks[at]));
    $("sheet").replaceChildren(...this.blocks.map((block) => block.node));
    $("sheet").parentElement.scrollTo(0, 0);
    this.acknowledge();
    this.update(row);
    this.#warned = new Set(this.#warnings);
    this.lookAgain();
  }

  get editors() {
    return this.blocks.flatMap((block) => block.editors);
  }

  get active() {
    return this.editors.find((editor) => editor.isActive);
  }

  get isEdited() {
    return this.blocks.some((block) => block.isEdited);
  }

  get isSeen() {
    return !this.#glance;
  }

  get seen() {
    return { ...this.row.seen, decisions: this.#known };
  }

  /** Whether a view from the server is of this row, and has its fields. */
  shows(row) {
    return row.id === this.row.id && row.blocks.length === this.blocks.length;
  }

  close() {
    this.isClosed = true;
    clearTimeout(this.#glance);
  }

  /** Takes in the row as the server has it now. */
  update(row) {
    this.row = row;
    const changed = this.blocks.filter((block, at) => block.update(row.blocks[at]));
    if (changed.length) this.lookAgain();
    if (!this.isEdited) [this.#checks, this.#draft] = [row.checks, "{}"];
    this.drawNotes(row);
    drawHistory(row, this.onUndo);
    this.edited();
  }

  /** Notes that the reviewer knows of all that has been decided about the row. */
  acknowledge(row = this.row) {
    this.#known = row.seen.decisions;
  }

  /** After a refusal, no edit is saved until the reviewer has said that it is still wanted. */
  dispute() {
    this.blocks.forEach((block, at) => block.isEdited && block.dispute(this.row.blocks[at]));
    this.lookAgain();
  }

  /** Nothing can be decided until the reviewer has had time to see what has changed. */
  lookAgain() {
    const wait = (timer) => {
      clearTimeout(this.#glance);
      this.#glance = timer;
      for (const node of document.querySelectorAll(".decides")) node.ariaDisabled = String(Boolean(timer));
    };
    this.looks++;
    wait(setTimeout(() => wait(null), GLANCE));
  }

  /** Whether this is the first time that the warning is given. */
  warns(text) {
    const isNew = !this.#warned.has(text);
    this.#warned.add(text);
    if (isNew) this.lookAgain();
    return isNew;
  }

  /** The failed checks and possible duplicates that have come up since the row was opened, each once. */
  takeWarnings() {
    return this.#warnings.filter((text) => this.warns(text));
  }

  isFlagged({ field, cell, block }) {
    return this.#flagged.has(field.path) && (!block.isGroup || cell?.confidence < LIKELY);
  }

  drawNotes(latest) {
    const news = latest.history.filter(({ id, bears }) => bears && !this.#known.includes(id));
    drawNotes(this, news);
  }

  /** Has the checks made on the values as they are typed. */
  edited() {
    this.draw();
    const blocks = this.blocks.filter((block) => block.isEdited);
    const draft = JSON.stringify(Object.fromEntries(blocks.map((block) => [block.name, block.entry()])));
    if (draft === this.#draft || !blocks.every((block) => block.isSettled)) return;
    this.#draft = draft;
    post(`rows/${this.row.id}/check`, { changes: JSON.parse(draft) }).then(({ checks }) => {
      if (draft === this.#draft) this.#checks = checks;
      this.draw();
    }, complain);
  }

  draw() {
    if (this.isClosed) return;
    const { editors, active } = this;
    this.#flagged = new Set(this.#reasons.flatMap(({ paths, settled }) => (settled ? [] : paths)));
    for (const part of [...editors, ...this.blocks]) part.draw();
    this.#fold();
    drawChecks(this.#checks, (paths) => this.goTo(paths));
    this.viewer.mark([
      ...(active?.options ?? []).map((cell) => ({ spot: cell, state: "rival", act: () => active.choose(cell) })),
      ...editors.map((editor) => ({
        spot: editor.spot,
        state: editor === active ? "active" : editor.state,
        act: editor === active ? null : () => editor.input.focus(),
      })),
    ]);
  }

  unfold() {
    this.isUnfolded = !this.isUnfolded;
    for (const block of this.blocks) block.node.hidden = !block.editors.some((editor) => editor.isActive);
    this.draw();
  }

  focused(editor) {
    editor.input.select();
    this.draw();
    editor.note.scrollIntoView({ block: "nearest" });
    this.viewer.reveal(editor.spot ?? editor.rivals[0]);
  }

  /** Accepts a value, and goes to the next one in doubt. After the last, Enter confirms the row. */
  moveOn(editor) {
    editor.isChecked = true;
    editor.input.blur();
    this.#show(doubtful(this.editors, this.#reasons)[0]);
  }

  /** Goes to the first value in doubt, even if it has been accepted. */
  goToDoubt() {
    for (const editor of this.editors) editor.isChecked = false;
    this.#show(doubtful(this.editors, this.#reasons)[0]);
  }

  goToUnsettled(block) {
    block.node.scrollIntoView({ block: "nearest" });
    this.#show(block.editors.find((editor) => !editor.isSettled));
  }

  /** Goes to the least sure value of these fields, or to a whole group. */
  goTo(paths) {
    const block = this.blocks.find(({ name }) => name === paths[0]?.split(".")[0]);
    const values = this.editors.map((editor) => ({ editor, field: editor.field, cell: editor.cell }));
    const editor = doubtful(values, [{ paths }]).find(({ field }) => paths.includes(field.path))?.editor;
    if (block) block.node.hidden = false;
    if (!this.#show(editor ?? block?.editors.find(({ input }) => !input.hidden))) block?.addLine();
  }

  /** The values that a text can have, or nothing if the server cannot say. */
  async read(field, text, clicked) {
    const kind = this.blocks.find((block) => block.name === "document_type")?.editors[0].cell?.value;
    const question = { path: field.path, text, clicked, credit_note: kind === "credit note" };
    return post(`rows/${this.row.id}/read`, question).then((answer) => answer.readings, complain);
  }

  get #reasons() {
    return [...this.row.reasons, ...this.#checks];
  }

  get #warnings() {
    const open = [...this.row.reasons, ...this.row.checks].filter((reason) => !reason.settled);
    return [...open.map((reason) => reason.text), ...this.row.twins.map(twinText)];
  }

  #show(editor) {
    if (!editor) return false;
    editor.input.focus();
    this.viewer.reveal(editor.spot ?? editor.rivals[0], { closely: true });
    return true;
  }

  /** An empty field that no reason is about is folded away. One that has been shown stays. */
  #fold() {
    for (const { node, editors, fields } of this.blocks) {
      const matters = editors.some((editor) => editor.cell) || fields.some(({ path }) => this.#flagged.has(path));
      if (matters || this.isUnfolded) node.hidden = false;
    }
    const folded = this.blocks.filter((block) => block.node.hidden).map((block) => block.label);
    $("unfold").hidden = !this.blocks.length;
    $("unfold").title = folded.join(", ");
    $("unfold").firstChild.textContent = `${this.isUnfolded ? "Hide" : "Show"} empty fields `;
  }
}
