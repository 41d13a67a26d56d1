// What is stored as a whole: a single field, or a group such as the line items.

import { button, element } from "./dom.js";
import { Editor, valueKey } from "./editor.js";

const MOST_COLUMNS = 5;
const bare = (cell) => cell && { text: cell.text, value: cell.value, page: cell.page, box: cell.box };

class Block {
  /** The stored entry that the edits start from. */
  #base = null;
  /** The entry that the server last gave. It is not the base if a colleague has changed what is being edited. */
  #latest = null;
  /** Edits without text, made and stored: a field is marked absent, or a line is removed. */
  #forced = { made: 0, stored: 0 };
  #warning = element("div", { className: "conflict" });

  constructor(data, sheet) {
    const { name, label, fields, isGroup } = data;
    Object.assign(this, { name, label, fields, isGroup, sheet });
    const className = isGroup ? "group" : "field";
    this.node = element("div", { className, hidden: true }, ...this.build(), this.#warning);
    this.node.dataset.name = name;
  }

  get isSettled() {
    return !this.#warning.firstChild && this.editors.every((editor) => editor.isSettled);
  }

  get isEdited() {
    return this.#forced.made > this.#forced.stored || this.editors.some((editor) => editor.isEdited);
  }

  load(data) {
    this.#base = this.#latest = data.entry;
    this.#forced.stored = this.#forced.made;
    this.#warning.replaceChildren();
    this.fill(data.entry);
  }

  /** Takes in the server's state without losing an edit, and says whether it had other values. */
  update(data) {
    this.decided = data.decided;
    for (const editor of this.editors) editor.rivals = data.rivals;
    if (this.#key(data.entry) === this.#key(this.#latest)) return false;
    if (this.isEdited) this.dispute(data);
    else {
      this.load(data);
      this.node.animate({ background: ["#ffe9a8", "transparent"] }, 4000);
    }
    return true;
  }

  /** Asks whether the edit is still wanted. */
  dispute(data) {
    this.#latest = data.entry;
    const shown = this.#cells(data.entry).map((cells) => cells.map((cell) => cell?.shown ?? "absent").join(" · "));
    const pick = (action) => () => (this.sheet.acknowledge(), action(), this.sheet.edited());
    this.#warning.replaceChildren(
      element("p", {}, `Your change is not saved. Stored now: ${shown.join("\n") || "no lines"}`),
      button(
        "Keep theirs",
        pick(() => this.load(data)),
      ),
      button(
        "Use mine",
        pick(() => (this.#warning.replaceChildren(), this.save())),
        { title: this.isGroup ? "Their changes to other cells stay" : "" },
      ),
    );
  }

  force() {
    this.#forced.made++;
    this.sheet.edited();
    this.save();
  }

  save() {
    if (this.isEdited) this.sheet.onSave(this);
  }

  /** The request that stores the edit, and what to call once it has. */
  change() {
    const [entry, forced] = [this.entry(), this.#forced.made];
    const sent = this.editors.map((editor) => [editor, editor.cell]);
    const done = () => {
      this.#base = this.#latest = entry;
      this.#forced.stored = forced;
      for (const [editor, cell] of sent) editor.stored(cell);
    };
    return { body: { changes: { [this.name]: entry }, bases: this.isGroup ? { [this.name]: this.#base } : {} }, done };
  }

  #cells(entry) {
    return this.isGroup ? entry.map((line) => this.fields.map((field) => line[field.name])) : [[entry]];
  }

  #key(entry) {
    return JSON.stringify(this.#cells(entry).map((cells) => cells.map((cell, at) => valueKey(cell, this.fields[at]))));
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
    const teacher = !this.isEdited && this.sheet.row.remembered[this.name];
    const own = teacher ? ["↺", `Remembered from ${teacher}`] : [sureness, "How sure the model is"];
    [this.sign.textContent, this.sign.title] = state === "decided" ? ["✓", "Set by a reviewer"] : own;
    this.sign.dataset.state = state;
  }
}

export class Group extends Block {
  build() {
    this.lines = [];
    this.columns = new Set();
    this.head = element(
      "div",
      { className: "head" },
      ...this.fields.map((field) => element("span", { className: field.type }, field.label)),
    );
    this.table = element("div", { className: "table" });
    this.waiting = element("p", { className: "waiting" }, "Your changes here are saved once no cell is red.");
    const add = button("+ Add a line", () => this.addLine(), { className: "quiet" });
    return [element("header", {}, element("h3", {}, this.label), add), this.table, this.waiting];
  }

  get editors() {
    return this.lines.flat();
  }

  fill(lines) {
    const active = this.editors.findIndex((editor) => editor.isActive);
    this.lines = [];
    this.table.replaceChildren(this.head);
    for (const line of lines) this.#add(line);
    this.editors[active]?.input.focus();
  }

  entry() {
    const filled = this.lines.filter((line) => line.some((editor) => editor.cell));
    return filled.map((line) => Object.fromEntries(line.map((editor) => [editor.field.name, bare(editor.cell)])));
  }

  addLine() {
    if (!this.columns.size) this.columns = new Set(this.fields);
    const line = this.#add({});
    this.sheet.draw();
    line.find((editor) => !editor.input.hidden).input.focus();
  }

  /** Columns that are empty in every line are folded away. Among many, the first has a row of its own. */
  draw() {
    for (const { cell, field } of this.editors) if (cell) this.columns.add(field);
    const shown = this.fields.filter((field) => this.columns.has(field) || this.sheet.isUnfolded);
    const isWide = shown.length > MOST_COLUMNS;
    const width = ({ type }, at) => (type === "amount" ? "minmax(max-content, auto)" : at ? "auto" : "1fr");
    const widths = shown.slice(isWide ? 1 : 0).map(width);
    this.table.style.gridTemplateColumns = `${widths.join(" ")} 24px`;
    this.table.classList.toggle("wide", isWide);
    this.table.hidden = !this.lines.length;
    this.fields.forEach((field, at) => (this.head.children[at].hidden = !shown.includes(field)));
    for (const { input, field } of this.editors) input.hidden = !shown.includes(field);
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
    const inputs = line.map((editor) => editor.input);
    const node = element("div", { className: "line" }, ...inputs, minus, ...line.map((editor) => editor.note));
    for (const editor of line) editor.set(cells[editor.field.name] ?? null);
    this.lines.push(line);
    this.table.append(node);
    return line;
  }
}
