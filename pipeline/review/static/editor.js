// The input for one value. Its cell is null for an absent value, and has no `value` until its text has one reading.

import { button, element, fill } from "./dom.js";

const LIKELY = 0.5;
const MOST_READINGS = 6;
const EXAMPLES = {
  date: "a date, such as 25 Dec 2024",
  amount: "a number, such as 1234.50",
  currency: "a currency, such as EUR",
};

/** Equal for cells with the same value. */
export function valueKey(cell, { type }) {
  if (!cell?.value) return cell && `?${cell.text}`;
  return type === "amount" ? cell.value.replace(/\.0+$/, "") : cell.value;
}

export class Editor {
  cell = null;
  /** The other values that the model saw. */
  rivals = [];
  /** Whether the reviewer has accepted or changed it. */
  isChecked = false;
  /** Resolves when the text in the input has been read. */
  ready = Promise.resolve();
  #stored = null;
  #readings = null;
  #place = null;
  #entry = 0;

  /** `block` is told of edits, and reaches the server. */
  constructor(field, block) {
    Object.assign(this, { field, block });
    const wraps = !(field.type in EXAMPLES) && !field.choices.length;
    this.input = element(wraps ? "textarea" : "input", {
      className: field.type,
      maxLength: 2000,
      spellcheck: false,
      autocomplete: "off",
      ariaLabel: field.label,
      oninput: () => this.enter(this.input.value),
      onfocus: () => block.sheet.focused(this),
      onblur: () => this.#left(),
      onkeydown: (event) => this.#pressed(event),
    });
    if (wraps) this.input.rows = 1;
    this.note = element("div", { className: "note", ariaLive: "polite" });
  }

  get isSettled() {
    return this.cell === null || this.cell.value !== null;
  }

  get isEdited() {
    return this.cell !== this.#stored;
  }

  get isActive() {
    return document.activeElement === this.input;
  }

  /** Where the page shows it. While it is typed over, that is where the old value stands. */
  get spot() {
    return [this.cell, this.#stored].find((cell) => cell?.box);
  }

  get state() {
    if (!this.isSettled && this.#readings) return "unsettled";
    if (this.isEdited) return "edited";
    if (this.block.decided) return "decided";
    if (this.block.sheet.isFlagged(this)) return "doubtful";
    return this.cell?.confidence < LIKELY ? "unsure" : "";
  }

  /** The cells that the arrow keys go through: the readings of an unclear text, or else the value and its rivals. */
  get options() {
    const { choices } = this.field;
    const readings = this.#readings ?? [];
    const isUnclear = readings.length > (this.isEdited ? 1 : 0);
    const others = choices.length
      ? choices.map((text) => ({ text, value: text, shown: text }))
      : [this.#stored, ...this.rivals].filter((cell) => cell?.value);
    const cells = isUnclear ? [...readings.slice(0, MOST_READINGS), ...(this.#stored?.value ? [] : others)] : others;
    return cells.filter((cell, at) => cells.findIndex((other) => this.#isSame(cell, other)) === at);
  }

  set(cell) {
    this.cell = this.#stored = cell;
    this.#place = null;
    // The model's own reading is never chosen for the reviewer, even if only one is left.
    this.#readings = this.isSettled ? null : cell.readings.map((reading) => ({ ...cell, ...reading }));
    this.input.value = cell?.shown ?? "";
    if (this.isActive) this.input.select();
    this.#entry++;
  }

  /** Notes that `cell` has been stored. A newer edit stays. */
  stored(cell) {
    if (cell === this.cell && this.isEdited) this.set(cell);
    else this.#stored = cell;
  }

  /** Typed text, or words picked at `place`. */
  enter(text, place = null) {
    if (place || this.input.value !== text) this.input.value = text;
    this.#place = place ?? this.#place;
    this.#readings = null;
    this.cell = text.trim() ? { text: text.trim(), value: null, ...this.#place } : null;
    const entry = ++this.#entry;
    this.ready = this.cell ? this.#read(entry, Boolean(place)) : Promise.resolve();
    this.isChecked = true;
    this.block.sheet.edited();
  }

  /** Puts one of the options into the field. It is saved like typed text. */
  choose(cell) {
    this.#entry++;
    this.cell = this.#isSame(cell, this.#stored) ? this.#stored : cell;
    this.input.value = this.cell.shown;
    this.isChecked = true;
    this.block.sheet.edited();
    if (this.isActive) this.block.sheet.focused(this);
  }

  /** Reads the text again if the server did not answer before. */
  async settle() {
    await this.ready;
    if (!this.isSettled && !this.#readings) await (this.ready = this.#read(this.#entry, false));
  }

  draw() {
    const { state, input } = this;
    input.dataset.state = state;
    input.ariaInvalid = String(state === "unsettled");
    input.placeholder = this.block.isGroup ? "" : this.block.decided || this.isEdited ? "Absent" : "Not found";
    input.title = this.cell && this.cell.text !== input.value ? `Read as: ${this.cell.text}` : "";
    const options = this.isActive || state === "unsettled" ? this.options : [];
    const offered = options.some((option) => !this.#isSame(option, this.cell)) ? options : [];
    const hint = offered.length && this.isActive ? [element("kbd", { title: "Takes the next of these" }, "↓")] : [];
    fill(this.note, [...this.#explain(), ...hint, ...offered.map((option, at) => this.#offer(option, at))]);
    const buttons = this.note.querySelectorAll("button");
    buttons.forEach((node, at) => (node.ariaPressed = String(this.#isSame(offered[at], this.cell))));
  }

  #isSame(one, other) {
    return valueKey(one, this.field) === valueKey(other, this.field);
  }

  async #read(entry, clicked) {
    const readings = await this.block.sheet.read(this.field, this.cell.text, clicked);
    if (entry !== this.#entry || !readings) return;
    this.#readings = readings.map((reading) => ({ ...this.cell, ...reading }));
    if (readings.length === 1) this.cell = this.#readings[0];
    this.block.sheet.edited();
  }

  #explain() {
    const { type, choices } = this.field;
    if (!this.#readings) return [];
    if (this.isSettled) {
      const isNews = this.#readings.length === 1 && (type in EXAMPLES || this.cell.shown !== this.input.value.trim());
      return isNews ? [`Understood as ${this.cell.shown}`] : [];
    }
    if (this.#readings.length > MOST_READINGS) return ["Which is meant? Choose, or type more."];
    if (this.#readings.length) return ["Which is meant?"];
    return [`This is not ${choices.length ? "one of the choices" : (EXAMPLES[type] ?? "a value")}.`];
  }

  #offer(option, at) {
    const take = () => {
      this.choose(this.options[at]);
      this.block.save();
      this.block.sheet.moveOn(this);
    };
    return button(option.shown, take, { tabIndex: -1, title: option.text });
  }

  #left() {
    // A switch to another window leaves the field active, with its text perhaps half typed.
    if (this.isActive) return;
    this.block.save();
    this.block.sheet.draw();
  }

  #pressed(event) {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    const { options, block } = this;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") {
      this.set(this.#stored);
      this.input.blur();
      block.sheet.edited();
    } else if (event.key === "Enter") {
      event.preventDefault();
      if (!event.repeat && this.state !== "unsettled" && block.sheet.isSeen) block.sheet.moveOn(this);
    } else if (step && options.length) {
      event.preventDefault();
      const at = options.findIndex((option) => this.#isSame(option, this.cell));
      this.choose(options.at(at < 0 ? Math.min(step, 0) : (at + step) % options.length));
    }
  }
}
