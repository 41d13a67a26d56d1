// What is stored as a whole: a single field, or a group such as the line items.

import { button, element } from "./dom.js";
import { Editor } from "./editor.js";

const bare = (cell) => cell && { text: cell.text, value: cell.value, page: cell.page, box: cell.box };

/** A row of a group's table, with a last column for its button. */
function grid(fields, className, ...children) {
  const node = element("div", { className }, ...children);
  const columns = fields.map((field) => `minmax(0, ${field.type === "text" ? 2.3 : 1}fr)`);
  node.style.gridTemplateColumns = `${columns.join(" ")} 24px`;
  return node;
}

class Block {
  /** What a colleague stored while this page had an edit of its own, until the reviewer picks one. */
  theirs = null;
  #warning = element("div", { className: "conflict" });

  constructor(data, sheet) {
    const { name, label, fields, isGroup } = data;
    Object.assign(this, { name, label, fields, isGroup, sheet });
    this.node = element("div", { className: isGroup ? "group" : "field" }, ...this.build(), this.#warning);
    this.node.dataset.name = name;
  }

  get isSettled() {
    return !this.theirs && this.editors.every((editor) => editor.isSettled);
  }

  load(data) {
    Object.assign(this, { stamp: data.stamp, decided: data.decided, theirs: null, isForced: false });
    this.#warning.replaceChildren();
    this.fill(data.entry);
  }

  /** Takes in the server's state without losing an edit. */
  update(data) {
    this.decided = data.decided;
    if (data.stamp === this.stamp) return;
    if (!this.isEdited) {
      this.load(data);
      this.node.animate({ background: ["#ffe9a8", "transparent"] }, 4000);
      return;
    }
    this.theirs = data;
    const lines = this.isGroup
      ? data.entry.map((line) => this.fields.map((field) => line[field.name]))
      : [[data.entry]];
    const shown = lines.map((cells) => cells.map((cell) => cell?.shown ?? "absent").join(" · ")).join("\n");
    const keep = () => (this.load(data), this.sheet.draw());
    const replace = () => {
      Object.assign(this, { stamp: data.stamp, theirs: null });
      this.#warning.replaceChildren();
      this.save();
    };
    this.#warning.replaceChildren(
      element("p", {}, `A colleague has meanwhile stored: ${shown || "no lines"}`),
      button("Keep theirs", keep),
      button("Use mine", replace),
    );
  }

  get isEdited() {
    return this.isForced || this.editors.some((editor) => editor.isEdited);
  }

  /** Stores the block though no text was typed: it is marked absent, or has lost a line. */
  force() {
    this.isForced = true;
    this.edited();
    this.save();
  }

  edited() {
    this.sheet.draw();
  }

  save() {
    if (this.isEdited) this.sheet.onSave(this);
  }

  /** The change to send, and what to call once it is stored. */
  change() {
    const sent = this.editors.map((editor) => [editor, editor.cell]);
    const done = (data) => {
      Object.assign(this, { stamp: data.stamp, isForced: this.editors.length !== sent.length });
      for (const [editor, cell] of sent) editor.stored(cell);
    };
    return { entry: this.entry(), done };
  }
}

export class Single extends Block {
  build() {
    const editor = new Editor(this.fields[0], this);
    this.editors = [editor];
    editor.input.id = `field-${this.name}`;
    this.sign = element("span", { className: "sign" });
    const clear = () => (editor.enter(""), editor.input.blur(), this.force());
    const absent = button("×", clear, { className: "quiet", title: "The document has none", tabIndex: -1 });
    absent.ariaLabel = `Mark ${this.label} absent`;
    return [element("label", { htmlFor: editor.input.id }, this.label), editor.input, this.sign, absent, editor.note];
  }

  fill(cell) {
    this.editors[0].set(cell);
  }

  entry() {
    return bare(this.editors[0].cell);
  }

  draw() {
    const [{ cell, state }] = this.editors;
    const sureness = cell?.confidence === undefined ? "" : `${Math.floor(100 * cell.confidence)}%`;
    this.sign.textContent = state === "decided" ? "✓" : sureness;
    this.sign.title = state === "decided" ? "Set by a reviewer" : "How sure the model is";
    this.sign.dataset.state = state;
  }
}

export class Group extends Block {
  build() {
    this.lines = [];
    this.body = element("div");
    this.waiting = element(
      "p",
      { className: "waiting" },
      "Your changes here are saved once every red cell is settled.",
    );
    this.head = grid(
      this.fields,
      "head",
      ...this.fields.map((field) => element("span", { className: field.type }, field.label)),
    );
    const add = button("+ Add a line", () => this.#add({})[0].input.focus(), { className: "quiet" });
    return [element("header", {}, element("h3", {}, this.label), add), this.head, this.body, this.waiting];
  }

  get editors() {
    return this.lines.flat();
  }

  fill(lines) {
    this.lines = [];
    this.body.replaceChildren();
    for (const line of lines) this.#add(line);
  }

  entry() {
    const filled = this.lines.filter((line) => line.some((editor) => editor.cell));
    return filled.map((line) => Object.fromEntries(line.map((editor) => [editor.field.name, bare(editor.cell)])));
  }

  draw() {
    this.head.hidden = !this.lines.length;
    this.waiting.hidden = !(this.isEdited && this.editors.some((editor) => editor.state === "unsettled"));
  }

  #add(cells) {
    const line = this.fields.map((field) => new Editor(field, this));
    const remove = () => {
      this.lines = this.lines.filter((other) => other !== line);
      node.remove();
      this.force();
    };
    const minus = button("×", remove, { className: "quiet", title: "Remove this line", ariaLabel: "Remove line" });
    const node = grid(
      this.fields,
      "line",
      ...line.map((editor) => editor.input),
      minus,
      ...line.map((editor) => editor.note),
    );
    for (const editor of line) editor.set(cells[editor.field.name] ?? null);
    this.lines.push(line);
    this.body.append(node);
    return line;
  }
}
