// The input for one value. Its cell is null for an absent value, and has no `value` until its text has one reading.

import { button, element } from "./dom.js";

const SURE = 0.85;
const MOST_CHOICES = 6;
const EXAMPLES = {
  date: "a date, such as 25 Dec 2024",
  amount: "a number, such as 1234.50",
  currency: "a currency, such as EUR",
};

export class Editor {
  cell = null;
  /** Resolves when the text in the input has been read. */
  ready = Promise.resolve();
  #stored = null;
  #readings = null;
  #place = null;
  #entry = 0;

  /** `block` is told of edits, and reaches the server. */
  constructor(field, block) {
    Object.assign(this, { field, block });
    const wraps = field.type === "text" && !field.choices.length;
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
    const isFlagged = this.block.sheet.doubts.has(this.field.path);
    return isFlagged && (!this.block.isGroup || this.cell?.confidence < SURE) ? "doubtful" : "";
  }

  set(cell) {
    this.cell = this.#stored = cell;
    this.#readings = this.#place = null;
    this.input.value = cell?.shown ?? "";
    const entry = ++this.#entry;
    // The model's own reading is never chosen for the reviewer, even if only one is left.
    if (!this.isSettled) this.ready = this.#read(entry, true, false);
    this.draw();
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
    this.ready = this.cell ? this.#read(entry, Boolean(place), true) : Promise.resolve();
    this.block.edited();
  }

  /** Reads the text again if the server did not answer before. */
  async settle() {
    await this.ready;
    if (!this.isSettled && !this.#readings) await (this.ready = this.#read(this.#entry, false, this.isEdited));
  }

  draw() {
    this.input.dataset.state = this.state;
    this.input.ariaInvalid = String(this.state === "unsettled");
    this.input.placeholder = this.block.isGroup ? "" : this.block.decided || this.isEdited ? "Absent" : "Not found";
    this.input.title = this.cell && this.cell.text !== this.input.value ? `Read as: ${this.cell.text}` : "";
    // Buttons are made anew only when they differ, since one of them may have the focus.
    const note = this.#explain();
    const text = note.map((part) => part.textContent ?? part).join("");
    if (text !== this.note.textContent) this.note.replaceChildren(...note);
  }

  async #read(entry, clicked, chooses) {
    const readings = await this.block.sheet.read(this.field, this.cell.text, clicked);
    if (entry !== this.#entry || !readings) return;
    this.#readings = readings;
    if (chooses && readings.length === 1) this.cell = { ...this.cell, ...readings[0] };
    this.block.sheet.draw();
  }

  #explain() {
    const { type, choices } = this.field;
    if (this.isSettled && this.isActive && choices.length) {
      const choose = (text) => this.#choose({ text, value: text, shown: text });
      return choices.map((choice) => button(choice, () => choose(choice), { tabIndex: -1 }));
    }
    if (this.isSettled)
      return this.cell && this.isEdited && type in EXAMPLES ? [`Understood as ${this.cell.shown}`] : [];
    if (!this.#readings) return [];
    if (!this.#readings.length) return [`This is not ${EXAMPLES[type] ?? "a value"}.`];
    const offered = this.#readings.slice(0, MOST_CHOICES);
    const more = this.#readings.length > offered.length ? ["or type its code"] : [];
    return [
      "Which is meant?",
      ...offered.map((reading) => button(reading.shown, () => this.#choose(reading))),
      ...more,
    ];
  }

  #choose(reading) {
    this.#entry++;
    this.cell = { ...this.cell, ...reading };
    this.input.value = reading.shown;
    this.block.edited();
    this.input.blur();
    this.block.save();
  }

  #left() {
    // A switch to another window leaves the field active, with its text perhaps half typed.
    if (this.isActive) return;
    this.block.save();
    this.block.sheet.draw();
  }

  async #pressed(event) {
    if (event.isComposing) return;
    if (event.key === "Escape") {
      this.set(this.#stored);
      this.input.blur();
    } else if (event.key === "Enter" && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      await this.settle();
      if (this.isSettled) this.input.blur();
    }
  }
}
